// The rounding errors of a running sum add up if its terms are alike. Very long
// sums must stay within the bounds all the same, whatever their schedule.
#include "test/numerics/RandomSpec.h"
#include "test/numerics/TargetTest.h"

#include <cmath>

namespace opsmith::test {
namespace {

/// Runs the trial on random terms of one sign, and then on the worst terms: one
/// is large, and every `spacing`th of the rest is just too small to change it.
void runLongSums(Trial trial, int64_t spacing = 1) {
  trial.edit = [](const std::string &, const reference::View &view) {
    std::vector<double> values = reference::readNumbers(view).values;
    reference::forEachElement(view, [&](int64_t flat, void *element) {
      reference::writeNumber(element, *view.dtype, std::abs(values[flat]));
    });
  };
  runTrial(trial);

  std::string varied = trial.spec.op->isGradient ? "Output@GRAD" : "Filter";
  trial.edit = [=](const std::string &label, const reference::View &view) {
    // Both are normal numbers in float16.
    constexpr double large = 4096, small = large * 0x1.fp-25;
    reference::forEachElement(view, [&](int64_t flat, void *element) {
      double term = flat == 0 ? large : flat % spacing == 0 ? small : 0;
      reference::writeNumber(element, *view.dtype, label == varied ? term : 1);
    });
  };
  trial.meetsL2Bound = false;
  runTrial(trial);
}

Spec layer(const Integers &input, const Integers &filter,
           std::string_view dtype = "float32") {
  return parseSpec(
      concat(R"({"op": "conv1d", "options": {"math": "direct"}, "inputs": {)",
             R"("Input": {"shape": )", formatList(input), R"(, "dtype": ")",
             dtype, R"("}, "Filter": {"shape": )", formatList(filter),
             R"(, "dtype": ")", dtype, R"("}, "Bias": {"shape": [)", filter[0],
             R"(], "dtype": ")", dtype, R"("}}})"));
}

/// The gradients of the filter and the bias.
Spec parameterGradients(const Spec &forward) {
  Spec spec = gradientOf(forward);
  spec.outputs.erase(spec.outputs.begin());
  return spec;
}

/// The subject is the dtype.
using LongSums = TargetTest;

TEST_P(LongSums, HoldOverTheTapsOfAFilter) {
  constexpr int64_t taps = 192'000;
  runLongSums({.spec = layer({1, 1, taps + 1}, {1, 1, taps}, subject()),
               .target = target()});
}

TEST_P(LongSums, HoldOverChannels) {
  // Otherwise so small a layer would be cut into short parts, to fill the
  // cores.
  Spec spec = layer({1, 8192, 18}, {8, 8192, 3}, subject());
  spec.attrs["workspace_size_MB"] = int64_t(0);
  runLongSums({.spec = spec, .target = target()});
}

OPSMITH_ON_TARGETS(LongSums, (Names{"float32", "float16"}),
                   (std::vector<std::string>{"cpu", "sim:sm_80"}));

TEST(LongGradients, HoldOverMillionsOfPositions) {
  runLongSums({parameterGradients(layer({2, 1, 1'000'000}, {1, 1, 1}))});
}

TEST(LongGradients, HoldOnTheGpu) {
  runLongSums({.spec = parameterGradients(layer({2, 1, 200'000}, {2, 1, 1})),
               .target = "sim:sm_80"});
}

TEST(LongGradients, HoldFarBeyondTheTypicalExtentAndWithNoWorkspace) {
  for (const char *target : {"cpu", "sim:sm_80"}) {
    Spec spec = parameterGradients(layer({1, 1, 500'000}, {1, 1, 1}));
    spec.attrs["workspace_size_MB"] = int64_t(0);
    Spec compiled = spec;
    for (InputSpec &input : compiled.inputs)
      if (!spec.isWeights(input)) {
        input.shape.back() = openExtent;
        input.typical = {1, 1, 64};
      }
    runLongSums({spec, compiled, target});
  }
}

TEST(LongSchedules, HoldInOneLoopAndInManyBlocks) {
  constexpr int64_t taps = 300'000, block = 16;
  Trial trial{layer({1, 1, taps + 1}, {1, 1, taps})};
  trial.spec.options.schedule = "#ops.schedule<width = 4>";
  runLongSums(trial);
  trial.spec.options.schedule =
      concat("#ops.schedule<width = 4, block = {kw = ", block, "}>");
  runLongSums(trial, block);
}

} // namespace
} // namespace opsmith::test
