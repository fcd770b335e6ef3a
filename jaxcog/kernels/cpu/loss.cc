// Cross-entropy with label smoothing. The backward pass works the softmax out again, which is
// quicker than storing it.
#include "logits.h"

namespace jaxcog {
namespace {

struct Arguments {
  Size rows, time, vocabulary, mask_rows;
  const float* logits;
  const int32_t* targets;
  const bool* is_allowed;
  const float* smoothing;

  explicit Arguments(Call& call)
      : logits(call.input(rows, time, vocabulary)),
        targets(call.input<int32_t>(rows, time)),
        is_allowed(call.input<bool>(mask_rows, vocabulary)),
        smoothing(call.input(rows)) {
    require(rows % mask_rows == 0, "the rows do not share their masks evenly");
  }

  // Calls `visit(row, place, softmax, exponentials)` for each target that is not padding.
  template <typename Visit>
  void each_target(Visit visit) const {
    Softmax softmax(vocabulary);
    const Index group = rows / mask_rows;
    for (Index row = 0; row < rows; ++row) {
      if (row % group == 0) softmax.allow(is_allowed + row / group * vocabulary);
      for (Index place = row * time; place < (row + 1) * time; ++place) {
        if (targets[place] <= 0 || targets[place] >= vocabulary) continue;
        visit(row, place, softmax, softmax.read(logits + place * vocabulary));
      }
    }
  }
};

void forward(Call& call) {
  Arguments given(call);
  float* const losses = call.output(given.rows);
  clear(losses, given.rows);
  given.each_target([&](Index row, Index place, const Softmax& softmax, Exponentials sums) {
    losses[row] += softmax.loss(sums, given.targets[place], given.smoothing[row]);
  });
}

void backward(Call& call) {
  Arguments given(call);
  const Index vocabulary = given.vocabulary;
  const float* const d_losses = call.input(given.rows);
  float* const d_logits = call.output(given.rows, given.time, vocabulary);
  clear(call.output(given.rows), given.rows);  // The smoothing is not learnt.
  clear(d_logits, given.rows * given.time * vocabulary);
  given.each_target([&](Index row, Index place, const Softmax& softmax, Exponentials sums) {
    softmax.gradient(d_logits + place * vocabulary, d_losses[row], sums, given.targets[place],
                     given.smoothing[row]);
  });
}

const Kernel kForward("cross_entropy", forward), kBackward("cross_entropy_backward", backward);

}  // namespace
}  // namespace jaxcog
