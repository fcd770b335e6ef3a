// Dot-product attention in heads, with an optional prior on the scores.
//
// The outer loop is over groups of queries that see the same phones: a word's steps, or its beam.
// Those phones are gathered once for the group, so the ones that are masked cost nothing.
#include <numeric>

#include "matrix.h"

namespace jaxcog {
namespace {

struct Arguments {
  Size rows, time, heads, width, key_rows, value_rows, mask_rows, source, value_width;
  const float *query, *keys, *values;
  const bool* is_seen;
  const float* prior;
  Index queries, group;  // How many queries there are in all, and in a group.

  Arguments(Call& call, bool has_prior)
      : query(call.input(rows, time, heads, width)),
        keys(call.input(key_rows, source, heads, width)),
        values(call.input(value_rows, source, heads, value_width)),
        is_seen(call.input<bool>(mask_rows, source)),
        prior(has_prior ? call.input(rows, time, heads, source) : nullptr),
        queries(rows * time),
        group(queries) {
    for (const Index shared : {key_rows, value_rows, mask_rows}) {
      require(rows % shared == 0, "the rows do not share their memories evenly");
      group = std::gcd(group, queries / shared);
    }
  }

  // The first phone of the memory that a query reads, in an array of `shared` memories.
  Index memory_of(Index query_index, Index shared) const {
    return query_index / (queries / shared) * source;
  }

  void find_seen(std::vector<Index>& seen, Index query_index) const {
    const bool* mask = is_seen + memory_of(query_index, mask_rows);
    seen.clear();
    for (Index phone = 0; phone < source; ++phone) {
      if (mask[phone]) seen.push_back(phone);
    }
  }

  // One head of an array [item, head, size], from some item on.
  Matrix head_of(const float* array, Index first, Index head, Index size) const {
    return {const_cast<float*>(array) + (first * heads + head) * size, 0, size, heads * size};
  }

  bool is_repeat(Index index) const {
    return repeats(query + index * heads * width, heads * width) &&
           (!prior || repeats(prior + index * heads * source, heads * source));
  }
};

Matrix gather(Matrix to, Matrix from, const std::vector<Index>& rows) {
  to.rows = rows.size();
  for (Index i = 0; i < to.rows; ++i) copy_padded(to[i], from[rows[i]], to.columns);
  return to;
}

void add_back(Matrix to, Matrix from, const std::vector<Index>& rows) {
  for (size_t i = 0; i < rows.size(); ++i) add(to[rows[i]], from[i], to.columns);
}

// The matrices that one head of one group is worked out in.
struct Workspace {
  Scratch scratch;
  Matrix query, keys, context, values, scores;
  std::vector<Index> live, seen;

  explicit Workspace(const Arguments& given)
      : query(scratch.matrix(given.group, given.width)),
        keys(scratch.matrix(given.source, given.width)),
        context(scratch.matrix(given.group, given.value_width)),
        values(scratch.matrix(given.source, given.value_width)),
        scores(scratch.matrix(given.group, given.source)) {}

  void fill(const Arguments& given, Index first, Index head) {
    const Index key = given.memory_of(first, given.key_rows);
    const Index value = given.memory_of(first, given.value_rows);
    query = gather(query, given.head_of(given.query, 0, head, given.width), live);
    keys = gather(keys, given.head_of(given.keys, key, head, given.width), seen);
    values = gather(values, given.head_of(given.values, value, head, given.value_width), seen);
    context.rows = scores.rows = live.size();
    scores.columns = seen.size();
  }
};

void forward(Call& call) {
  Arguments given(call, call.inputs.size() == 5);
  const Index heads = given.heads, source = given.source, value_width = given.value_width;
  float* const context = call.output(given.rows, given.time, heads, value_width);
  float* const weights = call.output(given.rows, given.time, heads, source);

  Workspace work(given);
  clear(weights, given.queries * heads * source);
  for (Index first = 0; first < given.queries; first += given.group) {
    given.find_seen(work.seen, first);
    if (work.seen.empty()) {
      clear(context + first * heads * value_width, given.group * heads * value_width);
      continue;
    }
    work.live.clear();
    for (Index index = first; index < first + given.group; ++index) {
      if (index == first || !given.is_repeat(index)) work.live.push_back(index);
    }
    const Index seen = work.seen.size();
    for (Index head = 0; head < heads; ++head) {
      work.fill(given, first, head);
      const Matrix scores = work.scores;
      for (Index i = 0; i < scores.rows; ++i) store(scores[i] + seen - 1, Vector(kImpossible));
      dot_rows(scores, work.query, work.keys);
      for (Index i = 0; i < scores.rows && given.prior; ++i) {
        const float* prior = given.prior + (work.live[i] * heads + head) * source;
        for (Index j = 0; j < seen; ++j) scores[i][j] += prior[work.seen[j]];
      }
      for (Index i = 0; i < scores.rows; ++i) {
        const float share = 1 / exponentials(scores[i], scores[i], seen).total;
        for (Index j = 0; j < seen; j += kLanes) store(scores[i] + j, load(scores[i] + j) * share);
      }
      multiply(work.context, scores, work.values);
      for (Index index = first, i = 0; index < first + given.group; ++index) {
        if (i + 1 < scores.rows && work.live[i + 1] == index) ++i;
        copy(context + (index * heads + head) * value_width, work.context[i], value_width);
        float* const own = weights + (index * heads + head) * source;
        for (Index j = 0; j < seen; ++j) own[work.seen[j]] = scores[i][j];
      }
    }
  }
}

void backward(Call& call) {
  Arguments given(call, call.outputs.size() == 4);
  const Index rows = given.rows, time = given.time, heads = given.heads, source = given.source;
  const Index width = given.width, value_width = given.value_width;
  const float* const weights = call.input(rows, time, heads, source);
  const float* const d_context = call.input(rows, time, heads, value_width);
  const float* const d_weights = call.input(rows, time, heads, source);
  float* const d_query = call.output(rows, time, heads, width);
  float* const d_keys = call.output(given.key_rows, source, heads, width);
  float* const d_values = call.output(given.value_rows, source, heads, value_width);
  float* const d_prior = given.prior ? call.output(rows, time, heads, source) : nullptr;

  Workspace work(given);
  Matrix d_scores = work.scratch.matrix(given.group, source);
  clear(d_query, given.queries * heads * width);
  clear(d_keys, given.key_rows * source * heads * width);
  clear(d_values, given.value_rows * source * heads * value_width);
  if (d_prior) clear(d_prior, given.queries * heads * source);
  for (Index first = 0; first < given.queries; first += given.group) {
    given.find_seen(work.seen, first);
    work.live.clear();
    for (Index index = first; index < first + given.group; ++index) {
      if (!is_zero(d_context + index * heads * value_width, heads * value_width) ||
          !is_zero(d_weights + index * heads * source, heads * source)) {
        work.live.push_back(index);
      }
    }
    if (work.live.empty() || work.seen.empty()) continue;
    const Index seen = d_scores.columns = work.seen.size();
    d_scores.rows = work.live.size();
    for (Index head = 0; head < heads; ++head) {
      work.fill(given, first, head);
      const Matrix d_live =
          gather(work.context, given.head_of(d_context, 0, head, value_width), work.live);
      dot_rows(d_scores, d_live, work.values);
      for (Index i = 0; i < d_scores.rows; ++i) {
        const Index at = (work.live[i] * heads + head) * source;
        float *const shares = work.scores[i], *const d_own = d_scores[i], mean = 0;
        for (Index j = 0; j < seen; ++j) {
          shares[j] = weights[at + work.seen[j]];
          d_own[j] += d_weights[at + work.seen[j]];
          mean += shares[j] * d_own[j];
        }
        for (Index j = 0; j < seen; ++j) d_own[j] = shares[j] * (d_own[j] - mean);
        for (Index j = 0; j < seen && d_prior; ++j) d_prior[at + work.seen[j]] = d_own[j];
      }
      // Each gradient overwrites the gathered matrix that it belongs to, once that has been read.
      const Index key = given.memory_of(first, given.key_rows);
      const Index value = given.memory_of(first, given.value_rows);
      multiply_transposed(work.values, work.scores, d_live);
      add_back(given.head_of(d_values, value, head, value_width), work.values, work.seen);
      Scratch scratch;
      const Matrix d_gathered = scratch.matrix(d_scores.rows, width);
      multiply(d_gathered, d_scores, work.keys);
      add_back(given.head_of(d_query, 0, head, width), d_gathered, work.live);
      multiply_transposed(work.keys, d_scores, work.query);
      add_back(given.head_of(d_keys, key, head, width), work.keys, work.seen);
    }
  }
}

const Kernel kForward("attend", forward), kBackward("attend_backward", backward);

}  // namespace
}  // namespace jaxcog
