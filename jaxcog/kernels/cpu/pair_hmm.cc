// The pair HMM of pair_hmm.py. Cognates are independent, so each takes a lane of the vectors.
//
// The backward pass runs the forward one again, which is quicker than storing it.
#include "simd.h"

namespace jaxcog {
namespace {

constexpr float kLeast = 1e-6f, kFloor = 1e-3f;

struct Arguments {
  Size rows, positions, cognates, time, heads, reach;
  const float *belief, *fit;
  const int32_t* first_time;
  const float* scores;
  const bool* is_phone;
  const float *offsets, *moves, *heeds;

  explicit Arguments(Call& call)
      : belief(call.input(rows, positions, cognates)),
        fit(call.input(rows, cognates)),
        first_time(call.input<int32_t>(rows)),
        scores(call.input(rows, time, positions, cognates)),
        is_phone(call.input<bool>(rows, positions, cognates)),
        offsets(call.input(rows, time, heads, positions)),
        moves(call.input(reach)),
        heeds(call.input(2, heads)) {}
};

using Vectors = std::vector<Vector, xsimd::aligned_allocator<Vector>>;

// The forward pass of a vector of one row's cognates.
struct Trellis {
  const Arguments& given;
  const Index positions = given.positions, time = given.time;
  Index row = 0, first = 0, count = 0;
  Vectors mask = Vectors(positions);
  // Before the first step, and after each.
  Vectors beliefs = Vectors((time + 1) * positions), fits = Vectors(time + 1);
  // Of each step.
  Vectors squashed = Vectors(time * positions), likeness = squashed, sums = Vectors(time);

  // These take a line of an array whose last axis is the cognates.
  template <typename T>
  Vector read(const T* array, Index line) const {
    const T* const from = array + line * given.cognates + first;
    if constexpr (std::is_same_v<T, float>) {
      if (count == kLanes) return load(from);
    }
    float lanes[kLanes] = {};
    std::copy_n(from, count, lanes);
    return load(lanes);
  }
  void write(float* array, Index line, Vector x) const {
    float *const to = array + line * given.cognates + first, lanes[kLanes];
    store(count == kLanes ? to : lanes, x);
    if (count < kLanes) std::copy_n(lanes, count, to);
  }
  bool is_start(Index step) const { return given.first_time[row] + step == 0; }

  void advance(Index step) {
    const Index at = step * positions;
    const Vector* const before = &beliefs[at];
    Vector *const after = &beliefs[at + positions], sum(0.f);
    for (Index p = 0; p < positions; ++p) {
      squashed[at + p] = tanh(read(given.scores, row * time * positions + at + p));
      likeness[at + p] = exp(3.f * squashed[at + p]);
    }
    for (Index p = 0; p < positions; ++p) {
      Vector moved = given.moves[0] * before[p];
      for (Index by = 1; by < given.reach && by <= p; ++by)
        moved += given.moves[by] * before[p - by] * likeness[at + p - by];
      after[p] =
          xsimd::select(mask[p] > 0.f, (is_start(step) ? before[p] : moved) + kLeast, Vector(0.f));
      sum += after[p];
    }
    sums[step] = sum;
    const Vector total = xsimd::max(sum, Vector(kLeast)), share = 1.f / total;
    for (Index p = 0; p < positions; ++p) after[p] *= share;
    fits[step + 1] = fits[step] + xsimd::log(total);
  }

  // Calls `visit()` after the pass of each vector of each row.
  template <typename Visit>
  void each(Visit visit) {
    for (row = 0; row < given.rows; ++row) {
      for (first = 0; first < given.cognates; first += kLanes) {
        count = std::min(kLanes, given.cognates - first);
        for (Index p = 0; p < positions; ++p) {
          mask[p] = read(given.is_phone, row * positions + p);
          beliefs[p] = read(given.belief, row * positions + p);
        }
        fits[0] = read(given.fit, row);
        for (Index step = 0; step < time; ++step) advance(step);
        visit();
      }
    }
  }
};

void forward(Call& call) {
  Arguments given(call);
  const Index time = given.time, heads = given.heads, positions = given.positions;
  float* const prior = call.output(given.rows, time, heads, positions, given.cognates);
  float* const belief = call.output(given.rows, positions, given.cognates);
  float* const fit = call.output(given.rows, given.cognates);
  Trellis trellis{given};
  trellis.each([&] {
    for (Index step = 0; step < time; ++step) {
      for (Index p = 0; p < positions; ++p) {
        const Vector logged = xsimd::log(trellis.beliefs[(step + 1) * positions + p] + kFloor);
        for (Index head = 0; head < heads; ++head) {
          const Index line = ((trellis.row * time + step) * heads + head) * positions + p;
          trellis.write(prior, line,
                        given.heeds[head] * logged +
                            given.heeds[heads + head] * trellis.fits[step + 1] +
                            given.offsets[line]);
        }
      }
    }
    for (Index p = 0; p < positions; ++p)
      trellis.write(belief, trellis.row * positions + p, trellis.beliefs[time * positions + p]);
    trellis.write(fit, trellis.row, trellis.fits[time]);
  });
}

void backward(Call& call) {
  Arguments given(call);
  const Index rows = given.rows, time = given.time, heads = given.heads, reach = given.reach;
  const Index positions = given.positions, cognates = given.cognates;
  const float* const d_prior = call.input(rows, time, heads, positions, cognates);
  const float *const d_last_belief = call.input(rows, positions, cognates), *const d_last_fit =
                                                                                call.input(
                                                                                    rows, cognates);
  float *const d_first_belief = call.output(rows, positions, cognates), *const d_first_fit =
                                                                            call.output(rows,
                                                                                        cognates);
  float* const d_scores = call.output(rows, time, positions, cognates);
  float* const d_offsets = call.output(rows, time, heads, positions);
  clear(d_offsets, rows * time * heads * positions);

  Vectors d_moves(reach, 0.f), d_heeds(2 * heads, 0.f), d_belief(positions);
  Trellis trellis{given};
  trellis.each([&] {
    const Index row = trellis.row;
    Vector d_fit = trellis.read(d_last_fit, row);
    for (Index p = 0; p < positions; ++p)
      d_belief[p] = trellis.read(d_last_belief, row * positions + p);
    for (Index step = time - 1; step >= 0; --step) {
      const Index at = step * positions;
      const Vector *const before = &trellis.beliefs[at], *const after = before + positions;
      Vector mean(0.f);
      for (Index p = 0; p < positions; ++p) {
        for (Index head = 0; head < heads; ++head) {
          const Index line = ((row * time + step) * heads + head) * positions + p;
          const Vector d_line = trellis.read(d_prior, line);
          if (xsimd::all(d_line == 0.f)) continue;  // as for padding
          d_offsets[line] += xsimd::reduce_add(d_line);
          d_heeds[head] += d_line * xsimd::log(after[p] + kFloor);
          d_heeds[heads + head] += d_line * trellis.fits[step + 1];
          d_belief[p] += given.heeds[head] * d_line / (after[p] + kFloor);
          d_fit += given.heeds[heads + head] * d_line;
        }
        mean += d_belief[p] * after[p];
      }
      const Vector share = 1.f / xsimd::max(trellis.sums[step], Vector(kLeast));
      const Vector d_sum = xsimd::select(trellis.sums[step] > kLeast, d_fit - mean, Vector(0.f));
      for (Index p = 0; p < positions; ++p)
        d_belief[p] = (d_belief[p] + d_sum) * share * trellis.mask[p];
      for (Index p = 0; p < positions; ++p) {
        const Vector moving = before[p] * trellis.likeness[at + p],
                     squashed = trellis.squashed[at + p];
        Vector d_moving(0.f);
        if (!trellis.is_start(step)) {
          for (Index by = 1; by < reach && p + by < positions; ++by) {
            d_moving += given.moves[by] * d_belief[p + by];
            d_moves[by] += d_belief[p + by] * moving;
          }
          d_moves[0] += d_belief[p] * before[p];
          d_belief[p] = given.moves[0] * d_belief[p] + d_moving * trellis.likeness[at + p];
        }
        trellis.write(d_scores, row * time * positions + at + p,
                      3.f * d_moving * moving * (1.f - squashed * squashed));
      }
    }
    for (Index p = 0; p < positions; ++p)
      trellis.write(d_first_belief, row * positions + p, d_belief[p]);
    trellis.write(d_first_fit, row, d_fit);
  });
  const auto summed = [](Vector x) { return xsimd::reduce_add(x); };
  std::transform(d_moves.begin(), d_moves.end(), call.output(reach), summed);
  std::transform(d_heeds.begin(), d_heeds.end(), call.output(2, heads), summed);
}

const Kernel kForward("pair_hmm", forward), kBackward("pair_hmm_backward", backward);

}  // namespace
}  // namespace jaxcog
