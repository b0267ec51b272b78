// Specs as people write them, and what is wrong with the ones that are refused.
#include "spec/Limits.h"
#include "spec/Number.h"
#include "test/frontend/Support.h"

namespace opsmith::test {

static std::string normalised(std::string_view json) {
  return toJson(parseSpec(json));
}

TEST(Reader, OtherSpellingsGiveTheSameSpec) {
  std::string clean = upsampling(
      R"("strides": [2, 2], "paddings": [1, 1, 0, 0], "fuse_activation": "relu")");
  for (const std::string &other : {
           "\xEF\xBB\xBF" + clean,
           "// A layer.\r\n/* Another comment. */" + clean + "\r\n",
           '[' + clean + ']',
           upsampling(R"("strides": 2.0, "paddings": [1e0, 0],
                         "fuse_activation": "ReLU", "data_format": "nchw")"),
           upsampling(R"("strides": 2, "paddings": [1, 0], "output_size": [],
                         "fuse_activation": "relu", "padding_algorithm": "",
                         "groups": null)",
                      R"("name": "", "outputs": [], "options": {})"),
       })
    EXPECT_EQ(normalised(other), normalised(clean)) << other;
}

TEST(Reader, NullIsAnOpenExtent) {
  Spec spec =
      parseSpec(specOf("transpose", R"("X": {"shape": [null, -1, 3.0]})",
                       R"("axis": [0, 1, 2])"));
  EXPECT_EQ(spec.inputs[0].shape, (Integers{-1, -1, 3}));
}

TEST(Reader, EveryFieldSurvivesWritingBack) {
  Spec spec = parseSpec(normalised(specOf(
      "pad_constant_like",
      tensor("X", {4, -1}) + ", " +
          tensor("Y", {2, 3},
                 R"("dtype": "uint64", "strides": [-1, 2], "constant": true)"),
      R"("pad_value": 18446744073709551615, "workspace_size_MB": 3)",
      R"("name": "a\"b", "outputs": {"Out": {"strides": [1, 4]}},
         "options": {"math": "TF32", "schedule": "s"})")));
  EXPECT_EQ(spec.name, "a\"b");
  const InputSpec &y = *spec.findInput("Y");
  EXPECT_EQ(y.dtype->name, "uint64");
  EXPECT_EQ(y.strides, (Integers{-1, 2}));
  EXPECT_TRUE(y.constant);
  EXPECT_EQ(spec.attr<std::string>("pad_value"), "18446744073709551615");
  EXPECT_EQ(spec.findOutput("Out")->strides, (Integers{1, 4}));
  EXPECT_EQ(spec.options.math, Math::Tf32);
  EXPECT_EQ(spec.options.schedule, "s");
  EXPECT_EQ(spec.options.workspaceBytes, 3 << 20);
}

TEST(Reader, ShapesFillOnlyOpenExtents) {
  Spec spec =
      parseSpec(specOf("transpose", tensor("X", {-1, 3}), R"("axis": [1, 0])"));
  EXPECT_THROW(spec.setShape("X", {2, 4}), Refusal);
  EXPECT_THROW(spec.setShape("X", {2}), Refusal);
  EXPECT_THROW(spec.setShape("Y", {2, 3}), Refusal);
  spec.setShape("X", {2, 3});
  EXPECT_EQ(spec.inputs[0].shape, (Integers{2, 3}));
}

TEST(Reader, SuggestsTheNearestName) {
  expectRefusals({
      {R"({"op": "conv2d_transposed"})", R"(mean "conv2d_transpose"?)"},
      {upsampling("", R"("output": [])"), R"(mean "outputs"?)"},
      {upsampling(R"("dilation": 1)"), R"(mean "dilations"?)"},
      {upsampling(R"("padding_algorithm": "sam")"), R"(mean "SAME"?)"},
      {upsampling("", R"("outputs": ["Out"])"), R"(mean "Output"?)"},
      {upsampling("", R"("options": {"maths": ""})"), R"(mean "math"?)"},
      {specOf("conv2d", tensor("filter", {})), R"(mean "Filter"?)"},
      {specOf("transpose", tensor("X", {}, R"("stride": [])")),
       R"(mean "strides"?)"},
      {specOf("transpose", tensor("X", {}, R"("dtype": "flaot16")")),
       R"(X: unknown dtype "flaot16"; did you mean "float16"?)"},
  });
}

TEST(Reader, NamesTheFieldAndTheValue) {
  expectRefusals({
      {"", "not valid JSON"},
      {"{\n\"op\": }", "line 2"},
      {"[]", "empty"},
      {"7", "the spec is 7, but must be an object"},
      {'[' + upsampling("") + ", {}]", R"(spec 2: the spec has no "op")"},
      {upsampling(R"("groups": 1, "groups": 1)"),
       R"("groups" is repeated in attrs)"},
      {upsampling("", R"("outputs": ["Output", "Output"])"), "repeated"},
      {upsampling(R"("strides": [2, 1.5])"), "strides[1] is 1.5"},
      {upsampling(R"("strides": "2")"), R"(strides is "2")"},
      {upsampling(R"("strides": [2, null])"), "strides[1] is null"},
      {upsampling(R"("strides": [2])"), "strides is [2]"},
      {upsampling(R"("paddings": -1)"), "paddings is -1"},
      {upsampling(R"("fuse_relu": 1)"), "fuse_relu is 1"},
      {upsampling(R"("fuse_alpha": [1])"), "fuse_alpha is a list of 1"},
      {upsampling(R"("data_format": "NCL")"), R"(data_format "NCL")"},
      {specOf("conv2d", tensor("Input", {})), R"("Filter" is missing)"},
      {specOf("transpose", tensor("X", {})), R"("axis" is missing)"},
      {specOf("transpose", R"("X": [2, 3])"), "X is a list of 2"},
      {specOf("transpose", R"("X": {})"), R"(X has no "shape")"},
      {specOf("transpose", tensor("X", {2, -2})), "X.shape[1] is -2"},
      {specOf("transpose", R"("X": {"shape": [1e19]})"), "X.shape[0] is 1e19"},
      {specOf("transpose", tensor("X", {}), R"("axis": [null])"),
       "axis[0] is null"},
      {specOf("conv2d_inception_fusion",
              tensor("Input", {}) + ", " + tensor("Filter", {})),
       "Filter is an object, but must be a list of 4"},
  });
}

TEST(Reader, StatesItsLimits) {
  expectRefusals({
      {std::string(limits::specBytes + 1, ' '), "above the limit"},
      {std::string(100000, '['), "nested deeper"},
      {"0." + std::string(2000, '1'), "longer than the limit"},
      {specOf("transpose", tensor("X", Integers(40, 1))), "rank limit is 32"},
      {specOf("transpose", tensor("X", Integers(33, 1)), R"("axis": [0])"),
       "rank 0 to 32"},
      {upsampling(R"("strides": 65537)"), "from 1 to 65536"},
  });
  EXPECT_LT(refusalOf("{\"" + std::string(100000, 'k') + "\": 1}").size(),
            300u);
}

static uint64_t bitsOf(std::string_view literal, std::string_view dtype) {
  return toElement("pad_value", literal, findDType(dtype)).getZExtValue();
}

TEST(PadValue, IsConvertedOnceFromItsText) {
  EXPECT_EQ(bitsOf("9007199254740993", "int64"), 9007199254740993u);
  EXPECT_EQ(bitsOf("9007199254740993.9", "int64"), 9007199254740993u);
  EXPECT_EQ(bitsOf("-9223372036854775808", "int64"), uint64_t(1) << 63);
  EXPECT_EQ(bitsOf("-1.7", "int8"), 0xffu);
  EXPECT_EQ(bitsOf("-0.7", "uint8"), 0u);
  EXPECT_EQ(bitsOf("0.99999999999999999999999999999999999999999", "int32"), 0u);
  EXPECT_EQ(bitsOf("1", "bool"), 1u);
  // By way of a double, this would be a tie and round down to 1.
  EXPECT_EQ(bitsOf("1.00000005960464477539062500001", "float32"), 0x3f800001u);
  EXPECT_EQ(bitsOf("-0.0", "float64"), uint64_t(1) << 63);
  EXPECT_EQ(bitsOf("-inf", "float16"), 0xfc00u);
  EXPECT_EQ(bitsOf("nan", "bfloat16"), 0x7fc0u);
  EXPECT_EQ(bitsOf("448", "float8_e4m3fn"), 0x7eu);
  EXPECT_EQ(bitsOf("inf", "float8_e5m2"), 0x7cu);
  EXPECT_EQ(bitsOf("1", "complex64"), 0x3f800000u);
  EXPECT_EQ(bitsOf("1", "complex128"), 0x3ff0000000000000u);
}

TEST(PadValue, MustFitTheDType) {
  for (auto [literal, dtype] : {std::pair{"128", "int8"},
                                {"-1", "uint32"},
                                {"9223372036854775808", "int64"},
                                {"2", "bool"},
                                {"nan", "int32"},
                                {"inf", "int32"},
                                {"65520", "float16"},
                                {"1e39", "float32"},
                                {"inf", "float8_e4m3fn"}})
    EXPECT_THROW(bitsOf(literal, dtype), Refusal) << literal << ' ' << dtype;
}

} // namespace opsmith::test
