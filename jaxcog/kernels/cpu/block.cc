// The loss and all the gradients of the paper's model, for whole blocks: `word_loss` of block.py.
//
// A block goes forward and back before the next begins, so that it stays in the cache. Weights are
// read in their banks, and gradients are written where Adam reads them.
#include <functional>
#include <utility>

#include "layers.h"
#include "logits.h"

namespace jaxcog {
namespace {

// Embeddings after dropout.
class Embedded {
 public:
  Embedded(Scratch& scratch, const Phones& phones, Matrix table, const int32_t* tokens,
           const int32_t* seeds, float rate)
      : x(scratch.matrix(phones.count(), table.columns)),
        d_x(scratch.zeros(phones.count(), table.columns)),
        phones_(phones),
        rows_(phones.lookup(tokens, table.rows)),
        seeds_(seeds),
        rate_(rate) {
    phones.drop(x, table.pick(rows_), seeds, rate);
  }

  // It overwrites `x`.
  void backward(Matrix d_table) const {
    phones_.drop(x, d_x, seeds_, rate_);
    clear(d_table.data, d_table.rows * d_table.columns);
    for (Index i = 0; i < x.rows; ++i) add(d_table[rows_[i]], x[i], x.columns);
  }

  const Matrix x, d_x;

 private:
  const Phones& phones_;
  const std::vector<Index> rows_;
  const int32_t* const seeds_;
  const float rate_;
};

struct Model {
  Index hidden;
  Matrix source_table, target_table;
  Encoder encoder;
  Decoder decoder;
};

struct Block {
  Index rows, time;
  const int32_t *source, *previous, *target, *seeds;
  const bool* is_allowed;
  float rate, smoothing;
};

// Dot attention. A row of `joined` has a target phone's state, and then its context.
struct Attention {
  const Phones &sources, &targets;
  Matrix memory, joined, weights;

  void forward() const {
    for (Index row = 0; row < targets.words(); ++row) {
      const Matrix seen = sources.of(row, memory), steps = targets.of(row, joined);
      const Matrix scores = targets.of(row, weights).some_columns(0, seen.rows);
      dot_rows(scores, half(steps, 0), seen);
      for (Index i = 0; i < scores.rows; ++i) softmax(scores[i], seen.rows);
      multiply(half(steps, 1), scores, seen);
    }
  }

  // Adds to the gradients of the memory and of the states.
  void backward(Matrix d_memory, Matrix d_joined) const {
    Scratch scratch;
    const Matrix space = scratch.matrix(weights.columns, weights.columns);
    for (Index row = 0; row < targets.words(); ++row) {
      const Matrix seen = sources.of(row, memory), d_steps = targets.of(row, d_joined);
      const Matrix shares = targets.of(row, weights).some_columns(0, seen.rows);
      const Matrix d_scores = space.some_rows(0, shares.rows).some_columns(0, seen.rows);
      dot_rows(d_scores, half(d_steps, 1), seen);
      for (Index i = 0; i < shares.rows; ++i) softmax_gradient(d_scores[i], shares[i], seen.rows);
      multiply_add(half(d_steps, 0), d_scores, seen);
      multiply_transposed_add(sources.of(row, d_memory), shares, half(d_steps, 1));
      multiply_transposed_add(sources.of(row, d_memory), d_scores,
                              half(targets.of(row, joined), 0));
    }
  }
};

// Returns the summed loss, and turns the logits into their gradients.
float cross_entropy(const Block& block, const Phones& targets, Matrix logits) {
  Softmax softmax(logits.columns);
  softmax.allow(block.is_allowed);
  const std::vector<Index> wanted = targets.lookup(block.target, logits.columns);
  double loss = 0;
  for (Index i = 0; i < logits.rows; ++i) {
    const Exponentials sums = softmax.read(logits[i]);
    loss += softmax.loss(sums, wanted[i], block.smoothing);
    softmax.gradient(logits[i], 1, sums, wanted[i], block.smoothing);
  }
  return loss;
}

// Goes from the states and contexts to the loss and back. Returns their gradients.
Matrix predict(Scratch& scratch, const Block& block, const Decoder& decoder, const Decoder& d,
               const Phones& targets, Matrix joined, float& loss) {
  const int32_t* const seeds = block.seeds + 2 * block.rows;
  const Matrix out = project(scratch, decoder.combine, joined);
  const Matrix squashed = scratch.matrix(out.rows, out.columns);
  for (Index i = 0; i < out.rows; ++i) tanh_row(squashed[i], out[i], out.columns);
  targets.drop(out, squashed, seeds, block.rate);
  const Matrix logits = project(scratch, decoder.output, out);
  loss = cross_entropy(block, targets, logits);

  const Matrix d_out = project_back(scratch, decoder.output, d.output, out, logits);
  const Matrix d_squashed = out, d_combined = d_out;  // Each is free by then.
  targets.drop(d_squashed, d_out, seeds, block.rate);
  for (Index i = 0; i < out.rows; ++i)
    tanh_gradient(d_combined[i], squashed[i], d_squashed[i], out.columns);
  return project_back(scratch, decoder.combine, d.combine, joined, d_combined);
}

// Writes the gradients to `d`, and the summed loss and its count of tokens to `cost`.
void train(const Block& block, const Model& model, const Model& d, float* cost) {
  const Index rows = block.rows, hidden = model.hidden;
  const Phones sources(block.source, rows, block.time), targets(block.target, rows, block.time);
  Scratch scratch;
  const Embedded read(scratch, sources, model.source_table, block.source, block.seeds, block.rate);
  const Reading reading(scratch, model.encoder, sources, read.x, true);
  const Embedded previous(scratch, targets, model.target_table, block.previous, block.seeds + rows,
                          block.rate);
  const Matrix joined = scratch.matrix(targets.count(), 2 * hidden);
  const Pass decoder{model.decoder.gru,
                     targets.packing,
                     targets.packed(previous.x, 0),
                     targets.sorted(reading.summary),
                     targets.packed(half(joined, 0), 0),
                     scratch.matrix(targets.count(), taped_size(hidden))};
  decoder.forward(scratch.matrix(rows, hidden));
  const Attention attention{sources, targets, reading.memory, joined,
                            scratch.matrix(targets.count(), block.time)};
  attention.forward();

  const Matrix d_joined =
      predict(scratch, block, model.decoder, d.decoder, targets, joined, cost[0]);
  cost[1] = targets.count();

  const Matrix d_memory = scratch.zeros(sources.count(), hidden),
               d_summary = scratch.matrix(rows, hidden);
  attention.backward(d_memory, d_joined);
  decoder.backward(targets.packed(half(d_joined, 0), 0), scratch.zeros(rows, hidden), d.decoder.gru,
                   targets.packed(previous.d_x, 0), targets.sorted(d_summary));
  previous.backward(d.target_table);
  reading.backward(d.encoder, d_memory, d_summary, read.d_x);
  read.backward(d.source_table);
}

void blocks(Call& call) {
  Size count, rows, time, vocabulary;
  const Bank tables(call), encoders(call), decoders(call);
  const Index hidden = take_width(call);
  const int32_t* const slots = call.input<int32_t>(count, 4);
  const int32_t *const source = call.input<int32_t>(count, rows, time),
                       *const previous = call.input<int32_t>(count, rows, time),
                       *const target = call.input<int32_t>(count, rows, time);
  const int32_t* const seeds = call.input<int32_t>(count, 3, rows);
  const bool* const is_allowed = call.input<bool>(count, vocabulary);
  const float rate = *call.input(), smoothing = *call.input();
  const Index embedding = tables.size / vocabulary,
              columns = 2 * tables.size + encoders.size + decoders.size + 2;
  float* const table = call.output(count, columns);
  require(embedding > 0, "a table is too short for its vocabulary");

  const auto model_of = [&](Slot source_table, Slot encoder, Slot target_table, Slot decoder) {
    return Model{hidden,
                 source_table.matrix(vocabulary, embedding),
                 target_table.matrix(vocabulary, embedding),
                 {encoder, embedding, hidden},
                 {decoder, embedding, hidden, vocabulary}};
  };
  for (Index index = 0; index < count; ++index) {
    const Index at = index * rows * time;
    const int32_t* const slot = slots + 4 * index;
    float *const gradients = table + index * columns, *next = gradients;
    if (std::all_of(target + at, target + at + rows * time, std::logical_not())) {
      clear(gradients, columns);
      continue;
    }
    const auto gradient = [&](const Bank& bank) {
      return Slot(std::exchange(next, next + bank.size), bank.size);
    };
    const Slot d[] = {gradient(tables), gradient(encoders), gradient(tables), gradient(decoders)};
    train({rows, time, source + at, previous + at, target + at, seeds + 3 * index * rows,
           is_allowed + index * vocabulary, rate, smoothing},
          model_of(tables[slot[0]], encoders[slot[1]], tables[slot[2]], decoders[slot[3]]),
          model_of(d[0], d[1], d[2], d[3]), next);
  }
}

const Kernel kBlocks("blocks", blocks);

}  // namespace
}  // namespace jaxcog
