// The two loops of recurrence.py, for one team of threads. This compiles for a card and for the
// host.
//
// A team takes a few rows of one direction of one group: a block of some seed, with its own
// weights. The weights and the states stay in the team's shared memory for all the steps. `each`
// shares items out among the threads, and waits for them all. The host runs the items one by one.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define JAXCOG_ANYWHERE __host__ __device__
#else
#define JAXCOG_ANYWHERE
#endif

namespace jaxcog {

constexpr int kTeamRows = 8;
constexpr int kMostSharedBytes = 64 * 1024;  // Every card since Turing has so much.

struct Sizes {
  int groups, rows, time, directions, hidden;

  JAXCOG_ANYWHERE int tiles() const { return (rows + kTeamRows - 1) / kTeamRows; }
  int64_t teams() const { return int64_t{groups} * directions * tiles(); }
  // An odd stride puts the threads that read down a column in different banks of memory.
  JAXCOG_ANYWHERE int stride() const { return hidden | 1; }
  int64_t shared_floats() const { return int64_t{3} * hidden * stride() + 4 * kTeamRows * hidden; }
};

struct Team : Sizes {
  int direction, count;
  int64_t first_row, layer;  // Among the rows, and the directions, of all groups.
  float *weight, *rest;

  JAXCOG_ANYWHERE Team(Sizes sizes, int64_t index, float* shared) : Sizes(sizes) {
    const int row = index % tiles() * kTeamRows;
    layer = index / tiles();
    direction = layer % directions;
    first_row = layer / directions * rows + row;
    count = rows - row < kTeamRows ? rows - row : kTeamRows;
    weight = shared;
    rest = shared + 3 * hidden * stride();
  }

  template <typename Visit>
  JAXCOG_ANYWHERE void each(int items, Visit visit) const {
#ifdef __CUDA_ARCH__
    for (int item = threadIdx.x; item < items; item += blockDim.x)
      visit(item / hidden, item % hidden);
    __syncthreads();
#else
    for (int item = 0; item < items; ++item) visit(item / hidden, item % hidden);
#endif
  }

  JAXCOG_ANYWHERE void load(const float* weights) const {
    const float* const layer_weights = weights + layer * 3 * hidden * hidden;
    each(3 * hidden * hidden, [&](int gate, int unit) {
      weight[gate * stride() + unit] = layer_weights[gate * hidden + unit];
    });
  }

  // The index in an array [group, row, time, direction].
  JAXCOG_ANYWHERE int64_t at(int row, int step) const {
    return ((first_row + row) * time + step) * directions + direction;
  }
};

struct Forward {
  const float *first, *projected;
  const bool* is_real;
  const float *weights, *biases;
  float* states;

  JAXCOG_ANYWHERE void operator()(const Team& team) const {
    const int hidden = team.hidden, items = team.count * hidden;
    const float* const bias = biases + team.layer * 3 * hidden;
    team.load(weights);
    team.each(items, [&](int row, int unit) {
      team.rest[row * hidden + unit] =
          first[((team.first_row + row) * team.directions + team.direction) * hidden + unit];
    });
    for (int step = 0; step < team.time; ++step) {
      // A step reads one copy of the states and writes the other, so it needs only one barrier.
      const float* const before = team.rest + step % 2 * items;
      float* const after = team.rest + (1 - step % 2) * items;
      team.each(items, [&](int row, int unit) {
        const int64_t at = team.at(row, step);
        float state = before[row * hidden + unit];
        if (is_real[at]) {
          const float* const input = projected + at * 3 * hidden + unit;
          float gates[] = {bias[unit], bias[hidden + unit], bias[2 * hidden + unit]};
          for (int k = 0; k < hidden; ++k) {
            for (int gate = 0; gate < 3; ++gate) {
              gates[gate] += team.weight[(gate * hidden + unit) * team.stride() + k] *
                             before[row * hidden + k];
            }
          }
          const float reset = 0.5f + 0.5f * tanhf(0.5f * (input[0] + gates[0]));
          const float keep = 0.5f + 0.5f * tanhf(0.5f * (input[hidden] + gates[1]));
          state = keep * state + (1 - keep) * tanhf(input[2 * hidden] + reset * gates[2]);
        }
        states[at * hidden + unit] = after[row * hidden + unit] = state;
      });
    }
  }
};

struct Backward {
  const float *slopes, *d_states, *weights;
  float* wholes;

  JAXCOG_ANYWHERE void operator()(const Team& team) const {
    const int hidden = team.hidden, items = team.count * hidden;
    float *const later = team.rest, *const d_gates = team.rest + items;
    team.load(weights);
    for (int step = team.time - 1; step >= 0; --step) {
      team.each(items, [&](int row, int unit) {
        const int64_t at = team.at(row, step);
        const float* const slope = slopes + at * 4 * hidden + unit;
        float& d_later = later[row * hidden + unit];
        const float whole = d_states[at * hidden + unit] + (step + 1 < team.time ? d_later : 0.f);
        wholes[at * hidden + unit] = whole;
        for (int gate = 0; gate < 3; ++gate)
          d_gates[(3 * row + gate) * hidden + unit] = slope[gate * hidden] * whole;
        d_later = slope[3 * hidden] * whole;
      });
      team.each(step > 0 ? items : 0, [&](int row, int unit) {
        float sum = later[row * hidden + unit];
        for (int gate = 0; gate < 3 * hidden; ++gate)
          sum += d_gates[3 * row * hidden + gate] * team.weight[gate * team.stride() + unit];
        later[row * hidden + unit] = sum;
      });
    }
  }
};

}  // namespace jaxcog
