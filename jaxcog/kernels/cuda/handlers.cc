// What XLA calls. `nvcc` makes launches of the loops, and a C++ compiler runs the teams in turn.
#include <algorithm>
#include <initializer_list>
#include <vector>

#include "recurrence.h"
#include "xla/ffi/api/ffi.h"

namespace jaxcog {
namespace {

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;

#ifdef __CUDACC__
using Stream = cudaStream_t;

template <typename Loop>
__global__ void in_teams(Loop loop, Sizes sizes) {
  extern __shared__ float shared[];
  loop(Team(sizes, blockIdx.x, shared));
}

template <typename Loop>
ffi::Error run(Loop loop, Sizes sizes, Stream stream) {
  const int bytes = sizes.shared_floats() * sizeof(float);
  const int threads = std::min(512, (kTeamRows * sizes.hidden + 31) / 32 * 32);
  // The limit is shared by every launch of the loop, so all ask for the most that any may need.
  cudaError_t status = cudaFuncSetAttribute(
      in_teams<Loop>, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes);
  if (status == cudaSuccess) {
    in_teams<<<sizes.teams(), threads, bytes, stream>>>(loop, sizes);
    status = cudaGetLastError();
  }
  return status == cudaSuccess ? ffi::Error::Success()
                               : ffi::Error::Internal(cudaGetErrorString(status));
}

auto binding() { return ffi::Ffi::Bind().Ctx<ffi::PlatformStream<Stream>>(); }
#else
using Stream = ffi::Dictionary;  // The host has no stream, so the call's attributes stand in.

template <typename Loop>
ffi::Error run(Loop loop, Sizes sizes, Stream) {
  for (int64_t index = 0; index < sizes.teams(); ++index) {
    std::vector<float> shared(sizes.shared_floats(), NAN);
    loop(Team(sizes, index, shared.data()));
  }
  return ffi::Error::Success();
}

auto binding() { return ffi::Ffi::Bind().Attrs(); }
#endif

template <typename Buffer>
bool has_shape(const Buffer& buffer, std::initializer_list<int> shape) {
  const auto given = buffer.dimensions();
  return std::equal(given.begin(), given.end(), shape.begin(), shape.end());
}

// They are zeros if the states have no shape that the loops can take.
Sizes sizes_of(const Floats& states) {
  const auto shape = states.dimensions();
  if (shape.size() != 5 || states.element_count() == 0) return {};
  const auto size = [&](int axis) { return static_cast<int>(shape[axis]); };
  const Sizes sizes{size(0), size(1), size(2), size(3), size(4)};
  return sizes.shared_floats() * sizeof(float) <= kMostSharedBytes ? sizes : Sizes{};
}

ffi::Error refusal() {
  return ffi::Error::InvalidArgument("jaxcog's CUDA recurrence got an array of the wrong shape");
}

ffi::Error forward(Stream stream, Floats first, Floats projected, ffi::Buffer<ffi::PRED> is_real,
                   Floats weight, Floats bias, ffi::Result<Floats> states) {
  const Sizes sizes = sizes_of(*states);
  const auto [groups, rows, time, directions, hidden] = sizes;
  if (hidden == 0 || !has_shape(first, {groups, rows, directions, hidden}) ||
      !has_shape(projected, {groups, rows, time, directions, 3 * hidden}) ||
      !has_shape(is_real, {groups, rows, time, directions}) ||
      !has_shape(weight, {groups, directions, 3 * hidden, hidden}) ||
      !has_shape(bias, {groups, directions, 3 * hidden})) {
    return refusal();
  }
  return run(Forward{first.typed_data(), projected.typed_data(), is_real.typed_data(),
                     weight.typed_data(), bias.typed_data(), states->typed_data()},
             sizes, stream);
}

ffi::Error backward(Stream stream, Floats slopes, Floats d_states, Floats weight,
                    ffi::Result<Floats> wholes) {
  const Sizes sizes = sizes_of(*wholes);
  const auto [groups, rows, time, directions, hidden] = sizes;
  if (hidden == 0 || !has_shape(slopes, {groups, rows, time, directions, 4, hidden}) ||
      !has_shape(d_states, {groups, rows, time, directions, hidden}) ||
      !has_shape(weight, {groups, directions, 3 * hidden, hidden})) {
    return refusal();
  }
  return run(Backward{slopes.typed_data(), d_states.typed_data(), weight.typed_data(),
                      wholes->typed_data()},
             sizes, stream);
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(jaxcog_forward, forward,
                              binding()
                                  .Arg<Floats>()
                                  .Arg<Floats>()
                                  .Arg<ffi::Buffer<ffi::PRED>>()
                                  .Arg<Floats>()
                                  .Arg<Floats>()
                                  .Ret<Floats>(),
                              {ffi::Traits::kCmdBufferCompatible});
XLA_FFI_DEFINE_HANDLER_SYMBOL(jaxcog_backward, backward,
                              binding().Arg<Floats>().Arg<Floats>().Arg<Floats>().Ret<Floats>(),
                              {ffi::Traits::kCmdBufferCompatible});

}  // namespace jaxcog
