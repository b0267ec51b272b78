// The result must not depend on the schedule, whoever supplies it.
#include "test/numerics/Schedules.h"
#include "test/numerics/RandomSpec.h"
#include "test/numerics/TargetTest.h"

namespace opsmith::test {
namespace {

class AnySchedule : public TargetTest {
protected:
  /// Calls `test` with random specs of the op, some with open extents.
  template <typename Test>
  void forEachTrial(uint64_t usualCount, const Test &test) const {
    for (uint64_t seed : listSeeds(target() == "cpu" ? usualCount : 1)) {
      Dice dice(seed, concat("schedules of ", subject(), target()));
      Spec spec = randomSpec(findOp(subject()), dice);
      Spec compiled = dice.oneIn(3) ? withOpenExtents(spec, dice) : spec;
      Trial trial{spec, compiled, target(), {}, seed};
      test(trial, dice);
    }
  }
};

void expectRefusedOrRight(Trial trial, const std::string &schedule) {
  trial.compiled->options.schedule = schedule;
  std::string refusal = refusalOf(trial);
  if (refusal == "accepted")
    runTrial(trial);
  else
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "options.schedule: ", refusal);
}

TEST_P(AnySchedule, OfTheCostModelIsRight) {
  forEachTrial(2, [](const Trial &trial, Dice &dice) {
    auto schedules = listCandidates(*trial.compiled, trial.target);
    for (int draw = 0; draw < 2 && !schedules.empty(); ++draw) {
      Trial scheduled = trial;
      scheduled.compiled->options.schedule = dice.pick<std::string>(schedules);
      runTrial(scheduled);
    }
  });
}

TEST_P(AnySchedule, OfTheTunerIsRefusedOrRight) {
  forEachTrial(2, [](const Trial &trial, Dice &dice) {
    auto schedules = listNeighbours(*trial.compiled, trial.target);
    for (int draw = 0; draw < 2 && !schedules.empty(); ++draw)
      expectRefusedOrRight(trial, dice.pick<std::string>(schedules));
  });
}

TEST_P(AnySchedule, AtRandomIsRefusedOrRight) {
  forEachTrial(3, [](const Trial &trial, Dice &dice) {
    for (int draw = 0; draw < 3; ++draw)
      expectRefusedOrRight(trial,
                           randomSchedule(*trial.compiled, trial.target, dice));
  });
}

OPSMITH_ON_EVERY_CPU(AnySchedule,
                     (Names{"conv1d_transpose", "conv2d_transpose", "conv3d",
                            "conv1d_grad", "conv2d_transpose_grad",
                            "conv2d_inception_fusion", "transpose", "unpool",
                            "unpool_grad", "pad_constant_like"}));

} // namespace
} // namespace opsmith::test
