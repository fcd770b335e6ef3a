#include "matrix.h"

#include <array>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

namespace jaxcog {
namespace {

struct Allocation {
  std::unique_ptr<float, void (*)(void*)> data{nullptr, std::free};
  Index size = 0;
};

thread_local std::vector<Allocation> allocations;
thread_local size_t allocations_lent = 0;

// A tile of the result stays in registers: 32 of them with AVX-512 and NEON, and else 16.
constexpr bool kHasManyRegisters = kLanes == 16 || XSIMD_WITH_NEON64;
constexpr int kMostVectors = kLanes == 16 ? 5 : kHasManyRegisters ? 4 : 2;
constexpr int kMostRows = 8;
constexpr int rows_in_tile(int vectors) {
  return std::min(kMostRows, (kHasManyRegisters ? 25 : 12) / vectors);
}
// So many rows of a panel of `b` fit in the first-level cache.
constexpr Index kMostDepth = 5120 / (kMostVectors * kLanes);

struct Product {
  float* c;
  const float *a, *b, *start;  // the sums begin at `start`, or at 0 if it is null
  Index c_stride, a_stride, b_stride, start_stride, depth;
};

template <bool kIsTransposed, int kVectors, int kRows>
void tile(const Product& product) {
  Vector sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      sums[i][j] =
          product.start ? load(product.start + i * product.start_stride + j * kLanes) : Vector(0.f);
    }
  }
  const Index a_stride = product.a_stride, b_stride = product.b_stride;
  for (Index k = 0; k < product.depth; ++k) {
    Vector row[kVectors];
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) row[j] = load(product.b + k * b_stride + j * kLanes);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const Vector factor(product.a[kIsTransposed ? k * a_stride + i : i * a_stride + k]);
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i][j] = xsimd::fma(factor, row[j], sums[i][j]);
    }
  }
  float* const c = product.c;
  const Index c_stride = product.c_stride;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) store(c + i * c_stride + j * kLanes, sums[i][j]);
  }
}

// A function for each size of tile, at [(vectors - 1) * kMostRows + rows - 1].
template <bool kIsTransposed, int... kIndex>
constexpr auto every_tile(std::integer_sequence<int, kIndex...>) {
  return std::array{
      &tile<kIsTransposed, kIndex / kMostRows + 1,
            std::min(kIndex % kMostRows + 1, rows_in_tile(kIndex / kMostRows + 1))>...};
}

// The size of the next of the fewest pieces, none over `most`, that share `left` evenly.
int next_piece(Index left, Index most) {
  if (left >= 3 * most) return most;
  return left > 2 * most ? (left + 2) / 3 : left > most ? (left + 1) / 2 : left;
}

// Rows are the innermost loop, so that each panel of `b` is read from the cache by all of them.
template <bool kIsTransposed>
void multiply_tiles(Matrix c, Matrix a, Matrix b, const float* start, Index start_stride) {
  static constexpr auto kTiles =
      every_tile<kIsTransposed>(std::make_integer_sequence<int, kMostVectors * kMostRows>());
  Product product{nullptr, nullptr, nullptr, nullptr, c.stride, a.stride, b.stride, 0, 0};
  for (Index k = 0; k < b.rows; k += product.depth) {
    product.depth = next_piece(b.rows - k, kMostDepth);
    product.start_stride = start_stride;
    for (Index column = 0; column < c.columns;) {
      const int vectors = next_piece((c.columns - column + kLanes - 1) / kLanes, kMostVectors);
      const int most_rows = rows_in_tile(vectors);
      product.b = b[k] + column;
      for (Index row = 0; row < c.rows;) {
        const int rows = next_piece(c.rows - row, most_rows);
        product.a = kIsTransposed ? a[k] + row : a[row] + k;
        product.c = c[row] + column;
        product.start = start ? start + row * start_stride + column : nullptr;
        kTiles[(vectors - 1) * kMostRows + rows - 1](product);
        row += rows;
      }
      column += vectors * kLanes;
    }
    start = c.data;
    start_stride = c.stride;
  }
}

template <int kCount>
void dot_some(float* to, const float* x, Matrix b, Index first) {
  Vector sums[kCount];
  std::fill_n(sums, kCount, Vector(0.f));
  for (Index k = 0; k < b.columns; k += kLanes) {
    for (int j = 0; j < kCount; ++j) {
      sums[j] = xsimd::fma(load(x + k), load(b[first + j] + k), sums[j]);
    }
  }
  for (int j = 0; j < kCount; ++j) to[first + j] = xsimd::reduce_add(sums[j]);
}

}  // namespace

Scratch::Scratch() : first_(allocations_lent) {}
Scratch::~Scratch() { allocations_lent = first_; }

Matrix Scratch::matrix(Index rows, Index columns) {
  // An odd number of cache lines to a row spreads a column over all the cache's sets.
  const Index stride = round_up(columns + kLanes - 1, 16) | 16;
  const Index size = std::max<Index>(rows, 1) * stride;
  if (allocations_lent == allocations.size()) allocations.emplace_back();
  Allocation& allocation = allocations[allocations_lent++];
#ifdef __SANITIZE_ADDRESS__
  allocation.size = 0;  // Memory of the exact size lets the sanitizer see every overrun.
#endif
  if (allocation.size < size) {
    allocation.size = 0;
    allocation.data.reset(static_cast<float*>(std::aligned_alloc(64, size * sizeof(float))));
    if (!allocation.data) throw std::bad_alloc();
    allocation.size = size;
#ifdef __SANITIZE_ADDRESS__
    // NaN reaches the result if anything that was never written does.
    std::memset(allocation.data.get(), 0xff, size * sizeof(float));
#endif
  }
  return {allocation.data.get(), rows, columns, stride};
}

Matrix Scratch::copy_of(Matrix from) {
  const Matrix to = matrix(from.rows, from.columns);
  for (Index row = 0; row < from.rows; ++row) copy_padded(to[row], from[row], from.columns);
  return to;
}

Matrix Scratch::transpose_of(Matrix from) {
  const Matrix to = matrix(from.columns, from.rows);
  transpose(to, from);
  return to;
}

void copy(Matrix to, Matrix from) {
  for (Index row = 0; row < from.rows; ++row) copy(to[row], from[row], from.columns);
}

void transpose(Matrix to, Matrix from) {
  constexpr Index kSide = std::min<Index>(kLanes, 8);  // xsimd's transpose of 16 lanes is scalar.
  using Line = xsimd::make_sized_batch_t<float, kSide>;
  if (from.rows < kSide || from.columns < kSide) {
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = 0; j < from.columns; ++j) to[j][i] = from[i][j];
    }
    return;
  }
  for (Index i = 0; i < from.rows; i += kSide) {
    for (Index j = 0; j < from.columns; j += kSide) {
      // The last square of each side overlaps the one before.
      const Index row = std::min(i, from.rows - kSide), column = std::min(j, from.columns - kSide);
      Line square[kSide];
      for (Index k = 0; k < kSide; ++k) square[k] = Line::load_unaligned(from[row + k] + column);
      xsimd::transpose(square, square + kSide);
      for (Index k = 0; k < kSide; ++k) square[k].store_unaligned(to[column + k] + row);
    }
  }
}

void multiply(Matrix c, Matrix a, Matrix b, const float* bias) {
  multiply_tiles<false>(c, a, b, bias, 0);
}

void multiply_add(Matrix c, Matrix a, Matrix b) {
  multiply_tiles<false>(c, a, b, c.data, c.stride);
}

void multiply_transposed(Matrix c, Matrix a, Matrix b) {
  multiply_tiles<true>(c, a, b, nullptr, 0);
}

void dot_rows(Matrix c, Matrix a, Matrix b) {
  for (Index i = 0; i < a.rows; ++i) {
    Index j = 0;
    for (; j + 4 <= b.rows; j += 4) dot_some<4>(c[i], a[i], b, j);
    for (; j < b.rows; ++j) dot_some<1>(c[i], a[i], b, j);
  }
}

void weight_gradients(float* d_weight, float* d_bias, Matrix d_y, Matrix x) {
  const Index outputs = d_y.columns, inputs = x.columns;
  if (x.rows == 0) {
    clear(d_weight, outputs * inputs);
    return clear(d_bias, outputs);
  }
  Scratch scratch;
  // Vectors run along the side that wastes fewer lanes, if that pays for a transpose.
  const Index saved = outputs * round_up(inputs, kLanes) - inputs * round_up(outputs, kLanes);
  if (saved * x.rows > outputs * inputs * kLanes) {
    const Matrix sums = scratch.matrix(inputs, outputs);
    multiply_transposed(sums, x, d_y);
    transpose(dense(d_weight, outputs, inputs), sums);
  } else {
    const Matrix sums = scratch.matrix(outputs, inputs);
    multiply_transposed(sums, d_y, x);
    copy(dense(d_weight, outputs, inputs), sums);
  }
  const Matrix ones = scratch.matrix(1, x.rows), sums = scratch.matrix(1, outputs);
  std::fill_n(ones.data, x.rows, 1.f);
  multiply(sums, ones, d_y);
  copy(d_bias, sums.data, outputs);
}

}  // namespace jaxcog
