// Results that the PTX manual fixes.
#include "test/simulator/Simulation.h"

#include "runtime/gpu/simulator/TensorCore.h"

#include <bit>

namespace opsmith::test {

using Instructions = Simulation;

static std::string storeResult(const std::string &call) {
  return "%v = call i32 @llvm.nvvm." + call +
         "\n store i32 %v, ptr addrspace(1) %yt";
}

TEST_F(Instructions, Shuffles) {
  // The last operand is 0x181f for segments of eight lanes.
  for (auto [mode, operands, lane, source] :
       {std::tuple{"bfly", "5, i32 31", 3, 6},
        {"idx", "9, i32 31", 3, 9},
        {"idx", "9, i32 6175", 20, 17},
        {"down", "2, i32 31", 29, 31},
        {"down", "2, i32 31", 30, 30},
        {"down", "2, i32 6175", 6, 6},
        {"up", "2, i32 0", 2, 0},
        {"up", "2, i32 0", 1, 1}}) {
    ASSERT_EQ(run(storeResult(std::string("shfl.sync.") + mode +
                              ".i32(i32 -1, i32 %t, i32 " + operands + ")")),
              "passed");
    EXPECT_EQ(yAt(32 + lane), 32 + source) << mode << ' ' << operands;
  }
}

TEST_F(Instructions, VotesOfAWarpAndOfABlock) {
  for (auto [call, first, second] :
       {std::tuple{"vote.any.sync(i32 -1", 0, 1},
        {"vote.all.sync(i32 -1", 0, 0},
        {"barrier.cta.red.or.aligned.all(i32 0", 1, 1},
        {"barrier.cta.red.and.aligned.all(i32 0", 0, 0}}) {
    ASSERT_EQ(run(std::string("%c = icmp eq i32 %t, 40\n"
                              "%b = call i1 @llvm.nvvm.") +
                  call + R"(, i1 %c)
                     %v = zext i1 %b to i32
                     store i32 %v, ptr addrspace(1) %yt)"),
              "passed");
    EXPECT_EQ(std::pair(yAt(0), yAt(63)), std::pair(first, second)) << call;
  }
}

TEST_F(Instructions, PermuteBytes) {
  ASSERT_EQ(
      run(storeResult("prmt(i32 u0x83020100, i32 u0x07060504, i32 u0xb316)")),
      "passed");
  EXPECT_EQ(yAt<uint32_t>(0), 0xff830106);
}

TEST_F(Instructions, Tf32RoundsTiesAwayFromZero) {
  fillX<uint32_t>([](int i) { return 0xbf800fffU + i; });
  ASSERT_EQ(run("%f = load float, ptr addrspace(1) %xt\n" +
                storeResult("f2tf32.rna(float %f)")),
            "passed");
  EXPECT_EQ(yAt<uint32_t>(0), 0xbf800000);
  EXPECT_EQ(yAt<uint32_t>(1), 0xbf802000);
}

TEST_F(Instructions, BfloatRoundsTiesToEven) {
  fillX<uint32_t>([](int i) { return 0x3f808000U + (i << 16); });
  ASSERT_EQ(run(R"(%f = load float, ptr addrspace(1) %xt
                   %h = fptrunc float %f to bfloat
                   store bfloat %h, ptr addrspace(1) %yt)"),
            "passed");
  EXPECT_EQ(yAt(0), 0x3f80);
  EXPECT_EQ(yAt(1), 0x3f82);
}

TEST_F(Instructions, AsynchronousCopyFillsWithZeros) {
  ASSERT_EQ(run(R"(
    %from = getelementptr i32, ptr addrspace(1) %x, i32 8
    %to = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %t
    call void @llvm.nvvm.cp.async.cg.shared.global.16.s(
        ptr addrspace(3) %to, ptr addrspace(1) %from, i32 8)
    call void @llvm.nvvm.cp.async.wait.all()
    %v = load <4 x i32>, ptr addrspace(3) %to
    %out = getelementptr <4 x i32>, ptr addrspace(1) %y, i32 %t
    store <4 x i32> %v, ptr addrspace(1) %out)"),
            "passed");
  EXPECT_EQ((yAt<std::array<int32_t, 4>>(7)), (std::array{8, 9, 0, 0}));
}

static int valueAt(int position) { return position * position % 13 - 6; }

// X holds A, 16 x 16, and then B, 16 x 8, both by rows. It comes out right only
// if the layouts of `ldmatrix`, plain and transposed, fit those of `mma`.
TEST_F(Instructions, LoadedMatricesMultiply) {
  fillX<uint16_t>([](int i) {
    return uint16_t(std::bit_cast<uint32_t>(float(valueAt(i))) >> 16);
  });
  ASSERT_EQ(run(R"(
    %from = getelementptr <8 x i32>, ptr addrspace(1) %x, i32 %t
    %to = getelementptr <8 x i32>, ptr addrspace(3) @shared, i32 %t
    %part = load <8 x i32>, ptr addrspace(1) %from
    store <8 x i32> %part, ptr addrspace(3) %to
    call void @llvm.nvvm.bar.warp.sync(i32 -1)
    %row = and i32 %t, 15
    %side = lshr i32 %t, 4
    %pa = getelementptr [2 x i128], ptr addrspace(3) @shared, i32 %row, i32 %side
    %pb = getelementptr [32 x i128], ptr addrspace(3) @shared, i32 1, i32 %row
    %a = call {i32, i32, i32, i32}
        @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %pa)
    %b = call {i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.trans.b16.p3(
        ptr addrspace(3) %pb)
    %a0 = extractvalue {i32, i32, i32, i32} %a, 0
    %a1 = extractvalue {i32, i32, i32, i32} %a, 1
    %a2 = extractvalue {i32, i32, i32, i32} %a, 2
    %a3 = extractvalue {i32, i32, i32, i32} %a, 3
    %b0 = extractvalue {i32, i32} %b, 0
    %b1 = extractvalue {i32, i32} %b, 1
    %d = call {float, float, float, float} @llvm.nvvm.mma.m16n8k16.row.col.bf16(
        i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1,
        float 0.0, float 100.0, float 200.0, float 300.0)
    %out = getelementptr <4 x float>, ptr addrspace(1) %y, i32 %t
    store {float, float, float, float} %d, ptr addrspace(1) %out)",
                32),
            "passed");
  for (int lane = 0; lane < 32; ++lane)
    for (int i = 0; i < 4; ++i) {
      int row = lane / 4 + (i < 2 ? 0 : 8), column = lane % 4 * 2 + i % 2;
      int sum = 100 * i;
      for (int k = 0; k < 16; ++k)
        sum += valueAt(16 * row + k) * valueAt(256 + 8 * k + column);
      EXPECT_EQ(yAt<float>(4 * lane + i), sum) << row << ", " << column;
    }
  EXPECT_CONTAINS(stats, "mma=1");
}

/// Element (0, 0) of a TF32 product in which only `lhs` * `rhs` is not zero.
static float multiplyTf32(float lhs, float rhs, float sum) {
  std::array<std::array<uint64_t, 10>, warpThreads> words{};
  words[0][0] = std::bit_cast<uint32_t>(lhs);
  words[0][4] = std::bit_cast<uint32_t>(rhs);
  words[0][6] = std::bit_cast<uint32_t>(sum);
  std::array<uint64_t *, warpThreads> lanes;
  for (int lane = 0; lane < warpThreads; ++lane)
    lanes[lane] = words[lane].data();
  multiplyAndAccumulate(simulator::Multiplicand::Tf32, 16, 8, lanes);
  return std::bit_cast<float>(uint32_t(words[0][0]));
}

TEST(TensorCore, TruncatesOperandsAndSums) {
  EXPECT_EQ(multiplyTf32(1 + 0x1.ep-11F, 3, 0), 3);
  EXPECT_EQ(multiplyTf32(0x1.cp-24F, 1, 1), 1);
  EXPECT_EQ(multiplyTf32(0x1.cp-23F, -1, -1), -1 - 0x1p-23F);
  EXPECT_EQ(multiplyTf32(0x1p100F, 0x1p100F, 1), __builtin_inff());
}

} // namespace opsmith::test
