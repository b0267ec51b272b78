// The edge cases in test/cases, and each op's example.
#include "test/Cases.h"
#include "test/numerics/TargetTest.h"
#include "test/numerics/Trials.h"

#include <algorithm>

namespace opsmith::test {

static const std::vector<Case> cases = validCases();

using Valid = TargetTest;

TEST_P(Valid, MatchesTheReference) {
  runTrial(trialOf(std::ranges::find(cases, subject(), &Case::name)->spec,
                   target()));
}

OPSMITH_ON_EVERY_TARGET(Valid, namesOf(cases));

TEST(Examples, MatchTheReference) {
  for (const OpInfo &op : allOps())
    runTrial(trialOf(op.example, "cpu"));
}

} // namespace opsmith::test
