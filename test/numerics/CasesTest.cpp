// The edge cases in test/cases, and each op's example.
#include "test/Cases.h"
#include "test/numerics/TargetTest.h"

#include <algorithm>

namespace opsmith::test {

static void runWithConstantsBound(std::string_view json,
                                  const std::string &target) {
  Trial trial{.spec = parseSpec(json), .target = target};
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

static const std::vector<Case> cases = validCases();

using Valid = TargetTest;

TEST_P(Valid, MatchesTheReference) {
  runWithConstantsBound(std::ranges::find(cases, subject(), &Case::name)->spec,
                        target());
}

OPSMITH_ON_EVERY_TARGET(Valid, namesOf(cases));

TEST(Examples, MatchTheReference) {
  for (const OpInfo &op : allOps())
    runWithConstantsBound(op.example, "cpu");
}

} // namespace opsmith::test
