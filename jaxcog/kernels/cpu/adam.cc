// AdamW on the slots that a step used, in place.
//
// A slot's gradient is the sum of its blocks', in their order. Both kernels form it again, a short
// stretch at a time: that is quicker than writing it to memory and reading it back.
#include <cmath>

#include "simd.h"

namespace jaxcog {
namespace {

constexpr float kDecay1 = 0.9f, kDecay2 = 0.999f, kEpsilon = 1e-8f;  // Optax's defaults.
constexpr float kRest1 = 1 - 0.9, kRest2 = 1 - 0.999;
constexpr Index kStretch = 512;

struct Gradients {
  Size blocks, width, uses;
  const float* table;
  const int32_t *rows, *columns, *into;
  Index parameters;

  explicit Gradients(Call& call)
      : table(call.input(blocks, width)),
        rows(call.input<int32_t>(uses)),
        columns(call.input<int32_t>(uses)),
        into(call.input<int32_t>(uses)),
        parameters(*call.input<int32_t>()) {
    for (Index use = 0; use < uses; ++use) {
      require(rows[use] >= 0 && rows[use] < blocks && columns[use] >= 0 &&
                  columns[use] + parameters <= width,
              "a gradient lies outside its table");
    }
  }

  // Calls `visit(first, count, sum)` along the sum of the rows that go into `used`, if any do.
  template <typename Visit>
  void each_stretch(Index used, Visit visit) const {
    std::vector<const float*> addends;
    for (Index use = 0; use < uses; ++use) {
      if (into[use] == used) addends.push_back(table + rows[use] * width + columns[use]);
    }
    alignas(64) float sum[kStretch];
    for (Index first = 0; first < parameters && !addends.empty(); first += kStretch) {
      const Index count = std::min(kStretch, parameters - first);
      copy_padded(sum, addends[0] + first, count);
      for (size_t i = 1; i < addends.size(); ++i) add(sum, addends[i] + first, count);
      visit(first, count, sum);
    }
  }
};

void squared_norms(Call& call) {
  const Gradients gradients(call);
  Size used;
  float* const squares = call.output(used);
  for (Index index = 0; index < used; ++index) {
    Vector total(0.f);
    gradients.each_stretch(index, [&](Index, Index count, const float* sum) {
      Vector stretch(0.f);
      for (Index i = 0; i < count; i += kLanes)
        stretch = xsimd::fma(load(sum + i), load(sum + i), stretch);
      total += stretch;
    });
    squares[index] = xsimd::reduce_add(total);
  }
}

// An output that XLA has given the memory of its input.
template <typename T, typename... Sizes>
T* in_place(Call& call, Sizes&... sizes) {
  const T* const before = call.input<T>(sizes...);
  require(call.output<T>(sizes...) == before, "the bank must be updated in place");
  return const_cast<T*>(before);
}

void adam(Call& call) {
  Gradients gradients(call);
  Size used, bank;
  const Index parameters = gradients.parameters;
  const int32_t* const slots = call.input<int32_t>(used);
  const float *const scales = call.input(used), *const step_sizes = call.input(used);
  const float weight_decay = *call.input(), least_share = *call.input();
  float* const weights = in_place<float>(call, bank, parameters);
  int32_t* const counts = in_place<int32_t>(call, bank);
  float* const means = in_place<float>(call, bank, parameters);
  float* const squares = in_place<float>(call, bank, parameters);
  float* const averages = call.inputs_left() ? in_place<float>(call, bank, parameters) : nullptr;

  for (Index index = 0; index < used; ++index) {
    const Index slot = slots[index];
    if (slot < 0 || slot >= bank) continue;
    counts[slot] += counts[slot] < INT32_MAX;
    const float steps = counts[slot], scale = scales[index], step_size = step_sizes[index];
    const float unbias1 = 1 / (1 - std::pow(kDecay1, steps));
    const float unbias2 = 1 / (1 - std::pow(kDecay2, steps));
    const float share = std::max(least_share, 1 / steps);
    gradients.each_stretch(index, [&](Index first, Index count, const float* __restrict sum) {
      const Index at = slot * parameters + first;
      float* __restrict weight = weights + at, * __restrict mean = means + at;
      float* __restrict square = squares + at;
      // The compiler vectorises these loops, and their odd ends too.
      for (Index i = 0; i < count; ++i) {
        const float gradient = sum[i] * scale;
        mean[i] = kRest1 * gradient + kDecay1 * mean[i];
        square[i] = kRest2 * gradient * gradient + kDecay2 * square[i];
        const float step = mean[i] * unbias1 / (std::sqrt(square[i] * unbias2) + kEpsilon);
        weight[i] -= step_size * (step + weight_decay * weight[i]);
      }
      if (!averages) return;
      float* __restrict average = averages + at;
      for (Index i = 0; i < count; ++i) average[i] = share * weight[i] + (1 - share) * average[i];
    });
  }
}

const Kernel kSquaredNorms("squared_norms", squared_norms), kAdam("adam", adam);

}  // namespace
}  // namespace jaxcog
