// The loss and all the gradients of the joint pointer model, for whole blocks.
#include <functional>
#include <utility>

#include "logits.h"
#include "pointer.h"

namespace jaxcog {
namespace {

// The way back through `Monotonic`, a word at a time. It sums the gradients of the memory.
class MonotonicBack {
  const Monotonic& forward_;
  const Memory& memory_;
  const PairHMM& d_hmm_;
  const Matrix value_columns_, pointed_, d_scores_, d_logged_, d_fits_, rows_;
  const Matrix
      sums_;  // A vector for each head's heed of the belief, of the fit, and for each move.

  void accumulate(Index sum, Vector x) const { store(sums_[sum], load(sums_[sum]) + x); }

 public:
  const Matrix d_keys, d_values, d_sounds;

  MonotonicBack(Scratch& scratch, const Monotonic& forward, const PairHMM& d_hmm, Index time)
      : forward_(forward),
        memory_(forward.memory),
        d_hmm_(d_hmm),
        value_columns_(by_columns(scratch, memory_.values)),
        pointed_(scratch.matrix(forward.rows, forward.beliefs.columns)),
        d_scores_(scratch.matrix(time, pointed_.columns)),
        d_logged_(scratch.matrix(time, pointed_.columns)),
        d_fits_(scratch.matrix(time, pointed_.columns)),
        rows_(scratch.zeros(4, pointed_.columns + kLanes)),
        sums_(scratch.zeros(2 * forward.heads + kMoves, kLanes)),
        d_keys(scratch.zeros(memory_.keys.rows, memory_.keys.columns)),
        d_values(scratch.zeros(memory_.keys.rows, memory_.keys.columns)),
        d_sounds(scratch.zeros(memory_.keys.rows, memory_.sounds.columns)) {
    clear(d_hmm.offsets.data, d_hmm.offsets.rows * d_hmm.offsets.columns);
  }

  void point(const Span& span, Index row, const float* d_logits, float* d_trust) const {
    float* const pointed = pointed_[row];
    store(pointed + round_up(span.size, kLanes) - kLanes, Vector(0.f));
    for (Index i = 0; i < span.size; ++i) pointed[i] = d_logits[memory_.tokens[span.first + i]];
    for (Index h = 0; h < forward_.heads; ++h) {
      const float* const weights = forward_.weights[h * forward_.rows + row];
      Vector sum(0.f);
      for (Index i = 0; i < span.size; i += kLanes) sum += load(weights + i) * load(pointed + i);
      d_trust[h] = xsimd::reduce_add(sum) / forward_.heads;
    }
  }

  // The matrices have the rows of one word, which begins at `first`.
  void attend(const Span& span, Index first, Matrix queries, Matrix trust, Matrix d_contexts,
              Matrix d_queries) const {
    const Monotonic& f = forward_;
    const Matrix d_scores = span.own(d_scores_.some_rows(0, queries.rows));
    for (Index h = 0; h < f.heads; ++h) {
      const Matrix weights = f.weights_of(span, h, first, queries.rows);
      multiply(d_scores.widened(), f.head(d_contexts, h), f.head_columns(span, value_columns_, h));
      Vector d_heeds[] = {0.f, 0.f};
      for (Index t = 0; t < queries.rows; ++t) {
        float* const d_score = d_scores[t];
        Vector sum(0.f);
        for (Index i = 0; i < span.size; i += kLanes) {
          store(d_score + i, load(d_score + i) + trust[t][h] * load(pointed_[first + t] + i));
          sum += load(d_score + i) * load(weights[t] + i);
        }
        const float mean = xsimd::reduce_add(sum);
        for (Index i = 0; i < span.size; i += kLanes) {
          const Vector d = load(weights[t] + i) * (load(d_score + i) - mean), zero(0.f);
          store(d_score + i, d);
          d_heeds[0] += d * load(f.logged[first + t] + i);
          d_heeds[1] += d * load(f.fits[first + t] + i);
          store(d_logged_[t] + i, (h ? load(d_logged_[t] + i) : zero) + f.hmm.belief.data[h] * d);
          store(d_fits_[t] + i, (h ? load(d_fits_[t] + i) : zero) + f.hmm.fit.data[h] * d);
        }
        for (const auto [at, count] : span.cognates) {
          for (Index i = at; i < at + count; ++i) {
            d_hmm_.offsets[h][offset_of(span.places[i], t)] += d_score[i];
          }
        }
      }
      accumulate(h, d_heeds[0]);
      accumulate(f.heads + h, d_heeds[1]);
      multiply_transposed_add(f.head(span.rows(d_values), h), weights, f.head(d_contexts, h));
      multiply_transposed_add(f.head(span.rows(d_keys), h), d_scores, f.head(queries, h));
      multiply(f.head(d_queries, h), d_scores, f.head(span.rows(memory_.keys), h));
    }
  }

  // Goes back through the steps of the word that `attend` last had, and adds to `d_written`.
  void advance(const Span& span, Index first, Matrix written, Matrix d_written) const {
    const Monotonic& f = forward_;
    float *const d_belief = rows_[0], *const d_fit = rows_[1], *const d_sum = rows_[2],
                 *const d_moved = rows_[3];
    for (float* const row : {d_belief, d_fit}) clear(row, round_up(span.size, kLanes));
    for (Index t = written.rows - 1; t > 0; --t) {  // The first step reads no weight.
      const float *const belief = f.beliefs[first + t], *const before = f.beliefs[first + t - 1];
      for (Index i = 0; i < span.size; i += kLanes) {
        const Vector d =
            load(d_belief + i) + load(d_logged_[t] + i) / (load(belief + i) + f.kFloor);
        store(d_belief + i, d);
        store(d_fit + i, load(d_fit + i) + load(d_fits_[t] + i));
        store(d_sum + i, load(d_fit + i) - d * load(belief + i));
      }
      span.pool(d_sum, [](float sum) { return sum; });
      for (Index i = 0; i < span.size; i += kLanes) {
        const Vector d = (load(d_belief + i) + load(d_sum + i)) * load(f.shares[first + t] + i);
        store(d_moved + i, xsimd::select(span.place(i) >= 0.f, d, Vector(0.f)));
      }
      for (Index i = 0; i < span.size; i += kLanes) {
        const Vector squashed = load(f.squashed[first + t] + i), likeness = exp(3.f * squashed);
        const Vector moving = load(before + i) * likeness;
        Vector d_moving(0.f);
        for (Index by = 1; by < kMoves; ++by) {
          const auto is_inside = span.place(i + by) >= static_cast<float>(by);
          const Vector d = xsimd::select(is_inside, load(d_moved + i + by), Vector(0.f));
          d_moving += f.moves[by] * d;
          accumulate(2 * f.heads + by, d * moving);
        }
        accumulate(2 * f.heads, load(d_moved + i) * load(before + i));
        store(d_belief + i, f.moves[0] * load(d_moved + i) + d_moving * likeness);
        store(d_scores_[t] + i,
              3 * f.sound_scale * d_moving * moving * (1.f - squashed * squashed));
      }
    }
    const Index count = written.rows - 1;
    const Matrix d_scores = span.own(d_scores_.some_rows(1, count));
    multiply_add(d_written.some_rows(1, count), d_scores, span.rows(memory_.sounds));
    multiply_transposed_add(span.rows(d_sounds), d_scores, written.some_rows(1, count));
  }

  void finish() const {
    const auto total = [&](Index sum) { return xsimd::reduce_add(load(sums_[sum])); };
    const Index heads = forward_.heads;
    for (Index h = 0; h < heads; ++h) {
      d_hmm_.belief.data[h] = total(h);
      d_hmm_.fit.data[h] = total(heads + h);
    }
    for (Index by = 0; by < kMoves; ++by) {
      d_hmm_.moves.data[by] = total(2 * heads + by) * forward_.moves[by];
    }
  }
};

void embed_back(const Words& words, Matrix d_table, Matrix d_x) {
  clear(d_table.data, d_table.rows * d_table.columns);
  words.each_phone(d_table.rows, [&](Index i, Index token, Index tag) {
    for (const Index row : {token, tag}) add(d_table[row], d_x[i], d_x.columns);
  });
}

// Writes the gradient of a function at each vector, from its output's, in scratch matrices.
template <typename Function>
void chain(Matrix d, Matrix y, Function function) {
  for (Index row = 0; row < y.rows; ++row) {
    for (Index i = 0; i < y.columns; i += kLanes) {
      store(d[row] + i, function(load(d[row] + i), load(y[row] + i)));
    }
  }
}

// Goes back from the gradients that the logits now hold. Returns those of the first states.
Matrix decode_back(Scratch& scratch, const Pointer& model, const Pointer& d,
                   const Decoding& decoding, const MonotonicBack& attention) {
  const Words& words = decoding.words;
  const Matrix out = decoding.out, hidden = decoding.hidden, embedded = decoding.embedded;
  const Matrix d_trust = scratch.zeros(out.rows, model.sizes.heads);
  decoding.each_word([&](const Span& span, Index at, Index count) {
    for (Index i = at; i < at + count; ++i)
      attention.point(span, i, decoding.logits[i], d_trust[i]);
  });
  const Matrix d_out = project_back(scratch, model.output, d.output, out, decoding.logits);
  add(d_out, project_back(scratch, model.trust, d.trust, out, d_trust));
  // A unit that is above zero was neither cut off nor dropped.
  chain(d_out, out, [scale = 1 / (1 - words.rate)](Vector d_y, Vector y) {
    return xsimd::select(y > 0.f, d_y * scale, Vector(0.f));
  });
  const Matrix d_joined = project_back(scratch, model.combine, d.combine, decoding.joined, d_out);

  const Matrix d_queries = scratch.zeros(hidden.rows, hidden.columns),
               d_embedded = scratch.zeros(embedded.rows, embedded.columns);
  decoding.each_word([&](const Span& span, Index at, Index count) {
    const auto own = [&](Matrix all) { return all.some_rows(at, count); };
    attention.attend(span, at, own(decoding.queries), own(decoding.trust),
                     own(decoding.context_in(d_joined)), own(d_queries));
    attention.advance(span, at, own(embedded), own(d_embedded));
  });
  attention.finish();
  transform(d_queries, [scale = model.query_scale()](Vector x) { return x * scale; });
  const Matrix d_hidden = project_back(scratch, model.query, d.query, hidden, d_queries);
  add(d_hidden, words.dropped(scratch, decoding.state_in(d_joined), Words::kSecond));

  const Phones& phones = words.phones;
  const Matrix d_x = scratch.zeros(embedded.rows, embedded.columns),
               d_first = scratch.zeros(phones.words(), hidden.columns);
  decoding.pass.backward(phones.packed(d_hidden, 0), scratch.zeros(phones.words(), hidden.columns),
                         d.gru, phones.packed(d_x, 0), phones.sorted(d_first));
  add(words.hide(d_x), decoding.input_in(d_joined));
  add(d_embedded, words.dropped(scratch, d_x, Words::kInput));
  embed_back(words, d.target_table, d_embedded);
  chain(d_first, decoding.first, [](Vector d_y, Vector y) { return d_y * (1.f - y * y); });
  return d_first;
}

void encode_back(const Pointer& model, const Pointer& d, const Encoding& encoding,
                 const MonotonicBack& attention, Matrix d_summary) {
  Scratch scratch;
  const Words& words = encoding.words;
  const Matrix d_states =
      project_back(scratch, model.key, d.key, encoding.states, attention.d_keys);
  add(d_states, project_back(scratch, model.value, d.value, encoding.states, attention.d_values));
  const Matrix d_memory = words.dropped(scratch, d_states, Words::kLast);
  const Matrix d_embedded =
      project_back(scratch, model.hmm.match, d.hmm.match, encoding.embedded, attention.d_sounds);
  const Matrix d_direct = project_back(scratch, model.phone, d.phone, encoding.direct, d_memory);
  add(d_embedded, words.dropped(scratch, d_direct, Words::kSecond));
  const Matrix d_x = scratch.zeros(d_embedded.rows, d_embedded.columns);
  encoding.reading.backward(d.body, d_memory, d_summary, d_x);
  add(d_embedded, words.dropped(scratch, words.hide(d_x), Words::kInput));
  embed_back(words, d.source_table, d_embedded);
}

struct Block {
  Index rows, time;
  const int32_t *source, *previous, *target, *tags, *seeds;
  const bool *reads, *is_allowed;
  float rate, smoothing;
};

// Returns the summed loss, and turns the logits into their gradients.
float cross_entropy(const Block& block, const Phones& targets, Matrix logits) {
  Softmax softmax(logits.columns);
  const std::vector<Index> wanted = targets.lookup(block.target, logits.columns);
  double loss = 0;
  for (Index word = 0; word < targets.words(); ++word) {
    softmax.allow(block.is_allowed + word * logits.columns);
    for (Index i = targets.starts[word]; i < targets.starts[word + 1]; ++i) {
      const Exponentials sums = softmax.read(logits[i]);
      loss += softmax.loss(sums, wanted[i], block.smoothing);
      softmax.gradient(logits[i], 1, sums, wanted[i], block.smoothing);
    }
  }
  return loss;
}

// Writes the gradients to `d`, and the summed loss and its count of tokens to `cost`.
void train(const Block& block, const Pointer& model, const Pointer& d, float* cost) {
  const Index rows = block.rows, time = block.time;
  // A word that no other reads is not encoded.
  std::vector<int32_t> read(rows * time);
  std::vector<std::vector<Index>> reads(rows);
  for (Index row = 0; row < rows; ++row) {
    for (Index word = 0; word < rows; ++word) {
      if (!block.reads[row * rows + word]) continue;
      reads[row].push_back(word);
      std::copy_n(block.source + word * time, time, read.data() + word * time);
    }
  }
  const Words sources{{read.data(), rows, time}, block.source, block.tags, block.seeds, block.rate};
  const Words targets{{block.target, rows, time},
                      block.previous,
                      block.tags,
                      block.seeds + Words::kSites * rows,
                      block.rate};
  std::vector<Span> spans;
  for (std::vector<Index>& words : reads) spans.emplace_back(sources.phones, std::move(words));

  Scratch scratch;
  const Encoding encoding(scratch, model, sources);
  const Decoding decoding(scratch, model, encoding, targets, spans);
  cost[0] = cross_entropy(block, targets.phones, decoding.logits);
  cost[1] = targets.phones.count();

  const MonotonicBack attention(scratch, decoding.attention, d.hmm, time);
  const Matrix d_first = decode_back(scratch, model, d, decoding, attention);
  const Matrix d_summary = scratch.zeros(rows, d_first.columns);
  for (Index row = 0; row < rows; ++row) {
    const float count = std::max<size_t>(spans[row].reads.size(), 1);
    transform(d_first.some_rows(row, 1), [&](Vector x) { return x / count; });
    for (const Index word : spans[row].reads) add(d_summary[word], d_first[row], d_first.columns);
  }
  encode_back(model, d, encoding, attention, d_summary);
}

void blocks(Call& call) {
  Size count, rows, time, vocabulary;
  const Bank tables(call), encoders(call), decoders(call);
  const Index hidden = take_width(call), heads = take_width(call);
  const int32_t* const slots = call.input<int32_t>(count, 4);
  const int32_t* const source = call.input<int32_t>(count, rows, time);
  const int32_t* const previous = call.input<int32_t>(count, rows, time);
  const int32_t* const target = call.input<int32_t>(count, rows, time);
  const int32_t* const tags = call.input<int32_t>(count, rows);
  const bool* const reads = call.input<bool>(count, rows, rows);
  const bool* const is_allowed = call.input<bool>(count, rows, vocabulary);
  const int32_t* const seeds = call.input<int32_t>(count, 2 * Words::kSites, rows);
  const float rate = *call.input(), smoothing = *call.input();
  const Index columns = 2 * tables.size + encoders.size + decoders.size + 2;
  float* const table = call.output(count, columns);

  const Pointer::Sizes sizes{vocabulary, tables.size / vocabulary, hidden, heads};
  for (Index index = 0; index < count; ++index) {
    const Index row = index * rows, at = row * time;
    const int32_t* const slot = slots + 4 * index;
    float *const gradients = table + index * columns, *next = gradients;
    if (std::all_of(target + at, target + at + rows * time, std::logical_not())) {
      clear(gradients, columns);
      continue;
    }
    const auto gradient = [&](const Bank& bank) {
      return Slot(std::exchange(next, next + bank.size), bank.size);
    };
    const Pointer d{sizes, gradient(tables), gradient(encoders), gradient(tables),
                    gradient(decoders)};
    train({rows, time, source + at, previous + at, target + at, tags + row,
           seeds + 2 * Words::kSites * row, reads + row * rows, is_allowed + row * vocabulary, rate,
           smoothing},
          {sizes, tables[slot[0]], encoders[slot[1]], tables[slot[2]], decoders[slot[3]]}, d, next);
  }
}

const Kernel kBlocks("pointer_blocks", blocks);

}  // namespace
}  // namespace jaxcog
