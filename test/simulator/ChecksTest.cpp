// Each rule that the simulator enforces: a kernel that keeps it, and its twin
// that does not.
#include "test/simulator/Simulation.h"

namespace opsmith::test {

using Checks = Simulation;

static const std::string barrier =
    "\n call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
static const std::string warpBarrier =
    "\n call void @llvm.nvvm.bar.warp.sync(i32 -1)\n";
static const std::string writeOwn = "\n store i32 %t, ptr addrspace(3) %st\n";

/// Copies the shared word of thread `t ^ flip` to Y.
static std::string readOther(int flip) {
  return "%o = xor i32 %t, " + std::to_string(flip) + R"(
    %so = getelementptr i32, ptr addrspace(3) @shared, i32 %o
    %v = load i32, ptr addrspace(3) %so
    store i32 %v, ptr addrspace(1) %yt)";
}

TEST_F(Checks, MissingBarrierBeforeARead) {
  EXPECT_EQ(run(writeOwn + barrier + readOther(32)), "passed");
  EXPECT_EQ(yAt(5), 37);
  EXPECT_EQ(run(writeOwn + readOther(32)),
            "the simulator stopped step0 in block 0, thread 32 at\n"
            "    store i32 %t, ptr addrspace(3) %st, align 4\n"
            "  race: it writes 4 bytes at offset 128 of shared memory, which "
            "thread 0 read, with no barrier since\n"
            "    %v = load i32, ptr addrspace(3) %so, align 4");
}

TEST_F(Checks, MissingBarrierBeforeAnOverwrite) {
  std::string exchange = writeOwn + barrier + readOther(32);
  EXPECT_EQ(run(exchange + barrier + writeOwn), "passed");
  EXPECT_CONTAINS(run(exchange + writeOwn), "race: ");
}

TEST_F(Checks, WarpBarrierOrdersOnlyItsWarp) {
  EXPECT_CONTAINS(run(writeOwn + readOther(1)), "race: ");
  EXPECT_EQ(run(writeOwn + warpBarrier + readOther(1)), "passed");
  EXPECT_CONTAINS(run(writeOwn + warpBarrier + readOther(32)), "race: ");
}

TEST_F(Checks, ReadOfAnotherWarpIsNotHiddenByLaterOnes) {
  EXPECT_CONTAINS(run("%v = load i32, ptr addrspace(3) @shared" + warpBarrier +
                      R"(%last = icmp eq i32 %t, 63
                         br i1 %last, label %write, label %done
                       write:
                         store i32 1, ptr addrspace(3) @shared
                         br label %done
                       done:)"),
                  "which thread 0 read");
}

TEST_F(Checks, AtomicsRaceOnlyWithOtherAccesses) {
  std::string atomic =
      "%old = atomicrmw max ptr addrspace(3) @shared, i32 %t monotonic\n";
  std::string read = R"(%v = load i32, ptr addrspace(3) @shared
                        store i32 %v, ptr addrspace(1) %yt)";
  EXPECT_EQ(run(atomic + barrier + read), "passed");
  EXPECT_EQ(yAt(0), 63);
  EXPECT_CONTAINS(run(atomic + read), "race: ");
}

TEST_F(Checks, AsynchronousCopyNeedsItsWaitAndThenABarrier) {
  std::string copy = R"(
    call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %st,
                                                     ptr addrspace(1) %xt))";
  std::string commit = "\n call void @llvm.nvvm.cp.async.commit.group()\n";
  auto wait = [](int pending) {
    return "\n call void @llvm.nvvm.cp.async.wait.group(i32 " +
           std::to_string(pending) + ")\n";
  };
  EXPECT_EQ(run(copy + commit + commit + wait(1) + barrier + readOther(32)),
            "passed");
  EXPECT_EQ(yAt(1), 33);
  EXPECT_EQ(run(copy + commit + wait(0) + readOther(0)), "passed");
  for (const std::string &tooLittle : {commit, commit + wait(1), wait(0)})
    EXPECT_CONTAINS(run(copy + tooLittle + barrier + readOther(0)),
                    "is still copying");
  EXPECT_CONTAINS(run(copy + commit + barrier + wait(0) + readOther(32)),
                  "race: ");
}

/// Reads 8 bytes at `offset` from `base`.
static std::string loadAt(const std::string &type, const std::string &base,
                          int offset, int alignment = 4) {
  return "%p = getelementptr i8, " + type + " " + base + ", i32 " +
         std::to_string(offset) + "\n %v = load i64, " + type + " %p, align " +
         std::to_string(alignment);
}

TEST_F(Checks, GlobalBounds) {
  EXPECT_EQ(run(loadAt("ptr addrspace(1)", "%y", 4088)), "passed");
  EXPECT_CONTAINS(
      run(loadAt("ptr addrspace(1)", "%y", 4092)),
      "out of bounds: it reads 8 bytes at offset 4092 of Y, which has 4096");
  EXPECT_CONTAINS(run(loadAt("ptr addrspace(1)", "%x", -4)), "offset -4 of X");
  EXPECT_CONTAINS(run("store i32 1, ptr addrspace(1) %xt"),
                  "of X, which is read-only");
}

TEST_F(Checks, SharedBounds) {
  EXPECT_EQ(run(loadAt("ptr addrspace(3)", "@shared", 4088)), "passed");
  for (int offset : {-4, 4092})
    EXPECT_CONTAINS(run(loadAt("ptr addrspace(3)", "@shared", offset)),
                    "of shared memory, which has 4096");
}

TEST_F(Checks, Alignment) {
  EXPECT_EQ(run(loadAt("ptr addrspace(1)", "%x", 12, 4)), "passed");
  EXPECT_CONTAINS(run(loadAt("ptr addrspace(1)", "%x", 12, 8)),
                  "misaligned: it reads 8 bytes at 4 past a multiple of 8");
}

TEST_F(Checks, BarrierThatSomeThreadsSkip) {
  auto below = [](int count) {
    return "%c = icmp ult i32 %t, " + std::to_string(count) +
           "\n br i1 %c, label %wait, label %done\n wait:" + barrier +
           "br label %done\n done:";
  };
  EXPECT_EQ(run(below(64)), "passed");
  EXPECT_CONTAINS(run(below(32)), "but thread 32 is at\n    its end");
  EXPECT_CONTAINS(run(below(40)), "but thread 40 is at\n    its end");
}

TEST_F(Checks, EachBlockStartsWithPoisonedSharedMemory) {
  EXPECT_EQ(run(R"(%v = load i32, ptr addrspace(3) %st
                   store i32 %v, ptr addrspace(1) %yt)" +
                    writeOwn,
                32, 2),
            "passed");
  EXPECT_EQ(yAt(3), -1);
}

TEST_F(Checks, EveryTaskRunsOnceAndMayFlag) {
  EXPECT_EQ(run(R"(%p = getelementptr i32, ptr addrspace(1) %y, i32 %task
                   %old = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic
                   %f = inttoptr i64 %flag to ptr addrspace(1)
                   store i32 1, ptr addrspace(1) %f)",
                32, 11),
            "flagged");
  for (int task = 0; task < 12; ++task)
    EXPECT_EQ(yAt(task), task < 11 ? 32 : 0);
}

TEST_F(Checks, UnknownInstructionIsNamed) {
  EXPECT_CONTAINS(run("%c = call i32 @llvm.nvvm.read.ptx.sreg.smid()"),
                  "read.ptx.sreg.smid");
}

} // namespace opsmith::test
