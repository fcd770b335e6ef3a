// One step of beam search: the softmax, the best continuations of each word, and their tokens.
#include "beam.h"

namespace jaxcog {
namespace {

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
      if (is_done[first + parent]) {
        best.offer(logprob, parent, kEnd);
      } else {
        best.offer_tokens(softmax, logits + (first + parent) * vocabulary, logprob, parent,
                          position, limits[word]);
      }
    }
    Candidate followed{0, 0, kEnd};
    for (Index place = width - 1; place >= 0; --place) {
      if (best[place].token != kEnd) followed = best[place];
    }
    for (Index place = 0; place < width; ++place) {
      const auto [logprob, parent, token] = best[place];
      int32_t* const prefix = new_tokens + (first + place) * length;
      if (parent < 0) {
        std::fill_n(prefix, length.value, kPad);
      } else {
        std::copy_n(tokens + (first + parent) * length, length.value, prefix);
      }
      if (position >= 0 && position < length) prefix[position] = token == kEnd ? kPad : token;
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
