#include "runtime/cache/KernelCache.h"

#include <atomic>
#include <gtest/gtest.h>
#include <thread>

namespace opsmith {
namespace {

constexpr int64_t roomForTwo = 2500;

using Source = KernelCache::Source;

KernelCache::Found buildCode() {
  return {{.bytes = 1000, .memory = std::make_shared<int>()}};
}

TEST(KernelCache, EvictsTheLeastRecentlyUsed) {
  KernelCache cache(roomForTwo);
  KernelCache::Kernel a = cache.get("a", buildCode);
  KernelCache::Kernel b = cache.get("b", buildCode);
  EXPECT_EQ(cache.get("a", buildCode), a);
  cache.get("c", buildCode);
  EXPECT_EQ(cache.get("a", buildCode), a);
  EXPECT_NE(cache.get("b", buildCode), b);

  CacheCounters counters = cache.getCounters();
  EXPECT_EQ(counters.hits, 2);
  EXPECT_EQ(counters.compiles, 4);
  EXPECT_EQ(counters.evictions, 2);
  EXPECT_EQ(counters.kernels, 2);
  EXPECT_LE(counters.bytes, roomForTwo);
}

TEST(KernelCache, HoldsOnlySoManyKernelsHoweverSmall) {
  KernelCache cache(INT64_MAX);
  for (int64_t key = 0; key < KernelCache::mostKernels + 5; ++key)
    cache.get(std::to_string(key), buildCode);
  EXPECT_EQ(cache.getCounters().kernels, KernelCache::mostKernels);
  EXPECT_EQ(cache.getCounters().evictions, 5);
}

TEST(KernelCache, FreesEvictedCodeOnlyOnceItIsUnused) {
  KernelCache cache(0);
  KernelCache::Kernel kernel = cache.get("a", buildCode);
  std::weak_ptr<void> memory = kernel->memory;
  EXPECT_EQ(cache.getCounters().bytes, 0);
  EXPECT_FALSE(memory.expired());
  kernel.reset();
  EXPECT_TRUE(memory.expired());
}

TEST(KernelCache, CountsBySource) {
  KernelCache cache(roomForTwo);
  auto load = [] { return KernelCache::Found{{}, Source::Disk}; };
  cache.get("a", buildCode);
  cache.get("b", load);
  cache.get("b", nullptr);
  cache.forget("b");
  EXPECT_EQ(cache.getCounters().kernels, 1);
  cache.get("b", load);

  CacheCounters counters = cache.getCounters();
  EXPECT_EQ(counters.compiles, 1);
  EXPECT_EQ(counters.diskHits, 2);
  EXPECT_EQ(counters.hits, 1);
}

TEST(KernelCache, KnowsTheUnfinishedKernelsThatAnyoneHolds) {
  KernelCache cache(0);
  auto quick = [] {
    return KernelCache::Found{{}, Source::Quick, [] { return KernelCode(); }};
  };
  KernelCache::Kernel held = cache.get("held", quick);
  cache.get("dropped", quick);
  EXPECT_EQ(cache.listUnfinished(), std::vector{held});
  held->finish();
  EXPECT_TRUE(cache.listUnfinished().empty());
  EXPECT_EQ(cache.getCounters().compiles, 3);
  EXPECT_EQ(cache.getCounters().quickCompiles, 2);
}

TEST(KernelCache, ForgetsAFailure) {
  KernelCache cache(roomForTwo);
  auto fail = []() -> KernelCache::Found {
    throw std::length_error("no kernel");
  };
  EXPECT_THROW(cache.get("a", fail), std::length_error);
  EXPECT_EQ(cache.get("a", buildCode)->bytes, 1000);
}

TEST(KernelCache, CompilesConcurrentMissesOnce) {
  constexpr int callers = 8;
  KernelCache cache(roomForTwo);
  std::atomic<int> arrived = 0;
  auto buildOnceAllArrived = [&] {
    while (arrived < callers)
      std::this_thread::yield();
    return buildCode();
  };
  std::vector<std::jthread> threads(callers);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      ++arrived;
      cache.get("a", buildOnceAllArrived);
    });
  threads.clear();
  EXPECT_EQ(cache.getCounters().compiles, 1);
  EXPECT_EQ(cache.getCounters().hits, callers - 1);
}

TEST(KernelCache, ServesOtherKeysDuringABuild) {
  KernelCache cache(roomForTwo);
  cache.get("a", [&] {
    std::thread([&] { cache.get("b", buildCode); }).join();
    return buildCode();
  });
  EXPECT_EQ(cache.getCounters().kernels, 2);
}

} // namespace
} // namespace opsmith
