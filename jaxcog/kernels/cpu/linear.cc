// y = x weightᵀ + bias. Only the rows that matter are gathered for the product.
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

  Scratch scratch;
  Matrix distinct = scratch.matrix(rows, inputs);
  std::vector<Index> origins(rows);
  distinct.rows = 0;
  for (Index row = 0; row < rows; ++row) {
    const float* given = x + row * inputs;
    if (row == 0 || !repeats(given, inputs)) copy(distinct[distinct.rows++], given, inputs);
    origins[row] = distinct.rows - 1;
  }
  const Matrix results = scratch.matrix(distinct.rows, outputs);
  multiply(results, distinct, scratch.transpose_of(dense(weight, outputs, inputs)),
           scratch.copy_of(dense(bias, 1, outputs)).data);
  for (Index row = 0; row < rows; ++row) copy(y + row * outputs, results[origins[row]], outputs);
}

void backward(Call& call) {
  auto [rows, inputs, outputs, x, weight, bias] = Arguments(call);
  const float* const d_y = call.input(rows, outputs);
  float* const d_x = call.output(rows, inputs);
  float* const d_weight = call.output(outputs, inputs);
  float* const d_bias = call.output(outputs);

  Scratch scratch;
  Matrix live_x = scratch.matrix(rows, inputs), live_d_y = scratch.matrix(rows, outputs);
  std::vector<Index> live;
  live.reserve(rows);
  for (Index row = 0; row < rows; ++row) {
    if (is_zero(d_y + row * outputs, outputs)) {
      clear(d_x + row * inputs, inputs);
      continue;
    }
    copy(live_x[live.size()], x + row * inputs, inputs);
    copy(live_d_y[live.size()], d_y + row * outputs, outputs);
    live.push_back(row);
  }
  live_x.rows = live_d_y.rows = live.size();
  weight_gradients(d_weight, d_bias, live_d_y, live_x);
  const Matrix live_d_x = live_x;  // It is still in the cache.
  multiply(live_d_x, live_d_y, scratch.copy_of(dense(weight, outputs, inputs)));
  for (Index i = 0; i < live_d_x.rows; ++i) copy(d_x + live[i] * inputs, live_d_x[i], inputs);
}

const Kernel kForward("linear", forward), kBackward("linear_backward", backward);

}  // namespace
}  // namespace jaxcog
