// A GRU over whole words, in one direction or both.
#include "gru.h"

namespace jaxcog {

constexpr Index kPhonesAtOnce = 40;

void Pass::forward(Matrix last) const {
  Scratch scratch;
  const Index rows = first.rows, hidden = first.columns;
  const Projections projections(weights, scratch);
  const Matrix state = scratch.copy_of(first), input = scratch.matrix(rows, 3 * hidden);
  const Matrix taped = tape.data ? tape : scratch.matrix(rows, taped_size(hidden));
  for (Index step = 0; step < packing.steps(); ++step) {
    const Index start = packing.starts[step], count = packing.count(step);
    const Matrix gates = taped.some_rows(tape.data ? start : 0, count).some_columns(0, 3 * hidden);
    projections.apply(input, gates, x.some_rows(start, count), state);
    advance(state, input, gates);
    copy(states.some_rows(start, count), state.some_rows(0, count));
  }
  copy(last, state);
}

void Pass::backward(Matrix d_states, Matrix d_last, const Weights& d_weights, Matrix d_x,
                    Matrix d_first) const {
  Scratch scratch;
  const Index hidden = first.columns, gates = 3 * hidden;
  const Matrix recurrent_weight = scratch.copy_of(weights.recurrent).widened();
  const Matrix input_weight =
      scratch.copy_of(weights.input.pick(candidate_first(hidden))).widened();
  const Matrix d_state = scratch.copy_of(d_last), d_output = scratch.matrix(first.rows, hidden);
  // Only one product has to wait for each step. The others take the phones of a few steps at once,
  // while those are still in the cache. Steps fill these rows from the end.
  const Index room = first.rows + kPhonesAtOnce;
  const Matrix before = scratch.matrix(room, hidden), d_gates = scratch.matrix(room, 4 * hidden),
               d_input = scratch.matrix(room, x.columns);
  const GradientSums sums(scratch, x.columns, hidden);
  for (Index step = packing.steps() - 1, at = room; step >= 0; --step) {
    const Index start = packing.starts[step], count = packing.count(step);
    at -= count;
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < tape.columns; j += 16) __builtin_prefetch(tape[start + i] + j, 0, 2);
      copy_padded(d_output[i], d_states[start + i], hidden);
      copy_padded(before[at + i], step ? states[packing.starts[step - 1] + i] : first[i], hidden);
    }
    for (Index i = 0; i < count; ++i) {
      step_backward(d_state[i], d_output[i], d_gates[at + i], before[at + i], tape[start + i],
                    hidden);
    }
    if (step > 0 || d_first.data) {
      multiply_add(d_state.some_rows(0, count).widened(),
                   d_gates.some_rows(at, count).some_columns(hidden, gates), recurrent_weight);
    }
    if (const Index phones = room - at; phones >= kPhonesAtOnce || step == 0) {
      const Matrix d_rows = d_gates.some_rows(at, phones);
      sums.add(d_rows, x.some_rows(start, phones), before.some_rows(at, phones));
      multiply(d_input.some_rows(0, phones).widened(), d_rows.some_columns(0, gates), input_weight);
      for (Index i = 0; i < phones; ++i) add(d_x[start + i], d_input[i], x.columns);
      at = room;
    }
  }
  if (d_first.data) copy(d_first, d_state);
  sums.write(d_weights);
}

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
  // One direction of an array [item, direction, hidden].
  Matrix states_of(const float* array, Index direction) const {
    return {const_cast<float*>(array) + direction * hidden, 0, hidden, directions * hidden};
  }
  Pass pass(const Packing& packing, Index direction, const float* states, const float* tape) const {
    const std::vector<Index>& places = packing.places[direction];
    return {weights[direction],
            packing,
            dense(x, 0, inputs).pick(places),
            states_of(first, direction).pick(packing.words),
            states_of(states, direction).pick(places),
            dense(tape ? tape + direction * rows * time * taped() : nullptr, rows * time, taped())};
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
    given.pass(packing, direction, states, tape)
        .forward(given.states_of(last, direction).pick(packing.words));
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
  const Index inputs = given.inputs;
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
    const std::vector<Index>& places = packing.places[direction];
    given.pass(packing, direction, states, tape)
        .backward(given.states_of(d_states, direction).pick(places),
                  given.states_of(d_last, direction).pick(packing.words), d_weights,
                  dense(d_x, 0, inputs).pick(places),
                  given.states_of(d_first, direction).pick(packing.words));
  }
}

const Kernel kForward("gru", forward), kBackward("gru_backward", backward);

}  // namespace
}  // namespace jaxcog
