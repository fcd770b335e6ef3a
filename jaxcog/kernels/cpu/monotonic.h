// Attention with the pair HMM's prior, over the cognates that one word reads.
//
// A block's source phones lie end to end, and a word's cognates near each other. So a word works on
// one span of columns, whose vectors run across its cognates, and nothing is gathered.
#pragma once

#include <cmath>

#include "layers.h"

namespace jaxcog {

constexpr Index kMoves = 4, kReach = 4;  // As in models/layers/monotonic.py.

struct PairHMM {
  Matrix belief, fit;
  Linear match;
  Matrix moves, offsets;

  PairHMM(Slot& slot, Index embedding, Index heads)
      : belief(slot.matrix(1, heads)),
        fit(slot.matrix(1, heads)),
        match(slot.unbiased(embedding, embedding)),
        moves(slot.matrix(1, kMoves)),
        offsets(slot.matrix(heads, 2 * kReach + 1)) {}
};

// The source phones from a word's first cognate to its last.
struct Span {
  struct Cognate {
    Index first, size;
  };
  std::vector<Index> reads;  // The source words.
  std::vector<Cognate> cognates{};
  Index first = 0, size = 0;
  // Each phone's position in its cognate. It is -1 for one that is not read, and past the end.
  std::vector<float> places{};

  Span(const Phones& sources, std::vector<Index> words) : reads(std::move(words)) {
    if (!reads.empty()) {
      first = sources.starts[reads.front()];
      size = sources.starts[reads.back() + 1] - first;
    }
    places.assign(size + 2 * kLanes, -1);
    for (const Index word : reads) {
      const Index at = sources.starts[word] - first;
      cognates.push_back({at, sources.starts[word + 1] - first - at});
      for (Index i = 0; i < cognates.back().size; ++i) {
        places[at + i] = sources.places[first + at + i] - word * sources.time;
      }
    }
  }

  Vector place(Index i) const { return load(places.data() + i); }
  Matrix columns(Matrix all) const { return all.some_columns(first, size).widened(); }
  Matrix rows(Matrix all) const { return all.some_rows(first, size); }
  Matrix own(Matrix space) const { return space.some_columns(0, size); }

  // Replaces each phone's value with a function of its cognate's sum.
  template <typename Function>
  void pool(float* row, Function function) const {
    for (const auto [at, count] : cognates) {
      float sum = 0;
      for (Index i = 0; i < count; ++i) sum += row[at + i];
      std::fill_n(row + at, count, function(sum));
    }
  }
};

// Where a step at some time finds a phone's prior among a head's offsets.
inline Index offset_of(float place, Index time) {
  return std::clamp<Index>(static_cast<Index>(place) - time, -kReach, kReach) + kReach;
}

// What attention reads of the source phones.
struct Memory {
  Matrix keys, values, sounds, key_columns, sound_columns;
  std::vector<Index> tokens;
};

// The attention of some rows, which are a word's steps or its hypotheses.
class Monotonic {
 public:
  const PairHMM& hmm;
  const Memory& memory;
  const Index heads, rows;
  const float sound_scale;
  float moves[kMoves];
  // These have a column for each phone of the row's span. `shares` is 1 over its cognate's sum.
  Matrix squashed, beliefs, shares, logged, fits, weights;

  Monotonic(Scratch& scratch, const PairHMM& hmm, const Memory& memory, Index rows, Index widest)
      : hmm(hmm),
        memory(memory),
        heads(hmm.offsets.rows),
        rows(rows),
        sound_scale(1 / (1.5f * hmm.match.weight.rows)),
        squashed(scratch.matrix(rows, widest)),
        beliefs(scratch.matrix(rows, widest)),
        shares(scratch.matrix(rows, widest)),
        logged(scratch.matrix(rows, widest)),
        fits(scratch.matrix(rows, widest)),
        weights(scratch.matrix(heads * rows, widest)),
        spare_(scratch.zeros(2, widest + kLanes)) {
    for (Index by = 0; by < kMoves; ++by) moves[by] = std::exp(hmm.moves.data[by]);
  }

  Matrix head(Matrix x, Index index) const {
    return x.some_columns(index * x.columns / heads, x.columns / heads);
  }
  // A head's rows of a matrix that `by_columns` made.
  Matrix head_columns(const Span& span, Matrix columns, Index index) const {
    return span.columns(columns.some_rows(index * columns.rows / heads, columns.rows / heads));
  }
  Matrix weights_of(const Span& span, Index head, Index first, Index count) const {
    return span.own(weights.some_rows(head * rows + first, count));
  }

  // Scores how alike the phones that some rows read are to the source's. Then they can `advance`.
  void compare(const Span& span, Index first, Matrix written) const {
    const Matrix scores = span.own(squashed.some_rows(first, written.rows));
    multiply(scores.widened(), written, span.columns(memory.sound_columns));
    transform(scores, [&](Vector x) { return tanh(x * sound_scale); });
  }

  // A step of the forward pass, from the belief and the fit before it. The first step has neither.
  void advance(const Span& span, Index row, const float* before, const float* fit_before) const {
    float *const belief = beliefs[row], *const share = shares[row],
                 *const moving = spare_[0] + kLanes;
    for (Index i = 0; i < span.size && before; i += kLanes) {
      store(moving + i, load(before + i) * exp(3.f * load(squashed[row] + i)));
    }
    for (Index i = 0; i < span.size; i += kLanes) {
      const Vector place = span.place(i);
      Vector moved = before ? moves[0] * load(before + i) : exp(place * -2.30258509f);
      for (Index by = 1; by < kMoves && before; ++by) {
        const auto is_inside = place >= static_cast<float>(by);
        moved += xsimd::select(is_inside, moves[by] * load(moving + i - by), Vector(0.f));
      }
      store(belief + i, xsimd::select(place >= 0.f, moved + 1e-6f, Vector(0.f)));
      store(share + i, xsimd::select(place >= 0.f, moved + 1e-6f, Vector(1.f)));
    }
    span.pool(share, [](float sum) { return 1 / sum; });
    for (Index i = 0; i < span.size; i += kLanes) {
      const Vector normalised = load(belief + i) * load(share + i);
      store(belief + i, normalised);
      store(logged[row] + i, logarithm(normalised + kFloor));
      store(fits[row] + i,
            (before ? load(fit_before + i) : Vector(0.f)) - logarithm(load(share + i)));
    }
  }

  // Writes the context of each row's scaled query. The rows are `tick` apart in time.
  void attend(const Span& span, Index first, Index time, Index tick, Matrix queries,
              Matrix contexts) const {
    float* const offsets = spare_[1];
    for (Index h = 0; h < heads; ++h) {
      const Matrix scores = weights_of(span, h, first, queries.rows);
      multiply(scores.widened(), head(queries, h), head_columns(span, memory.key_columns, h));
      for (Index row = 0; row < scores.rows; ++row) {
        for (Index i = 0; i < span.size && (row == 0 || tick); ++i) {
          offsets[i] = hmm.offsets[h][offset_of(span.places[i], time + row * tick)];
        }
        float* const score = scores[row];
        for (Index i = 0; i < span.size; i += kLanes) {
          const Vector prior = hmm.belief.data[h] * load(logged[first + row] + i) +
                               hmm.fit.data[h] * load(fits[first + row] + i) + load(offsets + i);
          store(score + i,
                xsimd::select(span.place(i) >= 0.f, load(score + i) + prior, Vector(kImpossible)));
        }
        softmax(score, span.size);
      }
      multiply(head(contexts, h), scores, head(span.rows(memory.values), h));
    }
  }

  // Adds to a row's logits each head's weights on the source's phones, times its trust.
  void point(const Span& span, Index row, const float* trust, float* logits) const {
    float* const mixed = spare_[1];
    for (Index i = 0; i < span.size; i += kLanes) {
      Vector sum(0.f);
      for (Index h = 0; h < heads; ++h) sum += trust[h] * load(weights[h * rows + row] + i);
      store(mixed + i, sum);
    }
    const Index* const tokens = memory.tokens.data() + span.first;
    for (const auto [at, count] : span.cognates) {
      for (Index i = at; i < at + count; ++i) logits[tokens[i]] += mixed[i];
    }
  }

  static constexpr float kFloor = 1e-3f;

 private:
  const Matrix spare_;
};

}  // namespace jaxcog
