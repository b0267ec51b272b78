#pragma once

#include "compiler/frontend/Spec.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace opsmith::test {

/// Random choices that are the same with every standard library.
class Dice {
public:
  explicit Dice(uint64_t seed) : engine(seed) {}

  /// Both ends are included.
  int64_t between(int64_t least, int64_t most) {
    return least + int64_t(engine() % uint64_t(most - least + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }

  template <typename T>
  T pick(std::span<const T> choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return pick(std::span(choices));
  }

  Integers permutation(int64_t count) {
    Integers order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = 1; i < count; ++i)
      std::swap(order[i], order[between(0, i)]);
    return order;
  }

private:
  std::mt19937_64 engine;
};

} // namespace opsmith::test
