#include "runtime/launch/Threads.h"

#include <algorithm>
#include <atomic>
#include <gtest/gtest.h>
#include <latch>
#include <thread>
#include <utility>
#include <xmmintrin.h>

namespace opsmith {
namespace {

constexpr int64_t longTask = 1'000'000;

bool runsEachTaskOnce(int64_t tasks, int64_t taskNanoseconds) {
  std::vector<std::atomic<int>> runs(tasks);
  parallelFor(tasks, taskNanoseconds, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task)
      ++runs.at(task);
  });
  return std::count(runs.begin(), runs.end(), 1) == tasks;
}

/// A shared loop comes in several pieces.
bool staysOnCallingThread(int64_t tasks, int64_t taskNanoseconds) {
  std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> whole = false;
  parallelFor(tasks, taskNanoseconds, [&](int64_t first, int64_t last) {
    if (last - first == tasks && std::this_thread::get_id() == caller)
      whole = true;
  });
  return whole;
}

TEST(ParallelFor, RunsEachTaskOnce) {
  for (int64_t tasks : {0, 1, 2, 3, 7, 100, 100'003})
    for (int64_t nanoseconds : {int64_t{0}, int64_t{90}, longTask, INT64_MAX})
      EXPECT_TRUE(runsEachTaskOnce(tasks, nanoseconds))
          << tasks << " tasks of " << nanoseconds << " ns";
}

class Pool : public testing::Test {
  void SetUp() override {
    if (threadCount() < 2)
      GTEST_SKIP() << "needs two threads; set OMP_NUM_THREADS";
  }
};

TEST_F(Pool, IsUsedOnlyWhenItPays) {
  EXPECT_TRUE(staysOnCallingThread(100, 10));
  EXPECT_FALSE(staysOnCallingThread(100, longTask));
}

TEST_F(Pool, StartsEachThreadOnAContiguousShare) {
  constexpr int64_t share = 100;
  int threads = threadCount();
  std::latch started(threads);
  std::vector<std::atomic<int>> starts(threads * share);
  parallelFor(threads * share, longTask, [&](int64_t first, int64_t) {
    thread_local bool hasStarted = false;
    if (std::exchange(hasStarted, true))
      return;
    ++starts[first];
    started.arrive_and_wait();
  });
  for (int thread = 0; thread < threads; ++thread)
    EXPECT_EQ(starts[thread * share], 1);
}

TEST_F(Pool, TakesOverTheShareOfAStalledThread) {
  constexpr int64_t tasks = 1000;
  std::latch unfinished(tasks);
  int64_t stalledTasks = 0;
  parallelFor(tasks, longTask, [&](int64_t first, int64_t last) {
    unfinished.count_down(last - first);
    if (first == 0) {
      stalledTasks = last;
      unfinished.wait();
    }
  });
  EXPECT_LT(stalledTasks, tasks / threadCount() / 2);
}

TEST_F(Pool, LeavesASecondCallerOnItsOwnThread) {
  parallelFor(2, longTask, [](int64_t, int64_t) {
    EXPECT_TRUE(staysOnCallingThread(100, longTask));
    std::thread([] {
      EXPECT_TRUE(staysOnCallingThread(100, longTask));
    }).join();
  });
}

TEST_F(Pool, PassesOnAnExceptionAndStillWorks) {
  auto failAtEnd = [](int64_t, int64_t last) {
    if (last == 100)
      throw std::length_error("last task");
  };
  EXPECT_THROW(parallelFor(100, longTask, failAtEnd), std::length_error);
  EXPECT_FALSE(staysOnCallingThread(100, longTask));
}

TEST_F(Pool, FlushesSubnormalsJustWhenTheCallerDoes) {
  auto countFlushingThreads = [] {
    std::latch started(threadCount());
    std::atomic<int> flushing = 0;
    parallelFor(threadCount(), longTask, [&](int64_t, int64_t) {
      started.arrive_and_wait();
      flushing += _MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON;
    });
    return flushing.load();
  };
  // The first starts the threads, which inherit the mode.
  EXPECT_EQ(countFlushingThreads(), 0);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  EXPECT_EQ(countFlushingThreads(), threadCount());
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
  EXPECT_EQ(countFlushingThreads(), 0);
}

TEST_F(Pool, IsNotUsedByAForkedChild) {
  ASSERT_TRUE(runsEachTaskOnce(100, longTask));
  EXPECT_EXIT(_exit(staysOnCallingThread(100, longTask) ? 0 : 1),
              testing::ExitedWithCode(0), "");
}

} // namespace
} // namespace opsmith
