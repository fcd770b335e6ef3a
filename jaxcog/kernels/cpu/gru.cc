// A GRU over whole words, in one direction or both.
//
// Phones are packed by step, and within a step from the longest word down. The words that are still
// running are then the first rows of one small product, and padding is never touched.
#include "matrix.h"

namespace jaxcog {
namespace {

struct Weights {
  Matrix input, input_bias, recurrent, recurrent_bias;
};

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
    const Index gates = 3 * hidden;
    for (Index direction = 0; direction < directions; ++direction) {
      weights.push_back(
          {dense(call.input(gates, inputs), gates, inputs), dense(call.input(gates), 1, gates),
           dense(call.input(gates, hidden), gates, hidden), dense(call.input(gates), 1, gates)});
    }
  }

  // The tape has each phone's reset gate, its keep gate and what the reset gate multiplies. Then,
  // in cache lines of its own, comes the candidate.
  Index candidate() const { return round_up(3 * hidden, 16); }
  Index taped() const { return candidate() + round_up(hidden, 16); }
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

struct Packing {
  std::vector<Index> words;      // The rows, longest first.
  std::vector<Index> starts;     // The first packed phone of each step, and then their count.
  std::vector<Index> places[2];  // For each direction, each packed phone's row * time + position.

  Packing(const Arguments& given, const std::vector<bool>& is_skipped) : words(given.rows) {
    const Index time = given.time;
    std::vector<Index> lengths(given.rows), running(time + 1);
    for (Index row = 0; row < given.rows; ++row) {
      const bool* is_real = given.is_real + row * time;
      lengths[row] = is_skipped[row] ? 0 : std::count(is_real, is_real + time, true);
      for (Index step = 0; step < lengths[row]; ++step) ++running[step];
    }
    starts.push_back(0);
    for (Index step = 0; running[step]; ++step) starts.push_back(starts.back() + running[step]);
    for (auto& own : places) own.resize(phones());
    for (Index row = 0; row < given.rows; ++row) {
      // A counting sort: `running` says how many words are longer, and then how many are placed.
      const Index length = lengths[row], rank = running[length]++;
      words[rank] = row;
      for (Index place = row * time, step = 0; step < length; ++place) {
        if (!given.is_real[place]) continue;
        places[0][starts[step] + rank] = places[1][starts[length - 1 - step] + rank] = place;
        ++step;
      }
    }
  }

  Index steps() const { return starts.size() - 1; }
  Index phones() const { return starts.back(); }
  Index count(Index step) const { return starts[step + 1] - starts[step]; }
};

// One step of some words. `gates` comes with the recurrent projection, and becomes their tape.
// Two short loops run quicker than one long chain of exponentials.
void advance(Matrix state, Matrix input, Matrix gates, Index candidate_at) {
  const Index hidden = state.columns;
  for (Index i = 0; i < gates.rows; ++i) {
    float *const own = gates[i], *const given = input[i];
    for (Index j = 0; j < 2 * hidden; j += kLanes) {
      const Vector recurrent = load(own + j);
      store(own + j, xsimd::select(first_lanes(2 * hidden - j),
                                   sigmoid(load(given + j) + recurrent), recurrent));
    }
  }
  for (Index i = 0; i < gates.rows; ++i) {
    float *const own = gates[i], *const given = input[i] + 2 * hidden, *const after = state[i];
    for (Index j = 0; j < hidden; j += kLanes) {
      const Vector candidate =
          tanh(xsimd::fma(load(own + j), load(own + 2 * hidden + j), load(given + j)));
      store(after + j, xsimd::fma(load(own + hidden + j), load(after + j) - candidate, candidate));
      store(own + candidate_at + j, candidate);
    }
  }
}

// The reverse of `advance`, for one word. `d_gates` gets the input's candidate, reset, keep and the
// recurrent candidate: its first three parts are then one projection's gradient, and its last three
// the other's. The last vector goes first, so that the others overwrite what it spills.
inline void retreat(float* d_state, float* d_gates, const float* before, const float* taped,
                    Index hidden, Index candidate_at) {
  for (Index j = round_up(hidden, kLanes) - kLanes; j >= 0; j -= kLanes) {
    const Vector reset = load(taped + j), keep = load(taped + hidden + j);
    const Vector candidate = load(taped + candidate_at + j), d_after = load(d_state + j);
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
  const Packing packing(given, is_repeat);
  for (Index place = 0; place < rows * time; ++place) {
    if (!given.is_real[place]) clear(states + place * width, width);
  }
  for (Index direction = 0; direction < given.directions; ++direction) {
    Scratch scratch;
    const Weights& weights = given.weights[direction];
    const std::vector<Index>& places = packing.places[direction];
    const Matrix x = dense(given.x, 0, given.inputs).pick(places);
    const Matrix input_weight = scratch.transpose_of(weights.input);
    const Matrix recurrent_weight = scratch.transpose_of(weights.recurrent);
    const Matrix state =
        scratch.copy_of(given.states_of(given.first, direction).pick(packing.words));
    const Matrix input = scratch.matrix(rows, 3 * hidden);
    const Matrix taped =
        tape ? given.tape_of(tape, direction) : scratch.matrix(rows, given.taped());
    for (Index step = 0; step < packing.steps(); ++step) {
      const Index start = packing.starts[step], count = packing.count(step);
      const Matrix gates = taped.some_rows(tape ? start : 0, count).some_columns(0, 3 * hidden);
      multiply(gates, state, recurrent_weight, weights.recurrent_bias.data);
      multiply(input.some_rows(0, count), x.some_rows(start, count), input_weight,
               weights.input_bias.data);
      advance(state, input, gates, given.candidate());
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

  const Packing packing(given, std::vector<bool>(rows));
  std::vector<Index> candidate_first(gates);
  for (Index i = 0; i < gates; ++i) candidate_first[i] = i < hidden ? i + 2 * hidden : i - hidden;
  clear(d_x, rows * time * inputs);
  for (Index direction = 0; direction < given.directions; ++direction) {
    const Matrix d_input_weight = dense(call.output(gates, inputs), gates, inputs);
    float* const d_input_bias = call.output(gates);
    const Matrix d_recurrent_weight = dense(call.output(gates, hidden), gates, hidden);
    float* const d_recurrent_bias = call.output(gates);

    Scratch scratch;
    const Weights& weights = given.weights[direction];
    const std::vector<Index>& places = packing.places[direction];
    const Matrix taped = given.tape_of(tape, direction);
    const Matrix first = given.states_of(given.first, direction).pick(packing.words);
    const Matrix after = given.states_of(states, direction).pick(places);
    const Matrix d_after = given.states_of(d_states, direction).pick(places);
    const Matrix recurrent_weight = scratch.copy_of(weights.recurrent);
    const Matrix d_state = scratch.copy_of(given.states_of(d_last, direction).pick(packing.words));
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
        add(d_state[i], d_after[start + i], hidden);
        copy_padded(before[start + i], step ? after[packing.starts[step - 1] + i] : first[i],
                    hidden);
      }
      for (Index i = 0; i < count; ++i) {
        retreat(d_state[i], d_gates[start + i], before[start + i], taped[start + i], hidden,
                given.candidate());
      }
      multiply_add(d_state.some_rows(0, count), d_recurrent.some_rows(start, count),
                   recurrent_weight);
    }
    copy(given.states_of(d_first, direction).pick(packing.words), d_state);
    weight_gradients(d_recurrent_weight, d_recurrent_bias, d_recurrent, before);
    weight_gradients(d_input_weight.pick(candidate_first), d_input_bias, d_input,
                     dense(given.x, 0, inputs).pick(places));
    std::rotate(d_input_bias, d_input_bias + hidden, d_input_bias + gates);
    multiply_add(dense(d_x, 0, inputs).pick(places), d_input, weights.input.pick(candidate_first));
  }
}

const Kernel kForward("gru", forward), kBackward("gru_backward", backward);

}  // namespace
}  // namespace jaxcog
