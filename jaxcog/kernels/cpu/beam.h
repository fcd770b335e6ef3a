// The best continuations of one word's hypotheses.
//
// The hypotheses come best first, so the worst kept score soon bars most candidates, a whole vector
// at a time.
#pragma once

#include "logits.h"

namespace jaxcog {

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

  // Offers each token after a hypothesis. A word has from 1 to `limit` tokens before its end mark.
  void offer_tokens(Softmax& softmax, const float* logits, float logprob, Index parent,
                    Index position, Index limit) {
    if (!(logprob > bar())) return;
    const auto [most, total] = softmax.read(logits);
    const float log_total = std::log(total);
    if (position == 0) softmax.logits[kEnd] = kImpossible;
    if (position >= limit)
      return offer(softmax.logits[kEnd] - most - log_total + logprob, parent, kEnd);
    for (Index i = 0; i < softmax.size(); i += kLanes) {
      const Vector scores = load(softmax.logits + i) - most - log_total + logprob;
      store(softmax.powers + i, scores);
      uint64_t lanes = ((scores > bar()) & first_lanes(softmax.size() - i)).mask();
      for (; lanes; lanes &= lanes - 1) {
        const Index token = i + __builtin_ctzll(lanes);
        offer(softmax.powers[token], parent, token);
      }
    }
  }

 private:
  std::vector<Candidate> best_;
};

}  // namespace jaxcog
