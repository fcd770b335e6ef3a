// A GRU over whole words, in one direction or both.
//
// Phones are packed by step, and within a step from the longest word down. The words that are still
// running are then the first rows of one small product, and padding is never touched.
#include "matrix.h"

namespace jaxcog {
namespace {

// What the forward pass keeps of each phone, side by side. kRecalled is what `reset` multiplies.
enum Taped { kBefore, kReset, kKeep, kCandidate, kRecalled, kTaped };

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

  Index part() const { return round_up(hidden, 16); }  // The width of each part of the tape.
  Index at(Index place, Index direction) const { return (place * directions + direction) * hidden; }
  Matrix tape_of(const float* tape, Index direction) const {
    return dense(tape + direction * rows * time * kTaped * part(), rows * time, kTaped * part());
  }
  bool is_repeat(Index row) const {
    return row > 0 && repeats(x + row * time * inputs, time * inputs) &&
           repeats(first + at(row, 0), directions * hidden) && repeats(is_real + row * time, time);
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

  Matrix gather_inputs(Scratch& scratch, const Arguments& given, Index direction) const {
    const Matrix x = scratch.matrix(phones(), given.inputs);
    for (Index i = 0; i < x.rows; ++i) {
      copy(x[i], given.x + places[direction][i] * x.columns, x.columns);
    }
    return x;
  }
};

// One word's step, from the two projections of its gates. `taped` may be null.
inline void advance(float* state, const float* input, const float* recurrent, Index hidden,
                    float* taped, Index part) {
  for (Index j = 0; j < hidden; j += kLanes) {
    const Vector reset = sigmoid(load(input + j) + load(recurrent + j));
    const Vector keep = sigmoid(load(input + hidden + j) + load(recurrent + hidden + j));
    const Vector recalled = load(recurrent + 2 * hidden + j), before = load(state + j);
    const Vector candidate = tanh(xsimd::fma(reset, recalled, load(input + 2 * hidden + j)));
    store(state + j, xsimd::fma(keep, before - candidate, candidate));
    if (!taped) continue;
    store(taped + kBefore * part + j, before);
    store(taped + kReset * part + j, reset);
    store(taped + kKeep * part + j, keep);
    store(taped + kCandidate * part + j, candidate);
    store(taped + kRecalled * part + j, recalled);
  }
}

// The reverse of `advance`. `d_gates` gets the input's candidate, reset, keep and the recurrent
// candidate: its first three parts are then one projection's gradient, and its last three the
// other's. The last vector goes first, so that the others overwrite what it spills.
inline void retreat(float* d_state, float* d_gates, const float* taped, Index hidden, Index part) {
  for (Index j = round_up(hidden, kLanes) - kLanes; j >= 0; j -= kLanes) {
    const Vector reset = load(taped + kReset * part + j), keep = load(taped + kKeep * part + j);
    const Vector candidate = load(taped + kCandidate * part + j), d_after = load(d_state + j);
    const Vector d_renewed = d_after * (1.f - keep);
    const Vector d_candidate = d_renewed * (1.f - candidate * candidate);
    const Vector d_recalled = d_candidate * reset;
    store(d_gates + j, d_candidate);
    store(d_gates + hidden + j, d_recalled * load(taped + kRecalled * part + j) * (1.f - reset));
    store(d_gates + 2 * hidden + j,
          d_renewed * keep * (load(taped + kBefore * part + j) - candidate));
    store(d_gates + 3 * hidden + j, d_recalled);
    store(d_state + j, d_after * keep);
  }
}

void forward(Call& call) {
  Arguments given(call);
  const Index rows = given.rows, time = given.time, hidden = given.hidden, part = given.part();
  const Index width = given.directions * hidden;
  float* const states = call.output(rows, time, given.directions, hidden);
  float* const last = call.output(rows, given.directions, hidden);
  float* const tape =
      call.has_output() ? call.output(rows, time, given.directions, kTaped * part) : nullptr;

  std::vector<bool> is_repeat(rows);
  for (Index row = 0; row < rows && !tape; ++row) is_repeat[row] = given.is_repeat(row);
  const Packing packing(given, is_repeat);
  for (Index place = 0; place < rows * time; ++place) {
    if (!given.is_real[place]) clear(states + place * width, width);
  }
  for (Index direction = 0; direction < given.directions; ++direction) {
    Scratch scratch;
    const Weights& weights = given.weights[direction];
    const Matrix x = packing.gather_inputs(scratch, given, direction);
    const Matrix input_weight = scratch.transpose_of(weights.input);
    const Matrix recurrent_weight = scratch.transpose_of(weights.recurrent);
    const float* const input_bias = scratch.copy_of(weights.input_bias).data;
    const float* const recurrent_bias = scratch.copy_of(weights.recurrent_bias).data;
    const Matrix state = scratch.matrix(rows, hidden);
    const Matrix input = scratch.matrix(rows, 3 * hidden);
    const Matrix recurrent = scratch.matrix(rows, 3 * hidden);
    for (Index i = 0; i < rows; ++i) {
      copy_padded(state[i], given.first + given.at(packing.words[i], direction), hidden);
    }
    for (Index step = 0; step < packing.steps(); ++step) {
      const Index start = packing.starts[step], count = packing.count(step);
      multiply(input.some_rows(0, count), x.some_rows(start, count), input_weight, input_bias);
      multiply(recurrent.some_rows(0, count), state, recurrent_weight, recurrent_bias);
      for (Index i = 0; i < count; ++i) {
        float* const taped = tape ? given.tape_of(tape, direction)[start + i] : nullptr;
        advance(state[i], input[i], recurrent[i], hidden, taped, part);
      }
      for (Index i = 0; i < count; ++i) {
        copy(states + given.at(packing.places[direction][start + i], direction), state[i], hidden);
      }
    }
    for (Index i = 0; i < rows; ++i) {
      copy(last + given.at(packing.words[i], direction), state[i], hidden);
    }
  }
  for (Index row = 0; row < rows; ++row) {
    if (!is_repeat[row]) continue;
    copy(states + row * time * width, states + (row - 1) * time * width, time * width);
    copy(last + row * width, last + (row - 1) * width, width);
  }
}

void backward(Call& call) {
  Arguments given(call);
  const Index rows = given.rows, time = given.time, hidden = given.hidden, part = given.part();
  const Index inputs = given.inputs, gates = 3 * hidden;
  const float* const tape = call.input(rows, time, given.directions, kTaped * part);
  const float* const d_states = call.input(rows, time, given.directions, hidden);
  const float* const d_last = call.input(rows, given.directions, hidden);
  float* const d_first = call.output(rows, given.directions, hidden);
  float* const d_x = call.output(rows, time, inputs);

  const Packing packing(given, std::vector<bool>(rows));
  clear(d_x, rows * time * inputs);
  for (Index direction = 0; direction < given.directions; ++direction) {
    float* const d_input_weight = call.output(gates, inputs);
    float* const d_input_bias = call.output(gates);
    float* const d_recurrent_weight = call.output(gates, hidden);
    float* const d_recurrent_bias = call.output(gates);

    Scratch scratch;
    const Weights& weights = given.weights[direction];
    const std::vector<Index>& places = packing.places[direction];
    const Matrix taped = given.tape_of(tape, direction).some_rows(0, packing.phones());
    const Matrix recurrent_weight = scratch.copy_of(weights.recurrent);
    const Matrix d_state = scratch.matrix(rows, hidden);
    const Matrix d_gates = scratch.matrix(packing.phones(), 4 * hidden);
    const Matrix d_input = d_gates.some_columns(0, gates);
    const Matrix d_recurrent = d_gates.some_columns(hidden, gates);
    for (Index i = 0; i < rows; ++i) {
      copy_padded(d_state[i], d_last + given.at(packing.words[i], direction), hidden);
    }
    // Only one product has to wait for each step. The others take all the steps at once.
    for (Index step = packing.steps() - 1; step >= 0; --step) {
      const Index start = packing.starts[step], count = packing.count(step);
      for (Index i = 0; i < count; ++i) {
        add(d_state[i], d_states + given.at(places[start + i], direction), hidden);
      }
      for (Index i = 0; i < count; ++i) {
        retreat(d_state[i], d_gates[start + i], taped[start + i], hidden, part);
      }
      multiply_add(d_state.some_rows(0, count), d_recurrent.some_rows(start, count),
                   recurrent_weight);
    }
    for (Index i = 0; i < rows; ++i) {
      copy(d_first + given.at(packing.words[i], direction), d_state[i], hidden);
    }
    weight_gradients(d_recurrent_weight, d_recurrent_bias, d_recurrent,
                     taped.some_columns(kBefore * part, hidden));

    // `d_input` has the candidate first, and the weights have it last.
    const Matrix x = packing.gather_inputs(scratch, given, direction);
    weight_gradients(d_input_weight, d_input_bias, d_input, x);
    std::rotate(d_input_bias, d_input_bias + hidden, d_input_bias + gates);
    const Matrix rotated = scratch.copy_of(dense(d_input_weight, gates, inputs));
    copy(dense(d_input_weight, 2 * hidden, inputs), rotated.some_rows(hidden, 2 * hidden));
    copy(dense(d_input_weight + 2 * hidden * inputs, hidden, inputs), rotated.some_rows(0, hidden));
    copy(rotated, weights.input.some_rows(2 * hidden, hidden));
    copy(rotated.some_rows(hidden, 2 * hidden), weights.input.some_rows(0, 2 * hidden));
    const Matrix d_packed = x;
    multiply(d_packed, d_input, rotated);
    for (Index i = 0; i < d_packed.rows; ++i) add(d_x + places[i] * inputs, d_packed[i], inputs);
  }
}

const Kernel kForward("gru", forward), kBackward("gru_backward", backward);

}  // namespace
}  // namespace jaxcog
