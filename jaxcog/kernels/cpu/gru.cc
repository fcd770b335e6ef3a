// A GRU over whole words, in one direction or both.
#include "gru.h"

namespace jaxcog {
namespace {

struct Arguments {
  Size rows, directions, hidden, time, inputs;
  const float *first, *x;
  const bool* is_real;
  std::vector<Weights> weights;

  explicit Arguments(Call& call)
      : first(call.input(rows, directions, hidden)),
        x(call.input(rows, time, inputs)),
        is_real(call.input<bool>(rows, time)) {
    require(directions <= 2, "a GRU has at most two directions");
    for (Index direction = 0; direction < directions; ++direction) {
      weights.emplace_back(inputs, hidden, [&](auto... sizes) { return call.input(sizes...); });
    }
  }

  Index taped() const { return taped_size(hidden); }
  Matrix tape_of(const float* tape, Index direction) const {
    return dense(tape + direction * rows * time * taped(), rows * time, taped());
  }
  // One direction of an array [item, direction, hidden].
  Matrix states_of(const float* array, Index direction) const {
    return {const_cast<float*>(array) + direction * hidden, 0, hidden, directions * hidden};
  }
  bool is_repeat(Index row) const {
    return row > 0 && repeats(x + row * time * inputs, time * inputs) &&
           repeats(states_of(first, 0)[row], directions * hidden) &&
           repeats(is_real + row * time, time);
  }
};

void forward(Call& call) {
  Arguments given(call);
  const Index rows = given.rows, time = given.time, hidden = given.hidden;
  const Index width = given.directions * hidden;
  float* const states = call.output(rows, time, given.directions, hidden);
  float* const last = call.output(rows, given.directions, hidden);
  float* const tape =
      call.has_output() ? call.output(rows, time, given.directions, given.taped()) : nullptr;

  std::vector<bool> is_repeat(rows);
  for (Index row = 0; row < rows && !tape; ++row) is_repeat[row] = given.is_repeat(row);
  const Packing packing(given.is_real, rows, time, is_repeat);
  for (Index place = 0; place < rows * time; ++place) {
    if (!given.is_real[place]) clear(states + place * width, width);
  }
  for (Index direction = 0; direction < given.directions; ++direction) {
    Scratch scratch;
    const std::vector<Index>& places = packing.places[direction];
    const Matrix x = dense(given.x, 0, given.inputs).pick(places);
    const Projections projections(given.weights[direction], scratch);
    const Matrix state =
        scratch.copy_of(given.states_of(given.first, direction).pick(packing.words));
    const Matrix input = scratch.matrix(rows, 3 * hidden);
    const Matrix taped =
        tape ? given.tape_of(tape, direction) : scratch.matrix(rows, given.taped());
    for (Index step = 0; step < packing.steps(); ++step) {
      const Index start = packing.starts[step], count = packing.count(step);
      const Matrix gates = taped.some_rows(tape ? start : 0, count).some_columns(0, 3 * hidden);
      projections.apply(input, gates, x.some_rows(start, count), state);
      advance(state, input, gates);
      copy(given.states_of(states, direction).pick(places).some_rows(start, count),
           state.some_rows(0, count));
    }
    copy(given.states_of(last, direction).pick(packing.words), state);
  }
  for (Index row = 0; row < rows; ++row) {
    if (!is_repeat[row]) continue;
    copy(states + row * time * width, states + (row - 1) * time * width, time * width);
    copy(last + row * width, last + (row - 1) * width, width);
  }
}

void backward(Call& call) {
  Arguments given(call);
  const Index rows = given.rows, time = given.time, hidden = given.hidden;
  const Index inputs = given.inputs, gates = 3 * hidden;
  const float* const states = call.input(rows, time, given.directions, hidden);
  const float* const tape = call.input(rows, time, given.directions, given.taped());
  const float* const d_states = call.input(rows, time, given.directions, hidden);
  const float* const d_last = call.input(rows, given.directions, hidden);
  float* const d_first = call.output(rows, given.directions, hidden);
  float* const d_x = call.output(rows, time, inputs);

  const Packing packing(given.is_real, rows, time, std::vector<bool>(rows));
  clear(d_x, rows * time * inputs);
  for (Index direction = 0; direction < given.directions; ++direction) {
    const Weights d_weights(inputs, hidden, [&](auto... sizes) { return call.output(sizes...); });
    Scratch scratch;
    const Weights& weights = given.weights[direction];
    const std::vector<Index>& places = packing.places[direction];
    const Matrix taped = given.tape_of(tape, direction);
    const Matrix first = given.states_of(given.first, direction).pick(packing.words);
    const Matrix after = given.states_of(states, direction).pick(places);
    const Matrix d_after = given.states_of(d_states, direction).pick(places);
    const Matrix recurrent_weight = scratch.copy_of(weights.recurrent).widened();
    const Matrix d_state = scratch.copy_of(given.states_of(d_last, direction).pick(packing.words));
    const Matrix d_output = scratch.matrix(rows, hidden);
    const Matrix before = scratch.matrix(packing.phones(), hidden);
    const Matrix d_gates = scratch.matrix(packing.phones(), 4 * hidden);
    const Matrix d_input = d_gates.some_columns(0, gates);
    const Matrix d_recurrent = d_gates.some_columns(hidden, gates);
    // Only one product has to wait for each step. The others take all the steps at once.
    for (Index step = packing.steps() - 1; step >= 0; --step) {
      const Index start = packing.starts[step], count = packing.count(step);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < taped.columns; j += 16)
          __builtin_prefetch(taped[start + i] + j, 0, 2);
        copy_padded(d_output[i], d_after[start + i], hidden);
        copy_padded(before[start + i], step ? after[packing.starts[step - 1] + i] : first[i],
                    hidden);
      }
      for (Index i = 0; i < count; ++i) {
        retreat(d_state[i], d_output[i], d_gates[start + i], before[start + i], taped[start + i],
                hidden);
      }
      multiply_add(d_state.some_rows(0, count).widened(), d_recurrent.some_rows(start, count),
                   recurrent_weight);
    }
    copy(given.states_of(d_first, direction).pick(packing.words), d_state);
    gru_gradients(d_weights, d_gates, dense(given.x, 0, inputs).pick(places), before);
    multiply_add(dense(d_x, 0, inputs).pick(places), d_input,
                 weights.input.pick(candidate_first(hidden)));
  }
}

const Kernel kForward("gru", forward), kBackward("gru_backward", backward);

}  // namespace
}  // namespace jaxcog
