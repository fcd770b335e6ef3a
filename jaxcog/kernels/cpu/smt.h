// What the phrase-based baseline's C++ exchanges with smt/native.py. It needs no vectors, and no
// XLA.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#define JAXCOG_EXPORT extern "C" __attribute__((visibility("default")))

namespace jaxcog {

using Text = std::u32string_view;                 // A word has a letter for each phone.
constexpr int kLongest = 5, kPhraseFeatures = 7;  // As in smt/phrases.py.

// Words end to end, each followed by a zero.
struct Texts {
  const char32_t* letters;
  int64_t size;

  std::vector<Text> split() const {
    std::vector<Text> words;
    for (int64_t start = 0, i = 0; i < size; ++i) {
      if (letters[i]) continue;
      words.emplace_back(letters + start, i - start);
      start = i + 1;
    }
    return words;
  }
};

// Python keeps a copy of each result that it is given.
using Give = void (*)(const void* data, int64_t bytes);

template <typename Items>
void give_all(Give give, const Items& items) {
  give(items.data(), items.size() * sizeof(items[0]));
}

// Returns false if memory ran out, since no exception may reach Python.
template <typename Work>
bool guarded(Work work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace jaxcog
