// Seeded random specs of every op, in random layouts, against the reference.
#include "opsmith/opsmith.hpp"
#include "test/numerics/Dice.h"
#include "test/numerics/TargetTest.h"
#include "test/numerics/Trials.h"

namespace opsmith::test {

using Random = TargetTest;

TEST_P(Random, MatchesTheReference) {
  for (uint64_t seed : listSeeds(target() == "cpu" ? 10 : 3))
    runTrial(randomTrial(findOp(subject()), target(), seed));
}

TEST(Trials, RunTheQuickTierToo) {
  if (!__builtin_cpu_supports("x86-64-v3"))
    GTEST_SKIP() << "this CPU has no quick tier";
  auto countQuickCompiles = [] {
    opsmith_cache_info info;
    throwOnError(opsmith_get_cache_info(&info));
    return info.quick_compiles;
  };
  int64_t before = countQuickCompiles();
  runTrial(randomTrial(findOp("conv2d"), "cpu", /*seed=*/0));
  EXPECT_GT(countQuickCompiles(), before);
}

OPSMITH_ON_EVERY_TARGET(Random, namesOf(allOps()));

} // namespace opsmith::test
