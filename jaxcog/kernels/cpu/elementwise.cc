// Dropout and tanh. XLA's loops for them are slow where a row is not a whole number of vectors.
#include "simd.h"

namespace jaxcog {
namespace {

using Bits = xsimd::batch<uint32_t>;
constexpr uint32_t kStride = 0x9E3779B1;  // The hash is that of dropout.py.

// Writes `function(i, x, y)` of the vectors at each index `i` of a row.
template <typename Function>
void map_row(float* to, const float* x, const float* y, Index size, Function function) {
  if (size >= kLanes) {
    return each_vector(size,
                       [&](Index i) { store(to + i, function(i, load(x + i), load(y + i))); });
  }
  float own_x[kLanes], own_y[kLanes];
  copy_padded(own_x, x, size);
  copy_padded(own_y, y, size);
  store(own_x, function(0, load(own_x), load(own_y)));
  copy(to, own_x, size);
}

struct Dropout {
  Size rows, time, width;
  const float* x;
  const int32_t* seeds;
  const float* rates;

  explicit Dropout(Call& call)
      : x(call.input(rows, time, width)),
        seeds(call.input<int32_t>(rows)),
        rates(call.input(rows)) {}

  void apply(float* to, const float* from) const {
    uint32_t offsets[kLanes];
    for (uint32_t lane = 0; lane < kLanes; ++lane) offsets[lane] = lane * kStride;
    const Bits lanes = Bits::load_unaligned(offsets);
    for (Index row = 0; row < rows; ++row) {
      const float least = rates[row] * (1 << 24), scale = 1 / (1 - rates[row]);
      for (Index step = 0; step < time; ++step, to += width, from += width) {
        const uint32_t counter = seeds[row] + static_cast<uint32_t>(step) * kStride * kStride;
        map_row(to, from, from, width, [&](uint32_t i, Vector given, Vector) {
          Bits bits = lanes + (counter + i * kStride);
          bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
          bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
          const auto luck = xsimd::bitwise_cast<int32_t>((bits ^ (bits >> 16)) >> 8);
          return xsimd::select(xsimd::to_float(luck) >= least, given * scale, Vector(0.f));
        });
      }
    }
  }
};

void drop(Call& call) {
  Dropout given(call);
  given.apply(call.output(given.rows, given.time, given.width), given.x);
}

void drop_backward(Call& call) {
  Dropout given(call);
  const float* const d_y = call.input(given.rows, given.time, given.width);
  given.apply(call.output(given.rows, given.time, given.width), d_y);
  clear(call.output(given.rows), given.rows);  // The rate is not learnt.
}

void tanh_forward(Call& call) {
  Size rows, width;
  const float* const x = call.input(rows, width);
  map_row(call.output(rows, width), x, x, rows * width,
          [](Index, Vector given, Vector) { return tanh(given); });
}

void tanh_backward(Call& call) {
  Size rows, width;
  call.input(rows, width);
  const float *const y = call.input(rows, width), *const d_y = call.input(rows, width);
  map_row(call.output(rows, width), y, d_y, rows * width,
          [](Index, Vector own, Vector d_own) { return d_own * (1.f - own * own); });
}

const Kernel kDrop("drop", drop), kDropBackward("drop_backward", drop_backward);
const Kernel kTanh("tanh", tanh_forward), kTanhBackward("tanh_backward", tanh_backward);

}  // namespace
}  // namespace jaxcog
