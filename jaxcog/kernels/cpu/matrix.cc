#include "matrix.h"

#include <array>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>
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
// A tile of three vectors fills all 16, so it needs AVX2's fused multiply-add.
constexpr int kMostVectors = kLanes == 16 ? 5 : kHasManyRegisters ? 4 : kLanes == 8 ? 3 : 2;
constexpr int kMostRows = 8;
constexpr int rows_in_tile(int vectors) {
  return std::min(kMostRows, (kHasManyRegisters ? 25 : 12) / vectors);
}
// So many rows of a panel of `b` fit in the first-level cache.
constexpr Index kMostDepth = 5120 / (kMostVectors * kLanes);
constexpr Index kMostFetched = 1 << 15;  // floats, well within the second-level cache

// One panel of a product. Its last vector overlaps the one before, so rows need no padding.
struct Panel {
  Matrix a, c;
  const float* const* a_rows;  // for aᵀ
  const float *b, *bias;
  bool is_added;
  Index depth, b_stride, b_last, c_last;
};

// Where half of the last vector is padding, a narrower one takes its place and gives the same sums.
// That is quicker on processors that run a vector of 16 lanes as two halves.
constexpr bool kHasHalves = kLanes == 16;
using Half = xsimd::make_sized_batch_t<float, kHasHalves ? kLanes / 2 : kLanes>;

template <typename To>
To narrowed(Vector x) {
#if XSIMD_WITH_AVX512DQ
  if constexpr (To::size < kLanes) return _mm512_castps512_ps256(x);
#endif
  if constexpr (To::size == kLanes) return x;
}

Vector filled_up(Vector x) { return x; }
#if XSIMD_WITH_AVX512DQ
Vector filled_up(Half x) { return _mm512_insertf32x8(Vector(0.f), x, 0); }
#endif

template <bool kIsTransposed, bool kEndsInHalf, int kVectors, int kRows>
void tile(const Panel& panel, Index first) {
  using Last = std::conditional_t<kEndsInHalf, Half, Vector>;
  constexpr int kFull = kVectors - 1;
  const Index b_stride = panel.b_stride, b_last = panel.b_last, c_last = panel.c_last;
  Vector sums[kRows][kVectors];
  Last last_sums[kRows];
  const float* a[kRows];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    a[i] = kIsTransposed ? nullptr : panel.a[first + i];
    const float* const start = panel.is_added ? panel.c[first + i] : panel.bias;
#pragma GCC unroll 8
    for (int j = 0; j < kFull; ++j) sums[i][j] = start ? load(start + j * kLanes) : Vector(0.f);
    last_sums[i] = start ? Last::load_unaligned(start + c_last) : Last(0.f);
  }
  for (Index k = 0; k < panel.depth; ++k) {
    Vector row[kVectors];
#pragma GCC unroll 8
    for (int j = 0; j < kFull; ++j) row[j] = load(panel.b + k * b_stride + j * kLanes);
    const Last last = Last::load_unaligned(panel.b + k * b_stride + b_last);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const Vector factor(kIsTransposed ? panel.a_rows[k][first + i] : a[i][k]);
#pragma GCC unroll 8
      for (int j = 0; j < kFull; ++j) sums[i][j] = xsimd::fma(factor, row[j], sums[i][j]);
      last_sums[i] = xsimd::fma(narrowed<Last>(factor), last, last_sums[i]);
    }
  }
  const Matrix c = panel.c;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    float* const to = c[first + i];
#pragma GCC unroll 8
    for (int j = 0; j < kFull; ++j) store(to + j * kLanes, sums[i][j]);
    store(to + c_last, filled_up(last_sums[i]));
  }
}

// A function for each size of tile, at [(vectors - 1) * kMostRows + rows - 1].
template <bool kIsTransposed, bool kEndsInHalf, int... kIndex>
constexpr auto every_tile(std::integer_sequence<int, kIndex...>) {
  return std::array{
      &tile<kIsTransposed, kEndsInHalf, kIndex / kMostRows + 1,
            std::min(kIndex % kMostRows + 1, rows_in_tile(kIndex / kMostRows + 1))>...};
}

// The size of the next of the fewest pieces, none over `most`, that share `left` evenly.
int next_piece(Index left, Index most) {
  if (left >= 3 * most) return most;
  return left > 2 * most ? (left + 2) / 3 : left > most ? (left + 1) / 2 : left;
}

// Takes the place of a last vector that has only `kCount` real columns: each is a dot product.
template <int kCount>
void last_columns(Matrix c, Matrix a, Matrix b, const float* bias, bool is_added) {
  const Index column = c.columns - kLanes, last = b.rows - kLanes;
  const Index whole = round_up(b.rows, kLanes) - kLanes;
  Scratch scratch;
  // The last vector of a row overlaps the one before, so the repeated factors are zeros.
  const Matrix factors = scratch.matrix(kCount, b.rows);
  for (int j = 0; j < kCount; ++j) store(factors[j] + whole, Vector(0.f));
  for (Index k = 0; k < b.rows; ++k) {
    const float* const from = b[k] + column;
    float* const to = factors.data + (k < whole ? k : k + whole - last);
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) to[j * factors.stride] = from[j];
  }
  for (Index row = 0; row < c.rows; ++row) {
    const float* const x = a[row];
    float* const to = c[row] + column;
    Vector sums[kCount];
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) {
      sums[j] = load(x + last) * load(factors.data + j * factors.stride + whole);
    }
    for (Index k = 0; k < whole; k += kLanes) {
#pragma GCC unroll 4
      for (int j = 0; j < kCount; ++j) {
        sums[j] = xsimd::fma(load(x + k), load(factors.data + j * factors.stride + k), sums[j]);
      }
    }
    Vector found = is_added ? load(to) : bias ? load(bias + column) : Vector(0.f);
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) {
      const auto is_own = first_lanes(j + 1) & ~first_lanes(j);
      found += xsimd::select(is_own, Vector(xsimd::reduce_add(sums[j])), Vector(0.f));
    }
    store(to, found);
  }
}

// Rows are the innermost loop, so that each panel of `b` is read from the cache by all of them.
template <bool kIsTransposed>
void multiply_tiles(Matrix c, Matrix a, Matrix b, const float* bias, bool is_added) {
  constexpr auto kSizes = std::make_integer_sequence<int, kMostVectors * kMostRows>();
  static constexpr std::array kTiles{every_tile<kIsTransposed, false>(kSizes),
                                     every_tile<kIsTransposed, kHasHalves>(kSizes)};
  if (c.columns < kLanes) {
    Scratch scratch;
    Matrix wide_b = scratch.copy_of(b), wide_c = scratch.copy_of(c);
    if (bias) bias = scratch.copy_of(dense(bias, 1, c.columns)).data;
    wide_b.columns = wide_c.columns = kLanes;
    multiply_tiles<kIsTransposed>(wide_c, a, wide_b, bias, is_added);
    return copy(c, wide_c.some_columns(0, c.columns));
  }
  const Index real = kLanes - c.padding;  // columns in the last vector
  if (!kIsTransposed && c.columns > kLanes && 4 * real <= kLanes && b.rows >= 32 * real) {
    (real <= 2 ? last_columns<2> : last_columns<4>)(c, a, b, bias, is_added);
    c = c.some_columns(0, c.columns - kLanes);
  }
  for (Index row = 0; row < c.rows && b.rows == 0 && !is_added; ++row) {
    bias ? copy(c[row], bias, c.columns) : clear(c[row], c.columns);
  }
  alignas(64) float packed[kMostDepth * kMostVectors * kLanes];
  const float* a_rows[kMostDepth];
  // Loads that straddle cache lines, or crowd into few of its sets, soon cost more than a copy.
  const bool is_aligned = reinterpret_cast<uintptr_t>(b.data) % sizeof(Vector) == 0;
  const bool is_neat = b.stride % 32 == 16 && is_aligned;
  const Index few_rows = is_neat ? 6 * kMostRows : kMostRows;
  const bool is_packed = b.picked || (c.rows > few_rows && !(is_neat && c.columns % kLanes == 0));
  const int all_vectors = (c.columns + kLanes - 1) / kLanes;
  const int panels = (all_vectors + kMostVectors - 1) / kMostVectors;
  for (Index k = 0, depth = 0; k < b.rows; k += depth) {
    depth = next_piece(b.rows - k, kMostDepth);
    for (Index i = 0; kIsTransposed && i < depth; ++i) a_rows[i] = a[k + i];
    Index column = 0;
    for (int index = 0; index < panels; ++index) {
      // The last panel is the widest, so that it holds both of the vectors that overlap.
      const int vectors = (all_vectors + index) / panels, most_rows = rows_in_tile(vectors);
      const Index width = vectors * kLanes, last = std::min(width, c.columns - column) - kLanes;
      Panel panel{kIsTransposed ? a : a.some_columns(k, depth),
                  c.some_columns(column, width),
                  a_rows,
                  b[k] + column,
                  bias ? bias + column : nullptr,
                  is_added || k > 0,
                  depth,
                  b.stride,
                  last,
                  last};
      if (is_packed) {
        for (Index i = 0; i < depth; ++i) {
          const float* const from = b[k + i] + column;
#pragma GCC unroll 8
          for (int j = 0; j < kMostVectors; ++j) {
            if (j < vectors)
              store(packed + i * width + j * kLanes, load(from + std::min(j * kLanes, last)));
          }
        }
        panel.b = packed;
        panel.b_stride = width;
        panel.b_last = width - kLanes;
      }
      const bool ends_in_half = index == panels - 1 && 2 * c.padding >= kLanes;
      for (Index row = 0, rows = 0; row < c.rows; row += rows) {
        rows = next_piece(c.rows - row, most_rows);
        kTiles[ends_in_half][(vectors - 1) * kMostRows + rows - 1](panel, row);
      }
      column += width;
    }
  }
}

template <int kCount>
void dot_some(float* to, const float* x, Matrix b, Index first) {
  const Index last = b.columns - kLanes;
  const Vector end =
      xsimd::select(first_lanes(-b.columns & (kLanes - 1)), Vector(0.f), load(x + last));
  Vector sums[kCount];
  const float* rows[kCount];
  for (int j = 0; j < kCount; ++j) {
    rows[j] = b[first + j];
    sums[j] = end * load(rows[j] + last);
  }
  for (Index k = 0; k < last; k += kLanes) {
    for (int j = 0; j < kCount; ++j) sums[j] = xsimd::fma(load(x + k), load(rows[j] + k), sums[j]);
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

Matrix Scratch::zeros(Index rows, Index columns) {
  const Matrix made = matrix(rows, columns);
  clear(made.data, rows * made.stride);
  return made;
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

void add(Matrix to, Matrix from) {
  for (Index row = 0; row < from.rows; ++row) add(to[row], from[row], from.columns);
}

void fill_repeats(Matrix matrix, const std::vector<Index>& distinct) {
  for (size_t i = 0; i < distinct.size(); ++i) {
    const Index end = i + 1 < distinct.size() ? distinct[i + 1] : matrix.rows;
    for (Index row = distinct[i] + 1; row < end; ++row)
      copy(matrix[row], matrix[distinct[i]], matrix.columns);
  }
}

void transpose(Matrix to, Matrix from) {
  constexpr Index kSide = std::min<Index>(kLanes, 8);  // xsimd's transpose of 16 lanes is scalar.
  using Line = xsimd::make_sized_batch_t<float, kSide>;
  if (from.rows < kSide || from.columns < kSide || from.picked) {
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = 0; j < from.columns; ++j) to[j][i] = from[i][j];
    }
    return;
  }
  // Weights and their gradients are seldom in the cache, and the processor cannot foresee squares.
  for (const Matrix& x : {from, to}) {
    for (Index i = 0; i < std::min(x.rows * x.stride, kMostFetched); i += 16) {
      __builtin_prefetch(x.data + i, 0, 2);
    }
  }
  // The last square of each side overlaps the one before.
  for (Index j = 0; j < from.columns; j += kSide) {
    const Index column = std::min(j, from.columns - kSide);
    float* lines[kSide];
    for (Index k = 0; k < kSide; ++k) lines[k] = to[column + k];
    for (Index i = 0; i < from.rows; i += kSide) {
      const Index row = std::min(i, from.rows - kSide);
      const float* const first = from.data + row * from.stride + column;
      Line square[kSide];
#pragma GCC unroll 8
      for (Index k = 0; k < kSide; ++k) square[k] = Line::load_unaligned(first + k * from.stride);
      xsimd::transpose(square, square + kSide);
#pragma GCC unroll 8
      for (Index k = 0; k < kSide; ++k) square[k].store_unaligned(lines[k] + row);
    }
  }
}

void multiply(Matrix c, Matrix a, Matrix b, const float* bias) {
  multiply_tiles<false>(c, a, b, bias, false);
}

void multiply_add(Matrix c, Matrix a, Matrix b) { multiply_tiles<false>(c, a, b, nullptr, true); }

void multiply_transposed_add(Matrix c, Matrix a, Matrix b) {
  multiply_tiles<true>(c, a, b, nullptr, true);
}

void dot_rows(Matrix c, Matrix a, Matrix b) {
  if (a.columns < kLanes) {
    Scratch scratch;
    return dot_rows(c, scratch.copy_of(a).some_columns(0, kLanes),
                    scratch.copy_of(b).some_columns(0, kLanes));
  }
  for (Index i = 0; i < a.rows; ++i) {
    Index j = 0;
    for (; j + 4 <= b.rows; j += 4) dot_some<4>(c[i], a[i], b, j);
    for (; j < b.rows; ++j) dot_some<1>(c[i], a[i], b, j);
  }
}

void mix_rows(float* to, const float* weights, Matrix from) {
  if (from.columns < kLanes) {
    clear(to, from.columns);
    for (Index row = 0; row < from.rows; ++row) {
      for (Index j = 0; j < from.columns; ++j) to[j] += (weights ? weights[row] : 1) * from[row][j];
    }
    return;
  }
  for (Index column = 0; column < from.columns; column += 4 * kLanes) {
    const auto at = [&](int j) { return std::min(column + j * kLanes, from.columns - kLanes); };
    Vector sums[] = {0.f, 0.f, 0.f, 0.f};
    for (Index row = 0; row < from.rows; ++row) {
      const Vector weight(weights ? weights[row] : 1);
      for (int j = 0; j < 4; ++j) sums[j] = xsimd::fma(weight, load(from[row] + at(j)), sums[j]);
    }
    for (int j = 0; j < 4; ++j) store(to + at(j), sums[j]);
  }
}

void weight_gradient(Matrix d_weight, Matrix d_y, Matrix x) {
  const Index outputs = d_y.columns, inputs = x.columns;
  // Vectors run along the side that wastes fewer lanes, if that pays for a transpose.
  const Index saved = outputs * round_up(inputs, kLanes) - inputs * round_up(outputs, kLanes);
  if (saved * x.rows > 2 * outputs * inputs * kLanes) {
    Scratch scratch;
    const Matrix sums = scratch.matrix(inputs, outputs);
    multiply_tiles<true>(sums, x, d_y, nullptr, false);
    transpose(d_weight, sums);
  } else {
    multiply_tiles<true>(d_weight, d_y, x, nullptr, false);
  }
}

}  // namespace jaxcog
