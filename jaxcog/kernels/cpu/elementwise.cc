// Dropout and tanh. XLA's loops for them are slow where a row is not a whole number of vectors.
#include "elementwise.h"

namespace jaxcog {
namespace {

struct Dropout {
  Size rows, time, width;
  const float* x;
  const int32_t* seeds;
  const float* rates;

  explicit Dropout(Call& call)
      : x(call.input(rows, time, width)),
        seeds(call.input<int32_t>(rows)),
        rates(call.input(rows)) {}

  void apply(float* to, const float* from) const {
    for (Index row = 0; row < rows; ++row) {
      for (Index step = 0; step < time; ++step, to += width, from += width) {
        drop_row(to, from, width, counter_at(seeds[row], step), rates[row]);
      }
    }
  }
};

void drop(Call& call) {
  Dropout given(call);
  given.apply(call.output(given.rows, given.time, given.width), given.x);
}

void drop_backward(Call& call) {
  Dropout given(call);
  const float* const d_y = call.input(given.rows, given.time, given.width);
  given.apply(call.output(given.rows, given.time, given.width), d_y);
  clear(call.output(given.rows), given.rows);  // The rate is not learnt.
}

void tanh_forward(Call& call) {
  Size rows, width;
  const float* const x = call.input(rows, width);
  tanh_row(call.output(rows, width), x, rows * width);
}

void tanh_backward(Call& call) {
  Size rows, width;
  call.input(rows, width);
  const float *const y = call.input(rows, width), *const d_y = call.input(rows, width);
  tanh_gradient(call.output(rows, width), y, d_y, rows * width);
}

const Kernel kDrop("drop", drop), kDropBackward("drop_backward", drop_backward);
const Kernel kTanh("tanh", tanh_forward), kTanhBackward("tanh_backward", tanh_backward);

}  // namespace
}  // namespace jaxcog
