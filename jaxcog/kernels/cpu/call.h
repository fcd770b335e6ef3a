// What a kernel is given: its arrays in order, each checked against named sizes as it is taken.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace jaxcog {

using Index = std::ptrdiff_t;

enum class Type { kFloat, kInt, kBool, kOther };

struct Buffer {
  void* data;
  Type type;
  const int64_t* shape;
  size_t rank;
};

// The first array that names a size sets it, and every later one must agree.
struct Size {
  Index value = -1;
  operator Index() const { return value; }
};

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

class Call {
 public:
  std::vector<Buffer> inputs, outputs;

  template <typename T = float, typename... Sizes>
  const T* input(Sizes&&... sizes) {
    return take<T>("input", inputs, inputs_taken_, sizes...);
  }

  template <typename T = float, typename... Sizes>
  T* output(Sizes&&... sizes) {
    return take<T>("output", outputs, outputs_taken_, sizes...);
  }

  size_t inputs_left() const { return inputs.size() - inputs_taken_; }
  bool has_output() const { return outputs_taken_ < outputs.size(); }

 private:
  size_t inputs_taken_ = 0, outputs_taken_ = 0;

  static bool fits(Index wanted, int64_t given) { return wanted == given; }
  static bool fits(Size& wanted, int64_t given) {
    if (wanted.value < 0) wanted.value = given;
    return wanted.value == given && given > 0;
  }

  template <typename T, typename... Sizes>
  static T* take(const char* side, const std::vector<Buffer>& buffers, size_t& taken,
                 Sizes&... sizes) {
    constexpr Type type = std::is_same_v<T, float>     ? Type::kFloat
                          : std::is_same_v<T, int32_t> ? Type::kInt
                                                       : Type::kBool;
    const auto refuse = [&](const char* fault) {
      throw std::invalid_argument(side + (" " + std::to_string(taken)) + fault);
    };
    if (taken == buffers.size()) refuse(" is missing");
    const Buffer& buffer = buffers[taken];
    if (buffer.type != type) refuse(" has the wrong dtype");
    [[maybe_unused]] const int64_t* given = buffer.shape;
    if (buffer.rank != sizeof...(sizes) || !(fits(sizes, *given++) && ...)) {
      refuse(" has the wrong shape");
    }
    ++taken;
    return static_cast<T*>(buffer.data);
  }
};

// A constant of this type offers a function to Python under a name.
struct Kernel {
  Kernel(const char* name, void (*function)(Call&));
};

}  // namespace jaxcog
