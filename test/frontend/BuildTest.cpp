// Specs to the dialect: shape rules, signatures and the canonical form.
#include "test/frontend/Support.h"

namespace opsmith::test {

static std::string convolution(std::string_view op, const Integers &input,
                               const Integers &filter,
                               std::string_view attrs = "") {
  return specOf(op, tensor("Input", input) + ", " + tensor("Filter", filter),
                attrs);
}

static std::string gradient(const Integers &incoming, std::string_view attrs,
                            std::string_view more = "") {
  return specOf("conv2d_transpose_grad",
                concat(tensor("Input", {1, 4, 5, 5}), ", ",
                       tensor("Filter", {4, 6, 3, 3}), ", ",
                       tensor("Output@GRAD", incoming)),
                attrs, more);
}

static std::string inception(const std::vector<Integers> &filters,
                             std::string_view attrs = "",
                             std::string_view more = "") {
  std::string weights, biases;
  for (const Integers &shape : filters) {
    const char *start = weights.empty() ? R"([{"shape": )" : R"(, {"shape": )";
    weights += concat(start, formatList(shape), '}');
    biases += concat(start, '[', shape[0], "]}");
  }
  return specOf("conv2d_inception_fusion",
                concat(tensor("Input", {1, 8, 5, 7}), R"(, "Filter": )",
                       weights, R"(], "Bias": )", biases, ']'),
                concat(R"("pooling_type": "max")", attrs), more);
}

static const Integers f0 = {4, 8, 1, 1}, f1 = {12, 8, 1, 1}, f2 = {8, 4, 3, 3},
                      f3 = {8, 6, 3, 3};

TEST(Rules, OfConvolutions) {
  expectRefusals({
      {convolution("conv2d", {1, 4, 5}, {6, 4, 3, 3}), "must have rank 4"},
      {convolution("conv2d", {1, -1, 5, 5}, {6, 4, 3, 3}),
       "channels (axis 1) cannot be -1"},
      {convolution("conv2d", {1, 4, 5, 5}, {6, 4, -1, 3}),
       "Filter is [6, 4, -1, 3]"},
      {convolution("conv2d", {1, 4, 0, 5}, {6, 4, 3, 3}),
       "Input has the extent 0 on axis 2"},
      {convolution("conv2d", {1, 4, 5, 5}, {6, 4, 0, 3}),
       "from 1 to 1048576 taps"},
      {convolution("conv2d_transpose", {1, 4, 5, 5}, {4, 6, 2048, 1024}),
       "taps"},
      {convolution("conv2d", {1, 4, 5, 2}, {6, 4, 3, 3}),
       "Filter spans 3 positions on spatial axis 1"},
      {convolution("conv1d", {1, 4, 5}, {3, 2, 1}, R"("groups": 2)"),
       "must divide the 3 output channels"},
      {convolution("conv1d_transpose", {1 << 30, 1, 1 << 20}, {1, 1, 1},
                   R"("strides": 65536)"),
       "Output is too large"},
      {upsampling(R"("output_padding": [0, 1])"),
       "on spatial axis 1 it must be below 1"},
      {upsampling(R"("strides": 2, "output_size": [10, 11])"),
       "must be from 11 to 12"},
      {upsampling(R"("fuse_relu": true, "fuse_activation": "tanh")"),
       "keep only one"},
      {upsampling(R"("fuse_activation": "clip")"),
       "fuse_alpha below fuse_beta"},
      {upsampling(R"("fuse_activation": "relu6", "fuse_alpha": -1)"),
       "cannot be negative"},
      {specOf("conv1d", tensor("Input", {1, 1, 1}, R"("dtype": "int32")") +
                            ", " + tensor("Filter", {1, 1, 1})),
       "Input has the dtype int32"},
      {specOf("conv1d", tensor("Input", {1, 1, 1}, R"("dtype": "float64")") +
                            ", " + tensor("Filter", {1, 1, 1})),
       "Filter has the dtype float32"},
      {specOf("conv1d",
              concat(tensor("Input", {1, 1, 1}), ", ",
                     tensor("Filter", {2, 1, 1}), ", ", tensor("Bias", {1}))),
       "Bias has the extent 1 on axis 0, but must have 2"},
      {gradient({1, 6, 7, 8}, ""),
       "Output@GRAD has the extent 8 on axis 3, but must have 7"},
      {gradient({1, 6, 7, 7}, R"("fuse_relu": true)"), "fuse_relu is set"},
      {gradient({1, 6, 7, 7}, "", R"("outputs": ["Bias@GRAD"])"),
       "needs the input Bias"},
  });
}

TEST(Rules, OfTheInceptionBlock) {
  expectRefusals({
      {inception({f0, f1, f2, f3}), "accepted"},
      {inception({{4, 7, 1, 1}, f1, f2, f3}), "Filter.0 expects 7"},
      {inception({f0, {12, 8, 3, 3}, f2, f3}), "must be 1 x 1"},
      {inception({f0, f1, {8, 7, 3, 3}, f3}), "Filter.2 takes 14 channels"},
      {inception({f0, f1, {7, 4, 3, 3}, f3}), "2 groups must divide"},
      {inception({f0, f1, f2, {8, 9, 3, 3}}), "Filter.3 takes 9 channels"},
      {inception({f0, f1, f2, f3}, R"(, "activation": "relux")"),
       "needs the attribute ceiling"},
  });
}

TEST(Rules, OfMoves) {
  auto unpool = [](std::string_view dtype, std::string_view attrs) {
    return specOf("unpool",
                  concat(tensor("X", {1, 1, 2, 2}), ", ",
                         tensor("Indices", {1, 1, 2, 2},
                                concat(R"("dtype": ")", dtype, '"'))),
                  attrs);
  };
  expectRefusals({
      {unpool("uint32", R"("ksize": 2)"), "must be int32 or int64"},
      {unpool("int32", R"("ksize": 2, "paddings": 2)"),
       "the extent -1 on axis 2"},
      {unpool("int32", R"("ksize": 2, "data_format": "NHWC")"), "data_format"},
      {specOf("transpose", tensor("X", {2, 3}), R"("axis": [0, -3])"),
       "axis is [0, -3]"},
      {specOf("transpose2_grad",
              tensor("Out@GRAD", {2, 3}) + ", " + tensor("XShape", {0, 2, 3}),
              R"("axis": [1, 0])"),
       "XShape has the extent 2 on axis 1"},
      {specOf("pad_constant_like",
              tensor("X", {2, 3}) + ", " + tensor("Y", {2})),
       "ranks must be equal"},
      {specOf("pad_constant_like", tensor("X", {}) + ", " + tensor("Y", {})),
       "rank 1 to 32"},
      {specOf("pad_constant_like", tensor("X", {2}) + ", " + tensor("Y", {2}),
              R"("pad_value": 1e39)"),
       "pad_value is 1e39"},
      {specOf("pad_constant_like_grad",
              tensor("Y", {3}) + ", " + tensor("Out@GRAD", {2})),
       "must fit in the 2 of Out@GRAD"},
  });
}

TEST(Rules, OfSizesAndStrides) {
  auto copy = [](const Integers &shape, const Integers &outStrides,
                 std::string_view inStrides = "") {
    return specOf(
        "transpose", tensor("X", shape, inStrides), R"("axis": [0, 1])",
        R"("outputs": {"Out": {"strides": )" + formatList(outStrides) + "}}");
  };
  expectRefusals({
      {copy({2, 3}, {-1, 2}), "accepted"},
      {copy({1, 3}, {0, 1}), "accepted"},
      {copy({0, 3}, {0, 0}), "accepted"},
      {copy({2, 3}, {2, 1}), "may overlap itself"},
      {copy({2, 3}, {3, 0}), "may overlap itself"},
      {copy({2, 3}, {1}), "one for each of its 2 axes"},
      {copy({2, 3}, {}, R"("strides": [0, 0])"), "accepted"},
      {copy({2, 3}, {}, R"("strides": [1, 9223372036854775807])"), "2^53"},
      {copy({(int64_t(1) << 61) - 1, 1}, {}), "accepted"},
      {copy({int64_t(1) << 60, 2}, {}), "X is too large"},
  });
}

TEST(Rules, WithOpenExtentsAreLeftToTheCallWithTheSameWords) {
  auto cropped = [](int64_t extent) {
    return convolution("conv1d_transpose", {1, 1, extent}, {1, 1, 3},
                       R"("paddings": 5)");
  };
  Signature signature = build(cropped(-1)).signature;
  auto rule = llvm::find_if(signature.rules, [](llvm::StringRef message) {
    return message.contains("paddings");
  });
  ASSERT_NE(rule, signature.rules.end());
  int64_t uncropped = 4;
  EXPECT_EQ(
      signature.describeBrokenRule(rule - signature.rules.begin(), &uncropped),
      refusalOf(cropped(2)));
}

TEST(Module, IsTheSameForEqualProblems) {
  auto same = [](const std::string &one, const std::string &other) {
    EXPECT_EQ(printModule(one), printModule(other));
  };
  same(upsampling(""),
       upsampling(R"("is_test": true, "fuse_activation": "identity")",
                  R"("name": "layer")"));
  same(upsampling(""),
       upsampling("", R"("outputs": {"Output": {"strides": [7, 49, 7, 1]}})"));
  same(upsampling(R"("paddings": 1)"),
       upsampling(R"("padding_algorithm": "SAME", "dilations": 2)"));
  same(upsampling(R"("strides": 2, "output_padding": 1)"),
       upsampling(R"("strides": 2, "output_size": 12)"));
  same(upsampling(R"("fuse_relu": true)"),
       upsampling(R"("fuse_activation": "relu", "fuse_alpha": 3)"));
  same(upsampling(R"("fuse_activation": "relu6")"),
       upsampling(R"("fuse_activation": "clip", "fuse_beta": 6)"));
  same(specOf("transpose", tensor("X", {2, 3}), R"("axis": [1, 0])"),
       specOf("transpose2", tensor("X", {2, 3}, R"("dtype": "int32")"),
              R"("axis": [-1, 0])"));
}

TEST(Module, HasTypicalExtentsAsPowersOfTwo) {
  auto hinted = [](std::string_view more) {
    return specOf("transpose", tensor("X", {-1, 3, -1}, more),
                  R"("axis": [2, 1, 0])");
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring,
                      "(%arg0: index {ops.typical = 1 : i64}, "
                      "%arg1: index {ops.typical = 256 : i64})",
                      printModule(hinted(R"("typical": [0, 3, 200])")));
  EXPECT_PRED_FORMAT2(testing::IsSubstring,
                      "(%arg0: index {ops.typical = 2 : i64}, "
                      "%arg1: index {ops.typical = 65536 : i64})",
                      printModule(hinted("")));
  expectRefusals({{hinted(R"("typical": [8])"), "X.typical is [8]"}});
}

TEST(Nesting, IsStridesWhereTheShapeIsKnown) {
  auto laidOut = [](std::string_view layout) {
    return specOf("transpose", tensor("X", {2, 3, 4}, layout),
                  R"("axis": [2, 1, 0])");
  };
  EXPECT_EQ(printModule(laidOut(R"("order": [0, 2, 1])")),
            printModule(laidOut(R"("strides": [12, 1, 3])")));
  expectRefusals(
      {{laidOut(R"("order": [0, 1, 1])"), "X.order is [0, 1, 1]"},
       {laidOut(R"("gaps": [3])"), "X.gaps is [3]"},
       {laidOut(R"("gaps": [1, 1])"), "X.gaps is [1, 1]"},
       {laidOut(R"("gaps": [0], "strides": [12, 4, 1])"), "X has strides"},
       {specOf("conv1d",
               tensor("Input", {1, 2, 3}) + ", " +
                   tensor("Filter", {2, 2, 1}, R"("gaps": [0])"),
               ""),
        "Filter.gaps is [0]"}});
}

TEST(Period, OfStridesAndDilationsIsLimited) {
  expectRefusals(
      {{upsampling(R"("strides": [65535, 1], "dilations": [65536, 1])"),
        "strides is [65535, 1] and dilations is [65536, 1]"},
       {upsampling(R"("strides": 64, "dilations": 65)"), "at most 16777216"},
       {upsampling(R"("strides": 64, "dilations": 63)"), "accepted"},
       {upsampling(R"("strides": 65536, "dilations": 32768)"), "accepted"}});
}

TEST(Module, HoldsOnlyWantedWork) {
  std::string spec = gradient({1, 6, 7, 7}, "", R"("outputs": ["Input@GRAD"])");
  EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "conv_filter_grad",
                      printModule(spec));
  Signature signature = build(spec).signature;
  EXPECT_FALSE(signature.inputs[0].position);
  EXPECT_EQ(signature.outputs[0].position, 2);

  signature =
      build(inception({f0, f1, f2, f3}, "", R"("outputs": ["TempOutput"])"))
          .signature;
  for (const Argument &input : signature.inputs)
    EXPECT_EQ(!input.position, input.listIndex == 0 || input.listIndex == 3)
        << input.label();
}

TEST(Signature, NamesTheFirstBadIndexAtItsFullWidth) {
  Signature signature =
      build(
          specOf("unpool",
                 concat(tensor("X", {1, 1, 2, 2}), ", ",
                        tensor("Indices", {1, 1, 2, 2},
                               R"("dtype": "int64", "strides": [4, 4, 1, 2])")),
                 R"("ksize": 2, "strides": 2)"))
          .signature;
  const int64_t indices[] = {15, -1, int64_t(1) << 32, 16};
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring,
      "Indices[0, 0, 0, 1] is 4294967296, but an index must be "
      "at least 0 and below 16",
      signature.describeBadIndex(indices, {4, 4, 1, 2}, nullptr, nullptr));
}

} // namespace opsmith::test
