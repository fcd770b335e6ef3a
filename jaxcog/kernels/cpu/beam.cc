// One step of beam search: the softmax, the best continuations of each word, and their tokens.
//
// A word's hypotheses come best first, so the worst kept score soon bars most candidates, a whole
// vector at a time.
#include <cmath>

#include "logits.h"

namespace jaxcog {
namespace {

constexpr int32_t kPad = 0, kEnd = 3;  // As in data/vocabulary.py.

struct Candidate {
  float logprob;
  int32_t parent, token;
};

// The best few of the candidates offered. Of equal ones, the earlier wins.
class Shortlist {
 public:
  explicit Shortlist(Index width) : best_(width) {}

  void reset() { std::fill(best_.begin(), best_.end(), Candidate{kImpossible / 2, -1, kEnd}); }
  float bar() const { return best_.back().logprob; }
  const Candidate& operator[](Index place) const { return best_[place]; }

  void offer(float logprob, Index parent, Index token) {
    if (!(logprob > bar())) return;
    Index place = best_.size() - 1;
    for (; place > 0 && best_[place - 1].logprob < logprob; --place)
      best_[place] = best_[place - 1];
    best_[place] = {logprob, static_cast<int32_t>(parent), static_cast<int32_t>(token)};
  }

 private:
  std::vector<Candidate> best_;
};

void extend(Call& call) {
  Size words, width, vocabulary, length;
  const float* const logits = call.input(words, width, vocabulary);
  const bool* const is_allowed = call.input<bool>(vocabulary);
  const int32_t* const limits = call.input<int32_t>(words);
  const Index position = *call.input<int32_t>();
  const int32_t* const tokens = call.input<int32_t>(words, width, length);
  const float* const logprobs = call.input(words, width);
  const bool* const is_done = call.input<bool>(words, width);
  int32_t* const new_tokens = call.output<int32_t>(words, width, length);
  float* const new_logprobs = call.output(words, width);
  bool* const new_is_done = call.output<bool>(words, width);
  int32_t* const parents = call.output<int32_t>(words, width);
  int32_t* const lasts = call.output<int32_t>(words, width);
  require(vocabulary > kEnd, "the vocabulary has no end mark");

  Softmax softmax(vocabulary);
  softmax.allow(is_allowed);
  Shortlist best(width);
  for (Index word = 0; word < words; ++word) {
    const Index first = word * width;
    best.reset();
    for (Index parent = 0; parent < width; ++parent) {
      const float logprob = logprobs[first + parent];
      if (is_done[first + parent]) best.offer(logprob, parent, kEnd);
      if (is_done[first + parent] || !(logprob > best.bar())) continue;
      const auto [most, total] = softmax.read(logits + (first + parent) * vocabulary);
      const float log_total = std::log(total);
      if (position == 0) softmax.logits[kEnd] = kImpossible;
      if (position >= limits[word]) {
        best.offer(softmax.logits[kEnd] - most - log_total + logprob, parent, kEnd);
        continue;
      }
      for (Index i = 0; i < vocabulary; i += kLanes) {
        const Vector scores = load(softmax.logits + i) - most - log_total + logprob;
        store(softmax.powers + i, scores);
        uint64_t lanes = ((scores > best.bar()) & first_lanes(vocabulary - i)).mask();
        for (; lanes; lanes &= lanes - 1) {
          const Index token = i + __builtin_ctzll(lanes);
          best.offer(softmax.powers[token], parent, token);
        }
      }
    }
    Candidate followed{0, 0, kEnd};
    for (Index place = width - 1; place >= 0; --place) {
      if (best[place].token != kEnd) followed = best[place];
    }
    for (Index place = 0; place < width; ++place) {
      const auto [logprob, parent, token] = best[place];
      int32_t* const own = new_tokens + (first + place) * length;
      if (parent < 0) {
        std::fill_n(own, length.value, kPad);
      } else {
        std::copy_n(tokens + (first + parent) * length, length.value, own);
      }
      if (position >= 0 && position < length) own[position] = token == kEnd ? kPad : token;
      new_logprobs[first + place] = parent < 0 ? kImpossible : logprob;
      new_is_done[first + place] = token == kEnd;
      if (token != kEnd) followed = best[place];
      parents[first + place] = followed.parent;
      lasts[first + place] = followed.token;
    }
  }
}

const Kernel kExtend("extend_beams", extend);

}  // namespace
}  // namespace jaxcog
