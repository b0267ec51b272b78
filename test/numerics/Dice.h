#pragma once

#include "spec/Spec.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace opsmith::test {

/// Random choices that are the same with every standard library.
class Dice {
public:
  explicit Dice(uint64_t seed) : engine(seed) {}
  /// Each `topic` gets choices of its own from a seed.
  Dice(uint64_t seed, std::string_view topic)
      : engine(std::accumulate(topic.begin(), topic.end(), seed,
                               [](uint64_t state, char letter) {
                                 return state * 131 + letter;
                               })) {}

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

/// The seeds from 1 to `usualCount`. OPSMITH_TEST_SEEDS=N makes that N, and
/// OPSMITH_TEST_SEED=S gives seed S alone.
inline std::vector<uint64_t> listSeeds(uint64_t usualCount) {
  if (const char *only = std::getenv("OPSMITH_TEST_SEED"))
    return {std::stoull(only)};
  const char *count = std::getenv("OPSMITH_TEST_SEEDS");
  std::vector<uint64_t> seeds(count ? std::stoull(count) : usualCount);
  std::iota(seeds.begin(), seeds.end(), 1);
  return seeds;
}

} // namespace opsmith::test
