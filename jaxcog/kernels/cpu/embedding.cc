// Rows of a table, by token.
#include "simd.h"

namespace jaxcog {
namespace {

struct Arguments {
  Size rows, vocabulary, width;
  const int32_t* tokens;
  const float* table;

  explicit Arguments(Call& call)
      : tokens(call.input<int32_t>(rows)), table(call.input(vocabulary, width)) {}

  Index offset(Index row) const {
    return std::clamp<Index>(tokens[row], 0, vocabulary - 1) * width;
  }
};

void forward(Call& call) {
  Arguments given(call);
  float* const embedded = call.output(given.rows, given.width);
  for (Index row = 0; row < given.rows; ++row) {
    copy(embedded + row * given.width, given.table + given.offset(row), given.width);
  }
}

void backward(Call& call) {
  Arguments given(call);
  const float* const d_embedded = call.input(given.rows, given.width);
  float* const d_table = call.output(given.vocabulary, given.width);
  clear(d_table, given.vocabulary * given.width);
  for (Index row = 0; row < given.rows; ++row) {
    const float* d_row = d_embedded + row * given.width;
    if (!is_zero(d_row, given.width)) add(d_table + given.offset(row), d_row, given.width);
  }
}

const Kernel kForward("embed", forward), kBackward("embed_backward", backward);

}  // namespace
}  // namespace jaxcog
