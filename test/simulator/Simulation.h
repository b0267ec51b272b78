// Runs a GPU function that a test has written in LLVM IR.
#pragma once

#include "runtime/abi/KernelImage.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <span>

namespace opsmith::test {

/// Takes the LLVM IR of `functions`. The result has no `shapes`.
KernelCode compileForSimulator(std::string text, const KernelInfo &info,
                               std::span<const GpuFunction> functions);

struct Simulation : testing::Test {
  static constexpr int64_t tensorBytes = 4096, sharedBytes = 4096;

  /// Runs `body`, which may use `@shared`, the global pointers `%x` and `%y`,
  /// the thread's number `%t`, and `%task`. `%xt`, `%yt` and `%st` point to the
  /// thread's own 4 bytes of each. Returns the fault, or "passed".
  std::string run(const std::string &body, int64_t threads = 64,
                  int64_t blocks = 1);

  template <typename T>
  void fillX(T (*valueAt)(int)) {
    for (size_t i = 0; i < tensorBytes / sizeof(T); ++i) {
      T value = valueAt(int(i));
      std::memcpy(&x[i * sizeof(T)], &value, sizeof(T));
    }
  }

  template <typename T = int32_t>
  T yAt(int position) const {
    T value;
    std::memcpy(&value, &y[position * sizeof(T)], sizeof(T));
    return value;
  }

  /// Element i of `x` is the int32 i.
  void SetUp() override {
    fillX<int32_t>([](int i) { return i; });
  }

  alignas(128) std::array<std::byte, tensorBytes> x{}, y{};
  std::string stats;
};

#define EXPECT_CONTAINS(text, words)                                           \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, text)

} // namespace opsmith::test
