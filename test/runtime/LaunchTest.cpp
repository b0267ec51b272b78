#include "runtime/launch/Launch.h"

#include <array>
#include <bit>
#include <gtest/gtest.h>
#include <numeric>

namespace opsmith {
namespace {

// A kernel written by hand: y[i] = 2 * a[n - 1 - i] + 3 * b[n - 1 - i]. Its two
// packs scale, its first step adds, and its second reverses.
enum Word : uint8_t { A, B, Y, PackOfA, PackOfB, Sums, Words };
constexpr int64_t count = 1000;
constexpr int64_t bytes = count * sizeof(int64_t);
constexpr int64_t longTask = 1'000'000;

int64_t *at(const int64_t *args, Word word) {
  return std::bit_cast<int64_t *>(args[word]);
}

int64_t scale(const int64_t *args, void *, int64_t first, int64_t last) {
  for (int64_t i = first; i < last; ++i) {
    if (i < count)
      at(args, PackOfA)[i] = 2 * at(args, A)[i];
    else
      at(args, PackOfB)[i - count] = 3 * at(args, B)[i - count];
  }
  return 0;
}

int64_t addAndReverse(const int64_t *args, void *scratch, int64_t first,
                      int64_t last) {
  volatile int64_t &sum = *static_cast<int64_t *>(scratch);
  for (int64_t i = first; i < last; ++i) {
    if (i >= count) {
      at(args, Y)[i - count] = at(args, Sums)[2 * count - 1 - i];
      continue;
    }
    sum = at(args, PackOfA)[i] + at(args, PackOfB)[i];
    if (sum < 0)
      return 1;
    at(args, Sums)[i] = sum;
  }
  return 0;
}

struct Launch : testing::Test {
  Launch() {
    std::iota(a.begin(), a.end(), 0);
    std::iota(b.begin(), b.end(), 7);
    for (int64_t i = count - 1; i >= 0; --i)
      expected.push_back(2 * a[i] + 3 * b[i]);
  }

  bool run(const Buffer &packOfB = {}) {
    std::array<int64_t, Words> args{reinterpret_cast<int64_t>(a.data()),
                                    reinterpret_cast<int64_t>(b.data()),
                                    reinterpret_cast<int64_t>(y.data()), 0,
                                    reinterpret_cast<int64_t>(packOfB.data())};
    return launch(code, args, plan.data());
  }

  KernelCode code{.info = {.buffers = 3,
                           .results = 1,
                           .temporaries = 1,
                           .scratchBytes = sizeof(int64_t),
                           .packs = {{A, bytes, count, longTask},
                                     {B, bytes, count, longTask}},
                           .stepNanoseconds = {longTask, longTask}},
                  .pack = scale,
                  .run = addAndReverse};
  std::array<int64_t, 4> plan{-1, bytes, count, 2 * count};
  std::vector<int64_t> a = std::vector<int64_t>(count), b = a, y = a, expected;
};

TEST_F(Launch, PacksAndThenRunsStepsInOrder) {
  EXPECT_TRUE(run());
  EXPECT_EQ(y, expected);
}

TEST_F(Launch, UsesAPackThatWasMadeBeforehand) {
  Buffer packOfB = packInput(code, 1, b.data());
  b.assign(count, 0);
  EXPECT_TRUE(run(packOfB));
  EXPECT_EQ(y, expected);
}

TEST_F(Launch, StopsAfterAStepThatReportsABadIndex) {
  a.back() = -count * count;
  EXPECT_FALSE(run());
  EXPECT_EQ(y, std::vector<int64_t>(count));
}

TEST_F(Launch, ThrowsIfATemporaryCannotBeAllocated) {
  plan[1] = INT64_MAX;
  EXPECT_THROW(run(), std::runtime_error);
}

TEST_F(Launch, ThrowsIfScratchCannotBeAllocated) {
  code.info.scratchBytes = int64_t{1} << 60;
  EXPECT_THROW(run(), std::runtime_error);
}

} // namespace
} // namespace opsmith
