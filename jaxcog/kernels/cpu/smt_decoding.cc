// `PhraseDecoder` of smt/decoder.py, with the language model of smt/language_model.py.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "smt.h"

namespace jaxcog {
namespace {

constexpr double kDiscount = 0.75, kUnseen = 1e-6;
constexpr char32_t kStart = 2, kEnd = 3;
constexpr double kCopied[kPhraseFeatures] = {-5, -5, -5, -5, 1, 1, 1};

// A few letters as one number, of 21 bits for each. The last letter is lowest.
using Gram = uint64_t;
constexpr Gram last(Gram gram, int letters) { return gram & ((Gram{1} << 21 * letters) - 1); }
constexpr Gram append(Gram gram, char32_t letter) { return last(gram, 2) << 21 | letter; }
constexpr Gram kBeginning = append(kStart, kStart);

class LanguageModel {
  struct Context {
    double total = 0, kinds = 0;
  };
  std::unordered_map<Gram, double> counts_;
  std::unordered_map<Gram, Context> contexts_;
  std::vector<std::pair<Gram, double>> recent_{1 << 14};  // Log-probabilities, by a hash.

  // Below the 3-grams, an n-gram counts once for each distinct phone before it.
  void count(Gram gram, int letters, double times) {
    const bool is_new = counts_.count(gram) == 0;
    counts_[gram] += times;
    Context& context = contexts_[gram >> 21];
    context.total += times, context.kinds += is_new;
    if (is_new && letters > 1) count(last(gram, letters - 1), letters - 1, 1);
  }

  double probability(Gram gram, int letters) const {
    const auto seen = counts_.find(gram);
    const auto context = contexts_.find(gram >> 21);
    if (letters == 1) return seen == counts_.end() ? kUnseen : seen->second / context->second.total;
    const double lower = probability(last(gram, letters - 1), letters - 1);
    if (context == contexts_.end()) return lower;
    const double kept = seen == counts_.end() ? 0 : seen->second - kDiscount;
    return (kept + kDiscount * context->second.kinds * lower) / context->second.total;
  }

 public:
  LanguageModel(const std::vector<Text>& trigrams, const double* counts) {
    for (const Text text : trigrams) {
      Gram gram = 0;
      for (const char32_t letter : text) gram = append(gram, letter);
      count(gram, 3, *counts++);
    }
  }

  // Returns the log-probability of some phones, and moves the context past them.
  double extend(Gram& context, Text phones, bool is_last) {
    double sum = 0;
    for (size_t i = 0; i < phones.size() + is_last; ++i) {
      context = append(context, i < phones.size() ? phones[i] : kEnd);
      auto& [gram, logprob] = recent_[context * 0x9E3779B97F4A7C15 >> 50];
      if (gram != context) gram = context, logprob = std::log(probability(context, 3));
      sum += logprob;
    }
    return sum;
  }
};

struct Option {
  double gain;
  Text phrase;
  const double* features;
};

// Some phones read, and what they have become.
struct Item {
  double score;
  uint64_t hash;  // Of the text, which it stands for.
  Gram context;
  const Item* before;
  Option option;

  std::u32string text() const { return before ? before->text() += option.phrase : U""; }
};

class Decoder {
  LanguageModel& model_;
  const double* const weights_;
  const size_t beam_;
  std::unordered_map<Text, std::vector<Option>> table_;
  std::vector<std::vector<Item>> stacks_;
  std::vector<int> slots_;  // An open hash table of places in the stack that is being filled.

  Option option_of(Text phrase, const double* features) const {
    double gain = 0;
    for (int i = 0; i < kPhraseFeatures; ++i) gain += weights_[i] * features[i];
    return {gain, phrase, features};
  }

  int& slot_of(const std::vector<Item>& stack, uint64_t hash) {
    size_t at = (hash >> 20) & (slots_.size() - 1);
    while (slots_[at] >= 0 && stack[slots_[at]].hash != hash) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }
  void rehash(const std::vector<Item>& stack, size_t size) {
    slots_.assign(size, -1);
    for (size_t i = 0; i < stack.size(); ++i) slot_of(stack, stack[i].hash) = i;
  }

  void fill_stack(Text word, size_t end) {
    std::vector<Item>& stack = stacks_[end];
    const double weight = weights_[kPhraseFeatures];
    std::priority_queue<double, std::vector<double>, std::greater<>> bar(
        std::greater<>(), std::vector<double>(beam_, -INFINITY));
    stack.clear();
    rehash(stack, 256);
    for (size_t start = end - std::min<size_t>(end, kLongest); start < end; ++start) {
      const Text phrase = word.substr(start, end - start);
      if (phrase.size() == 1 && !table_.count(phrase))
        table_[phrase] = {option_of(phrase, kCopied)};
      const auto options = table_.find(phrase);
      if (options == table_.end()) continue;
      for (const Item& before : stacks_[start]) {
        for (const Option& option : options->second) {
          if (before.score + option.gain < bar.top() && weight >= 0) break;
          Item item{before.score + option.gain, before.hash, before.context, &before, option};
          item.score += weight * model_.extend(item.context, option.phrase, end == word.size());
          if (item.score < bar.top()) continue;
          for (const char32_t letter : option.phrase) {
            item.hash = (item.hash ^ item.hash >> 32 ^ letter) * 0x9E3779B97F4A7C15;
          }
          if (int& slot = slot_of(stack, item.hash); slot < 0) {
            slot = stack.size();
            stack.push_back(item);
            bar.pop(), bar.push(item.score);
            if (2 * stack.size() > slots_.size()) rehash(stack, 2 * slots_.size());
          } else if (stack[slot].score < item.score) {
            stack[slot] = item;
          }
        }
      }
    }
    std::sort(stack.begin(), stack.end(), [](const Item& a, const Item& b) {
      return a.score != b.score ? a.score > b.score : a.text() > b.text();
    });
    stack.resize(std::min(beam_, stack.size()));
  }

 public:
  Decoder(const std::vector<Text>& sources, const std::vector<Text>& targets,
          const double* features, LanguageModel& model, const double* weights, size_t beam)
      : model_(model), weights_(weights), beam_(beam), table_(sources.size()) {
    for (size_t i = 0; i < sources.size(); ++i) {
      table_[sources[i]].push_back(option_of(targets[i], features + i * kPhraseFeatures));
    }
    for (auto& [_, options] : table_) {
      std::sort(options.begin(), options.end(), [](const Option& a, const Option& b) {
        return std::tie(a.gain, a.phrase) > std::tie(b.gain, b.phrase);
      });
    }
  }

  // The items last until the next word.
  const std::vector<Item>& operator()(Text word) {
    stacks_.resize(std::max(stacks_.size(), word.size() + 1));
    stacks_[0] = {{0, 0x2545F4914F6CDD1D, kBeginning, nullptr, {}}};
    for (size_t end = 1; end <= word.size(); ++end) fill_stack(word, end);
    return stacks_[word.size()];
  }
};

}  // namespace

// Gives each word's count of candidates, their texts, and a row of each one's score and features.
JAXCOG_EXPORT bool jaxcog_phrase_decode(Give give, const char32_t* sources, int64_t source_letters,
                                        const char32_t* targets, int64_t target_letters,
                                        const double* features, const char32_t* trigrams,
                                        int64_t trigram_letters, const double* counts,
                                        const double* weights, const char32_t* words,
                                        int64_t word_letters, int64_t beam) {
  return guarded([&] {
    LanguageModel model(Texts{trigrams, trigram_letters}.split(), counts);
    Decoder decode(Texts{sources, source_letters}.split(), Texts{targets, target_letters}.split(),
                   features, model, weights, beam);
    std::vector<int64_t> sizes;
    std::u32string texts;
    std::vector<std::array<double, kPhraseFeatures + 2>> rows;
    for (const Text word : Texts{words, word_letters}.split()) {
      const std::vector<Item>& stack = decode(word);
      sizes.push_back(stack.size());
      for (const Item& item : stack) {
        const std::u32string text = item.text();
        (texts += text) += U'\0';
        auto& row = rows.emplace_back();
        row.front() = item.score;
        for (const Item* at = &item; at->before; at = at->before) {
          for (int i = 0; i < kPhraseFeatures; ++i) row[i + 1] += at->option.features[i];
        }
        Gram context = kBeginning;
        row.back() = model.extend(context, text, true);
      }
    }
    give_all(give, sizes), give_all(give, texts), give_all(give, rows);
  });
}

}  // namespace jaxcog
