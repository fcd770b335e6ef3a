// Dot-product attention in heads, with an optional prior on the scores.
//
// The outer loop is over groups of queries that see the same phones: a word's steps, or its beam.
// Those phones are listed once for the group, so the ones that are masked cost nothing.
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

// One head of one group: its queries that matter, and the phones that they see.
struct Group {
  const Arguments& given;
  Index first = 0, head = 0;
  std::vector<Index> live{}, seen{};

  Matrix of_queries(const float* array, Index size) const {
    return given.head_of(array, first, head, size).pick(live);
  }
  Matrix of_keys(const float* array) const {
    return given.head_of(array, given.memory_of(first, given.key_rows), head, given.width)
        .pick(seen);
  }
  Matrix of_values(const float* array) const {
    const Index memory = given.memory_of(first, given.value_rows);
    return given.head_of(array, memory, head, given.value_width).pick(seen);
  }
  Matrix scores_in(Matrix space) const {
    return space.some_rows(0, live.size()).some_columns(0, seen.size());
  }
};

void forward(Call& call) {
  Arguments given(call, call.inputs.size() == 5);
  const Index heads = given.heads, source = given.source, value_width = given.value_width;
  float* const context = call.output(given.rows, given.time, heads, value_width);
  float* const weights = call.output(given.rows, given.time, heads, source);

  Scratch scratch;
  const Matrix space = scratch.matrix(given.group, source);
  Group group{given};
  auto& [_, first, head, live, seen] = group;
  clear(weights, given.queries * heads * source);
  for (first = 0; first < given.queries; first += given.group) {
    const Matrix contexts =
        dense(context + first * heads * value_width, given.group, heads * value_width);
    given.find_seen(seen, first);
    if (seen.empty()) {
      clear(contexts.data, contexts.rows * contexts.columns);
      continue;
    }
    live.clear();
    for (Index index = 0; index < given.group; ++index) {
      if (index == 0 || !given.is_repeat(first + index)) live.push_back(index);
    }
    const Matrix scores = group.scores_in(space);
    const Index count = scores.columns;
    for (head = 0; head < heads; ++head) {
      dot_rows(scores, group.of_queries(given.query, given.width), group.of_keys(given.keys));
      for (Index i = 0; i < scores.rows && given.prior; ++i) {
        const float* const prior = group.of_queries(given.prior, source)[i];
        for (Index j = 0; j < count; ++j) scores[i][j] += prior[seen[j]];
      }
      for (Index i = 0; i < scores.rows; ++i) softmax(scores[i], count);
      multiply(group.of_queries(context, value_width), scores, group.of_values(given.values));
      for (Index i = 0; i < scores.rows; ++i) {
        float* const query_weights = group.of_queries(weights, source)[i];
        for (Index j = 0; j < count; ++j) query_weights[seen[j]] = scores[i][j];
      }
    }
    fill_repeats(contexts, live);
    fill_repeats(dense(weights + first * heads * source, given.group, heads * source), live);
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

  Scratch scratch;
  const Matrix space = scratch.matrix(given.group, source),
               d_space = scratch.matrix(given.group, source);
  Group group{given};
  auto& [_, first, head, live, seen] = group;
  clear(d_query, given.queries * heads * width);
  clear(d_keys, given.key_rows * source * heads * width);
  clear(d_values, given.value_rows * source * heads * value_width);
  if (d_prior) clear(d_prior, given.queries * heads * source);
  for (first = 0; first < given.queries; first += given.group) {
    given.find_seen(seen, first);
    live.clear();
    for (Index index = first; index < first + given.group; ++index) {
      if (!is_zero(d_context + index * heads * value_width, heads * value_width) ||
          !is_zero(d_weights + index * heads * source, heads * source)) {
        live.push_back(index - first);
      }
    }
    if (live.empty() || seen.empty()) continue;
    const Matrix shares = group.scores_in(space), d_scores = group.scores_in(d_space);
    for (head = 0; head < heads; ++head) {
      const Matrix d_live = group.of_queries(d_context, value_width);
      dot_rows(d_scores, d_live, group.of_values(given.values));
      for (Index i = 0; i < shares.rows; ++i) {
        const Index at = ((first + live[i]) * heads + head) * source;
        float *const share = shares[i], *const d_share = d_scores[i];
        for (Index j = 0; j < shares.columns; ++j) {
          share[j] = weights[at + seen[j]];
          d_share[j] += d_weights[at + seen[j]];
        }
        softmax_gradient(d_share, share, shares.columns);
        for (Index j = 0; j < shares.columns && d_prior; ++j) d_prior[at + seen[j]] = d_share[j];
      }
      multiply_transposed_add(group.of_values(d_values), shares, d_live);
      multiply(group.of_queries(d_query, width), d_scores, group.of_keys(given.keys));
      multiply_transposed_add(group.of_keys(d_keys), d_scores,
                              group.of_queries(given.query, width));
    }
  }
}

const Kernel kForward("attend", forward), kBackward("attend_backward", backward);

}  // namespace
}  // namespace jaxcog
