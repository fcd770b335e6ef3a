// The loss and all the gradients of the paper's model, for whole blocks: `word_loss` of block.py.
//
// A block goes forward and back before the next begins, so that it stays in the cache. Weights are
// read in their banks, and gradients are written where Adam reads them.
#include <functional>
#include <memory>
#include <utility>

#include "elementwise.h"
#include "logits.h"
#include "slots.h"

namespace jaxcog {
namespace {

// A block's sources or targets. Its matrices have a row for each real phone, word after word.
struct Words {
  std::vector<Index> places;  // Each phone's row * time + position.
  std::vector<Index> starts;  // The first phone of each word, and then their count.
  Index time;
  Packing packing;

  Words(const int32_t* tokens, Index rows, Index time)
      : starts{0},
        time(time),
        packing(mask_of(tokens, rows * time).get(), rows, time, std::vector<bool>(rows)) {
    std::vector<Index> phone_at(rows * time);
    places.reserve(packing.phones());
    for (Index row = 0; row < rows; ++row) {
      for (Index place = row * time; place < (row + 1) * time; ++place) {
        phone_at[place] = places.size();
        if (tokens[place]) places.push_back(place);
      }
      starts.push_back(places.size());
    }
    for (auto& direction : packing.places) {
      for (Index& place : direction) place = phone_at[place];
    }
  }

  static std::unique_ptr<bool[]> mask_of(const int32_t* tokens, Index size) {
    auto is_real = std::make_unique<bool[]>(size);
    std::copy_n(tokens, size, is_real.get());
    return is_real;
  }
  Index phones() const { return places.size(); }
  Matrix of(Index row, Matrix all) const {
    return all.some_rows(starts[row], starts[row + 1] - starts[row]);
  }
  Matrix packed(Matrix all, Index direction) const { return all.pick(packing.places[direction]); }
  Matrix sorted(Matrix all) const { return all.pick(packing.words); }

  // The row of an embedding table for each phone.
  std::vector<Index> lookup(const int32_t* tokens, Index vocabulary) const {
    std::vector<Index> found(phones());
    for (Index i = 0; i < phones(); ++i)
      found[i] = std::clamp<Index>(tokens[places[i]], 0, vocabulary - 1);
    return found;
  }

  void drop(Matrix to, Matrix from, const int32_t* seeds, float rate) const {
    for (Index row = 0, i = 0; i < phones(); ++row) {
      for (; i < starts[row + 1]; ++i) {
        drop_row(to[i], from[i], from.columns, counter_at(seeds[row], places[i] - row * time),
                 rate);
      }
    }
  }
};

// Embeddings after dropout.
class Embedded {
 public:
  Embedded(Scratch& scratch, const Words& words, Matrix table, const int32_t* tokens,
           const int32_t* seeds, float rate)
      : x(scratch.matrix(words.phones(), table.columns)),
        d_x(scratch.zeros(words.phones(), table.columns)),
        words_(words),
        rows_(words.lookup(tokens, table.rows)),
        seeds_(seeds),
        rate_(rate) {
    words.drop(x, table.pick(rows_), seeds, rate);
  }

  // It overwrites `x`.
  void backward(Matrix d_table) const {
    words_.drop(x, d_x, seeds_, rate_);
    clear(d_table.data, d_table.rows * d_table.columns);
    for (Index i = 0; i < x.rows; ++i) add(d_table[rows_[i]], x[i], x.columns);
  }

  const Matrix x, d_x;

 private:
  const Words& words_;
  const std::vector<Index> rows_;
  const int32_t* const seeds_;
  const float rate_;
};

Matrix project(Scratch& scratch, const Linear& layer, Matrix x) {
  const Matrix y = scratch.matrix(x.rows, layer.weight.rows);
  Scratch own;
  multiply(y.widened(), x, own.transpose_of(layer.weight).widened(), own.copy_of(layer.bias).data);
  return y;
}

// `d_x` may be `x`.
void project_back(const Linear& layer, const Linear& d_layer, Matrix x, Matrix d_y, Matrix d_x) {
  Scratch own;
  mix_rows(d_layer.bias.data, nullptr, d_y);
  weight_gradient(d_layer.weight, d_y, x);
  multiply(d_x.widened(), d_y, own.copy_of(layer.weight).widened());
}

struct Model {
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

// Writes the gradients to `d`, and the summed loss and its count of tokens to `cost`.
void train(const Block& block, const Model& model, const Model& d, float* cost) {
  const Index rows = block.rows, hidden = model.decoder.combine.weight.rows;
  const Index vocabulary = model.target_table.rows;
  const Words sources(block.source, rows, block.time), targets(block.target, rows, block.time);
  const auto half = [&](Matrix both, Index which) {
    return both.some_columns(which * hidden, hidden);
  };
  Scratch scratch;
  const Matrix zeros = scratch.zeros(rows, hidden);

  // The encoder.
  const Embedded read(scratch, sources, model.source_table, block.source, block.seeds, block.rate);
  const Matrix both = scratch.matrix(sources.phones(), 2 * hidden),
               last = scratch.matrix(rows, 2 * hidden);
  const auto reading = [&](const Weights& weights, Index direction) {
    return Pass{weights,
                sources.packing,
                sources.packed(read.x, direction),
                zeros,
                sources.packed(half(both, direction), direction),
                scratch.matrix(sources.phones(), taped_size(hidden))};
  };
  const Pass encoders[] = {reading(model.encoder.forward, 0), reading(model.encoder.backward, 1)};
  for (Index i : {0, 1}) encoders[i].forward(sources.sorted(half(last, i)));
  const Matrix memory = project(scratch, model.encoder.states, both);
  const Matrix summary = project(scratch, model.encoder.summary, last);

  // The decoder. `joined` has a phone's state, and then its context.
  const Embedded written(scratch, targets, model.target_table, block.previous, block.seeds + rows,
                         block.rate);
  const Matrix joined = scratch.matrix(targets.phones(), 2 * hidden),
               spare = scratch.matrix(rows, hidden);
  const Pass decoder{model.decoder.gru,
                     targets.packing,
                     targets.packed(written.x, 0),
                     targets.sorted(summary),
                     targets.packed(half(joined, 0), 0),
                     scratch.matrix(targets.phones(), taped_size(hidden))};
  decoder.forward(spare);
  const Matrix weights = scratch.matrix(targets.phones(), block.time);
  for (Index row = 0; row < rows; ++row) {
    const Matrix seen = sources.of(row, memory),
                 own = targets.of(row, weights).some_columns(0, seen.rows);
    dot_rows(own, targets.of(row, half(joined, 0)), seen);
    for (Index i = 0; i < own.rows; ++i) softmax(own[i], seen.rows);
    const Matrix context = targets.of(row, half(joined, 1));
    if (seen.rows) multiply(context, own, seen);
    if (!seen.rows)
      for (Index i = 0; i < own.rows; ++i) clear(context[i], hidden);
  }
  const Matrix out = project(scratch, model.decoder.combine, joined),
               squashed = scratch.matrix(targets.phones(), hidden);
  for (Index i = 0; i < out.rows; ++i) tanh_row(squashed[i], out[i], hidden);
  targets.drop(out, squashed, block.seeds + 2 * rows, block.rate);
  const Matrix logits = project(scratch, model.decoder.output, out);

  // The loss. From here on, a matrix that has been used takes its own gradient.
  Softmax chances(vocabulary);
  chances.allow(block.is_allowed);
  const std::vector<Index> wanted = targets.lookup(block.target, vocabulary);
  double loss = 0;
  for (Index i = 0; i < logits.rows; ++i) {
    const Exponentials sums = chances.read(logits[i]);
    loss += chances.loss(sums, wanted[i], block.smoothing);
    chances.gradient(logits[i], 1, sums, wanted[i], block.smoothing);
  }
  cost[0] = loss;
  cost[1] = targets.phones();

  // Back through the decoder.
  project_back(model.decoder.output, d.decoder.output, out, logits, out);
  const Matrix d_joined = scratch.matrix(targets.phones(), 2 * hidden);
  targets.drop(d_joined, out, block.seeds + 2 * rows, block.rate);
  for (Index i = 0; i < out.rows; ++i) tanh_gradient(out[i], squashed[i], d_joined[i], hidden);
  project_back(model.decoder.combine, d.decoder.combine, joined, out, d_joined);
  const Matrix d_memory = scratch.zeros(sources.phones(), hidden),
               space = scratch.matrix(block.time, block.time);
  for (Index row = 0; row < rows; ++row) {
    const Matrix seen = sources.of(row, memory),
                 own = targets.of(row, weights).some_columns(0, seen.rows);
    const Matrix d_scores = space.some_rows(0, own.rows).some_columns(0, seen.rows),
                 d_context = targets.of(row, half(d_joined, 1));
    dot_rows(d_scores, d_context, seen);
    for (Index i = 0; i < own.rows; ++i) softmax_gradient(d_scores[i], own[i], seen.rows);
    multiply_add(targets.of(row, half(d_joined, 0)), d_scores, seen);
    multiply_transposed_add(sources.of(row, d_memory), own, d_context);
    multiply_transposed_add(sources.of(row, d_memory), d_scores, targets.of(row, half(joined, 0)));
  }
  decoder.backward(targets.packed(half(d_joined, 0), 0), zeros, d.decoder.gru,
                   targets.packed(written.d_x, 0), targets.sorted(spare));
  written.backward(d.target_table);

  // Back through the encoder.
  const Matrix d_both = scratch.matrix(sources.phones(), 2 * hidden);
  project_back(model.encoder.summary, d.encoder.summary, last, spare, last);
  project_back(model.encoder.states, d.encoder.states, both, d_memory, d_both);
  for (Index i : {1, 0}) {
    encoders[i].backward(sources.packed(half(d_both, i), i), sources.sorted(half(last, i)),
                         i ? d.encoder.backward : d.encoder.forward, sources.packed(read.d_x, i),
                         {});
  }
  read.backward(d.source_table);
}

struct Bank {
  Size slots, size;
  const float* data;

  explicit Bank(Call& call) : data(call.input(slots, size)) {}
  Slot operator[](Index slot) const {
    return {data + std::clamp<Index>(slot, 0, slots - 1) * size, size};
  }
};

void blocks(Call& call) {
  Size count, rows, time, vocabulary;
  const Bank tables(call), encoders(call), decoders(call);
  const Index hidden = *call.input<int32_t>();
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
  require(embedding > 0 && hidden > 0 && hidden < (1 << 20), "a width is out of range");

  const auto model_of = [&](Slot source_table, Slot encoder, Slot target_table, Slot decoder) {
    return Model{source_table.matrix(vocabulary, embedding),
                 target_table.matrix(vocabulary, embedding),
                 {encoder, embedding, hidden},
                 {decoder, embedding, hidden, vocabulary}};
  };
  for (Index index = 0; index < count; ++index) {
    const Index at = index * rows * time;
    const int32_t* const own = slots + 4 * index;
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
          model_of(tables[own[0]], encoders[own[1]], tables[own[2]], decoders[own[3]]),
          model_of(d[0], d[1], d[2], d[3]), next);
  }
}

const Kernel kBlocks("blocks", blocks);

}  // namespace
}  // namespace jaxcog
