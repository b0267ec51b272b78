// Kernels that were compiled ahead of time, as a C program calls them.
#include "engine/aot/Prelude.h"
#include "spec/Wording.h"
#include "test/Cases.h"
#include "test/numerics/Dice.h"
#include "test/numerics/Trials.h"
#include "test/numerics/shipped/Program.h"

#include <gtest/gtest.h>

#include <cstring>

namespace opsmith::test {

using Edge = GuardedTensor::Edge;

static Integers extentsOf(const Trial &trial) {
  Integers extents;
  OpSpec spec = OpSpec::parse(toJson(trial.spec));
  for (const opsmith_tensor_info *output : spec.outputs())
    extents.insert(extents.end(), output->shape, output->shape + output->rank);
  return extents;
}

static void checkShipped(std::vector<Trial> trials) {
  std::ranges::transform(trials, trials.begin(), asShipped);
  Program program(trials);
  std::vector<Program::Result> alone = program.run(Edge::Start, /*threads=*/0),
                               pooled = program.run(Edge::End, /*threads=*/3);
  for (size_t i = 0; i < trials.size(); ++i) {
    SCOPED_TRACE(describe(trials[i]));
    ASSERT_EQ(alone[i].status, OPSMITH_RUN_OK);
    ASSERT_EQ(pooled[i].status, OPSMITH_RUN_OK);
    EXPECT_EQ(alone[i].extents, extentsOf(trials[i]));
    Outcome outcome = checkCall(trials[i], alone[i].call);
    EXPECT_TRUE(outcome.outputBits == outcomeOf(pooled[i].call).outputBits)
        << "the bits depend on the threads, or on where the tensors lie";
    if (trials[i].target == "aarch64")
      continue;
    Call jitted = callKernel(trials[i], Edge::Start);
    EXPECT_TRUE(outcome.outputBits == outcomeOf(jitted).outputBits)
        << "the bits are not those of the JIT";
  }
}

struct Shipped : testing::TestWithParam<std::string> {
  const std::string &target() const { return GetParam(); }
};

TEST_P(Shipped, MatchesTheReferenceOnTheCases) {
  std::vector<Trial> trials;
  for (const Case &known : validCases())
    trials.push_back(trialOf(known.spec, target()));
  checkShipped(trials);
}

TEST_P(Shipped, MatchesTheReferenceOnRandomSpecs) {
  for (uint64_t seed : listSeeds(target() == "cpu" ? 1 : 2)) {
    std::vector<Trial> trials;
    for (const OpInfo &op : allOps())
      trials.push_back(randomTrial(op, target(), seed));
    checkShipped(trials);
  }
}

TEST_P(Shipped, PacksForToomCookOnceOrInEachRun) {
  std::vector<Trial> trials;
  for (const char *constant : {"true", "false"}) {
    std::string json = concat(
        R"({"op": "conv2d", "attrs": {"paddings": 1}, "inputs": {
            "Input": {"shape": [2, 48, 18, 18]},
            "Filter": {"shape": [48, 48, 3, 3], "constant": )",
        constant, "}}}");
    ASSERT_NE(OpSpec::parse(json).emit("schedule", target()).find("toom_cook"),
              std::string::npos);
    trials.push_back(trialOf(json, target()));
  }
  checkShipped(trials);
}

TEST_P(Shipped, ReportsABadIndex) {
  std::vector<Trial> trials;
  for (const OpInfo &op : allOps()) {
    if (op.family != OpFamily::Unpool)
      continue;
    Trial &trial =
        trials.emplace_back(asShipped(trialOf(op.example, target())));
    trial.edit = [](const std::string &label, const reference::View &view) {
      if (label == "Indices")
        std::memset(view.data, 0x7f, view.dtype->bytes);
    };
  }
  Program program(trials);
  for (int threads : {0, 3})
    for (const Program::Result &result : program.run(Edge::End, threads))
      EXPECT_EQ(result.status, OPSMITH_RUN_BAD_INDEX);
}

INSTANTIATE_TEST_SUITE_P(, Shipped, testing::Values("cpu", "aarch64"),
                         [](const auto &info) { return info.param; });

} // namespace opsmith::test
