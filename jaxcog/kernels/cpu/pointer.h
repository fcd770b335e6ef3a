// The forward pass of the joint pointer model, as in pointer.py.
#pragma once

#include "monotonic.h"

namespace jaxcog {

// The model's arrays, or their gradients, in the order in which their slots hold them.
struct Pointer {
  struct Sizes {
    Index vocabulary, embedding, hidden, heads;
  };
  Sizes sizes;
  Matrix source_table;
  Encoder body;
  Linear phone;
  Matrix target_table;
  Linear key, query, value, combine, trust;
  PairHMM hmm;
  Weights gru;
  Linear output;

  Pointer(Sizes n, Slot source, Slot encoder, Slot target, Slot decoder)
      : sizes(n),
        source_table(source.matrix(n.vocabulary, n.embedding)),
        body(encoder, n.embedding, n.hidden),
        phone(encoder.unbiased(n.embedding, n.hidden)),
        target_table(target.matrix(n.vocabulary, n.embedding)),
        key(decoder.unbiased(n.hidden, n.hidden)),
        query(decoder.linear(n.hidden, n.hidden)),
        value(decoder.linear(n.hidden, n.hidden)),
        combine(decoder.linear(2 * n.hidden + n.embedding, 2 * n.hidden)),
        trust(decoder.linear(2 * n.hidden, n.heads)),
        hmm(decoder, n.embedding, n.heads),
        gru(decoder.gru(n.embedding, n.hidden)),
        output(decoder.linear(2 * n.hidden, n.vocabulary)) {
    require(n.embedding > 0 && n.hidden % n.heads == 0, "the widths do not fit together");
  }

  float query_scale() const {
    return 1 / std::sqrt(static_cast<float>(sizes.hidden / sizes.heads));
  }
  Vector trust_of(Vector projected) const {
    return (projected + 4.f) / static_cast<float>(sizes.heads);
  }
};

// Some words, with what is embedded at each of their phones, and their dropout.
struct Words {
  enum Site { kHidden, kInput, kSecond, kLast, kSites };  // `Seeds` of pointer.py

  Phones phones;
  const int32_t *tokens, *tags;
  const int32_t* seeds = nullptr;  // [site, word]. Without them nothing is dropped.
  float rate = 0;

  template <typename Visit>
  void each_phone(Index vocabulary, Visit visit) const {
    const auto row = [&](Index token) { return std::clamp<Index>(token, 0, vocabulary - 1); };
    for (Index word = 0, i = 0; i < phones.count(); ++word) {
      for (; i < phones.starts[word + 1]; ++i)
        visit(i, row(tokens[phones.places[i]]), row(tags[word]));
    }
  }

  Matrix embedded(Scratch& scratch, Matrix table) const {
    const Matrix x = scratch.matrix(phones.count(), table.columns);
    each_phone(table.rows, [&](Index i, Index token, Index tag) {
      copy_padded(x[i], table[token], x.columns);
      add(x[i], table[tag], x.columns);
    });
    return x;
  }

  void drop(Matrix to, Matrix from, Site site) const {
    seeds ? phones.drop(to, from, seeds + site * phones.words(), rate) : copy(to, from);
  }
  Matrix dropped(Scratch& scratch, Matrix x, Site site) const {
    if (!seeds) return x;
    const Matrix kept = scratch.matrix(x.rows, x.columns);
    drop(kept, x, site);
    return kept;
  }
  // Zeroes some whole phones in place.
  Matrix hide(Matrix x) const {
    for (Index i = 0; i < x.rows && seeds; ++i) {
      const Index word = phones.places[i] / phones.time, position = phones.places[i] % phones.time;
      if (uniform_at(seeds[word], position) < 0.6f * rate) clear(x[i], x.columns);
    }
    return x;
  }
};

// Making one runs the encoder, once for all the words that read a source.
struct Encoding {
  const Words& words;
  const Matrix embedded, direct;
  const Reading reading;
  Matrix states{};
  Memory memory{};

  Encoding(Scratch& scratch, const Pointer& model, const Words& words)
      : words(words),
        embedded(words.embedded(scratch, model.source_table)),
        direct(words.dropped(scratch, embedded, Words::kSecond)),
        reading(scratch, model.body, words.phones,
                words.hide(words.dropped(scratch, embedded, Words::kInput)), words.seeds) {
    Projection(scratch, model.phone).add_to(reading.memory, direct);
    states = words.dropped(scratch, reading.memory, Words::kLast);
    memory.keys = project(scratch, model.key, states);
    memory.values = project(scratch, model.value, states);
    memory.sounds = project(scratch, model.hmm.match, embedded);
    memory.key_columns = by_columns(scratch, memory.keys);
    memory.sound_columns = by_columns(scratch, memory.sounds);
    memory.tokens = words.phones.lookup(words.tokens, model.sizes.vocabulary);
  }

  // The decoder's first state for each span.
  Matrix first_states(Scratch& scratch, const std::vector<Span>& spans) const {
    const Matrix first = scratch.zeros(spans.size(), states.columns);
    for (Index row = 0; row < first.rows; ++row) {
      const float count = std::max<size_t>(spans[row].reads.size(), 1);
      for (const Index word : spans[row].reads)
        add(first[row], reading.summary[word], first.columns);
      transform(first.some_rows(row, 1), [&](Vector sum) { return tanh(sum / count); });
    }
    return first;
  }
};

inline Index widest(const std::vector<Span>& spans) {
  Index most = 0;
  for (const Span& span : spans) most = std::max(most, span.size);
  return most;
}

// Making one runs the decoder over whole words, each of which reads a span.
struct Decoding {
  const Words& words;
  const std::vector<Span>& spans;
  const Monotonic attention;
  const Matrix embedded, first, hidden;
  const Matrix joined;  // The state, the context and the input, as `combine` reads them.
  const Pass pass;
  Matrix queries{}, out{}, trust{}, logits{};

  Decoding(Scratch& scratch, const Pointer& model, const Encoding& encoding, const Words& words,
           const std::vector<Span>& spans)
      : words(words),
        spans(spans),
        attention(scratch, model.hmm, encoding.memory, words.phones.count(), widest(spans)),
        embedded(words.embedded(scratch, model.target_table)),
        first(encoding.first_states(scratch, spans)),
        hidden(scratch.matrix(embedded.rows, model.sizes.hidden)),
        joined(scratch.zeros(embedded.rows, model.combine.weight.columns)),
        pass(pass_of(scratch, model)) {
    pass.forward(scratch.matrix(first.rows, first.columns));
    words.drop(state_in(joined), hidden, Words::kSecond);
    queries = project(scratch, model.query, hidden);
    transform(queries, [scale = model.query_scale()](Vector x) { return x * scale; });
    each_word([&](const Span& span, Index at, Index count) {
      attention.compare(span, at, embedded.some_rows(at, count));
      attention.advance(span, at, nullptr, nullptr);
      for (Index i = at + 1; i < at + count; ++i) {
        attention.advance(span, i, attention.beliefs[i - 1], attention.fits[i - 1]);
      }
      attention.attend(span, at, 0, 1, queries.some_rows(at, count),
                       context_in(joined).some_rows(at, count));
    });
    const Matrix combined = project(scratch, model.combine, joined);
    transform(combined, relu);
    out = words.dropped(scratch, combined, Words::kLast);
    trust = project(scratch, model.trust, out);
    transform(trust, [&](Vector x) { return model.trust_of(x); });
    logits = project(scratch, model.output, out);
    each_word([&](const Span& span, Index at, Index count) {
      for (Index i = at; i < at + count; ++i) attention.point(span, i, trust[i], logits[i]);
    });
  }

  Matrix state_in(Matrix x) const { return x.some_columns(0, hidden.columns); }
  Matrix context_in(Matrix x) const { return x.some_columns(hidden.columns, hidden.columns); }
  Matrix input_in(Matrix x) const { return x.some_columns(2 * hidden.columns, embedded.columns); }

  // Calls `visit(span, first row, count of rows)` for each word that has something to attend to.
  template <typename Visit>
  void each_word(Visit visit) const {
    const std::vector<Index>& starts = words.phones.starts;
    for (size_t word = 0; word < spans.size(); ++word) {
      const Index count = starts[word + 1] - starts[word];
      if (count > 0 && spans[word].size > 0) visit(spans[word], starts[word], count);
    }
  }

 private:
  Pass pass_of(Scratch& scratch, const Pointer& model) const {
    const Phones& phones = words.phones;
    words.drop(input_in(joined), embedded, Words::kInput);
    const Matrix x = words.hide(scratch.copy_of(input_in(joined)));
    const Matrix tape = words.seeds ? scratch.matrix(x.rows, taped_size(hidden.columns)) : Matrix{};
    return {model.gru,
            phones.packing,
            phones.packed(x, 0),
            phones.sorted(first),
            phones.packed(hidden, 0),
            tape};
  }
};

}  // namespace jaxcog
