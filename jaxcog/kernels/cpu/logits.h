// The softmax over the tokens that a language may write, for the loss and for beam search.
#pragma once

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
};

}  // namespace jaxcog
