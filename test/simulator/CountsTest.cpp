#include "test/simulator/Simulation.h"

namespace opsmith::test {

using Counts = Simulation;

/// Lane t loads `type` from `stride * t` bytes past `base`.
static std::string strided(const std::string &base, const std::string &type,
                           int stride) {
  std::string pointer =
      base == "@shared" ? "ptr addrspace(3) " : "ptr addrspace(1) ";
  return "%o = mul i32 %t, " + std::to_string(stride) +
         "\n %p = getelementptr i8, " + pointer + base +
         ", i32 %o\n %v = load " + type + ", " + pointer + "%p";
}

TEST_F(Counts, Sectors) {
  for (auto [stride, counts] :
       {std::pair{0, "sectors=1 excess_sectors=0"},
        {4, "sectors=4 excess_sectors=0"},
        {8, "sectors=8 excess_sectors=4\n    4 from %v"},
        {64, "sectors=32 excess_sectors=28"}}) {
    ASSERT_EQ(run(strided("%x", "i32", stride), 32), "passed");
    EXPECT_CONTAINS(stats, std::string("global loads: requests=1 ") + counts);
  }
}

TEST_F(Counts, BankConflicts) {
  for (auto [type, stride, counts] :
       {std::tuple{"i32", 0, "passes=1 bank_conflicts=0"},
        {"i16", 2, "passes=1 bank_conflicts=0"},
        {"i32", 8, "passes=2 bank_conflicts=1"},
        {"i32", 128, "passes=32 bank_conflicts=31"},
        {"i32", 124, "passes=1 bank_conflicts=0"},
        {"<4 x i32>", 16, "passes=4 bank_conflicts=0"},
        {"<4 x i32>", 64, "passes=16 bank_conflicts=12"}}) {
    ASSERT_EQ(run(strided("@shared", type, stride), 32), "passed");
    EXPECT_CONTAINS(stats, std::string("shared memory: requests=1 ") + counts);
  }
}

// Each lane stores once, but only in the trip that its parity picks.
TEST_F(Counts, TripsOfALoopAreRequestsOfTheirOwn) {
  ASSERT_EQ(run(R"(br label %loop
                 loop:
                   %i = phi i32 [0, %entry], [%next, %latch]
                   %parity = and i32 %t, 1
                   %mine = icmp eq i32 %parity, %i
                   br i1 %mine, label %write, label %latch
                 write:
                   store i32 %i, ptr addrspace(1) %yt
                   br label %latch
                 latch:
                   %next = add i32 %i, 1
                   %more = icmp ult i32 %next, 2
                   br i1 %more, label %loop, label %done
                 done:)",
                32),
            "passed");
  EXPECT_CONTAINS(stats, "stores: requests=2 sectors=8 excess_sectors=4");
}

} // namespace opsmith::test
