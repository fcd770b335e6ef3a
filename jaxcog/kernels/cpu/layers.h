// The layers that the whole-model kernels share, on matrices with a row for each real phone.
#pragma once

#include "phones.h"
#include "slots.h"

namespace jaxcog {

// A linear layer, laid out for its forward product into scratch matrices.
struct Projection {
  Matrix weight;
  const float* bias;

  Projection(Scratch& scratch, const Linear& layer)
      : weight(scratch.transpose_of(layer.weight).widened()),
        bias(layer.bias.data ? scratch.copy_of(layer.bias).data : nullptr) {}

  void apply(Matrix y, Matrix x) const {
    multiply(y.some_rows(0, x.rows).widened(), x, weight, bias);
  }
  void add_to(Matrix y, Matrix x) const {
    multiply_add(y.some_rows(0, x.rows).widened(), x, weight);
  }
};

inline Matrix project(Scratch& scratch, const Linear& layer, Matrix x) {
  const Matrix y = scratch.matrix(x.rows, layer.weight.rows);
  Scratch temporary;
  Projection(temporary, layer).apply(y, x);
  return y;
}

// Writes the layer's gradients, and returns that of `x`.
inline Matrix project_back(Scratch& scratch, const Linear& layer, const Linear& d_layer, Matrix x,
                           Matrix d_y) {
  const Matrix d_x = scratch.matrix(x.rows, x.columns);
  Scratch temporary;
  if (d_layer.bias.data) mix_rows(d_layer.bias.data, nullptr, d_y);
  weight_gradient(d_layer.weight, d_y, x);
  multiply(d_x.widened(), d_y, temporary.copy_of(layer.weight).widened());
  return d_x;
}

// Replaces each vector of a scratch matrix with a function of it.
template <typename Function>
void transform(Matrix x, Function function) {
  for (Index row = 0; row < x.rows; ++row) {
    float* const at = x[row];
    for (Index i = 0; i < x.columns; i += kLanes) store(at + i, function(load(at + i)));
  }
}

// NaN stays NaN, so that a diverged model is seen to be one.
inline Vector relu(Vector x) { return xsimd::select(x <= 0.f, Vector(0.f), x); }

inline Matrix half(Matrix both, Index which) {
  return both.some_columns(which * both.columns / 2, both.columns / 2);
}

// Returns a transpose whose rows can be read in whole vectors from any column on.
inline Matrix by_columns(Scratch& scratch, Matrix x) {
  const Matrix columns = scratch.matrix(x.columns, x.rows + kLanes);
  transpose(columns, x);
  for (Index row = 0; row < columns.rows; ++row) store(columns[row] + x.rows, Vector(0.f));
  return columns;
}

// Making one runs a bidirectional encoder. Without a tape there is no way back.
class Reading {
  const Encoder& encoder_;
  const Phones& sources_;
  const Matrix x_, zeros_, both_, last_;
  Matrix tapes_[2]{};

  Pass pass(Index direction) const {
    return {direction ? encoder_.backward : encoder_.forward,
            sources_.packing,
            sources_.packed(x_, direction),
            zeros_,
            sources_.packed(half(both_, direction), direction),
            tapes_[direction]};
  }

 public:
  Matrix memory{}, summary{};

  Reading(Scratch& scratch, const Encoder& encoder, const Phones& sources, Matrix x, bool is_taped)
      : encoder_(encoder),
        sources_(sources),
        x_(x),
        zeros_(scratch.zeros(sources.words(), encoder.states.weight.rows)),
        both_(scratch.matrix(sources.count(), 2 * zeros_.columns)),
        last_(scratch.matrix(sources.words(), 2 * zeros_.columns)) {
    for (Index i : {0, 1}) {
      if (is_taped) tapes_[i] = scratch.matrix(sources.count(), taped_size(zeros_.columns));
      pass(i).forward(sources.sorted(half(last_, i)));
    }
    memory = project(scratch, encoder_.states, both_);
    summary = project(scratch, encoder_.summary, last_);
  }

  // Adds to `d_x`.
  void backward(const Encoder& d, Matrix d_memory, Matrix d_summary, Matrix d_x) const {
    Scratch scratch;
    const Matrix d_both = project_back(scratch, encoder_.states, d.states, both_, d_memory);
    const Matrix d_last = project_back(scratch, encoder_.summary, d.summary, last_, d_summary);
    for (Index i : {1, 0}) {
      pass(i).backward(sources_.packed(half(d_both, i), i), sources_.sorted(half(d_last, i)),
                       i ? d.backward : d.forward, sources_.packed(d_x, i), {});
    }
  }
};

}  // namespace jaxcog
