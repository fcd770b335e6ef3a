// Vectors of floats, as wide as the instruction set that this file is compiled for.
#pragma once

#include <algorithm>
#include <cstring>
#include <xsimd/xsimd.hpp>

#include "call.h"

namespace jaxcog {

using Vector = xsimd::batch<float>;
constexpr Index kLanes = Vector::size;
constexpr float kImpossible = -1e9f;

constexpr Index round_up(Index size, Index unit) { return (size + unit - 1) / unit * unit; }

inline Vector load(const float* from) { return Vector::load_unaligned(from); }
inline void store(float* to, Vector x) { x.store_unaligned(to); }

// The same bits as another type. On Arm, xsimd's bitwise_cast takes seconds a file to compile.
template <typename To, typename From>
xsimd::batch<To> bits_as(xsimd::batch<From> x) {
  typename xsimd::batch<To>::register_type bits;
  std::memcpy(&bits, &x.data, sizeof bits);
  return bits;
}

// It has a third of the instructions of xsimd's, because it saturates at e^±80. NaN stays NaN.
inline Vector exp(Vector x) {
  x = xsimd::max(xsimd::min(x, Vector(80.f)), Vector(-80.f));
  // Adding 1.5 * 2^23 leaves the nearest whole number in the low bits; 127 is the exponent's bias.
  const Vector shift(12582912.f + 127.f);
  const Vector shifted = xsimd::fma(x, Vector(1.44269504f), shift);
  const Vector rest = xsimd::fma(shifted - shift, Vector(-0.693147181f), x);
  // The polynomial has the least relative error, 1e-7, for a rest within ln 2 / 2.
  Vector series(0.00829031482f);
  for (const float term : {0.0418979307f, 0.166676362f, 0.499991495f, 0.999999707f, 1.f}) {
    series = xsimd::fma(series, rest, Vector(term));
  }
  return series * bits_as<float>(bits_as<uint32_t>(shifted) << 23);
}

// For positive normal numbers, to within 2e-7 of the larger of 1 and the result. NaN stays NaN.
inline Vector logarithm(Vector x) {
  // The exponent is chosen to leave a mantissa between the square roots of 1/2 and of 2.
  const auto bits = bits_as<int32_t>(x), exponent = ((bits & 0x7FFFFFFF) - 0x3F3504F3) >> 23;
  const Vector mantissa = bits_as<float>(bits - (exponent << 23));
  const Vector z = (mantissa - 1.f) / (mantissa + 1.f), square = z * z;
  Vector series(2.f / 7);  // of 2 artanh z
  for (const float term : {2.f / 5, 2.f / 3, 2.f})
    series = xsimd::fma(series, square, Vector(term));
  return xsimd::fma(xsimd::to_float(exponent), Vector(0.693147181f), series * z) + (x - x);
}

inline Vector sigmoid(Vector x) { return Vector(1.f) / (exp(-x) + 1.f); }
inline Vector tanh(Vector x) { return Vector(1.f) - Vector(2.f) / (exp(x + x) + 1.f); }

// True in the first `count` lanes.
inline Vector::batch_bool_type first_lanes(Index count) {
  static constexpr float kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kIndices) < static_cast<float>(count);
}

// The next three touch exactly `size` floats, as XLA's arrays need: the last vector overlaps.
inline void copy(float* to, const float* from, Index size) {
  if (size < kLanes) return void(std::memcpy(to, from, size * sizeof(float)));
  for (Index i = 0; i < size - kLanes; i += kLanes) store(to + i, load(from + i));
  store(to + size - kLanes, load(from + size - kLanes));
}

inline void add(float* to, const float* from, Index size) {
  if (size < kLanes) {
    for (Index i = 0; i < size; ++i) to[i] += from[i];
    return;
  }
  const Vector last = load(to + size - kLanes) + load(from + size - kLanes);
  for (Index i = 0; i < size - kLanes; i += kLanes) store(to + i, load(to + i) + load(from + i));
  store(to + size - kLanes, last);
}

inline void clear(float* to, Index size) { std::memset(to, 0, size * sizeof(float)); }

// Calls `visit(i)` for the start of each vector, where `size` is at least one. The last overlaps.
template <typename Visit>
void each_vector(Index size, Visit visit) {
  for (Index i = 0; i < size - kLanes; i += kLanes) visit(i);
  visit(size - kLanes);
}

// Copies into whole vectors, and fills the rest of the last one.
inline void copy_padded(float* to, const float* from, Index size, float fill = 0) {
  store(to + round_up(size, kLanes) - kLanes, Vector(fill));
  copy(to, from, size);
}

inline bool is_zero(const float* x, Index size) {
  if (size < kLanes || x[0] != 0) return std::all_of(x, x + size, [](float y) { return y == 0; });
  auto found = load(x + size - kLanes) != 0.f;
  for (Index i = 0; i < size - kLanes; i += kLanes) found = found | (load(x + i) != 0.f);
  return xsimd::none(found);
}

// Whether a row equals the one before it. Padding and a beam's idle places do, and so cost a copy.
template <typename T>
bool repeats(const T* row, Index size) {
  return row[0] == row[-size] && std::memcmp(row, row - size, size * sizeof(T)) == 0;
}

struct Exponentials {
  float most, total;
};

// Writes e^(x - max x). Both rows are whole vectors long, and `x` is padded with kImpossible.
inline Exponentials exponentials(float* to, const float* x, Index size) {
  Vector most = load(x), total(0.f);
  for (Index i = kLanes; i < size; i += kLanes) most = xsimd::max(most, load(x + i));
  const float top = xsimd::reduce_max(most);
  for (Index i = 0; i < size; i += kLanes) {
    const Vector below = load(x + i) - top;
    const Vector power = xsimd::select(below < -60.f, Vector(0.f), exp(below));
    store(to + i, power);
    total += power;
  }
  return {top, xsimd::reduce_add(total)};
}

// Turns scores into weights, in a row that has a vector of room past its end.
inline void softmax(float* row, Index size) {
  if (size == 0) return;
  const Index last = round_up(size, kLanes) - kLanes;
  store(row + last, xsimd::select(first_lanes(size - last), load(row + last), Vector(kImpossible)));
  const float share = 1 / exponentials(row, row, size).total;
  for (Index i = 0; i < size; i += kLanes) store(row + i, load(row + i) * share);
}

// Turns the gradients of a softmax's weights into those of its scores.
inline void softmax_gradient(float* d_row, const float* weights, Index size) {
  float mean = 0;
  for (Index i = 0; i < size; ++i) mean += weights[i] * d_row[i];
  for (Index i = 0; i < size; ++i) d_row[i] = weights[i] * (d_row[i] - mean);
}

}  // namespace jaxcog
