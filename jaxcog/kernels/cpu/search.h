// The loop of engine/decode/beam.py, around any decoder's step.
//
// A few words go through all their steps before the next begin, so that they stay in the cache.
// Only a running hypothesis has a row, so a finished word costs nothing.
#pragma once

#include "beam.h"
#include "gru.h"

namespace jaxcog {

// The running hypotheses of one step, word after word.
struct Rows {
  Index position = 0;
  // The rows of the step before that have a child. Before the first step, each word has one.
  std::vector<Index> parents;
  std::vector<Index> parent, token;  // Each row's place in `parents`, and the token that it reads.
  std::vector<Index> starts{0};      // The first row of each word, and then their count.

  Index count() const { return token.size(); }
  Index before(Index row) const { return parents[parent[row]]; }
  Matrix of(Index word, Matrix all) const {
    return all.some_rows(starts[word], starts[word + 1] - starts[word]);
  }
};

// Writes each row's GRU state. `projected` has each token's input, and the last two are scratch.
inline void advance_rows(const Rows& rows, const Projections& gru, Matrix projected, Matrix before,
                         Matrix state, Matrix recurrent, Matrix gates) {
  const Matrix parents = before.pick(rows.parents);
  multiply(recurrent.some_rows(0, parents.rows).widened(), parents, gru.recurrent,
           gru.recurrent_bias.data);
  gates = gates.some_rows(0, rows.count()).some_columns(0, 3 * state.columns);
  copy(gates.widened(), recurrent.pick(rows.parent).widened());
  for (Index i = 0; i < rows.count(); ++i)
    copy(state[i], before[rows.before(i)], state.widened().columns);
  advance(state, projected.pick(rows.token), gates);
}

// Takes a call's last inputs and its outputs, as `Rules` of search.py gives them.
class Search {
 public:
  static constexpr size_t kInputs = 4;
  Size width, length;

  Search(Call& call, Index vocabulary, Index words)
      : start(std::clamp<Index>(*call.input<int32_t>(), 0, vocabulary - 1)),
        is_allowed_(call.input<bool>(vocabulary)),
        limits_(call.input<int32_t>(words)),
        length_penalty_(*call.input()),
        tokens_(call.output<int32_t>(words, width, length)),
        logprobs_(call.output(words, width)),
        softmax_(vocabulary),
        best_(width),
        row_of_(width) {
    require(vocabulary > kEnd, "the vocabulary has no end mark");
    softmax_.allow(is_allowed_);
  }

  const int32_t start;

  Index words_at_once() const { return std::max<Index>(1, 96 / width); }

  // Decodes `count` words from the `first`. `step(rows)` returns the rows' logits.
  template <typename Step>
  void run(Index first, Index count, Step& step) {
    std::vector<History> histories(count, History(width, {{kImpossible, -1, kEnd}, 0}));
    Rows rows;
    for (Index word = 0; word < count; ++word) {
      const bool is_asked = limits_[first + word] > 0;
      histories[word][0] = {{0, 0, is_asked ? kPad : kEnd}, 0};
      if (is_asked) {
        rows.parent.push_back(rows.parents.size());
        rows.parents.push_back(word);
        rows.token.push_back(start);
      }
      rows.starts.push_back(rows.count());
    }
    while (rows.position <= length && rows.count() > 0) {
      const Matrix logits = step(rows);
      Rows next;
      next.position = rows.position + 1;
      for (auto* list : {&next.parents, &next.parent, &next.token}) list->reserve(count * width);
      for (Index word = 0; word < count; ++word) {
        if (rows.starts[word] < rows.starts[word + 1]) {
          extend(histories[word], logits, rows.starts[word], limits_[first + word], next);
        }
        next.starts.push_back(next.count());
      }
      rows = std::move(next);
    }
    for (Index word = 0; word < count; ++word) spell(histories[word], first + word);
  }

 private:
  struct Place : Candidate {
    Index steps;  // That it has taken, which stop at its end mark.
  };
  using History = std::vector<Place>;  // A beam before the first step, and then after each.

  const bool* const is_allowed_;
  const int32_t* const limits_;
  const float length_penalty_;
  int32_t* const tokens_;
  float* const logprobs_;
  Softmax softmax_;
  Shortlist best_;
  std::vector<Index> row_of_;  // Of each running place of the word in hand.

  // Adds a step to a word's history, and its running hypotheses to `next`.
  void extend(History& history, Matrix logits, Index row, Index limit, Rows& next) {
    const Index first = history.size() - width, first_parent = next.parents.size();
    best_.reset();
    for (Index at = 0; at < width; ++at) {
      const Place& place = history[first + at];
      if (place.token != kEnd) {
        row_of_[at] = row;
        best_.offer_tokens(softmax_, logits[row++], place.logprob, at, next.position - 1, limit);
      } else if (place.parent >= 0) {  // It competes as if it were as long as the running ones.
        const float stretch = static_cast<float>(next.position) / place.steps;
        best_.offer(place.logprob * (length_penalty_ ? std::pow(stretch, length_penalty_) : 1), at,
                    kEnd);
      }
    }
    for (Index at = 0; at < width; ++at) {
      Place place{best_[at], next.position};
      if (place.parent >= 0 && history[first + place.parent].token == kEnd) {
        place.logprob = history[first + place.parent].logprob;
        place.steps = history[first + place.parent].steps;
      }
      history.push_back(place);
      if (place.token == kEnd) continue;
      const Index parent = row_of_[place.parent];
      const auto found = std::find(next.parents.begin() + first_parent, next.parents.end(), parent);
      next.parent.push_back(found - next.parents.begin());
      if (found == next.parents.end()) next.parents.push_back(parent);
      next.token.push_back(place.token);
    }
  }

  // Follows each place of a word's last step back to the start.
  void spell(const History& history, Index word) const {
    const Index steps = history.size() / width - 1;
    for (Index place = 0; place < width; ++place) {
      int32_t* const tokens = tokens_ + (word * width + place) * length;
      const Candidate& last = history[steps * width + place];
      logprobs_[word * width + place] = last.parent < 0 ? kImpossible : last.logprob;
      std::fill_n(tokens, length.value, kPad);
      for (Index step = steps, at = place; step > 0 && at >= 0; --step) {
        const Candidate& candidate = history[step * width + at];
        if (candidate.token != kEnd && step <= length) tokens[step - 1] = candidate.token;
        at = candidate.parent;
      }
    }
  }
};

}  // namespace jaxcog
