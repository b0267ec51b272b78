// The edge cases in test/cases, and each op's example.
#include "test/Cases.h"
#include "test/numerics/Trial.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace opsmith::test {

static void runWithConstantsBound(std::string_view json) {
  Trial trial{parseSpec(json)};
  for (InputSpec &input : trial.spec.inputs) {
    if (std::ranges::count(input.shape, openExtent)) {
      trial.compiled = parseSpec(json);
      std::ranges::replace(input.shape, openExtent, 7);
    }
    if (input.constant)
      trial.bound.push_back(input.label());
  }
  runTrial(trial);
}

class Valid : public testing::TestWithParam<Case> {};

TEST_P(Valid, MatchesTheReference) { runWithConstantsBound(GetParam().spec); }

INSTANTIATE_TEST_SUITE_P(Cases, Valid, testing::ValuesIn(validCases()),
                         testing::PrintToStringParamName());

TEST(Examples, MatchTheReference) {
  for (const OpInfo &op : allOps())
    runWithConstantsBound(op.example);
}

} // namespace opsmith::test
