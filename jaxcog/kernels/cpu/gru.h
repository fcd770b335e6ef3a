// A GRU's step, and the order in which a block's phones take it.
//
// Phones are packed by step, and within a step from the longest word down. The words that are still
// running are then the first rows of one small product, and padding is never touched.
#pragma once

#include "matrix.h"

namespace jaxcog {

// A GRU's arrays, or their gradients.
struct Weights {
  Matrix input, input_bias, recurrent, recurrent_bias;

  Weights(Matrix input, Matrix input_bias, Matrix recurrent, Matrix recurrent_bias)
      : input(input),
        input_bias(input_bias),
        recurrent(recurrent),
        recurrent_bias(recurrent_bias) {}
  // `next` takes one array of the given shape from a call.
  template <typename Next>
  Weights(Index inputs, Index hidden, Next next)
      : input(dense(next(3 * hidden, inputs), 3 * hidden, inputs)),
        input_bias(dense(next(3 * hidden), 1, 3 * hidden)),
        recurrent(dense(next(3 * hidden, hidden), 3 * hidden, hidden)),
        recurrent_bias(dense(next(3 * hidden), 1, 3 * hidden)) {}
};

// A phone's tape has its reset gate, its keep gate and what the reset gate multiplies. Then, in
// cache lines of its own, comes the candidate.
constexpr Index candidate_at(Index hidden) { return round_up(3 * hidden, 16); }
constexpr Index taped_size(Index hidden) { return candidate_at(hidden) + round_up(hidden, 16); }

struct Packing {
  std::vector<Index> words;      // The rows, longest first.
  std::vector<Index> starts;     // The first packed phone of each step, and then their count.
  std::vector<Index> places[2];  // For each direction, each packed phone's row * time + position.

  Packing(const bool* is_real, Index rows, Index time, const std::vector<bool>& is_skipped)
      : words(rows) {
    std::vector<Index> lengths(rows), running(time + 1);
    for (Index row = 0; row < rows; ++row) {
      const bool* mask = is_real + row * time;
      lengths[row] = is_skipped[row] ? 0 : std::count(mask, mask + time, true);
      for (Index step = 0; step < lengths[row]; ++step) ++running[step];
    }
    starts.push_back(0);
    for (Index step = 0; running[step]; ++step) starts.push_back(starts.back() + running[step]);
    for (auto& list : places) list.resize(phones());
    for (Index row = 0; row < rows; ++row) {
      // A counting sort: `running` says how many words are longer, and then how many are placed.
      const Index length = lengths[row], rank = running[length]++;
      words[rank] = row;
      for (Index place = row * time, step = 0; step < length; ++place) {
        if (!is_real[place]) continue;
        places[0][starts[step] + rank] = places[1][starts[length - 1 - step] + rank] = place;
        ++step;
      }
    }
  }

  Index steps() const { return starts.size() - 1; }
  Index phones() const { return starts.back(); }
  Index count(Index step) const { return starts[step + 1] - starts[step]; }
};

// A GRU's weights, laid out for its forward steps.
struct Projections {
  Matrix input, input_bias, recurrent, recurrent_bias;

  Projections(const Weights& weights, Scratch& scratch)
      : input(scratch.transpose_of(weights.input).widened()),
        input_bias(scratch.copy_of(weights.input_bias)),
        recurrent(scratch.transpose_of(weights.recurrent).widened()),
        recurrent_bias(scratch.copy_of(weights.recurrent_bias)) {}

  // Writes what `advance` takes, for as many words as `gates` has rows.
  void apply(Matrix projected, Matrix gates, Matrix x, Matrix state) const {
    Index first = 0;  // An encoder's first states are zeros.
    for (; first < gates.rows && is_zero(state[first], state.columns); ++first) {
      copy(gates[first], recurrent_bias.data, gates.columns);
    }
    const Index count = gates.rows - first;
    if (count > 0) {
      multiply(gates.some_rows(first, count).widened(), state.some_rows(first, count), recurrent,
               recurrent_bias.data);
    }
    multiply(projected.some_rows(0, gates.rows).widened(), x, input, input_bias.data);
  }
};

// One step of some words. `gates` comes with the recurrent projection, and becomes their tape.
// Two short loops run quicker than one long chain of exponentials.
inline void advance(Matrix state, Matrix input, Matrix gates) {
  const Index hidden = state.columns;
  for (Index i = 0; i < gates.rows; ++i) {
    float *const gate = gates[i], *const given = input[i];
    for (Index j = 0; j < 2 * hidden; j += kLanes) {
      const Vector recurrent = load(gate + j);
      store(gate + j, xsimd::select(first_lanes(2 * hidden - j),
                                    sigmoid(load(given + j) + recurrent), recurrent));
    }
  }
  for (Index i = 0; i < gates.rows; ++i) {
    float *const gate = gates[i], *const given = input[i] + 2 * hidden, *const after = state[i];
    for (Index j = 0; j < hidden; j += kLanes) {
      const Vector candidate =
          tanh(xsimd::fma(load(gate + j), load(gate + 2 * hidden + j), load(given + j)));
      store(after + j, xsimd::fma(load(gate + hidden + j), load(after + j) - candidate, candidate));
      store(gate + candidate_at(hidden) + j, candidate);
    }
  }
}

// The reverse of `advance`, for one word. `d_gates` gets the input's candidate, reset, keep and the
// recurrent candidate: its first three parts are then one projection's gradient, and its last three
// the other's. The last vector goes first, so that the others overwrite what it spills.
inline void step_backward(float* d_state, const float* d_output, float* d_gates,
                          const float* before, const float* taped, Index hidden) {
  for (Index j = round_up(hidden, kLanes) - kLanes; j >= 0; j -= kLanes) {
    const Vector reset = load(taped + j), keep = load(taped + hidden + j);
    const Vector candidate = load(taped + candidate_at(hidden) + j),
                 d_after = load(d_state + j) + load(d_output + j);
    const Vector d_renewed = d_after * (1.f - keep);
    const Vector d_candidate = d_renewed * (1.f - candidate * candidate);
    const Vector d_recalled = d_candidate * reset;
    store(d_gates + j, d_candidate);
    store(d_gates + hidden + j, d_recalled * load(taped + 2 * hidden + j) * (1.f - reset));
    store(d_gates + 2 * hidden + j, d_renewed * keep * (load(before + j) - candidate));
    store(d_gates + 3 * hidden + j, d_recalled);
    store(d_state + j, d_after * keep);
  }
}

// The rows of the input's weight, in the order of the gradients that `step_backward` writes.
inline std::vector<Index> candidate_first(Index hidden) {
  std::vector<Index> order(3 * hidden);
  for (Index i = 0; i < 3 * hidden; ++i) order[i] = i < hidden ? i + 2 * hidden : i - hidden;
  return order;
}

// Sums the weights' gradients over phones. The sums are transposed, so that their vectors run along
// the gates and few lanes are wasted, and each begins where a vector of `d_gates` does.
class GradientSums {
 public:
  GradientSums(Scratch& scratch, Index inputs, Index hidden)
      : hidden_(hidden),
        skipped_(hidden / kLanes * kLanes),
        input_(scratch.zeros(inputs, 3 * hidden).widened()),
        recurrent_(scratch.zeros(hidden, 4 * hidden - skipped_).widened()),
        biases_(scratch.zeros(2, 4 * hidden)) {}

  // Takes some phones' `d_gates`, in a scratch matrix, their inputs and the states before them.
  void add(Matrix d_gates, Matrix x, Matrix before) const {
    Index first = 0;  // An encoder's first states are zeros, and add nothing.
    while (first < before.rows && is_zero(before[first], hidden_)) ++first;
    const Index count = before.rows - first;
    multiply_transposed_add(input_, x, d_gates.some_columns(0, input_.columns));
    multiply_transposed_add(
        recurrent_, before.some_rows(first, count),
        d_gates.some_rows(first, count).some_columns(skipped_, recurrent_.columns));
    mix_rows(biases_[1], nullptr, d_gates.widened());
    jaxcog::add(biases_[0], biases_[1], biases_.columns);
  }

  void write(const Weights& to) const {
    const Index gates = 3 * hidden_;
    transpose(to.input.pick(candidate_first(hidden_)), input_.some_columns(0, gates));
    transpose(to.recurrent, recurrent_.some_columns(hidden_ - skipped_, gates));
    copy(to.recurrent_bias.data, biases_[0] + hidden_, gates);
    std::rotate_copy(biases_[0], biases_[0] + hidden_, biases_[0] + gates, to.input_bias.data);
  }

 private:
  const Index hidden_, skipped_;
  const Matrix input_, recurrent_, biases_;
};

// One direction's pass over a block. `first` has a row for each of `packing.words`, and the other
// matrices have one for each packed phone. The tape may have no data, if there is no way back.
struct Pass {
  const Weights& weights;
  const Packing& packing;
  Matrix x, first, states, tape;

  void forward(Matrix last) const;
  // Adds to `d_x`, and writes the other gradients. `d_first` may have no data.
  void backward(Matrix d_states, Matrix d_last, const Weights& d_weights, Matrix d_x,
                Matrix d_first) const;
};

}  // namespace jaxcog
