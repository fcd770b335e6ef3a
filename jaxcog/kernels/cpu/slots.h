// The arrays of a model, or their gradients, in the order in which a slot holds them.
#pragma once

#include "gru.h"

namespace jaxcog {

struct Linear {
  Matrix bias, weight;  // The bias may have no data.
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
  Linear unbiased(Index inputs, Index outputs) { return {{}, matrix(outputs, inputs)}; }
  Weights gru(Index inputs, Index hidden) {
    const Linear input = linear(inputs, 3 * hidden), recurrent = linear(hidden, 3 * hidden);
    return {input.weight, input.bias, recurrent.weight, recurrent.bias};
  }

 private:
  const float* data_;
  Index left_;
};

struct Bank {
  Size slots, size;
  const float* data;

  explicit Bank(Call& call) : data(call.input(slots, size)) {}
  Slot operator[](Index slot) const {
    return {data + std::clamp<Index>(slot, 0, slots - 1) * size, size};
  }
};

// A width that a call gives as a number, since no array's shape tells it.
inline Index take_width(Call& call) {
  const Index width = *call.input<int32_t>();
  require(width > 0 && width < (1 << 20), "a width is out of range");
  return width;
}

struct Encoder {
  Weights backward, forward;
  Linear states, summary;

  Encoder(Slot& slot, Index embedding, Index hidden)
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
