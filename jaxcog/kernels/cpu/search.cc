// The whole beam search of the paper's decoder: `step` of search.py, in the loop of
// engine/decode/beam.py.
//
// A few words go through all their steps before the next begin, so that they stay in the cache.
// Only a running hypothesis has a row. What depends on a token alone, on a source phone alone, or
// on a parent alone is worked out once.
#include "beam.h"
#include "elementwise.h"
#include "slots.h"

namespace jaxcog {
namespace {

constexpr Index kMostRows = 96;

struct Word {
  Index limit;
  Matrix keys, values;  // The keys are transposed, and the values have been through `combine`.
  // The places of the beam: before the first step, and then after each.
  std::vector<Candidate> history{};
  Index first_row = 0;
};

// The running hypotheses of one step, word after word.
struct Rows {
  std::vector<Index> parents;        // The rows of the step before that have a child.
  std::vector<Index> parent, token;  // Each row's place in `parents`, and the token that it reads.
};

class Search {
  Scratch scratch_;
  const Index hidden_, width_;
  const Projections gru_;
  const Matrix projected_, combine_, combine_bias_, output_, output_bias_;
  const Matrix recurrent_, gates_, scores_, combined_, out_, logits_;
  Matrix before_, state_;
  Softmax softmax_;
  Shortlist best_;
  std::vector<Index> row_of_;  // Of each running place of the word in hand.

  // Leaves each row's state in `before_`, and its logits in `logits_`.
  void step(const Rows& rows, const std::vector<Word>& words) {
    const Index count = rows.token.size();
    const Matrix parents = before_.pick(rows.parents), state = state_.some_rows(0, count);
    multiply(recurrent_.some_rows(0, parents.rows).widened(), parents, gru_.recurrent,
             gru_.recurrent_bias.data);
    const Matrix gates = gates_.some_rows(0, count).some_columns(0, 3 * hidden_);
    copy(gates.widened(), recurrent_.pick(rows.parent).widened());
    for (Index i = 0; i < count; ++i)
      copy(state[i], parents[rows.parent[i]], state.widened().columns);
    advance(state, projected_.pick(rows.token), gates);
    multiply(combined_.some_rows(0, count).widened(), state, combine_, combine_bias_.data);
    for (size_t i = 0; i < words.size(); ++i) {
      const Word& word = words[i];
      const Index rows = (i + 1 < words.size() ? words[i + 1].first_row : count) - word.first_row;
      if (rows == 0 || word.values.rows == 0) continue;
      const Matrix scores = scores_.some_rows(0, rows).some_columns(0, word.values.rows);
      multiply(scores.widened(), state.some_rows(word.first_row, rows), word.keys.widened());
      for (Index row = 0; row < rows; ++row) softmax(scores[row], scores.columns);
      multiply_add(combined_.some_rows(word.first_row, rows).widened(), scores, word.values);
    }
    for (Index i = 0; i < count; ++i) tanh_row(out_[i], combined_[i], out_.widened().columns);
    multiply(logits_.some_rows(0, count).widened(), out_, output_, output_bias_.data);
    std::swap(before_, state_);
  }

  // Adds a step to a word's history, and its running hypotheses to `next`.
  void extend(Word& word, Index position, Rows& next) {
    const Candidate* const places = &*(word.history.end() - width_);
    Index row = word.first_row;
    best_.reset();
    for (Index place = 0; place < width_; ++place) {
      if (places[place].token == kEnd) {
        best_.offer(places[place].logprob, place, kEnd);
      } else {
        row_of_[place] = row;
        best_.offer_tokens(softmax_, logits_[row++], places[place].logprob, place, position,
                           word.limit);
      }
    }
    const bool has_run = row > word.first_row;
    const Index first_parent = next.parents.size();
    word.first_row = next.token.size();
    for (Index place = 0; place < width_ && has_run; ++place) {
      const Candidate& candidate = word.history.emplace_back(best_[place]);
      if (candidate.token == kEnd) continue;
      const auto found = std::find(next.parents.begin() + first_parent, next.parents.end(),
                                   row_of_[candidate.parent]);
      next.parent.push_back(found - next.parents.begin());
      if (found == next.parents.end()) next.parents.push_back(row_of_[candidate.parent]);
      next.token.push_back(candidate.token);
    }
  }

 public:
  Search(const Decoder& decoder, Matrix table, const bool* is_allowed, Index width, Index rows,
         Index source)
      : hidden_(decoder.combine.weight.rows),
        width_(width),
        gru_(decoder.gru, scratch_),
        projected_(scratch_.matrix(table.rows, 3 * hidden_)),
        combine_(scratch_.transpose_of(decoder.combine.weight.some_columns(0, hidden_)).widened()),
        combine_bias_(scratch_.copy_of(decoder.combine.bias)),
        output_(scratch_.transpose_of(decoder.output.weight).widened()),
        output_bias_(scratch_.copy_of(decoder.output.bias)),
        recurrent_(scratch_.matrix(rows, 3 * hidden_)),
        gates_(scratch_.matrix(rows, taped_size(hidden_))),
        scores_(scratch_.matrix(width, source)),
        combined_(scratch_.matrix(rows, hidden_)),
        out_(scratch_.matrix(rows, hidden_)),
        logits_(scratch_.matrix(rows, table.rows)),
        before_(scratch_.matrix(rows, hidden_)),
        state_(scratch_.matrix(rows, hidden_)),
        softmax_(table.rows),
        best_(width),
        row_of_(width) {
    multiply(projected_.widened(), table, gru_.input, gru_.input_bias.data);
    softmax_.allow(is_allowed);
  }

  // Fills in the words' histories, from a `first` state for each.
  void run(std::vector<Word>& words, Matrix first, int32_t start, Index length) {
    Rows rows, next;
    for (Index i = 0; i < first.rows; ++i) {
      Word& word = words[i];
      word.history.assign(width_, {kImpossible, -1, kEnd});
      word.history[0] = {0, 0, word.limit > 0 ? kPad : kEnd};
      word.first_row = rows.token.size();
      if (word.limit <= 0) continue;
      copy_padded(before_[i], first[i], hidden_);
      rows.parent.push_back(rows.parents.size());
      rows.parents.push_back(i);
      rows.token.push_back(start);
    }
    for (Index position = 0; position <= length && !rows.token.empty(); ++position) {
      step(rows, words);
      for (auto* list : {&next.parents, &next.parent, &next.token}) list->clear();
      for (Word& word : words) extend(word, position, next);
      std::swap(rows, next);
    }
  }
};

// Follows each place of a word's last step back to the start.
void spell(const Word& word, Index width, Index length, int32_t* tokens, float* logprobs) {
  const Index steps = word.history.size() / width - 1;
  std::fill_n(tokens, width * length, kPad);
  for (Index place = 0; place < width; ++place) {
    const Candidate& last = word.history[steps * width + place];
    logprobs[place] = last.parent < 0 ? kImpossible : last.logprob;
    for (Index step = steps, at = place; step > 0 && at >= 0; --step) {
      const Candidate& candidate = word.history[step * width + at];
      if (candidate.token != kEnd && step <= length)
        tokens[place * length + step - 1] = candidate.token;
      at = candidate.parent;
    }
  }
}

void search(Call& call) {
  Size vocabulary, embedding, parameters, count, hidden, source, width, length;
  const float* const table = call.input(vocabulary, embedding);
  const float* const slot = call.input(parameters);
  const float* const first = call.input(count, hidden);
  const float* const memory = call.input(count, source, hidden);
  const bool* const is_seen = call.input<bool>(count, source);
  const int32_t start = std::clamp<Index>(*call.input<int32_t>(), 0, vocabulary - 1);
  const bool* const is_allowed = call.input<bool>(vocabulary);
  const int32_t* const limits = call.input<int32_t>(count);
  int32_t* const tokens = call.output<int32_t>(count, width, length);
  float* const logprobs = call.output(count, width);
  require(vocabulary > kEnd, "the vocabulary has no end mark");

  const Decoder decoder({slot, parameters}, embedding, hidden, vocabulary);
  const Index group = std::max<Index>(1, kMostRows / width);
  Search search(decoder, dense(table, vocabulary, embedding), is_allowed, width, group * width,
                source);
  Scratch scratch;
  const Matrix of_context =
      scratch.transpose_of(decoder.combine.weight.some_columns(hidden, hidden)).widened();
  const Matrix keys = scratch.zeros(hidden, group * source),
               values = scratch.matrix(group * source, hidden).widened();
  for (Index at = 0; at < count; at += group) {
    std::vector<Word> words;
    std::vector<Index> seen;
    for (Index i = at; i < std::min<Index>(at + group, count); ++i) {
      const Index before = seen.size();
      for (Index place = i * source; place < (i + 1) * source; ++place) {
        if (is_seen[place]) seen.push_back(place);
      }
      const Index phones = seen.size() - before;
      words.push_back(
          {limits[i], keys.some_columns(before, phones), values.some_rows(before, phones)});
    }
    const Matrix states = dense(memory, 0, hidden).pick(seen);
    transpose(keys, states);
    multiply(values.some_rows(0, states.rows), states, of_context);
    search.run(words, dense(first + at * hidden, words.size(), hidden), start, length);
    for (Index i = 0; i < static_cast<Index>(words.size()); ++i) {
      spell(words[i], width, length, tokens + (at + i) * width * length,
            logprobs + (at + i) * width);
    }
  }
}

const Kernel kSearch("search", search);

}  // namespace
}  // namespace jaxcog
