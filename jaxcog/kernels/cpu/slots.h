// The arrays of the paper's model, or their gradients, in the order in which a slot holds them.
#pragma once

#include "gru.h"

namespace jaxcog {

struct Linear {
  Matrix bias, weight;
};

// Hands out a slot's arrays one after another, and refuses to pass its end.
class Slot {
 public:
  Slot(const float* data, Index size) : data_(data), left_(size) {}

  Matrix matrix(Index rows, Index columns) {
    require(rows * columns <= left_, "a slot is too short for its model");
    left_ -= rows * columns;
    data_ += rows * columns;
    return dense(data_ - rows * columns, rows, columns);
  }
  Linear linear(Index inputs, Index outputs) {
    return {matrix(1, outputs), matrix(outputs, inputs)};
  }
  Weights gru(Index inputs, Index hidden) {
    const Linear input = linear(inputs, 3 * hidden), recurrent = linear(hidden, 3 * hidden);
    return {input.weight, input.bias, recurrent.weight, recurrent.bias};
  }

 private:
  const float* data_;
  Index left_;
};

struct Encoder {
  Weights backward, forward;
  Linear states, summary;

  Encoder(Slot slot, Index embedding, Index hidden)
      : backward(slot.gru(embedding, hidden)),
        forward(slot.gru(embedding, hidden)),
        states(slot.linear(2 * hidden, hidden)),
        summary(slot.linear(2 * hidden, hidden)) {}
};

struct Decoder {
  Linear combine;
  Weights gru;
  Linear output;

  Decoder(Slot slot, Index embedding, Index hidden, Index vocabulary)
      : combine(slot.linear(2 * hidden, hidden)),
        gru(slot.gru(embedding, hidden)),
        output(slot.linear(hidden, vocabulary)) {}
};

}  // namespace jaxcog
