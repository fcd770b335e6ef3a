// Dropout and tanh of one row, of any length.
#pragma once

#include "simd.h"

namespace jaxcog {

constexpr uint32_t kStride = 0x9E3779B1;  // The hash is that of `uniform` in elementwise.py.

// Writes `function(i, x, y)` of the vectors at each index `i` of a row. `to` is neither input.
template <typename Function>
void map_row(float* to, const float* x, const float* y, Index size, Function function) {
  if (size >= kLanes) {
    return each_vector(size,
                       [&](Index i) { store(to + i, function(i, load(x + i), load(y + i))); });
  }
  float own_x[kLanes], own_y[kLanes];
  copy_padded(own_x, x, size);
  copy_padded(own_y, y, size);
  store(own_x, function(0, load(own_x), load(own_y)));
  copy(to, own_x, size);
}

inline uint32_t counter_at(int32_t seed, Index step) {
  return seed + static_cast<uint32_t>(step) * kStride * kStride;
}

// One number of `uniform`, for an array of one axis.
inline float uniform_at(int32_t seed, Index index) {
  uint32_t bits = seed + static_cast<uint32_t>(index) * kStride;
  bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
  bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
  return static_cast<float>((bits ^ (bits >> 16)) >> 8) / (1 << 24);
}

inline void drop_row(float* to, const float* from, Index size, uint32_t counter, float rate) {
  using Bits = xsimd::batch<uint32_t>;
  uint32_t offsets[kLanes];
  for (uint32_t lane = 0; lane < kLanes; ++lane) offsets[lane] = lane * kStride;
  const Bits lanes = Bits::load_unaligned(offsets);
  const float least = rate * (1 << 24), scale = 1 / (1 - rate);
  map_row(to, from, from, size, [&](uint32_t i, Vector given, Vector) {
    Bits bits = lanes + (counter + i * kStride);
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
    const auto luck = bits_as<int32_t>((bits ^ (bits >> 16)) >> 8);
    return xsimd::select(xsimd::to_float(luck) >= least, given * scale, Vector(0.f));
  });
}

inline void tanh_row(float* to, const float* x, Index size) {
  map_row(to, x, x, size, [](Index, Vector given, Vector) { return tanh(given); });
}

inline void tanh_gradient(float* d_x, const float* y, const float* d_y, Index size) {
  map_row(d_x, y, d_y, size,
          [](Index, Vector y_i, Vector d_y_i) { return d_y_i * (1.f - y_i * y_i); });
}

}  // namespace jaxcog
