// The reference against values worked out by hand, and its verdicts on outputs
// that are wrong.
#include "reference/Reference.h"
#include "test/frontend/Support.h"

#include <cmath>

namespace opsmith::test {

using Values = std::map<std::string, std::vector<float>>;

/// Checks dense outputs. Indices are given as floats too.
static reference::Verdict verdictOn(const std::string &json, Values values) {
  Spec spec = parseSpec(json);
  Signature signature = build(spec).signature;
  std::vector<int32_t> indices(values["Indices"].begin(),
                               values["Indices"].end());
  auto viewsOf = [&](const std::vector<Argument> &operands) {
    reference::Views views;
    for (const Argument &operand : operands) {
      std::string label = operand.label();
      Integers shape = operand.staticShape();
      void *data = values[label].data();
      if (operand.position)
        views[label] = {label == "Indices" ? indices.data() : data,
                        operand.dtype, shape, denseStrides(shape)};
    }
    return views;
  };
  return reference::check(spec, viewsOf(signature.inputs),
                          viewsOf(signature.outputs))
      .front();
}

static void expectRight(const std::string &json, const Values &values) {
  reference::Verdict verdict = verdictOn(json, values);
  EXPECT_TRUE(verdict.passed) << json << '\n' << verdict.summary;
}

static const std::string line =
    tensor("Input", {1, 1, 3}) + ", " + tensor("Filter", {1, 1, 2});

TEST(Reference, Convolves) {
  auto expect = [](std::string_view op, std::string_view attrs,
                   const std::vector<float> &output) {
    expectRight(
        specOf(op, line, attrs),
        {{"Input", {1, 2, 3}}, {"Filter", {1, 10}}, {"Output", output}});
  };
  expect("conv1d", "", {21, 32});
  expect("conv1d", R"("strides": 2, "paddings": [1, 0])", {10, 32});
  expect("conv1d_transpose", "", {1, 12, 23, 30});
  expect("conv1d_transpose", R"("strides": 2, "paddings": 1, "output_size": 5)",
         {10, 2, 20, 3, 30});
  expect("conv1d_transpose",
         R"("dilations": 2, "fuse_activation": "relu6", "fuse_alpha": 25)",
         {1, 2, 13, 20, 25});
}

TEST(Reference, Differentiates) {
  auto expect = [](const std::string &output,
                   const std::vector<float> &values) {
    expectRight(specOf("conv1d_grad",
                       concat(line, ", ", tensor("Output@GRAD", {1, 1, 2}),
                              ", ", tensor("Bias", {1})),
                       "", concat(R"("outputs": [")", output, R"("])")),
                {{"Input", {1, 2, 3}},
                 {"Filter", {1, 10}},
                 {"Output@GRAD", {1, 100}},
                 {output, values}});
  };
  expect("Input@GRAD", {1, 110, 1000});
  expect("Filter@GRAD", {201, 302});
  expect("Bias@GRAD", {101});
}

static const std::string padding = specOf(
    "pad_constant_like", tensor("X", {2, 3}) + ", " + tensor("Y", {1, 2}));

TEST(Reference, Moves) {
  expectRight(padding, {{"Y", {5, 6}}, {"Out", {5, 6, 0, 0, 0, 0}}});
  expectRight(specOf("transpose", tensor("X", {2, 3}), R"("axis": [-1, 0])"),
              {{"X", {1, 2, 3, 4, 5, 6}}, {"Out", {1, 4, 2, 5, 3, 6}}});
  expectRight(
      specOf("unpool",
             concat(tensor("X", {1, 2, 1, 2}), ", ",
                    tensor("Indices", {1, 2, 1, 2}, R"("dtype": "int32")")),
             R"("ksize": [1, 2])"),
      {{"X", {1, 2, 3, 4}},
       {"Indices", {2, 0, 1, 1}},
       {"Out", {2, 0, 1, 0, 4, 0}}});
}

TEST(Reference, ComparesMovesBitForBit) {
  reference::Verdict verdict =
      verdictOn(padding, {{"Y", {5, 6}}, {"Out", {5, 6, 0, 0, -0.F, 0}}});
  EXPECT_FALSE(verdict.passed);
  EXPECT_EQ(verdict.summary,
            "Out[1, 1] is 0x80000000, but should be 0x00000000");
}

TEST(Reference, ComparesSumsByTheBoundAndTheRulesForNaN) {
  auto passes = [](const std::vector<float> &input,
                   const std::vector<float> &filter,
                   const std::vector<float> &output) {
    return verdictOn(specOf("conv1d", line, R"("paddings": [1, 0])"),
                     {{"Input", input}, {"Filter", filter}, {"Output", output}})
        .passed;
  };
  EXPECT_TRUE(passes({1, 2, 3.5}, {1, 10}, {10, 21, 37.0002F}));
  EXPECT_FALSE(passes({1, 2, 3.5}, {1, 10}, {10, 21, 37.001F}));
  EXPECT_TRUE(passes({1, 2, INFINITY}, {1, 10}, {10, 21, INFINITY}));
  EXPECT_FALSE(passes({1, 2, INFINITY}, {1, 10}, {10, NAN, INFINITY}));
  EXPECT_FALSE(passes({1, 2, INFINITY}, {1, 10}, {10, 21, 32}));
  EXPECT_TRUE(passes({1, 2, 3}, {NAN, 10}, {NAN, NAN, NAN}));
  EXPECT_FALSE(passes({1, 2, 3}, {NAN, 10}, {10, 21, NAN}));
}

TEST(Reference, AsksForNoMoreMemoryThanThereIs) {
  Spec spec = parseSpec(
      specOf("pad_constant_like",
             concat(tensor("X", {int64_t(1) << 44}), ", ", tensor("Y", {1}))));
  float corner = 0;
  EXPECT_THROW(reference::prepareCheck(
                   spec, {{"Y", {&corner, &findDType("float32"), {1}, {1}}}}),
               std::runtime_error);
}

TEST(Reference, CountsWork) {
  reference::Work work = reference::countWork(parseSpec(upsampling("")));
  EXPECT_EQ(work.flops, 2 * 25 * 4 * 6 * 9);
  EXPECT_EQ(work.bytes, 4 * (4 * 25 + 4 * 6 * 9 + 6 * 49));
  work = reference::countWork(parseSpec(padding));
  EXPECT_EQ(work.flops, 0);
  EXPECT_EQ(work.bytes, 4 * (2 + 6));
}

} // namespace opsmith::test
