// Beam search, and the scoring of given words, with an ensemble of joint pointer models.
#include <deque>

#include "pointer.h"
#include "search.h"

namespace jaxcog {
namespace {

// The members, and the words that they are asked about.
struct Asked {
  Size words, cognates, time, vocabulary;
  std::vector<Pointer> members;
  const int32_t *source, *tags;

  explicit Asked(Call& call) {
    const Bank source_tables(call), encoders(call), target_tables(call), decoders(call);
    const Index embedding = take_width(call), hidden = take_width(call), heads = take_width(call);
    vocabulary.value = source_tables.size / embedding;
    require(vocabulary > 0, "a table is too short for its width");
    for (Index i = 0; i < decoders.slots; ++i) {
      members.emplace_back(Pointer::Sizes{vocabulary, embedding, hidden, heads}, source_tables[i],
                           encoders[i], target_tables[i], decoders[i]);
    }
    source = call.input<int32_t>(words, cognates, time);
    tags = call.input<int32_t>(cognates);
  }
};

// The cognates of a few of those words.
struct Group {
  std::vector<int32_t> tags;
  Words sources;
  std::vector<Span> spans;

  Group(const Asked& asked, Index first, Index count)
      : tags(count * asked.cognates),
        sources{{asked.source + first * asked.cognates * asked.time, count * asked.cognates,
                 asked.time},
                asked.source + first * asked.cognates * asked.time,
                tags.data()} {
    const std::vector<Index>& starts = sources.phones.starts;
    for (Index word = 0, row = 0; word < count; ++word) {
      std::vector<Index> reads;
      for (Index cognate = 0; cognate < asked.cognates; ++cognate, ++row) {
        tags[row] = asked.tags[cognate];
        if (starts[row] < starts[row + 1]) reads.push_back(row);
      }
      spans.emplace_back(sources.phones, std::move(reads));
    }
  }
};

// A member's weights for its steps. What depends on a token alone is worked out once.
struct Tables {
  const Pointer& model;
  const Index hidden = model.sizes.hidden;
  const Projections gru;
  const Projection query, combine, trust, output;
  const Matrix embedded, projected, combined;

  Tables(Scratch& scratch, const Pointer& model, int32_t tag)
      : model(model),
        gru(model.gru, scratch),
        query(scratch, model.query),
        combine(scratch, {{}, model.combine.weight.some_columns(0, 2 * hidden)}),
        trust(scratch, model.trust),
        output(scratch, model.output),
        embedded(tagged(scratch, model.target_table, tag)),
        projected(project(scratch, {model.gru.input_bias, model.gru.input}, embedded)),
        combined(project(
            scratch,
            {model.combine.bias, model.combine.weight.some_columns(2 * hidden, embedded.columns)},
            embedded)) {}

  static Matrix tagged(Scratch& scratch, Matrix table, int32_t tag) {
    const Matrix sums = scratch.copy_of(table);
    for (Index row = 0; row < table.rows; ++row) add(sums[row], table[tag], table.columns);
    return sums;
  }
};

// A member's state in the search for a group of words.
class Member {
  const Tables& tables_;
  const std::vector<Span>& spans_;
  const Encoding encoding_;
  Monotonic attention_;
  Matrix before_, beliefs_, fits_;  // Of the rows of the step before.
  Matrix state_;

 public:
  Member(Scratch& scratch, const Tables& tables, const Group& group, Index rows)
      : tables_(tables),
        spans_(group.spans),
        encoding_(scratch, tables.model, group.sources),
        attention_(scratch, tables.model.hmm, encoding_.memory, rows, widest(spans_)),
        before_(scratch.matrix(rows, tables.hidden)),
        beliefs_(scratch.matrix(rows, widest(spans_))),
        fits_(scratch.matrix(rows, widest(spans_))),
        state_(scratch.matrix(rows, tables.hidden)) {
    copy(before_.widened(), encoding_.first_states(scratch, spans_).widened());
  }

  // Adds the rows' logits to `total`.
  void step(const Rows& rows, Matrix total) {
    Scratch scratch;
    const Index count = rows.count(), hidden = tables_.hidden;
    const Matrix state = state_.some_rows(0, count), recurrent = scratch.matrix(count, 3 * hidden);
    advance_rows(rows, tables_.gru, tables_.projected, before_, state, recurrent,
                 scratch.matrix(count, taped_size(hidden)));
    const Matrix queries = scratch.matrix(count, hidden), joined = scratch.zeros(count, 2 * hidden);
    tables_.query.apply(queries, state);
    transform(queries, [scale = tables_.model.query_scale()](Vector x) { return x * scale; });
    copy(half(joined, 0), state);
    for (size_t word = 0; word < spans_.size(); ++word) {
      const Span& span = spans_[word];
      const Index first = rows.starts[word], end = rows.starts[word + 1];
      if (first == end || span.size == 0) continue;
      attention_.compare(span, first, rows.of(word, tables_.embedded.pick(rows.token)));
      for (Index i = first; i < end; ++i) {
        const Index parent = rows.before(i);
        attention_.advance(span, i, rows.position ? beliefs_[parent] : nullptr, fits_[parent]);
      }
      attention_.attend(span, first, rows.position, 0, rows.of(word, queries),
                        rows.of(word, half(joined, 1)));
    }
    const Matrix out = scratch.copy_of(tables_.combined.pick(rows.token));
    tables_.combine.add_to(out, joined);
    transform(out, relu);
    const Matrix trust = scratch.matrix(count, attention_.heads);
    tables_.trust.apply(trust, out);
    transform(trust, [&](Vector x) { return tables_.model.trust_of(x); });
    tables_.output.add_to(total, out);
    for (size_t word = 0; word < spans_.size(); ++word) {
      for (Index i = rows.starts[word]; i < rows.starts[word + 1]; ++i) {
        add(total[i], tables_.output.bias, total.columns);
        attention_.point(spans_[word], i, trust[i], total[i]);
      }
    }
    std::swap(before_, state_);
    std::swap(beliefs_, attention_.beliefs);
    std::swap(fits_, attention_.fits);
  }
};

void search(Call& call) {
  const Asked asked(call);
  Search search(call, asked.vocabulary, asked.words);
  Scratch weights;
  std::vector<Tables> tables;
  for (const Pointer& model : asked.members) tables.emplace_back(weights, model, search.start);
  for (Index first = 0; first < asked.words; first += search.words_at_once()) {
    const Index count = std::min(search.words_at_once(), asked.words - first);
    const Group group(asked, first, count);
    Scratch scratch;
    std::deque<Member> members;
    for (size_t i = 0; i < tables.size() && group.sources.phones.count() > 0; ++i) {
      members.emplace_back(scratch, tables[i], group, count * search.width);
    }
    const Matrix space = scratch.matrix(count * search.width, asked.vocabulary);
    auto step = [&](const Rows& rows) {
      const Matrix logits = space.some_rows(0, rows.count());
      clear(logits.data, logits.rows * logits.stride);
      for (Member& member : members) member.step(rows, logits);
      transform(logits, [share = 1.f / tables.size()](Vector x) { return x * share; });
      return logits;
    };
    search.run(first, count, step);
  }
}

void force(Call& call) {
  Asked asked(call);
  const Index time = asked.time, vocabulary = asked.vocabulary;
  const int32_t* const previous = call.input<int32_t>(asked.words, time);
  const int32_t* const target = call.input<int32_t>(asked.words, time);
  const std::vector<int32_t> tags(asked.words, *call.input<int32_t>());
  Softmax softmax(vocabulary);
  softmax.allow(call.input<bool>(vocabulary));
  float* const logprobs = call.output(asked.words, time);
  clear(logprobs, asked.words * time);

  const Index at_once = std::max<Index>(8, 80 / (1 + asked.cognates));
  for (Index first = 0; first < asked.words; first += at_once) {
    const Index count = std::min(at_once, asked.words - first);
    const Words targets{{target + first * time, count, time}, previous + first * time, tags.data()};
    if (targets.phones.count() == 0) continue;
    const Group group(asked, first, count);
    Scratch sums;
    const Matrix logits = sums.zeros(targets.phones.count(), vocabulary);
    for (const Pointer& model : asked.members) {
      Scratch scratch;
      const Encoding encoding(scratch, model, group.sources);
      add(logits, Decoding(scratch, model, encoding, targets, group.spans).logits);
    }
    transform(logits, [share = 1.f / asked.members.size()](Vector x) { return x * share; });
    const std::vector<Index> wanted = targets.phones.lookup(target + first * time, vocabulary);
    for (Index i = 0; i < logits.rows; ++i) {
      const auto [most, total] = softmax.read(logits[i]);
      logprobs[first * time + targets.phones.places[i]] =
          softmax.logits[wanted[i]] - most - std::log(total);
    }
  }
}

const Kernel kSearch("pointer_search", search), kForce("pointer_force", force);

}  // namespace
}  // namespace jaxcog
