// y = x weightᵀ + bias. Only the rows that matter go into the product.
#include "matrix.h"

namespace jaxcog {
namespace {

struct Arguments {
  Size rows, inputs, outputs;
  const float *x, *weight, *bias;

  explicit Arguments(Call& call)
      : x(call.input(rows, inputs)),
        weight(call.input(outputs, inputs)),
        bias(call.input(outputs)) {}
};

void forward(Call& call) {
  auto [rows, inputs, outputs, x, weight, bias] = Arguments(call);
  float* const y = call.output(rows, outputs);

  std::vector<Index> distinct;
  distinct.reserve(rows);
  for (Index row = 0; row < rows; ++row) {
    if (row == 0 || !repeats(x + row * inputs, inputs)) distinct.push_back(row);
  }
  Scratch scratch;
  const Matrix results = dense(y, rows, outputs);
  multiply(results.pick(distinct), dense(x, rows, inputs).pick(distinct),
           scratch.transpose_of(dense(weight, outputs, inputs)), bias);
  fill_repeats(results, distinct);
}

void backward(Call& call) {
  auto [rows, inputs, outputs, x, weight, bias] = Arguments(call);
  const float* const d_y = call.input(rows, outputs);
  float* const d_x = call.output(rows, inputs);
  float* const d_weight = call.output(outputs, inputs);
  float* const d_bias = call.output(outputs);

  std::vector<Index> live;
  live.reserve(rows);
  for (Index row = 0; row < rows; ++row) {
    if (is_zero(d_y + row * outputs, outputs)) {
      clear(d_x + row * inputs, inputs);
    } else {
      live.push_back(row);
    }
  }
  const Matrix live_d_y = dense(d_y, rows, outputs).pick(live);
  mix_rows(d_bias, nullptr, live_d_y);
  weight_gradient(dense(d_weight, outputs, inputs), live_d_y, dense(x, rows, inputs).pick(live));
  multiply(dense(d_x, rows, inputs).pick(live), live_d_y, dense(weight, outputs, inputs));
}

const Kernel kForward("linear", forward), kBackward("linear_backward", backward);

}  // namespace
}  // namespace jaxcog
