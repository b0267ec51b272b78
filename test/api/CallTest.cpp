#include "test/api/Support.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

// These replace the allocator of the library too.
static std::atomic<int64_t> allocations;
void *operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void *operator new(size_t bytes, const std::nothrow_t &) noexcept {
  return operator new(bytes);
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t) noexcept { std::free(memory); }

// From libgomp, whose pool the library borrows.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void omp_set_num_threads(int count);

namespace opsmith::test {
namespace {

const Extents channelsLast{60, 1, 20, 4};

struct Call : Conv {
  /// Runs `layer` into an output of the given layout.
  static std::vector<float> run(const Kernel &layer, const NamedTensors &inputs,
                                const Extents &strides = {}) {
    Array output(layer.outputShapes(inputs)[0], strides);
    layer(inputs, {{"Output", output.get()}});
    return output.values();
  }

  bool passesCheck() {
    std::array<const DLTensor *, 2> inputs{x.get(), w.get()};
    const DLTensor *output = y.get();
    return resultOf<opsmith_comparison>(opsmith_check, kernel.spec().get(),
                                        inputs.data(), &output)
        .passed;
  }

  void SetUp() override {
    ASSERT_FALSE(passesCheck());
    kernel({{"Input", x.get()}, {"Filter", w.get()}}, {{"Output", y.get()}});
    ASSERT_TRUE(passesCheck());
    expected = y.values();
  }

  std::vector<float> expected;
};

TEST_F(Call, BindsACopy) {
  Kernel layer = kernel.bind({{"Filter", Array({4, 6, 4, 4}).get()}});
  EXPECT_EQ(opsmith_kernel_input_use(layer.get(), 1), OPSMITH_INPUT_BOUND);
  EXPECT_EQ(opsmith_kernel_input_use(kernel.get(), 1), OPSMITH_INPUT_REQUIRED);
  EXPECT_EQ(run(layer, {{"Input", x.get()}}), expected);
}

TEST_F(Call, BindsAnyInputAndBindsAgain) {
  Array other({4, 6, 4, 4}, {}, 1);
  Kernel first =
      kernel.bind({{"Filter", other.get()}}).bind({{"Input", x.get()}});
  Kernel second = first.bind({{"Filter", w.get()}});
  EXPECT_EQ(run(second, {}), expected);
  EXPECT_EQ(run(first, {}),
            run(kernel, {{"Input", x.get()}, {"Filter", other.get()}}));
}

TEST_F(Call, SeesAnUnboundFilterChangeInPlace) {
  throwOnError(opsmith_tensor_copy(Array({4, 6, 4, 4}, {}, 1).get(), w.get()));
  kernel({{"Input", x.get()}, {"Filter", w.get()}}, {{"Output", y.get()}});
  EXPECT_TRUE(passesCheck());
}

TEST_F(Call, StaysBoundThroughMoreLayoutsThanItRemembers) {
  Array reversed({4, 6, 4, 4}, {-1, -4, 24, 96});
  Kernel layer = kernel.bind({{"Filter", reversed.get()}});
  for (int round = 0; round < 2; ++round)
    for (const Extents &input : {Extents{}, channelsLast, {-99, 24, 7, -1}})
      for (const Extents &output : {Extents{}, {360, 1, 60, 6}})
        EXPECT_EQ(
            run(layer, {{"Input", Array({2, 4, 3, 5}, input).get()}}, output),
            expected);
}

TEST_F(Call, BindsADenseArrayWhereTheSpecBroadcasts) {
  Kernel broadcast =
      compile(convSpec(R"([2, 4, 3, 5], "strides": [0, 15, 5, 1])"));
  Kernel layer = broadcast.bind({{"Input", x.get()}});
  EXPECT_EQ(run(layer, {{"Filter", w.get()}}), expected);
  // The code for a further layout must know of the bound one too.
  EXPECT_EQ(run(layer, {{"Filter", w.get()}}, {360, 1, 60, 6}), expected);
}

TEST_F(Call, FollowsTheByteOffset) {
  x.get()->data = static_cast<char *>(x.get()->data) - 8;
  x.get()->byte_offset = 8;
  EXPECT_EQ(run(kernel, {{"Input", x.get()}, {"Filter", w.get()}}), expected);
}

TEST_F(Call, ServesAnyOpenExtentsWithoutCompiling) {
  Kernel layer =
      compile(convSpec("[-1, 4, 3, -1]")).bind({{"Filter", w.get()}});
  int64_t compiles =
      resultOf<opsmith_cache_info>(opsmith_get_cache_info).compiles;
  EXPECT_EQ(run(layer, {{"Input", x.get()}}), expected);
  EXPECT_EQ(run(layer, {{"Input", Array({0, 4, 3, 9}).get()}}).size(), 0);
  // The stride of a unit axis says nothing about the layout.
  expected.resize(expected.size() / 2);
  EXPECT_EQ(run(layer, {{"Input", Array({1, 4, 3, 5}, {7, 15, 5, 1}).get()}}),
            expected);
  EXPECT_EQ(resultOf<opsmith_cache_info>(opsmith_get_cache_info).compiles,
            compiles);
}

TEST_F(Call, AllocatesNothingOnceWarm) {
  // A pool thread that misses the first call would warm up in the second.
  auto threads = resultOf<int32_t>(opsmith_get_thread_count);
  omp_set_num_threads(1);
  int64_t atStart = allocations;
  Kernel open = compile(convSpec("[-1, 4, 3, -1]"));
  ASSERT_GT(allocations, atStart);
  Array strided({2, 4, 3, 5}, channelsLast);
  const DLTensor *output = y.get();
  for (const Kernel &layer : {kernel, open})
    for (const DLTensor *input : {x.get(), strided.get()}) {
      std::array<const DLTensor *, 2> inputs{input, w.get()};
      throwOnError(opsmith_kernel_call(layer.get(), inputs.data(), &output));
      int64_t before = allocations;
      throwOnError(opsmith_kernel_call(layer.get(), inputs.data(), &output));
      EXPECT_EQ(allocations, before);
    }
  omp_set_num_threads(threads);
}

TEST_F(Call, IsSafeFromManyThreads) {
  Kernel layer = kernel.bind({{"Filter", w.get()}});
  std::vector<std::jthread> threads(8);
  for (int64_t i = 0; i < std::ssize(threads); ++i)
    threads[i] = std::jthread([&, i] {
      Array input({2, 4, 3, 5}, {60 + i % 6, 15, 5, 1});
      for (int call = 0; call < 50; ++call)
        EXPECT_EQ(run(layer, {{"Input", input.get()}}), expected);
    });
}

TEST(ShapeOnlyInput, IsNeededOnlyForAnOpenExtent) {
  auto padTo = [](const std::string &extent) {
    return compile(R"({"op": "pad_constant_like", "attrs": {"pad_value": 9},
      "inputs": {"Y": {"shape": [2]}, "X": {"shape": [)" +
                   extent + "]}}}");
  };
  Array corner({2}), padded({3}), like({3});
  like.get()->data = nullptr;
  padTo("3")({{"Y", corner.get()}}, {{"Out", padded.get()}});
  EXPECT_EQ(padded.values(), (std::vector<float>{-5, -4, 9}));

  Kernel open = padTo("-1");
  EXPECT_REFUSED(open.outputShapes({{"Y", corner.get()}}), "X is missing");
  EXPECT_EQ(
      open.bind({{"X", like.get()}}).outputShapes({{"Y", corner.get()}})[0],
      Extents{3});
}

} // namespace
} // namespace opsmith::test
