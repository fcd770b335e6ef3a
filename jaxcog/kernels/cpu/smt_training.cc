// From pairs of words to a phrase table: `align` and `phrase_table` of smt/, sum for sum.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "smt.h"

namespace jaxcog {
namespace {

constexpr int kIterations = 6;
constexpr size_t kOptions = 20;
constexpr double kTension = 6, kNullShare = 0.08;

using Words = std::vector<Text>;
using Link = std::pair<int, int>;
using Links = std::vector<Link>;  // In order.

uint64_t key_of(char32_t given, char32_t phone) { return uint64_t{given} << 32 | phone; }

// Returns the place of each target phone's likeliest source phone, or -1.
std::vector<int> align_one_way(const Words& sources, const Words& targets) {
  // A cell is one target phone with one candidate, of which the first is NULL.
  std::vector<double> priors, table;
  std::vector<int> entries, rows;
  std::vector<size_t> firsts;
  std::unordered_map<uint64_t, int> entry_of, row_of;
  for (size_t pair = 0; pair < sources.size(); ++pair) {
    const Text source = sources[pair], target = targets[pair];
    for (size_t j = 0; j < target.size(); ++j) {
      const size_t first = firsts.emplace_back(priors.size());
      double total = 0;
      priors.push_back(kNullShare);
      for (size_t i = 0; i < source.size(); ++i) {
        const double offset = (i + 0.5) / source.size() - (j + 0.5) / target.size();
        total += priors.emplace_back(std::exp(-kTension * std::abs(offset)));
      }
      for (size_t i = 0; i <= source.size(); ++i) {
        if (i) priors[first + i] = (1 - kNullShare) * priors[first + i] / total;
        const char32_t given = i ? source[i - 1] : 0;
        const auto [found, is_new] = entry_of.try_emplace(key_of(given, target[j]), table.size());
        entries.push_back(found->second);
        if (!is_new) continue;
        table.push_back(given == target[j] ? 3 : 1);
        rows.push_back(row_of.try_emplace(given, row_of.size()).first->second);
      }
    }
  }
  firsts.push_back(priors.size());
  std::vector<std::pair<uint64_t, int>> in_order(entry_of.begin(), entry_of.end());
  std::sort(in_order.begin(), in_order.end());
  const auto joint = [&](size_t cell) { return priors[cell] * table[entries[cell]]; };
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    std::vector<double> counts(table.size()), totals(row_of.size());
    for (size_t phone = 0; phone + 1 < firsts.size(); ++phone) {
      double total = 0;
      for (size_t cell = firsts[phone]; cell < firsts[phone + 1]; ++cell) total += joint(cell);
      for (size_t cell = firsts[phone]; cell < firsts[phone + 1]; ++cell) {
        counts[entries[cell]] += joint(cell) / total;
      }
    }
    for (const auto& [_, entry] : in_order) totals[rows[entry]] += counts[entry] += 1e-12;
    for (size_t entry = 0; entry < table.size(); ++entry) {
      table[entry] = counts[entry] / totals[rows[entry]];
    }
  }
  std::vector<int> places;
  for (size_t phone = 0; phone + 1 < firsts.size(); ++phone) {
    size_t best = firsts[phone];
    for (size_t cell = best; cell < firsts[phone + 1]; ++cell) {
      if (joint(cell) > joint(best)) best = cell;
    }
    places.push_back(static_cast<int>(best - firsts[phone]) - 1);
  }
  return places;
}

// `forward` has a source place for each target phone, and `backward` the other way round.
Links grow_diag_final_and(const int* forward, int targets, const int* backward, int sources) {
  Links links, ahead, behind;
  std::vector<bool> has_source(sources), has_target(targets);
  const auto add = [&](int i, int j) {
    links.emplace_back(i, j);
    has_source[i] = has_target[j] = true;
  };
  for (int j = 0; j < targets; ++j) {
    if (forward[j] >= 0) ahead.emplace_back(forward[j], j);
  }
  std::sort(ahead.begin(), ahead.end());
  for (int i = 0; i < sources; ++i) {
    if (backward[i] >= 0) behind.emplace_back(i, backward[i]);
    if (backward[i] >= 0 && forward[backward[i]] == i) add(i, backward[i]);
  }
  constexpr Link kNeighbours[] = {{-1, 0},  {0, -1}, {1, 0},  {0, 1},
                                  {-1, -1}, {-1, 1}, {1, -1}, {1, 1}};
  for (size_t size = 0; size < links.size();) {
    size = links.size();
    std::sort(links.begin(), links.end());
    for (size_t link = 0; link < size; ++link) {
      for (const auto& [down, right] : kNeighbours) {
        const int i = links[link].first + down, j = links[link].second + right;
        if (i < 0 || j < 0 || i >= sources || j >= targets) continue;
        if ((forward[j] == i) != (backward[i] == j) && !(has_source[i] && has_target[j])) add(i, j);
      }
    }
  }
  for (const Links* side : {&ahead, &behind}) {
    for (const auto& [i, j] : *side) {
      if (!has_source[i] && !has_target[j]) add(i, j);
    }
  }
  std::sort(links.begin(), links.end());
  return links;
}

// For each phone of each word, the places of those that it is linked to.
using Linked = std::vector<std::vector<int>>;

// Returns the log of each target phone's mean probability, end to end.
std::vector<double> lexical_scores(const Words& sources, const Words& targets,
                                   const Linked& linked) {
  const auto each_phone = [&](auto visit) {
    std::u32string given;
    for (size_t pair = 0, at = 0; pair < targets.size(); ++pair) {
      for (const char32_t phone : targets[pair]) {
        given.clear();
        for (const int place : linked[at++]) given += sources[pair][place];
        if (given.empty()) given += U'\0';
        visit(given, phone);
      }
    }
  };
  std::unordered_map<uint64_t, double> joint, totals;
  each_phone([&](Text given, char32_t phone) {
    for (const char32_t source : given) ++joint[key_of(source, phone)], ++totals[source];
  });
  std::vector<double> scores;
  each_phone([&](Text given, char32_t phone) {
    double sum = 0;
    for (const char32_t source : given) sum += joint[key_of(source, phone)] / totals[source];
    scores.push_back(std::log(sum / given.size()));
  });
  return scores;
}

// Calls `visit(start, end, first, last)` for each pair of spans that no link leaves.
template <typename Visit>
void each_span(const std::vector<int>* of_source, int sources, const std::vector<int>* of_target,
               int targets, Visit visit) {
  for (int start = 0; start < sources; ++start) {
    int low = targets, high = 0;
    for (int end = start + 1; end <= std::min(start + kLongest, sources); ++end) {
      for (const int j : of_source[end - 1]) low = std::min(low, j), high = std::max(high, j + 1);
      bool is_closed = low < high;
      for (int j = low; j < high; ++j) {
        for (const int i : of_target[j]) is_closed &= start <= i && i < end;
      }
      for (int first = low; is_closed && first >= 0 && (first == low || of_target[first].empty());
           --first) {
        for (int last = high; last <= targets && last - first <= kLongest &&
                              (last == high || of_target[last - 1].empty());
             ++last) {
          visit(start, end, first, last);
        }
      }
    }
  }
}

// To three places, as Python does: by the exact value, and a true half to the even side.
double rounded(double x) {
  const double scaled = x * 1000, error = std::fma(x, 1000, -scaled);
  const bool is_half = std::abs(scaled - std::floor(scaled)) == 0.5 && error != 0;
  return (is_half ? std::floor(scaled) + (error > 0) : std::nearbyint(scaled)) / 1000;
}

struct Option {
  Text target;
  double count;
  std::pair<double, double> lexical;
  std::array<double, kPhraseFeatures> features{};
};

void phrase_table(const Words& sources, const Words& targets, Give give) {
  const std::vector<int> forward = align_one_way(sources, targets);
  const std::vector<int> backward = align_one_way(targets, sources);
  Linked of_source(backward.size()), of_target(forward.size());
  const auto each_pair = [&](auto visit) {
    for (size_t pair = 0, s = 0, t = 0; pair < sources.size(); ++pair) {
      visit(sources[pair], s, targets[pair], t);
      s += sources[pair].size(), t += targets[pair].size();
    }
  };
  each_pair([&](Text source, size_t s, Text target, size_t t) {
    for (const auto& [i, j] : grow_diag_final_and(forward.data() + t, target.size(),
                                                  backward.data() + s, source.size())) {
      of_source[s + i].push_back(j);
      of_target[t + j].push_back(i);
    }
  });
  const std::vector<double> ahead = lexical_scores(sources, targets, of_target);
  const std::vector<double> behind = lexical_scores(targets, sources, of_source);

  std::vector<std::pair<Text, std::vector<Option>>> table;  // In the order of first sight.
  std::unordered_map<Text, size_t> row_of;
  std::unordered_map<Text, double> target_counts;
  each_pair([&](Text source, size_t s, Text target, size_t t) {
    const auto add = [&](int start, int end, int first, int last) {
      const Text from = source.substr(start, end - start), to = target.substr(first, last - first);
      const std::pair lexical{std::accumulate(&ahead[t + first], ahead.data() + t + last, 0.),
                              std::accumulate(&behind[s + start], behind.data() + s + end, 0.)};
      const auto [row, is_new] = row_of.try_emplace(from, table.size());
      if (is_new) table.push_back({from, {}});
      std::vector<Option>& options = table[row->second].second;
      auto found = std::find_if(options.begin(), options.end(),
                                [&](const Option& option) { return option.target == to; });
      if (found == options.end()) found = options.insert(found, {to, 0, lexical});
      found->lexical = std::max(found->lexical, lexical);
      ++found->count, ++target_counts[to];
    };
    each_span(of_source.data() + s, source.size(), of_target.data() + t, target.size(), add);
  });

  std::u32string froms, tos;
  std::vector<std::array<double, kPhraseFeatures>> features;
  for (auto& [source, options] : table) {
    double total = 0;
    for (const Option& option : options) total += option.count;
    for (auto& [target, count, lexical, found] : options) {
      found = {std::log(count / total),
               std::log(count / target_counts[target]),
               lexical.first,
               lexical.second,
               1 / count,
               1,
               static_cast<double>(target.size())};
      std::transform(found.begin(), found.end(), found.begin(), rounded);
    }
    std::stable_sort(options.begin(), options.end(), [](const Option& a, const Option& b) {
      return a.features[0] + a.features[2] > b.features[0] + b.features[2];
    });
    for (size_t i = 0; i < std::min(kOptions, options.size()); ++i) {
      (froms += source) += U'\0';
      (tos += options[i].target) += U'\0';
      features.push_back(options[i].features);
    }
  }
  give_all(give, froms), give_all(give, tos), give_all(give, features);
}

}  // namespace

// Gives the table's source phrases, its target phrases and their features.
JAXCOG_EXPORT bool jaxcog_phrase_table(Give give, const char32_t* sources, int64_t source_letters,
                                       const char32_t* targets, int64_t target_letters) {
  return guarded([&] {
    phrase_table(Texts{sources, source_letters}.split(), Texts{targets, target_letters}.split(),
                 give);
  });
}

}  // namespace jaxcog
