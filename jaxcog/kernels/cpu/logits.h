// The softmax over the tokens that a language may write, for the loss and for beam search.
#pragma once

#include <cmath>

#include "matrix.h"

namespace jaxcog {

class Softmax {
  Scratch scratch_;
  const Matrix rows_;

 public:
  // Padded rows: 1 for each allowed token, the masked logits, and their exponentials.
  float *const allowed, *const logits, *const powers;
  float allowed_count = 0;

  explicit Softmax(Index vocabulary)
      : rows_(scratch_.matrix(3, vocabulary)),
        allowed(rows_[0]),
        logits(rows_[1]),
        powers(rows_[2]) {}

  Index size() const { return rows_.columns; }

  void allow(const bool* is_allowed) {
    clear(allowed, round_up(rows_.columns, kLanes));
    std::copy_n(is_allowed, rows_.columns, allowed);
    allowed_count = std::count(is_allowed, is_allowed + rows_.columns, true);
  }

  Exponentials read(const float* given) {
    copy(logits, given, rows_.columns);
    for (Index i = 0; i < rows_.columns; i += kLanes) {
      store(logits + i,
            xsimd::select(load(allowed + i) > 0.f, load(logits + i), Vector(kImpossible)));
    }
    return exponentials(powers, logits, rows_.columns);
  }

  // The cross-entropy of the row last read, with label smoothing.
  float loss(Exponentials sums, Index target, float smoothing) const {
    Vector gaps(0.f);
    for (Index i = 0; i < rows_.columns; i += kLanes) {
      gaps = xsimd::fma(load(allowed + i), sums.most - load(logits + i), gaps);
    }
    const float log_total = std::log(sums.total);
    const float spread = xsimd::reduce_add(gaps) + allowed_count * log_total;
    return (1 - smoothing) * (sums.most - logits[target] + log_total) +
           smoothing * spread / std::max(allowed_count, 1.f);
  }

  // Writes the gradient of `loss`, times `d_loss`. It uses up the powers.
  void gradient(float* d_logits, float d_loss, Exponentials sums, Index target,
                float smoothing) const {
    const float share = d_loss / sums.total;
    const float spread = d_loss * smoothing / std::max(allowed_count, 1.f);
    for (Index i = 0; i < rows_.columns; i += kLanes) {
      store(powers + i, (load(powers + i) * share - spread) * load(allowed + i));
    }
    copy(d_logits, powers, rows_.columns);
    d_logits[target] -= d_loss * (1 - smoothing) * allowed[target];
  }
};

}  // namespace jaxcog
