// A GRU decoder with attention and input feeding, over whole words: the loop of feeding.py.
//
// Steps are the outer loop, since each reads the output of the one before. What no step waits for,
// the gradients of the weights and of the memory, is summed after the loop for all steps at once.
#include "elementwise.h"
#include "gru.h"

namespace jaxcog {
namespace {

struct Arguments {
  Size rows, hidden, time, inputs, source;
  const float *first, *x;
  const bool* is_real;
  const int32_t* seeds;
  const float *rates, *keys, *values;
  const bool* is_seen;
  Weights gru;
  const float *combine, *combine_bias;
  Packing packing;
  std::vector<std::vector<Index>> seen;  // The source phones of each of `packing.words`.

  explicit Arguments(Call& call)
      : first(call.input(rows, hidden)),
        x(call.input(rows, time, inputs)),
        is_real(call.input<bool>(rows, time)),
        seeds(call.input<int32_t>(rows, time)),
        rates(call.input(rows)),
        keys(call.input(rows, source, hidden)),
        values(call.input(rows, source, hidden)),
        is_seen(call.input<bool>(rows, source)),
        gru(inputs + hidden, hidden, [&](auto... sizes) { return call.input(sizes...); }),
        combine(call.input(hidden, 2 * hidden)),
        combine_bias(call.input(hidden)),
        packing(is_real, rows, time, std::vector<bool>(rows)),
        seen(rows) {
    for (Index word = 0; word < rows; ++word) {
      seen[word].reserve(source);
      for (Index i = 0, at = packing.words[word] * source; i < source; ++i) {
        if (is_seen[at + i]) seen[word].push_back(at + i);
      }
    }
  }

  Matrix of_words(const float* array) const { return dense(array, 0, hidden).pick(packing.words); }
  Matrix of_phones(const float* array, Index size) const {
    return dense(array, 0, size).pick(packing.places[0]);
  }
  Matrix of_memory(const float* array, Index word) const {
    return dense(array, 0, hidden).pick(seen[word]);
  }
  void drop(float* to, const float* from, Index phone, Index word) const {
    drop_row(to, from, hidden, seeds[packing.places[0][phone]], rates[packing.words[word]]);
  }
  Index taped() const { return taped_size(hidden) + round_up(inputs + 4 * hidden + source, 16); }
};

// What is kept of each packed phone.
struct Tape {
  Matrix gates, read, joined, squashed, weights;  // `joined` is the state, and then the context.

  Tape(const Arguments& given, Matrix all)
      : gates(all.some_columns(0, 3 * given.hidden)),
        read(all.some_columns(taped_size(given.hidden), given.inputs + given.hidden)),
        joined(read.some_columns(read.columns, 2 * given.hidden)),
        squashed(joined.some_columns(joined.columns, given.hidden)),
        weights(squashed.some_columns(squashed.columns, given.source)) {}
};

void forward(Call& call) {
  Arguments given(call);
  const Packing& packing = given.packing;
  const Index rows = given.rows, time = given.time, hidden = given.hidden, inputs = given.inputs;
  const Matrix x = given.of_phones(given.x, inputs);
  const Matrix out = given.of_phones(call.output(rows, time, hidden), hidden);

  Scratch scratch;
  const Tape tape(given, call.has_output() ? dense(call.output(rows, time, given.taped()),
                                                   packing.phones(), given.taped())
                                           : scratch.matrix(packing.phones(), given.taped()));
  const Projections projections(given.gru, scratch);
  const Matrix combine = scratch.transpose_of(dense(given.combine, hidden, 2 * hidden));
  const Matrix state = scratch.copy_of(given.of_words(given.first));
  const Matrix input = scratch.matrix(rows, 3 * hidden), combined = scratch.matrix(rows, hidden);
  const Matrix scores = scratch.matrix(rows, given.source);
  clear(out.data, rows * time * hidden);
  for (Index step = 0; step < packing.steps(); ++step) {
    const Index start = packing.starts[step], count = packing.count(step);
    const Matrix read = tape.read.some_rows(start, count),
                 gates = tape.gates.some_rows(start, count);
    const Matrix joined = tape.joined.some_rows(start, count);
    for (Index i = 0; i < count; ++i) {
      copy(read[i], x[start + i], inputs);
      if (step == 0) clear(read[i] + inputs, hidden);
      if (step > 0) copy(read[i] + inputs, out[packing.starts[step - 1] + i], hidden);
    }
    projections.apply(input, gates, read, state);
    advance(state, input, gates);
    for (Index i = 0; i < count; ++i) {
      copy(joined[i], state[i], hidden);
      dot_rows(scores.some_rows(i, 1), state.some_rows(i, 1), given.of_memory(given.keys, i));
    }
    for (Index i = 0; i < count; ++i) softmax(scores[i], given.seen[i].size());
    for (Index i = 0; i < count; ++i) {
      copy(tape.weights[start + i], scores[i], given.seen[i].size());
      mix_rows(joined[i] + hidden, scores[i], given.of_memory(given.values, i));
    }
    multiply(combined.some_rows(0, count), joined, combine, given.combine_bias);
    for (Index i = 0; i < count; ++i) tanh_row(tape.squashed[start + i], combined[i], hidden);
    for (Index i = 0; i < count; ++i)
      given.drop(out[start + i], tape.squashed[start + i], start + i, i);
  }
}

void backward(Call& call) {
  Arguments given(call);
  const Packing& packing = given.packing;
  const Index rows = given.rows, time = given.time, hidden = given.hidden, inputs = given.inputs;
  const Index source = given.source, phones = packing.phones();
  const Tape tape(given, dense(call.input(rows, time, given.taped()), phones, given.taped()));
  const Matrix d_out = given.of_phones(call.input(rows, time, hidden), hidden);
  const Matrix d_first = given.of_words(call.output(rows, hidden));
  const Matrix d_x = given.of_phones(call.output(rows, time, inputs), inputs);
  clear(call.output(rows), rows);  // The rate is not learnt.
  float* const d_keys = call.output(rows, source, hidden);
  float* const d_values = call.output(rows, source, hidden);
  const Weights d_gru(inputs + hidden, hidden,
                      [&](auto... sizes) { return call.output(sizes...); });
  const Matrix d_combine = dense(call.output(hidden, 2 * hidden), hidden, 2 * hidden);
  float* const d_combine_bias = call.output(hidden);

  Scratch scratch;
  const Matrix input_weight = scratch.copy_of(given.gru.input.pick(candidate_first(hidden)));
  const Matrix recurrent_weight = scratch.copy_of(given.gru.recurrent);
  const Matrix combine = scratch.copy_of(dense(given.combine, hidden, 2 * hidden));
  const Matrix first = given.of_words(given.first), spare = scratch.matrix(rows, hidden);
  const Matrix d_state = scratch.zeros(rows, hidden), d_read = scratch.zeros(rows, inputs + hidden);
  const Matrix before = scratch.matrix(phones, hidden),
               d_gates = scratch.matrix(phones, 4 * hidden);
  const Matrix d_combined = scratch.matrix(phones, hidden);
  const Matrix d_joined = scratch.matrix(phones, 2 * hidden);
  const Matrix d_context = d_joined.some_columns(hidden, hidden);
  const Matrix d_scores = scratch.matrix(phones, source);
  clear(d_x.data, rows * time * inputs);
  for (Index step = packing.steps() - 1; step >= 0; --step) {
    const Index start = packing.starts[step], count = packing.count(step);
    for (Index i = 0, phone = start; i < count; ++i, ++phone) {
      add(d_read[i] + inputs, d_out[phone], hidden);
      given.drop(spare[i], d_read[i] + inputs, phone, i);
      tanh_gradient(d_combined[phone], tape.squashed[phone], spare[i], hidden);
      copy_padded(before[phone], step ? tape.joined[packing.starts[step - 1] + i] : first[i],
                  hidden);
    }
    multiply(d_joined.some_rows(start, count).widened(), d_combined.some_rows(start, count),
             combine);
    for (Index i = 0, phone = start; i < count; ++i, ++phone) {
      dot_rows(d_scores.some_rows(phone, 1), d_context.some_rows(phone, 1),
               given.of_memory(given.values, i));
      softmax_gradient(d_scores[phone], tape.weights[phone], given.seen[i].size());
      mix_rows(spare[i], d_scores[phone], given.of_memory(given.keys, i));
      add(spare[i], d_joined[phone], hidden);
    }
    for (Index i = 0, phone = start; i < count; ++i, ++phone) {
      step_backward(d_state[i], spare[i], d_gates[phone], before[phone], tape.gates[phone], hidden);
    }
    const Matrix d_step = d_gates.some_rows(start, count);
    multiply_add(d_state.some_rows(0, count).widened(), d_step.some_columns(hidden, 3 * hidden),
                 recurrent_weight);
    multiply(d_read.some_rows(0, count).widened(), d_step.some_columns(0, 3 * hidden),
             input_weight);
    copy(d_x.some_rows(start, count), d_read.some_rows(0, count).some_columns(0, inputs));
  }
  copy(d_first, d_state);
  const GradientSums sums(scratch, inputs + hidden, hidden);
  sums.add(d_gates, tape.read, before);
  sums.write(d_gru);
  weight_gradient(d_combine, d_combined, tape.joined);
  mix_rows(d_combine_bias, nullptr, d_combined);

  clear(d_keys, rows * source * hidden);
  clear(d_values, rows * source * hidden);
  std::vector<Index> word_steps;
  for (Index i = 0; i < rows; ++i) {
    word_steps.clear();
    for (Index step = 0; step < packing.steps() && i < packing.count(step); ++step) {
      word_steps.push_back(packing.starts[step] + i);
    }
    multiply_transposed_add(given.of_memory(d_keys, i), d_scores.pick(word_steps),
                            tape.joined.some_columns(0, hidden).pick(word_steps));
    multiply_transposed_add(given.of_memory(d_values, i), tape.weights.pick(word_steps),
                            d_context.pick(word_steps));
  }
}

const Kernel kForward("feeding", forward), kBackward("feeding_backward", backward);

}  // namespace
}  // namespace jaxcog
