// Kernels that meet many shapes and layouts.
#include "test/api/Support.h"

#include <array>
#include <latch>
#include <thread>

namespace opsmith::test {
namespace {

/// The strides of an NCHW tensor of this shape.
using Layout = Extents (*)(const Extents &);

Extents dense(const Extents &) { return {}; }

Extents channelsLast(const Extents &s) {
  return {s[1] * s[2] * s[3], 1, s[1] * s[3], s[1]};
}

Extents croppedRows(const Extents &s) {
  int64_t row = s[3] + 3;
  return {s[1] * s[2] * row, s[2] * row, row, 1};
}

Extents someChannelsLast(const Extents &s) {
  return channelsLast({s[0], s[1] + 5, s[2], s[3]});
}

Extents upsideDown(const Extents &s) {
  return {s[1] * s[2] * s[3], s[2] * s[3], -s[3], 1};
}

Extents everyOtherOfOneImage(const Extents &s) {
  return {0, 2 * s[2] * s[3], 2 * s[3], 2};
}

int64_t countCompiles() {
  return resultOf<opsmith_cache_info>(opsmith_get_cache_info).compiles;
}

struct Shapes : testing::Test {
  /// Runs `layer`, which has `w` bound, and compares with the reference.
  void check(const Kernel &layer, const Extents &shape, Layout in = dense,
             Layout out = dense) {
    Array x(shape, in(shape));
    Extents made = layer.outputShapes({{"Input", x.get()}})[0];
    Array y(made, out(made));
    layer({{"Input", x.get()}}, {{"Output", y.get()}});

    OpSpec filled = open.withShapes({{"Input", x.get()}});
    std::array<const DLTensor *, 2> inputs{x.get(), w.get()};
    const DLTensor *output = y.get();
    auto comparison = resultOf<opsmith_comparison>(opsmith_check, filled.get(),
                                                   inputs.data(), &output);
    EXPECT_TRUE(comparison.passed)
        << testing::PrintToString(shape) << ' ' << comparison.summary;
  }

  Kernel bindAnyShape(const std::string &target = "cpu") {
    return compile(convSpec(), target, OPSMITH_COMPILE_ANY_SHAPE)
        .bind({{"Filter", w.get()}});
  }

  OpSpec open = OpSpec::parse(convSpec("[-1, 4, -1, -1]"));
  Array w{{4, 6, 4, 4}};
};

TEST_F(Shapes, OfOneLayoutShareOneKernel) {
  const std::pair<Layout, Layout> layouts[] = {{channelsLast, channelsLast},
                                               {croppedRows, someChannelsLast},
                                               {upsideDown, croppedRows},
                                               {everyOtherOfOneImage, dense}};
  for (const char *target : {"cpu", "sim:sm_80"})
    for (auto [in, out] : layouts) {
      Kernel layer = Kernel(open, target).bind({{"Filter", w.get()}});
      int64_t before = countCompiles();
      for (const Extents &shape :
           {Extents{2, 4, 3, 5}, {3, 4, 2, 19}, {2, 4, 5, 2}, {0, 4, 2, 2}})
        check(layer, shape, in, out);
      EXPECT_EQ(countCompiles(), before + 1) << target;
    }
}

TEST_F(Shapes, MayHaveTheirLayoutInTheSpec) {
  Kernel layer =
      compile(convSpec(R"([-1, 4, -1, -1], "gaps": [0, 1, 2])",
                       R"(, "outputs": {"Output": {"order": [0, 2, 3, 1]}})"))
          .bind({{"Filter", w.get()}});
  int64_t before = countCompiles();
  for (Layout in : {dense, croppedRows, upsideDown})
    check(layer, {2, 4, 3, 7}, in, channelsLast);
  EXPECT_EQ(countCompiles(), before);
}

TEST_F(Shapes, ThatKeepChangingStopCompiling) {
  for (const char *target : {"cpu", "sim:sm_90"}) {
    Kernel layer = bindAnyShape(target);
    int64_t before = countCompiles();
    for (int64_t width = 6; width < 20; ++width)
      check(layer, {2, 4, 3, width});
    EXPECT_EQ(countCompiles(), before + 3) << "two of their own, and one open";
    check(layer, {1, 4, 3, 9});
    check(layer, {3, 4, 3, 11});
    EXPECT_EQ(countCompiles(), before + 4) << "the batch is opened only now";
    check(layer, {1, 4, 3, 70});
    check(layer, {2, 4, 3, 71});
    EXPECT_EQ(countCompiles(), before + 5) << "far from the typical width";
  }
}

TEST_F(Shapes, ThatThreadsMissTogetherCountOnce) {
  Kernel layer = bindAnyShape();
  for (int64_t batch : {3, 4})
    check(layer, {batch, 4, 3, 5});
  int64_t before = countCompiles();
  {
    // More threads than a kernel may have plans with open extents.
    constexpr int threads = 12;
    std::latch ready(threads);
    std::vector<std::jthread> callers(threads);
    for (std::jthread &caller : callers)
      caller = std::jthread([&] {
        Array x({5, 4, 3, 5}), y({5, 6, 6, 10});
        ready.arrive_and_wait();
        layer({{"Input", x.get()}}, {{"Output", y.get()}});
      });
  }
  EXPECT_EQ(countCompiles(), before + 1);
  check(layer, {100, 4, 3, 5});
  EXPECT_EQ(countCompiles(), before + 2) << "a far batch is still planned for";
}

TEST_F(Shapes, ThatProveHotGetTheirOwnKernel) {
  Kernel layer = bindAnyShape();
  for (int64_t height = 4; height < 9; ++height)
    check(layer, {2, 4, height, 5});
  int64_t before = countCompiles();
  for (int round = 0; round < 3; ++round) {
    for (int call = 0; call < 70; ++call)
      check(layer, {2, 4, 8, 5});
    wait();
    EXPECT_EQ(countCompiles(), before + 1);
  }
  compile(convSpec("[2, 4, 8, 5]"));
  EXPECT_EQ(countCompiles(), before + 1) << "it was not that shape's";
}

TEST_F(Shapes, OfAnyKindAreStillChecked) {
  Kernel kernel = compile(convSpec(), "cpu", OPSMITH_COMPILE_ANY_SHAPE);
  auto callWith = [&](const Extents &input, const Extents &filter) {
    kernel({{"Input", Array(input).get()}, {"Filter", Array(filter).get()}},
           {{"Output", Array({2, 6, 6, 10}).get()}});
  };
  EXPECT_REFUSED(callWith({2, 5, 3, 5}, {4, 6, 4, 4}), "Input has 5 channels");
  EXPECT_REFUSED(callWith({2, 4, 3}, {4, 6, 4, 4}), "[-1, -1, -1, -1]");
  EXPECT_REFUSED(callWith({2, 4, 3, 5}, {4, 6, 3, 3}), "Filter has the shape");
  EXPECT_REFUSED(callWith({2, 4, 3, 6}, {4, 6, 4, 4}), "says [2, 6, 6, 12]");
  EXPECT_REFUSED(compile(convSpec(), "cpu", 8), "flags is 8");
}

} // namespace
} // namespace opsmith::test
