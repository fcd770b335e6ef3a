// How near a word is to its references: BLEU's counts, and the edit distance. Token 0 is padding.
#include <algorithm>
#include <numeric>

#include "call.h"

namespace jaxcog {
namespace {

constexpr int kOrder = 4;
constexpr Index kFar = 1 << 20;

struct Word {
  const int32_t* tokens;
  Index length;

  Word(const int32_t* row, Index width)
      : tokens(row), length(std::find(row, row + width, 0) - row) {}

  // Adds to `counts[n - 1]` how often the n-gram at `start` of `other` begins before `end`.
  void count(Index* counts, const Word& other, Index start, Index end) const {
    for (Index place = 0; place < end; ++place) {
      const Index most = std::min<Index>({kOrder, length - place, other.length - start});
      for (Index n = 0; n < most && tokens[place + n] == other.tokens[start + n]; ++n) ++counts[n];
    }
  }
};

struct Arguments {
  Size rows, width, count, gold_width;
  const int32_t *hypotheses, *golds;

  explicit Arguments(Call& call)
      : hypotheses(call.input<int32_t>(rows, width)),
        golds(call.input<int32_t>(rows, count, gold_width)) {}

  // Returns a row's hypothesis, and lists its references that are not empty.
  Word read(Index row, std::vector<Word>& references) const {
    references.clear();
    for (Index i = row * count; i < (row + 1) * count; ++i) {
      if (golds[i * gold_width]) references.emplace_back(golds + i * gold_width, gold_width);
    }
    return {hypotheses + row * width, width};
  }
};

void bleu_statistics(Call& call) {
  Arguments given(call);
  float* found = call.output(given.rows, 2 * kOrder + 2);
  std::fill_n(found, given.rows * (2 * kOrder + 2), 0.f);
  std::vector<Word> references;
  for (Index row = 0; row < given.rows; ++row, found += 2 * kOrder + 2) {
    const Word word = given.read(row, references);
    for (Index start = 0; start < word.length; ++start) {
      Index occurrence[kOrder] = {}, allowed[kOrder] = {};
      word.count(occurrence, word, start, start + 1);
      for (const Word& reference : references) {
        Index in_reference[kOrder] = {};
        reference.count(in_reference, word, start, reference.length);
        for (int n = 0; n < kOrder; ++n) allowed[n] = std::max(allowed[n], in_reference[n]);
      }
      for (int n = 0; n < kOrder && occurrence[n]; ++n) {
        found[n] += occurrence[n] <= allowed[n];
        found[kOrder + n] += 1;
      }
    }
    found[2 * kOrder] = word.length;
    Index least = kFar;
    for (const Word& reference : references) {
      const Index gap = reference.length - word.length, distance = gap > 0 ? 2 * gap + 1 : -2 * gap;
      if (distance < least) found[2 * kOrder + 1] = reference.length;
      least = std::min(least, distance);
    }
  }
}

void closest_distance(Call& call) {
  Arguments given(call);
  float* const found = call.output(given.rows);
  std::vector<Word> references;
  std::vector<Index> costs(given.gold_width + 1);
  for (Index row = 0; row < given.rows; ++row) {
    const Word word = given.read(row, references);
    Index least = kFar;
    for (const Word& reference : references) {
      std::iota(costs.begin(), costs.end(), 0);
      for (Index i = 0; i < word.length; ++i) {
        for (Index j = 0, diagonal = costs[0]++; j < reference.length; ++j) {
          const Index changed = diagonal + (word.tokens[i] != reference.tokens[j]);
          diagonal = costs[j + 1];
          costs[j + 1] = std::min({changed, diagonal + 1, costs[j] + 1});
        }
      }
      least = std::min(least, costs[reference.length]);
    }
    found[row] = least;
  }
}

const Kernel kBleu("bleu_statistics", bleu_statistics),
    kDistance("closest_distance", closest_distance);

}  // namespace
}  // namespace jaxcog
