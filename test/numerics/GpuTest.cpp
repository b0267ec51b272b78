// Paths of the GPU's code generator that small random specs seldom reach.
#include "test/numerics/Dice.h"
#include "test/numerics/Trial.h"

#include <gtest/gtest.h>

#include <cmath>

namespace opsmith::test {

static Trial simulated(const char *json) {
  return {.spec = parseSpec(json), .target = "sim:sm_80"};
}

// Splitting an infinity makes NaN, which relu would keep. So does the zero that
// stands in for the tap which one of the two phases lacks.
TEST(TensorCores, GiveThePlainSumOfAnInfinity) {
  for (Math math : {Math::Default, Math::Tf32}) {
    Trial trial = simulated(R"({"op": "conv1d_transpose", "inputs": {
        "Input": {"shape": [1, 16, 40]}, "Filter": {"shape": [16, 4, 3]}},
        "attrs": {"strides": 2, "fuse_activation": "relu"}})");
    trial.spec.options.math = math;
    trial.edit = [](const std::string &label, const reference::View &view) {
      reference::forEachElement(view, [&](int64_t number, void *element) {
        if (label == "Input" && number == 57)
          *static_cast<float *>(element) = -INFINITY;
      });
    };
    std::optional<Outcome> outcome = runTrial(trial);
    ASSERT_TRUE(outcome);
    const std::vector<double> &values = outcome->numbers["Output"].values;
    EXPECT_EQ(
        std::ranges::count_if(values, [](double x) { return std::isnan(x); }),
        0);
    EXPECT_GT(std::ranges::count(values, INFINITY), 0);
  }
}

TEST(Slabs, FindSourcesAnywhereInTheirPlane) {
  constexpr int64_t positions = 100 * 140;
  for (int64_t rarity : {1, 2000}) {
    Trial trial = simulated(R"({"op": "unpool", "inputs": {
        "X": {"shape": [1, 2, 50, 70]},
        "Indices": {"shape": [1, 2, 50, 70], "dtype": "int64"}},
        "attrs": {"ksize": 2, "strides": 2}})");
    trial.edit = [=](const std::string &label, const reference::View &view) {
      Dice dice(1);
      reference::forEachElement(view, [&](int64_t, void *element) {
        if (label == "Indices" && dice.oneIn(rarity))
          *static_cast<int64_t *>(element) = dice.between(0, positions - 1);
      });
    };
    runTrial(trial);
  }
}

// Each address fits 32 bits, but a position times the last stride does not.
TEST(Slabs, ReadATransposedPlaneWithALongStride) {
  runTrial(simulated(R"({"op": "unpool", "inputs": {
      "X": {"shape": [1, 1, 512, 2]},
      "Indices": {"shape": [1, 1, 512, 2], "dtype": "int32",
                  "strides": [0, 0, 1, 3000000]}},
      "attrs": {"ksize": 1, "strides": 1}})"));
}

} // namespace opsmith::test
