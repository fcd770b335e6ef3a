// The whole beam search of the Transformer's decoder: `step` of transformer.py.
//
// A step's keys and values are written once. A hypothesis lists those of its prefix, and so shares
// them with the others of its beam.
#include "layers.h"
#include "search.h"

namespace jaxcog {
namespace {

Projection take_linear(Call& call, Scratch& scratch, Index inputs, Size outputs) {
  const float* const weight = call.input(outputs, inputs);
  return {scratch, {dense(call.input(outputs), 1, outputs), dense(weight, outputs, inputs)}};
}

struct Attention {
  Projection query, key, value, output;

  Attention(Call& call, Scratch& scratch, Size hidden)
      : query(take_linear(call, scratch, hidden, hidden)),
        key(take_linear(call, scratch, hidden, hidden)),
        value(take_linear(call, scratch, hidden, hidden)),
        output(take_linear(call, scratch, hidden, hidden)) {}
};

struct Layer {
  Attention own, source;
  Projection widen, narrow;
  Matrix keys{}, values{};                // Of all the steps so far, for the words in hand.
  Matrix source_keys{}, source_values{};  // The keys are transposed.

  Layer(Call& call, Scratch& scratch, Size hidden)
      : own(call, scratch, hidden),
        source(call, scratch, hidden),
        widen(take_linear(call, scratch, hidden, {2 * hidden})),
        narrow(take_linear(call, scratch, 2 * hidden, hidden)) {}
};

void normalise(Matrix to, Matrix x) {
  for (Index row = 0; row < x.rows; ++row) {
    Vector squares(0.f);
    for (Index i = 0; i < x.columns; i += kLanes) {
      const Vector given = xsimd::select(first_lanes(x.columns - i), load(x[row] + i), Vector(0.f));
      squares = xsimd::fma(given, given, squares);
    }
    const float scale = 1 / std::sqrt(xsimd::reduce_add(squares) / x.columns + 1e-5f);
    for (Index i = 0; i < x.columns; i += kLanes) store(to[row] + i, load(x[row] + i) * scale);
  }
}

// The steps of a group of words.
class Steps {
  std::vector<Layer>& layers_;
  const Projection& output_;
  const Matrix inputs_, positions_;
  const Index heads_, hidden_;
  std::vector<Index> starts_{0};  // The first source phone of each word, and then their count.
  const Matrix x_, normal_, queries_, contexts_, wide_, scores_, logits_;
  std::vector<std::vector<Index>> prefixes_,
      before_;  // Each row's keys, in this step and the last.
  Index written_ = 0;

  Matrix head(Matrix x, Index index) const {
    return x.some_columns(index * hidden_ / heads_, hidden_ / heads_);
  }
  void ask(const Attention& attention, Matrix normal) const {
    attention.query.apply(queries_, normal);
    const float scale = 1 / std::sqrt(static_cast<float>(hidden_ / heads_));
    transform(queries_.some_rows(0, normal.rows), [&](Vector x) { return x * scale; });
  }
  void add_to(Matrix x, const Projection& layer, Matrix given) const {
    layer.add_to(x, given.some_rows(0, x.rows));
    for (Index row = 0; row < x.rows; ++row) add(x[row], layer.bias, hidden_);
  }

  void attend_to_own(const Layer& layer, Matrix normal) const {
    layer.own.key.apply(layer.keys.some_rows(written_, normal.rows), normal);
    layer.own.value.apply(layer.values.some_rows(written_, normal.rows), normal);
    ask(layer.own, normal);
    for (Index row = 0; row < normal.rows; ++row) {
      const Matrix keys = layer.keys.pick(prefixes_[row]),
                   values = layer.values.pick(prefixes_[row]);
      for (Index h = 0; h < heads_; ++h) {
        dot_rows(scores_.some_rows(h, 1), head(queries_.some_rows(row, 1), h), head(keys, h));
      }
      for (Index h = 0; h < heads_; ++h) softmax(scores_[h], keys.rows);
      for (Index h = 0; h < heads_; ++h)
        mix_rows(head(contexts_, h)[row], scores_[h], head(values, h));
    }
  }

  void attend_to_source(const Layer& layer, const Rows& rows, Matrix normal) const {
    ask(layer.source, normal);
    for (size_t word = 0; word + 1 < starts_.size(); ++word) {
      const Index first = starts_[word], size = starts_[word + 1] - first, width = hidden_ / heads_;
      const Matrix queries = rows.of(word, queries_), contexts = rows.of(word, contexts_);
      const Matrix scores = scores_.some_rows(0, queries.rows).some_columns(0, size);
      for (Index h = 0; h < heads_ && queries.rows > 0; ++h) {
        const Matrix keys = layer.source_keys.some_rows(h * width, width).some_columns(first, size);
        if (size > 0) multiply(scores.widened(), head(queries, h), keys.widened());
        for (Index row = 0; row < scores.rows; ++row) softmax(scores[row], size);
        multiply(head(contexts, h), scores, head(layer.source_values.some_rows(first, size), h));
      }
    }
  }

 public:
  Steps(Scratch& scratch, std::vector<Layer>& layers, const Projection& output, Matrix inputs,
        Matrix positions, Index heads, Index rows, Index source)
      : layers_(layers),
        output_(output),
        inputs_(inputs),
        positions_(positions),
        heads_(heads),
        hidden_(inputs.columns),
        x_(scratch.zeros(rows, hidden_)),
        normal_(scratch.matrix(rows, hidden_)),
        queries_(scratch.matrix(rows, hidden_)),
        contexts_(scratch.matrix(rows, hidden_)),
        wide_(scratch.matrix(rows, 2 * hidden_)),
        scores_(scratch.matrix(std::max(rows, heads), std::max(source, positions.rows))),
        logits_(scratch.matrix(rows, inputs.rows)),
        prefixes_(rows),
        before_(rows) {
    for (Layer& layer : layers) {
      layer.keys = scratch.matrix(rows * positions.rows, hidden_);
      layer.values = scratch.matrix(rows * positions.rows, hidden_);
    }
  }

  // Takes up some words, by their encoder's states.
  void begin(Scratch& scratch, Matrix states, const bool* is_seen, Index source) {
    std::vector<Index> seen;
    starts_.resize(1);
    for (Index place = 0; place < states.rows; ++place) {
      if (is_seen[place]) seen.push_back(place);
      if ((place + 1) % source == 0) starts_.push_back(seen.size());
    }
    const Matrix keys = scratch.matrix(seen.size(), hidden_);
    for (Layer& layer : layers_) {
      layer.source.key.apply(keys, states.pick(seen));
      layer.source_keys = by_columns(scratch, keys);
      layer.source_values = scratch.matrix(seen.size(), hidden_);
      layer.source.value.apply(layer.source_values, states.pick(seen));
    }
    written_ = 0;
  }

  Matrix operator()(const Rows& rows) {
    const Matrix x = x_.some_rows(0, rows.count()), normal = normal_.some_rows(0, x.rows);
    std::swap(prefixes_, before_);
    for (Index row = 0; row < x.rows; ++row) {
      copy(x[row], inputs_[rows.token[row]], hidden_);
      add(x[row], positions_[rows.position], hidden_);
      prefixes_[row].clear();
      if (rows.position > 0) prefixes_[row] = before_[rows.before(row)];
      prefixes_[row].push_back(written_ + row);
    }
    for (const Layer& layer : layers_) {
      normalise(normal, x);
      attend_to_own(layer, normal);
      add_to(x, layer.own.output, contexts_);
      normalise(normal, x);
      attend_to_source(layer, rows, normal);
      add_to(x, layer.source.output, contexts_);
      normalise(normal, x);
      layer.widen.apply(wide_, normal);
      transform(wide_.some_rows(0, x.rows), relu);
      add_to(x, layer.narrow, wide_);
    }
    normalise(normal, x);
    output_.apply(logits_, normal);
    written_ += x.rows;
    return logits_;
  }
};

void search(Call& call) {
  Size vocabulary, hidden, steps, count, source;
  Scratch weights;
  const Index heads = take_width(call);
  const float* const inputs = call.input(vocabulary, hidden);
  const float* const positions = call.input(steps, hidden);
  const Projection output = take_linear(call, weights, hidden, vocabulary);
  const float* const states = call.input(count, source, hidden);
  const bool* const is_seen = call.input<bool>(count, source);
  std::vector<Layer> layers;
  while (call.inputs_left() > Search::kInputs) layers.emplace_back(call, weights, hidden);
  Search search(call, vocabulary, count);
  require(hidden % heads == 0 && steps > search.length, "the sizes do not fit together");

  const Index group = search.words_at_once();
  Scratch space;
  Steps step(space, layers, output, dense(inputs, vocabulary, hidden),
             dense(positions, steps, hidden), heads, group * search.width, source);
  for (Index first = 0; first < count; first += group) {
    const Index words = std::min(group, count - first);
    Scratch scratch;
    step.begin(scratch, dense(states + first * source * hidden, words * source, hidden),
               is_seen + first * source, source);
    search.run(first, words, step);
  }
}

const Kernel kSearch("transformer_search", search);

}  // namespace
}  // namespace jaxcog
