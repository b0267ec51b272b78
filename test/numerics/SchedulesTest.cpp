// The result must not depend on the schedule, whoever supplies it.
#include "test/numerics/Schedules.h"
#include "opsmith/opsmith.hpp"
#include "test/numerics/RandomSpec.h"
#include "test/numerics/TargetTest.h"

namespace opsmith::test {
namespace {

/// Each trial runs this many schedules. Refusals are cheap, so it draws up to
/// `mostDraws` to find them.
constexpr int wantedRuns = 2, mostDraws = 200;

/// Returns whether the schedule was accepted, and so was run.
bool expectRefusedOrRight(Trial trial, const std::string &schedule) {
  trial.compiled->options.schedule = schedule;
  std::string refusal = refusalOf(trial);
  if (refusal == "accepted")
    return runTrial(trial).has_value();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "options.schedule: ", refusal);
  return false;
}

/// Returns how many schedules ran. The cost model's own does not count.
int runDrawn(const Trial &trial, const std::function<std::string()> &draw) {
  std::string usual = usualSchedule(*trial.compiled, trial.target);
  int runs = 0;
  for (int drawn = 0; drawn < mostDraws && runs < wantedRuns; ++drawn)
    if (std::string schedule = draw(); schedule != usual)
      runs += expectRefusedOrRight(trial, schedule);
  return runs;
}

int runRandomSchedules(const Trial &trial, Dice &dice) {
  return runDrawn(trial, [&] {
    return randomSchedule(*trial.compiled, trial.target, dice);
  });
}

class AnySchedule : public TargetTest {
protected:
  /// Calls `test` with random specs of the op, some with open extents. It
  /// returns how many schedules it ran, which must not be none.
  void forEachTrial(uint64_t usualCount,
                    const std::function<int(const Trial &, Dice &)> &test) {
    for (uint64_t seed : listSeeds(target() == "cpu" ? usualCount : 1)) {
      Dice dice(seed, concat("schedules of ", subject(), target()));
      Spec spec = specWithWork(dice);
      Spec compiled = dice.oneIn(3) ? withOpenExtents(spec, dice) : spec;
      Trial trial{spec, compiled, target(), {}, seed};
      EXPECT_GT(test(trial, dice), 0) << "nothing ran for " << describe(trial);
    }
  }

  /// An empty tensor would leave nothing to schedule.
  Spec specWithWork(Dice &dice) const {
    for (;;) {
      Spec spec = randomSpec(findOp(subject()), dice);
      auto hasElements = [](const InputSpec &input) {
        return reference::countElements(input.shape) > 1;
      };
      if (std::ranges::all_of(spec.inputs, hasElements) &&
          reference::countElements(outputShapeOf(spec)) > 1)
        return spec;
    }
  }
};

TEST_P(AnySchedule, OfTheCostModelIsRight) {
  forEachTrial(2, [](Trial trial, Dice &dice) {
    auto schedules = listCandidates(*trial.compiled, trial.target);
    // A move has only one choice, as has any step on a GPU.
    if (trial.spec.findInput("Input") && !findTarget(trial.target).isGpu)
      EXPECT_FALSE(schedules.empty()) << describe(trial);
    if (schedules.empty())
      schedules = {usualSchedule(*trial.compiled, trial.target)};
    int runs = 0;
    for (int64_t number : dice.permutation(std::ssize(schedules))) {
      trial.compiled->options.schedule = schedules[number];
      if (runTrial(trial) && ++runs == wantedRuns)
        break;
    }
    return runs;
  });
}

TEST_P(AnySchedule, OfTheTunerIsRefusedOrRight) {
  forEachTrial(2, [](const Trial &trial, Dice &dice) {
    auto schedules = listNeighbours(*trial.compiled, trial.target);
    auto draw = [&] { return dice.pick<std::string>(schedules); };
    return schedules.empty() ? 0 : runDrawn(trial, draw);
  });
}

TEST_P(AnySchedule, AtRandomIsRefusedOrRight) {
  forEachTrial(3, runRandomSchedules);
}

std::vector<std::string> cpusAndOneGpu() {
  std::vector<std::string> targets = cpuTargets;
  targets.emplace_back("sim:sm_80");
  return targets;
}

OPSMITH_ON_TARGETS(AnySchedule,
                   (Names{"conv1d_transpose", "conv2d_transpose", "conv3d",
                          "conv1d_grad", "conv2d_transpose_grad",
                          "conv2d_inception_fusion", "transpose", "unpool",
                          "unpool_grad", "pad_constant_like"}),
                   cpusAndOneGpu());

/// The subject is the inception block's `pooling_type`.
using FusionByImage = TargetTest;

TEST_P(FusionByImage, StartsAtTwoImagesACoreAndIsRight) {
  Dice dice(1, concat(subject(), target()));
  Spec spec = parseSpec(concat(
      R"({"op": "conv2d_inception_fusion", "inputs": {
          "Input": {"shape": [1, 7, 5, 6]},
          "Filter": [{"shape": [5, 7, 1, 1]}, {"shape": [11, 7, 1, 1]},
                     {"shape": [10, 4, 3, 3]}, {"shape": [9, 6, 3, 3]}],
          "Bias": [{"shape": [5]}, {"shape": [11]}, {"shape": [10]},
                   {"shape": [9]}]},
          "attrs": {"activation": "relu", "pooling_type": ")",
      subject(), R"("}, "outputs": ["Output")",
      subject() == "max" ? R"(, "TempOutput"]})" : "]}"));
  auto isFused = [&] {
    return OpSpec::parse(toJson(spec))
               .emit("forms", target())
               .find("ops.instance") != std::string::npos;
  };
  int64_t &images = spec.inputs[0].shape[0];
  images = 2 * findTarget(target()).cores - 1;
  EXPECT_FALSE(isFused());
  ++images;
  for (const char *dtype : {"float16", "float32"}) {
    for (InputSpec &input : spec.inputs)
      input.dtype = &findDType(dtype);
    ASSERT_TRUE(isFused());
    runTrial({.spec = spec, .target = target()});
  }
  EXPECT_GT(runRandomSchedules({spec, spec, target()}, dice), 0);
}

OPSMITH_ON_EVERY_CPU(FusionByImage, (Names{"max", "avg"}));

} // namespace
} // namespace opsmith::test
