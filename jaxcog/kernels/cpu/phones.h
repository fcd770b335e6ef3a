// The real phones of a block's sources or targets. A matrix has a row for each, word after word.
#pragma once

#include <memory>

#include "elementwise.h"
#include "gru.h"

namespace jaxcog {

struct Phones {
  std::vector<Index> places;  // Each phone's row * time + position.
  std::vector<Index> starts;  // The first phone of each word, and then their count.
  Index time;
  Packing packing;

  Phones(const int32_t* tokens, Index rows, Index time)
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
  Index words() const { return starts.size() - 1; }
  Index count() const { return places.size(); }
  Matrix of(Index row, Matrix all) const {
    return all.some_rows(starts[row], starts[row + 1] - starts[row]);
  }
  Matrix packed(Matrix all, Index direction) const { return all.pick(packing.places[direction]); }
  Matrix sorted(Matrix all) const { return all.pick(packing.words); }

  // The row of an embedding table for each phone.
  std::vector<Index> lookup(const int32_t* tokens, Index vocabulary) const {
    std::vector<Index> found(count());
    for (Index i = 0; i < count(); ++i)
      found[i] = std::clamp<Index>(tokens[places[i]], 0, vocabulary - 1);
    return found;
  }

  void drop(Matrix to, Matrix from, const int32_t* seeds, float rate) const {
    for (Index row = 0, i = 0; i < count(); ++row) {
      for (; i < starts[row + 1]; ++i) {
        drop_row(to[i], from[i], from.columns, counter_at(seeds[row], places[i] - row * time),
                 rate);
      }
    }
  }
};

}  // namespace jaxcog
