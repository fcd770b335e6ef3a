// Rows of a table by token, and a slot of a bank as its separate arrays.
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

void pieces(Call& call) {
  Size slots, parameters;
  const float* const bank = call.input(slots, parameters);
  const Index slot = std::clamp<Index>(*call.input<int32_t>(), 0, slots - 1);
  for (Index first = 0; call.has_output();) {
    Size size;
    float* const piece = call.output(size);
    require(first + size <= parameters, "the pieces are longer than the slot");
    copy(piece, bank + slot * parameters + first, size);
    first += size;
  }
}

const Kernel kForward("embed", forward), kBackward("embed_backward", backward);
const Kernel kPieces("pieces", pieces);

}  // namespace
}  // namespace jaxcog
