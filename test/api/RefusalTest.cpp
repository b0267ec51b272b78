#include "test/api/Support.h"

#include <dlfcn.h>

#include <array>

namespace opsmith::test {
namespace {

struct BadArray : Conv {
  void call() {
    kernel({{"Input", x.get()}, {"Filter", w.get()}}, {{"Output", y.get()}});
  }
};

TEST_F(BadArray, Missing) {
  EXPECT_REFUSED(kernel({{"Input", x.get()}}, {{"Output", y.get()}}),
                 "Filter is missing");
  EXPECT_REFUSED(kernel({{"Input", x.get()}, {"Filter", w.get()}}, {}),
                 "Output is missing");
  EXPECT_REFUSED(kernel({{"input", x.get()}}, {}), "not one of Input, Filter");
}

TEST_F(BadArray, BoundAndPassed) {
  kernel = kernel.bind({{"Filter", w.get()}});
  EXPECT_REFUSED(call(), "Filter is bound");
}

TEST_F(BadArray, Device) {
  x.get()->device.device_type = kDLCUDA;
  EXPECT_REFUSED(call(), "Input is on DLPack device type 2");
}

TEST_F(BadArray, DType) {
  w.get()->dtype.code = kDLInt;
  EXPECT_REFUSED(call(),
                 "Filter has the dtype int32, but the spec says float32");
  EXPECT_REFUSED(kernel.bind({{"Filter", w.get()}}), "int32");
}

TEST_F(BadArray, Shape) {
  y.get()->shape[3] = 9;
  EXPECT_REFUSED(
      call(),
      "Output has the shape [2, 6, 6, 9], but the spec says [2, 6, 6, 10]");
  x.get()->ndim = 3;
  EXPECT_REFUSED(call(), "Input has the shape [2, 4, 3],");
  x.get()->shape = nullptr;
  EXPECT_REFUSED(call(), "Input is no valid DLTensor");
}

TEST_F(BadArray, Data) {
  x.get()->byte_offset = 2;
  EXPECT_REFUSED(call(), "Input is misaligned");
  x.get()->data = nullptr;
  EXPECT_REFUSED(call(), "null");
}

TEST_F(BadArray, StridesPastTheAddressSpace) {
  Extents strides{INT64_MIN, 15, 5, 1};
  x.get()->strides = strides.data();
  EXPECT_REFUSED(call(), "2^63");
}

TEST_F(BadArray, OutputThatOverlapsItself) {
  y = Array({2, 6, 6, 10}, {360, 60, 9, 1});
  EXPECT_REFUSED(call(), "overlap itself");
}

TEST_F(BadArray, ExtentsThatBreakAShapeRule) {
  kernel = compile(convSpec("[-1, 4, 3, -1]"));
  x.get()->shape[3] = 0;
  EXPECT_REFUSED(call(), "Input");
  x.get()->shape[3] = 4;
  EXPECT_REFUSED(call(), "[2, 6, 6, 8]");
}

TEST(Overlap, IsRefusedOnlyWhereBytesAreShared) {
  Kernel copy = compile(R"({"op": "transpose", "attrs": {"axis": [0, 1]},
                            "inputs": {"X": {"shape": [3, 2]}}})");
  Array whole({3, 4}, {4, 1});
  Extents shape{3, 2};
  DLTensor left = *whole.get();
  left.shape = shape.data();
  DLTensor right = left;
  auto call = [&] { copy({{"X", &left}}, {{"Out", &right}}); };

  for (int column : {0, 1, 3}) {
    right.byte_offset = column * sizeof(float);
    EXPECT_REFUSED(call(), "Out overlaps X") << column;
  }
  right.byte_offset = 2 * sizeof(float);
  call();
  EXPECT_EQ(whole.values()[10], whole.values()[8]);
}

TEST(Overlap, OfTwoOutputsIsRefused) {
  Kernel gradient = compile(R"({"op": "conv1d_transpose_grad", "inputs": {
    "Input": {"shape": [1, 1, 2]}, "Filter": {"shape": [1, 1, 2]},
    "Output@GRAD": {"shape": [1, 1, 3]}}})");
  Array pair({1, 1, 2}), incoming({1, 1, 3}), both({1, 1, 2});
  EXPECT_REFUSED(
      gradient({{"Input", pair.get()},
                {"Filter", pair.get()},
                {"Output@GRAD", incoming.get()}},
               {{"Input@GRAD", both.get()}, {"Filter@GRAD", both.get()}}),
      "Filter@GRAD overlaps Input@GRAD");
}

TEST(BadIndex, IsNamedInAnyLayout) {
  Kernel unpool =
      compile(R"({"op": "unpool", "attrs": {"ksize": 2, "strides": 2},
    "inputs": {"X": {"shape": [1, 1, 1, 2]},
               "Indices": {"shape": [1, 1, 1, 2], "dtype": "int32"}}})");
  Array values({1, 1, 1, 2}), output({1, 1, 2, 4});
  std::array<int32_t, 3> positions{0, 77, 88};
  DLTensor indices = *values.get();
  indices.dtype.code = kDLInt;
  indices.data = positions.data();
  auto call = [&] {
    unpool({{"X", values.get()}, {"Indices", &indices}},
           {{"Out", output.get()}});
  };
  EXPECT_REFUSED(call(), "77");
  Extents strides{1, 1, 1, 2};
  indices.strides = strides.data();
  EXPECT_REFUSED(call(), "88");
}

TEST(Target, ThatNeedsAMissingDriverIsRefused) {
  if (dlopen("libcuda.so.1", RTLD_LAZY))
    GTEST_SKIP() << "this machine has a CUDA driver";
  for (const char *target : {"cuda", "sm_90"})
    EXPECT_REFUSED(compile(convSpec(), target), "driver is not installed");
  synchronize();
}

} // namespace
} // namespace opsmith::test
