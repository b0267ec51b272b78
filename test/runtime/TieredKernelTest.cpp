#include "runtime/cache/TieredKernel.h"

#include "runtime/process/Background.h"

#include <future>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace opsmith {
namespace {

/// The tiers are told apart by their size.
constexpr int64_t quick = 1, better = 2;
constexpr int hotCalls = TieredKernel::hotTime / TieredKernel::leastCall;

void waitForAll() {
  waitForBackground([] { return true; });
}

struct Tiers : testing::Test {
  ~Tiers() override { waitForAll(); }

  /// Returns the tier that served the last call.
  int64_t call(int times = 1) const {
    int64_t tier = 0;
    while (times-- > 0)
      tier = kernel->use([](const KernelCode &code) { return code.bytes; });
    return tier;
  }

  std::atomic<int> compiles = 0;
  std::function<void()> duringCompile = [] {};
  std::shared_ptr<TieredKernel> kernel =
      std::make_shared<TieredKernel>(KernelCode{.bytes = quick}, [this] {
        ++compiles;
        duringCompile();
        return KernelCode{.bytes = better};
      });
};

TEST_F(Tiers, SwapOnlyAfterManyCalls) {
  duringCompile = [] { EXPECT_TRUE(isBackgroundThread()); };
  call();
  waitForAll();
  EXPECT_EQ(call(), quick);
  call(hotCalls);
  waitForAll();
  EXPECT_EQ(call(), better);
  EXPECT_EQ(compiles, 1);
}

TEST_F(Tiers, SwapAfterOneLongCall) {
  kernel->use([](const KernelCode &code) {
    std::this_thread::sleep_for(TieredKernel::hotTime);
    return code.bytes;
  });
  waitForAll();
  EXPECT_EQ(call(), better);
}

TEST_F(Tiers, ServeCallsDuringTheCompileWhichNobodyRepeats) {
  std::promise<void> started, release;
  duringCompile = [&] {
    started.set_value();
    release.get_future().wait();
  };
  call(hotCalls);
  started.get_future().wait();
  EXPECT_EQ(call(8 * hotCalls), quick);
  std::jthread impatient([&] { kernel->finish(); });
  release.set_value();
  impatient.join();
  EXPECT_EQ(call(), better);
  waitForAll();
  EXPECT_EQ(compiles, 1);
}

TEST_F(Tiers, OutliveAFailedCompileAndTryAgain) {
  duringCompile = [] { throw std::bad_alloc(); };
  call(hotCalls);
  waitForAll();
  EXPECT_EQ(call(), quick);
  EXPECT_THROW(kernel->finish(), std::bad_alloc);
  duringCompile = [] {};
  while (!kernel->isFinal())
    call();
  EXPECT_EQ(call(), better);
}

TEST_F(Tiers, DoNotSwapToCodeWithOtherPacks) {
  auto codeWith = [](int64_t packBytes, int64_t tier) {
    return KernelCode{.info = {.packs = {{.bytes = packBytes}}}, .bytes = tier};
  };
  kernel = std::make_shared<TieredKernel>(
      codeWith(64, quick), [&] { return codeWith(128, better); });
  EXPECT_THROW(kernel->finish(), std::logic_error);
  EXPECT_EQ(call(), quick);
}

TEST_F(Tiers, SkipAKernelThatIsGone) {
  std::promise<void> release;
  runInBackground([&] { release.get_future().wait(); });
  call(hotCalls);
  kernel.reset();
  release.set_value();
  waitForAll();
  EXPECT_EQ(compiles, 0);
}

TEST(Background, IsLeftWhenTheWaiterGivesUp) {
  std::promise<void> release;
  runInBackground([&] { release.get_future().wait(); });
  int asked = 0;
  waitForBackground([&] { return ++asked < 2; });
  EXPECT_EQ(asked, 2);
  release.set_value();
  waitForAll();
}

TEST(Background, GoesOnInAChildWithNoJobHalfDone) {
  constexpr int jobs = 20;
  std::atomic<int> begun = 0, ended = 0;
  for (int job = 0; job < jobs; ++job)
    runInBackground([&] {
      ++begun;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++ended;
    });
  while (begun == 0)
    std::this_thread::yield();
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    waitForAll();
    _exit(begun == jobs && ended == jobs ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  waitForAll();
}

} // namespace
} // namespace opsmith
