// Toom-Cook is on by default, so it must keep the promises of the direct sum.
#include "test/numerics/Layers.h"
#include "test/numerics/RandomSpec.h"

#include <cmath>
#include <set>

namespace opsmith::test {
namespace {

using ToomCook = LayerTest;

TEST_P(ToomCook, IsRightForEveryCountOfPositionsAndTaps) {
  Dice dice(1, concat(subject(), target()));
  // One subject takes all 21 pairs, and the others a sample.
  for (int64_t taps = 2; taps <= 7; ++taps)
    for (int64_t positions = 2; positions + taps <= 9; ++positions)
      if ((subject() == "transpose" && target() == "cpu") || dice.oneIn(7))
        runTrial(
            forced(randomLayer(1, taps, dice), {{{positions, taps}}}, dice));
}

TEST_P(ToomCook, IsRightInUpToThreeDimensions) {
  for (uint64_t seed : listSeeds(target() == "cpu" ? 3 : 1)) {
    Dice dice(seed, concat(subject(), target()));
    int64_t axes = 1 + int64_t(seed % 3), taps = dice.between(2, 3);
    // Errors multiply from axis to axis.
    int64_t mostPoints = axes == 1 ? 8 : axes == 2 ? 6 : 5;
    std::vector<Transform> transforms(dice.oneIn(5) ? 1 : axes);
    for (Transform &transform : transforms)
      transform = {dice.between(2, mostPoints + 1 - taps), taps};
    runTrial(forced(randomLayer(axes, taps, dice), transforms, dice));
  }
}

/// Runs the default schedule, and one of each kind of transform that the cost
/// model would allow, since a slightly different layer could get any of them.
void runAllowedTransforms(Trial trial) {
  runTrial(trial);
  std::set<std::string> kinds{""};
  for (const std::string &schedule : listCandidates(trial.spec, trial.target))
    if (kinds.size() <= 3 && kinds.insert(transformsIn(schedule)).second) {
      trial.spec.options.schedule = schedule;
      runTrial(trial);
    }
  EXPECT_GT(kinds.size(), 1) << "the cost model allows no transform";
}

using ToomCookBound = ToomCook;

TEST_P(ToomCookBound, HoldsOnPositiveInputsWithALargeMean) {
  for (bool filterToo : {false, true}) {
    Trial trial{.spec = specFor(usualLayer()), .target = target()};
    changeInputs(trial, [=](const std::string &label, int64_t, double x) {
      if (label == "Filter")
        return filterToo ? std::abs(x) : x;
      return label == "Input" || filterToo ? 1000 + x : x;
    });
    runAllowedTransforms(trial);
  }
}

TEST_P(ToomCookBound, HoldsAt2048Channels) {
  Layer layer = usualLayer();
  layer.pixels = {8, 8};
  layer.batch = 1;
  // The channels that an input's gradient sums over are the output's.
  layer.in = subject().ends_with("grad") ? 16 : 2048;
  layer.out = 16 * 2048 / layer.in;
  Trial trial{.spec = specFor(layer), .target = target()};
  changeInputs(trial, [](const std::string &label, int64_t, double x) {
    return label == "Filter" ? x : 10 + x;
  });
  runAllowedTransforms(trial);
}

void expectNoMoreNonFiniteThanDirect(const Trial &trial) {
  Trial direct = trial;
  direct.compiled->options = {.math = Math::Direct};
  std::optional<Outcome> got = runTrial(trial), wanted = runTrial(direct);
  ASSERT_TRUE(got && wanted);
  for (const OutputSpec &output : trial.spec.outputs) {
    const std::vector<double> &values = got->numbers[output.label()].values;
    const std::vector<double> &plain = wanted->numbers[output.label()].values;
    for (size_t i = 0; i < values.size(); ++i)
      ASSERT_TRUE(std::isfinite(values[i]) || !std::isfinite(plain[i]))
          << output.label() << " has " << values[i] << " at " << i;
  }
}

TEST_P(ToomCook, SpreadsNoInfNanOrOverflow) {
  Dice dice(1, concat(subject(), target()));
  Layer layer = usualLayer();
  layer.in = 5;
  layer.out = 7;
  Transform transform{4, layer.taps / layer.stride};
  Trial trial = forced(layer, {{transform, transform}}, dice);
  // Two of the last overflow in a transform, but no sum of their products does.
  for (double special : {double(INFINITY), double(NAN), 3e38})
    for (const InputSpec &input : trial.spec.inputs) {
      int64_t count = reference::countElements(input.shape);
      int64_t first = dice.pick({int64_t(0), dice.between(0, count - 4)});
      SCOPED_TRACE(concat(special, " at ", first, " of ", input.label()));
      changeInputs(trial, [=](const std::string &label, int64_t at, double x) {
        bool isSpecial = label == input.label() && at >= first &&
                         at < first + (std::isfinite(special) ? 4 : 1);
        return isSpecial ? special : x / 64;
      });
      expectNoMoreNonFiniteThanDirect(trial);
    }
}

OPSMITH_ON_EVERY_CPU(ToomCook, layerSubjects);
INSTANTIATE_TEST_SUITE_P(, ToomCookBound,
                         testing::Combine(testing::ValuesIn(layerSubjects),
                                          testing::Values("cpu")),
                         TargetTest::nameOf);

TEST(ToomCookErrors, StayInBoundsInAFilterGradientWhoseInputHasALargeMean) {
  for (const Integers &pixels : {Integers{32, 32}, Integers{8, 8, 8}}) {
    Trial trial{gradientOf(specOf({.kind = "_transpose",
                                   .pixels = pixels,
                                   .taps = 4,
                                   .stride = 2,
                                   .in = 32,
                                   .out = 16,
                                   .batch = 8}))};
    changeInputs(trial, [](const std::string &label, int64_t, double x) {
      return label == "Input" ? 1000 + x : x;
    });
    runAllowedTransforms(trial);
  }
}

TEST(ToomCookBlocks, BoundAnOpenAxisWhoseStrideIsZero) {
  for (size_t axis : {0, 3}) {
    Trial trial{gradientOf(specOf({.pixels = {24, 24}, .batch = 5}))};
    auto gradient =
        std::ranges::find_if(trial.spec.inputs, [](const auto &input) {
          return input.slot == "Output@GRAD";
        });
    gradient->strides = Integers{36864, 576, 24, 1};
    (*gradient->strides)[axis] = 0;
    trial.compiled = trial.spec;
    for (auto &input : trial.compiled->inputs)
      if (input.slot != "Filter")
        input.shape[axis] = -1;
    EXPECT_TRUE(runTrial(trial));
  }
}

} // namespace
} // namespace opsmith::test
