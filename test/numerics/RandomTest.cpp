// Seeded random specs of every op, in random layouts, against the reference.
#include "test/numerics/Dice.h"
#include "test/numerics/TargetTest.h"
#include "test/numerics/Trials.h"

namespace opsmith::test {

using Random = TargetTest;

TEST_P(Random, MatchesTheReference) {
  for (uint64_t seed : listSeeds(target() == "cpu" ? 10 : 3))
    runTrial(randomTrial(findOp(subject()), target(), seed));
}

OPSMITH_ON_EVERY_TARGET(Random, namesOf(allOps()));

} // namespace opsmith::test
