#include "runtime/gpu/simulator/Instructions.h"

#include "runtime/gpu/simulator/TensorCore.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace opsmith::simulator {

using Threads = std::span<Thread>;

// Each thread by itself.

static void readThreadNumber(Block &, Threads one) {
  one[0].words[0] = one[0].number;
}

static void readLane(Block &, Threads one) {
  one[0].words[0] = one[0].number % warpThreads;
}

static void readThreadCount(Block &block, Threads one) {
  one[0].words[0] = block.grid.function.threads;
}

static void readBlockNumber(Block &block, Threads one) {
  one[0].words[0] = block.number;
}

/// To the nearest, and ties away from zero.
static void roundToTf32(Block &, Threads one) {
  uint64_t &word = one[0].words[0];
  word = std::isnan(std::bit_cast<float>(uint32_t(word)))
             ? 0x7fffe000
             : (word + 0x1000) & tf32Bits;
}

/// Each of four digits picks one of eight bytes, or that byte's sign.
static void permuteBytes(Block &, Threads one) {
  uint64_t *words = one[0].words;
  uint64_t bytes = words[1] << 32 | uint32_t(words[0]);
  words[0] = 0;
  for (int i = 0; i < 4; ++i) {
    uint64_t digit = words[2] >> 4 * i, byte = bytes >> 8 * (digit & 7) & 0xff;
    words[0] |= (digit & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
}

template <int32_t Bytes, bool HasSourceSize>
static void copyAsync(Block &block, Threads one) {
  const uint64_t *words = one[0].words;
  block.beginCopy(one[0], {int64_t(words[0]), Bytes, Bytes, RequestKind::Store},
                  int64_t(words[1]), HasSourceSize ? int32_t(words[2]) : Bytes);
}

static void commitGroup(Block &, Threads one) { ++one[0].committedGroups; }

static void waitGroup(Block &block, Threads one) {
  block.endCopies(one[0], one[0].committedGroups - int32_t(one[0].words[0]));
}

static void waitAll(Block &block, Threads one) {
  block.endCopies(one[0], ++one[0].committedGroups);
}

// A warp.

static void requireAllLanes(Threads lanes) {
  for (const Thread &lane : lanes)
    if (uint32_t(lane.words[0]) != UINT32_MAX)
      throw std::runtime_error("the simulator takes only a mask of all lanes");
}

static void synchronizeWarp(Block &block, Threads lanes) {
  requireAllLanes(lanes);
  block.shared.synchronizeWarp(lanes[0].number / warpThreads);
}

namespace {
enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };
enum class Vote : uint8_t { Any, All };
} // namespace

template <Shuffle Mode>
static void shuffle(Block &, Threads lanes) {
  requireAllLanes(lanes);
  for (int lane = 0; lane < warpThreads; ++lane) {
    uint64_t *words = lanes[lane].words;
    int operand = words[2] & 31, clamp = words[3] & 31;
    int segmentBits = words[3] >> 8 & 31, first = lane & segmentBits;
    int limit = first | (clamp & ~segmentBits);
    int source = Mode == Shuffle::Up     ? lane - operand
                 : Mode == Shuffle::Down ? lane + operand
                 : Mode == Shuffle::Butterfly
                     ? lane ^ operand
                     : first | (operand & ~segmentBits);
    bool isInRange = Mode == Shuffle::Up ? source >= limit : source <= limit;
    words[0] = lanes[isInRange ? source : lane].words[1];
  }
}

/// The predicate is the second operand, for a warp and for a block.
template <Vote Mode>
static void shareVerdict(Threads threads) {
  auto holds = [](const Thread &thread) { return (thread.words[1] & 1) != 0; };
  bool verdict = Mode == Vote::Any ? std::ranges::any_of(threads, holds)
                                   : std::ranges::all_of(threads, holds);
  for (Thread &thread : threads)
    thread.words[0] = verdict;
}

template <Vote Mode>
static void vote(Block &, Threads lanes) {
  requireAllLanes(lanes);
  shareVerdict<Mode>(lanes);
}

/// Lanes 8m to 8m + 7 give the rows of matrix m, which has 8 x 8 elements of 16
/// bits. Four lanes in turn get one row, or one column.
template <int Matrices, bool Transposes>
static void loadMatrices(Block &block, Threads lanes) {
  constexpr int side = 8, rowBytes = 16;
  uint16_t rows[Matrices * side][side];
  for (int row = 0; row < Matrices * side; ++row) {
    Request request{int64_t(lanes[row].words[0]), rowBytes, rowBytes,
                    RequestKind::Load};
    std::memcpy(rows[row], block.locateShared(lanes[row], request), rowBytes);
  }
  for (int lane = 0; lane < warpThreads; ++lane)
    for (int matrix = 0; matrix < Matrices; ++matrix) {
      auto element = [&](int along) -> uint32_t {
        return Transposes ? rows[matrix * side + along][lane / 4]
                          : rows[matrix * side + lane / 4][along];
      };
      lanes[lane].words[matrix] =
          element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
    }
}

template <Multiplicand Type, int Rows, int Depth>
static void multiply(Block &block, Threads lanes) {
  std::array<uint64_t *, warpThreads> fragments;
  std::ranges::transform(lanes, fragments.begin(), &Thread::words);
  multiplyAndAccumulate(Type, Rows, Depth, fragments);
  if (block.grid.counts)
    ++block.grid.counts->matrixProducts;
}

// A block.

static void synchronizeBlock(Block &block, Threads) {
  block.shared.synchronizeBlock();
  if (block.grid.counts)
    ++block.grid.counts->barriers;
}

template <Vote Mode>
static void synchronizeAndVote(Block &block, Threads threads) {
  synchronizeBlock(block, threads);
  shareVerdict<Mode>(threads);
}

const Instruction *findInstruction(std::string_view name) {
  using enum Multiplicand;
  constexpr Scope thread = Scope::Thread, warp = Scope::Warp,
                  block = Scope::Block;
  static const std::map<std::string_view, Instruction> instructions = {
      {"read.ptx.sreg.tid.x", {thread, readThreadNumber}},
      {"read.ptx.sreg.laneid", {thread, readLane}},
      {"read.ptx.sreg.ntid.x", {thread, readThreadCount}},
      {"read.ptx.sreg.ctaid.x", {thread, readBlockNumber}},
      {"f2tf32.rna", {thread, roundToTf32}},
      {"prmt", {thread, permuteBytes}},

      {"cp.async.ca.shared.global.4", {thread, copyAsync<4, false>}},
      {"cp.async.ca.shared.global.8", {thread, copyAsync<8, false>}},
      {"cp.async.ca.shared.global.16", {thread, copyAsync<16, false>}},
      {"cp.async.cg.shared.global.16", {thread, copyAsync<16, false>}},
      {"cp.async.ca.shared.global.4.s", {thread, copyAsync<4, true>}},
      {"cp.async.ca.shared.global.8.s", {thread, copyAsync<8, true>}},
      {"cp.async.ca.shared.global.16.s", {thread, copyAsync<16, true>}},
      {"cp.async.cg.shared.global.16.s", {thread, copyAsync<16, true>}},
      {"cp.async.commit.group", {thread, commitGroup}},
      {"cp.async.wait.group", {thread, waitGroup}},
      {"cp.async.wait.all", {thread, waitAll}},

      {"bar.warp.sync", {warp, synchronizeWarp}},
      {"shfl.sync.up.i32", {warp, shuffle<Shuffle::Up>}},
      {"shfl.sync.up.f32", {warp, shuffle<Shuffle::Up>}},
      {"shfl.sync.down.i32", {warp, shuffle<Shuffle::Down>}},
      {"shfl.sync.down.f32", {warp, shuffle<Shuffle::Down>}},
      {"shfl.sync.bfly.i32", {warp, shuffle<Shuffle::Butterfly>}},
      {"shfl.sync.bfly.f32", {warp, shuffle<Shuffle::Butterfly>}},
      {"shfl.sync.idx.i32", {warp, shuffle<Shuffle::Index>}},
      {"shfl.sync.idx.f32", {warp, shuffle<Shuffle::Index>}},
      {"vote.any.sync", {warp, vote<Vote::Any>}},
      {"vote.all.sync", {warp, vote<Vote::All>}},

      {"ldmatrix.sync.aligned.m8n8.x1.b16", {warp, loadMatrices<1, false>}},
      {"ldmatrix.sync.aligned.m8n8.x2.b16", {warp, loadMatrices<2, false>}},
      {"ldmatrix.sync.aligned.m8n8.x4.b16", {warp, loadMatrices<4, false>}},
      {"ldmatrix.sync.aligned.m8n8.x1.trans.b16",
       {warp, loadMatrices<1, true>}},
      {"ldmatrix.sync.aligned.m8n8.x2.trans.b16",
       {warp, loadMatrices<2, true>}},
      {"ldmatrix.sync.aligned.m8n8.x4.trans.b16",
       {warp, loadMatrices<4, true>}},
      {"mma.m16n8k16.row.col.f32.f32", {warp, multiply<Float16, 16, 16>}},
      {"mma.m16n8k16.row.col.bf16", {warp, multiply<Bfloat16, 16, 16>}},
      {"mma.m16n8k8.row.col.tf32", {warp, multiply<Tf32, 16, 8>}},
      {"mma.m8n8k4.row.col.f64", {warp, multiply<Float64, 8, 4>}},

      {"barrier.cta.sync.aligned.all", {block, synchronizeBlock}},
      {"barrier.cta.red.or.aligned.all",
       {block, synchronizeAndVote<Vote::Any>}},
      {"barrier.cta.red.and.aligned.all",
       {block, synchronizeAndVote<Vote::All>}}};
  auto found = instructions.find(name);
  return found == instructions.end() ? nullptr : &found->second;
}

} // namespace opsmith::simulator
