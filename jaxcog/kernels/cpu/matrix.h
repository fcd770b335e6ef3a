// Small matrices, and their products. Every sum runs in one fixed order, whatever rows stand beside
// it, so a word's result does not depend on its block or on its padding.
#pragma once

#include "simd.h"

namespace jaxcog {

struct Matrix {
  float* data;
  Index rows, columns, stride;
  const Index* picked = nullptr;  // If it is not null, these rows of `data` are the matrix's.
  Index padding = 0;              // So many of the last columns are there only to fill a vector.

  float* operator[](Index row) const { return data + (picked ? picked[row] : row) * stride; }
  Matrix some_rows(Index first, Index count) const {
    if (picked) return {data, count, columns, stride, picked + first, padding};
    return {data + first * stride, count, columns, stride, nullptr, padding};
  }
  Matrix some_columns(Index first, Index count) const {
    return {data + first, rows, count, stride, picked};
  }
  // With the padding of its last vector, which scratch matrices have. Products are then quicker.
  Matrix widened() const {
    const Index wide = round_up(columns, kLanes);
    return {data, rows, wide, stride, picked, padding + wide - columns};
  }
  Matrix pick(const std::vector<Index>& chosen) const {
    return {data, static_cast<Index>(chosen.size()), columns, stride, chosen.data()};
  }
};

// A view of one of XLA's arrays, whose rows have no padding.
inline Matrix dense(const float* data, Index rows, Index columns) {
  return {const_cast<float*>(data), rows, columns, columns};
}

// Lends padded matrices until it goes out of scope. A thread keeps the memory for its next call.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;

  // Its contents are undefined. A row may be read or written up to a vector past its end.
  Matrix matrix(Index rows, Index columns);
  Matrix zeros(Index rows, Index columns);
  Matrix copy_of(Matrix from);
  Matrix transpose_of(Matrix from);

 private:
  size_t first_;
};

void copy(Matrix to, Matrix from);
void add(Matrix to, Matrix from);
void transpose(Matrix to, Matrix from);
// Copies each of the `distinct` rows, which ascend, to the rows between it and the next.
void fill_repeats(Matrix matrix, const std::vector<Index>& distinct);

// c = a b + bias
void multiply(Matrix c, Matrix a, Matrix b, const float* bias = nullptr);
// c += a b
void multiply_add(Matrix c, Matrix a, Matrix b);
// c += aᵀ b
void multiply_transposed_add(Matrix c, Matrix a, Matrix b);
// c = a bᵀ, for few rows of `b`.
void dot_rows(Matrix c, Matrix a, Matrix b);
// Writes the sum of the rows, each times its weight. With no weights, each counts once.
void mix_rows(float* to, const float* weights, Matrix from);

// Writes the gradient of the weight in y = x weightᵀ.
void weight_gradient(Matrix d_weight, Matrix d_y, Matrix x);

}  // namespace jaxcog
