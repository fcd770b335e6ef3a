// The whole beam search of the paper's decoder: `step` of search.py, in the loop of search.h.
//
// What depends on a token alone, on a source phone alone, or on a parent alone is worked out once.
#include "search.h"

#include "elementwise.h"
#include "slots.h"

namespace jaxcog {
namespace {

struct Source {
  Matrix keys, values;  // The keys are transposed, and the values have been through `combine`.
};

class Steps {
  Scratch scratch_;
  const Index hidden_;
  const Projections gru_;
  const Matrix projected_, combine_, combine_bias_, output_, output_bias_;
  const Matrix recurrent_, gates_, scores_, combined_, out_, logits_;
  Matrix before_, state_;

 public:
  std::vector<Source> memories;  // Of the words in hand.

  Steps(const Decoder& decoder, Matrix table, Index rows, Index source)
      : hidden_(decoder.combine.weight.rows),
        gru_(decoder.gru, scratch_),
        projected_(scratch_.matrix(table.rows, 3 * hidden_)),
        combine_(scratch_.transpose_of(decoder.combine.weight.some_columns(0, hidden_)).widened()),
        combine_bias_(scratch_.copy_of(decoder.combine.bias)),
        output_(scratch_.transpose_of(decoder.output.weight).widened()),
        output_bias_(scratch_.copy_of(decoder.output.bias)),
        recurrent_(scratch_.matrix(rows, 3 * hidden_)),
        gates_(scratch_.matrix(rows, taped_size(hidden_))),
        scores_(scratch_.matrix(rows, source)),
        combined_(scratch_.matrix(rows, hidden_)),
        out_(scratch_.matrix(rows, hidden_)),
        logits_(scratch_.matrix(rows, table.rows)),
        before_(scratch_.matrix(rows, hidden_)),
        state_(scratch_.matrix(rows, hidden_)) {
    multiply(projected_.widened(), table, gru_.input, gru_.input_bias.data);
  }

  void begin(Matrix first) const {
    for (Index i = 0; i < first.rows; ++i) copy_padded(before_[i], first[i], hidden_);
  }

  Matrix operator()(const Rows& rows) {
    const Index count = rows.count();
    const Matrix state = state_.some_rows(0, count);
    advance_rows(rows, gru_, projected_, before_, state, recurrent_, gates_);
    multiply(combined_.some_rows(0, count).widened(), state, combine_, combine_bias_.data);
    for (size_t word = 0; word < memories.size(); ++word) {
      const auto& [keys, values] = memories[word];
      const Matrix scores = rows.of(word, scores_).some_columns(0, values.rows);
      if (scores.rows == 0 || values.rows == 0) continue;
      multiply(scores.widened(), rows.of(word, state), keys.widened());
      for (Index row = 0; row < scores.rows; ++row) softmax(scores[row], scores.columns);
      multiply_add(rows.of(word, combined_).widened(), scores, values);
    }
    for (Index i = 0; i < count; ++i) tanh_row(out_[i], combined_[i], out_.widened().columns);
    multiply(logits_.some_rows(0, count).widened(), out_, output_, output_bias_.data);
    std::swap(before_, state_);
    return logits_;
  }
};

void search(Call& call) {
  Size vocabulary, embedding, parameters, count, hidden, source;
  const float* const table = call.input(vocabulary, embedding);
  const float* const slot = call.input(parameters);
  const float* const first = call.input(count, hidden);
  const float* const memory = call.input(count, source, hidden);
  const bool* const is_seen = call.input<bool>(count, source);
  Search search(call, vocabulary, count);

  const Decoder decoder({slot, parameters}, embedding, hidden, vocabulary);
  const Index group = search.words_at_once();
  Steps steps(decoder, dense(table, vocabulary, embedding), group * search.width, source);
  Scratch scratch;
  const Matrix of_context =
      scratch.transpose_of(decoder.combine.weight.some_columns(hidden, hidden)).widened();
  const Matrix keys = scratch.zeros(hidden, group * source),
               values = scratch.matrix(group * source, hidden).widened();
  for (Index at = 0; at < count; at += group) {
    steps.memories.clear();
    std::vector<Index> seen;
    for (Index i = at; i < std::min<Index>(at + group, count); ++i) {
      const Index before = seen.size();
      for (Index place = i * source; place < (i + 1) * source; ++place) {
        if (is_seen[place]) seen.push_back(place);
      }
      const Index phones = seen.size() - before;
      steps.memories.push_back(
          {keys.some_columns(before, phones), values.some_rows(before, phones)});
    }
    const Matrix states = dense(memory, 0, hidden).pick(seen);
    transpose(keys, states);
    multiply(values.some_rows(0, states.rows), states, of_context);
    steps.begin(dense(first + at * hidden, steps.memories.size(), hidden));
    search.run(at, steps.memories.size(), steps);
  }
}

const Kernel kSearch("search", search);

}  // namespace
}  // namespace jaxcog
