// Sixteen threads compile, bind, call and evict kernels, through a small cache.
#include "test/api/Support.h"

#include <filesystem>
#include <latch>
#include <thread>

namespace opsmith::test {
namespace {

constexpr int threadCount = 16, rounds = 12;

/// Transposes a matrix whose shape some other threads ask for too.
void transpose(int64_t rows, int64_t columns, uint32_t flags) {
  Array x({rows, columns}), y({columns, rows});
  compile(R"({"op": "transpose", "attrs": {"axis": [1, 0]},
              "inputs": {"X": {"shape": [)" +
              std::to_string(rows) + ", " + std::to_string(columns) + "]}}}",
          "cpu", flags)({{"X", x.get()}}, {{"Out", y.get()}});
  DLTensor turned = *y.get();
  Extents strides{1, rows};
  turned.shape = x.get()->shape;
  turned.strides = strides.data();
  Array back({rows, columns}, {}, /*seed=*/1);
  throwOnError(opsmith_tensor_copy(&turned, back.get()));
  EXPECT_EQ(back.values(), x.values());
}

std::vector<float> upsample(const Kernel &layer, int64_t width,
                            bool channelsLast) {
  constexpr int64_t batch = 8, channels = 4, height = 32;
  Array x({batch, channels, height, width},
          channelsLast ? Extents{height * width * channels, 1, width * channels,
                                 channels}
                       : Extents{});
  Array y(layer.outputShapes({{"Input", x.get()}})[0]);
  layer({{"Input", x.get()}}, {{"Output", y.get()}});
  return y.values();
}

TEST(SixteenThreads, CompileCallAndEvict) {
  std::string folder = testing::TempDir() + "opsmith-XXXXXX";
  setenv("OPSMITH_CACHE_DIR", mkdtemp(folder.data()), /*replace=*/1);
  setenv("OPSMITH_CACHE_MB", "1", /*replace=*/1);

  Array w({4, 6, 4, 4});
  Kernel plain =
      compile(convSpec("[8, 4, 32, -1]")).bind({{"Filter", w.get()}});
  Kernel shared = compile(convSpec("[8, 4, 32, 8]"), "cpu",
                          OPSMITH_COMPILE_QUICK | OPSMITH_COMPILE_ANY_SHAPE)
                      .bind({{"Filter", w.get()}});
  std::latch start(threadCount);
  auto work = [&](int thread) {
    start.arrive_and_wait();
    for (int round = 0; round < rounds; ++round) {
      transpose(2 + round, 2 + thread / 2,
                round % 3 ? OPSMITH_COMPILE_QUICK : 0);
      int64_t width = 8 + round / 2;
      EXPECT_EQ(upsample(shared, width, (thread + round) % 4 == 0),
                upsample(plain, width, false));
      if (round != thread)
        continue;
      upsample(shared.bind({{"Filter", w.get()}}), width, false);
      EXPECT_REFUSED(compile(convSpec("[8, 5, 32, 8]")), "channels");
      if (thread % 2)
        wait();
      else
        resultOf<int64_t>(opsmith_clear_disk_cache);
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(threadCount);
  for (int thread = 0; thread < threadCount; ++thread)
    threads.emplace_back(work, thread);
  threads.clear();
  wait();

  auto info = resultOf<opsmith_cache_info>(opsmith_get_cache_info);
  EXPECT_GT(info.hits, 0);
  EXPECT_GT(info.evictions, 0);
  EXPECT_LE(info.bytes, 1 << 20);
  std::filesystem::remove_all(folder);
}

} // namespace
} // namespace opsmith::test
