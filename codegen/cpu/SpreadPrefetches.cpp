#include "codegen/cpu/Passes.h"
#include "codegen/form/Form.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPREADPREFETCHES
#include "codegen/cpu/Passes.h.inc"

/// A core goes on past about this many misses without waiting for the first.
static constexpr int64_t linesInFlight = 12;

namespace {
/// Some iterations of a loop of prefetches.
struct Share {
  scf::ForOp loop;
  Index first, count;
};
using Shares = SmallVector<Share, 3>;
} // namespace

static int64_t linesInStep(scf::ForOp loop) {
  return llvm::range_size(loop.getOps<memref::PrefetchOp>());
}

static int64_t linesIn(const Shares &shares) {
  Index lines;
  for (const Share &share : shares)
    lines += Index(share.count.upperBound()) * linesInStep(share.loop);
  return lines.constant();
}

/// Part number `part` of `parts` equal ones.
static Shares partOf(Shares shares, Index part, Index parts) {
  for (Share &share : shares) {
    int64_t whole = share.count.upperBound();
    // In 256ths of an iteration, so that no part waits for a division.
    constexpr int64_t one = 256;
    Index size = min(ceilDiv(whole * one, max(parts, 1)), whole * one);
    Index begin = floorDiv(part * size, one),
          end = min(floorDiv((part + 1) * size, one), share.count);
    share.first += begin;
    share.count = min(end - begin, ceilDiv(size, one));
  }
  return shares;
}

static void fetch(IndexBuilder &builder, const Shares &shares) {
  for (Share share : shares) {
    OpBuilder::InsertionGuard guard(builder);
    Index step = openLoop(builder, share.first, share.first + share.count);
    IRMapping mapping;
    mapping.map(share.loop.getInductionVar(), builder.value(step));
    for (Operation &op : share.loop.getBody()->without_terminator())
      builder.clone(op, mapping);
  }
}

/// The first loop that carries sums, or branch with one, from `op` on.
static Operation *findSum(Operation *op) {
  for (; op; op = op->getNextNode()) {
    if (isa<scf::ForOp>(op) && op->getNumResults() > 0)
      return op;
    if (auto branch = dyn_cast<scf::IfOp>(op);
        branch && branch.elseBlock() && findSum(&branch.thenBlock()->front()))
      return op;
  }
  return nullptr;
}

/// Makes `loop` go `period` iterations at a time, inside a new loop. Leaves the
/// builder between the two, and returns the number of the period.
static Index cutIntoPeriods(IndexBuilder &builder, scf::ForOp loop,
                            Index periods, int64_t period) {
  builder.setInsertionPoint(loop);
  Value zero = builder.value(0), count = builder.value(periods);
  auto outer = scf::ForOp::create(builder, zero, count, builder.value(1),
                                  loop.getInitArgs());
  loop.replaceAllUsesWith(outer.getResults());
  builder.setInsertionPointToEnd(outer.getBody());
  loop->moveBefore(scf::YieldOp::create(builder, loop.getResults()));
  loop.getInitArgsMutable().assign(outer.getRegionIterArgs());
  builder.setInsertionPoint(loop);
  Index number = builder.index(outer.getInductionVar());
  Index first = builder.index(loop.getLowerBound()) + number * period;
  loop.setLowerBound(builder.value(first));
  loop.setUpperBound(
      builder.value(min(first + period, builder.index(loop.getUpperBound()))));
  return number;
}

/// Builds the prefetches within the sum that follows `start`.
static void spread(IndexBuilder &builder, Operation *start,
                   const Shares &shares) {
  Operation *sum = findSum(start);
  int64_t bursts = llvm::divideCeilSigned(linesIn(shares), linesInFlight);
  builder.setInsertionPoint(start);
  if (!sum || bursts <= 1)
    return fetch(builder, shares);
  auto loop = dyn_cast<scf::ForOp>(sum);
  if (!loop) {
    for (Region &branch : sum->getRegions())
      spread(builder, &branch.front().front(), shares);
    return;
  }

  builder.setInsertionPoint(loop);
  Index begin = builder.index(loop.getLowerBound()),
        end = builder.index(loop.getUpperBound());
  Index steps = end - begin;
  int64_t mostSteps = end.upperBound();
  if (mostSteps == INT64_MAX || mostSteps < 1)
    return fetch(builder, shares);
  // Only a gate is often closed.
  if (mostSteps == 1 && !steps.isConstant())
    fetch(builder, partOf(shares, max(steps, 0), 1));
  int64_t period = mostSteps / bursts;
  if (period > 1) {
    Index periods = ceilDiv(steps, period);
    Index part = cutIntoPeriods(builder, loop, periods, period);
    return fetch(builder, partOf(shares, part, periods));
  }
  Operation *first = &loop.getBody()->front();
  builder.setInsertionPoint(first);
  spread(builder, first,
         partOf(shares, builder.index(loop.getInductionVar()) - begin, steps));
}

namespace {
struct SpreadPrefetches : impl::SpreadPrefetchesBase<SpreadPrefetches> {
  void runOnOperation() override {
    IndexBuilder builder(getOperation().front());
    llvm::MapVector<Block *, Shares> sharesIn;
    getOperation().walk([&](scf::ForOp loop) {
      auto isFetching = [](Operation &op) {
        return isa<memref::PrefetchOp>(op) || isMemoryEffectFree(&op);
      };
      if (linesInStep(loop) > 0 && loop.getNumResults() == 0 &&
          llvm::all_of(*loop.getBody(), isFetching))
        sharesIn[loop->getBlock()].push_back(
            {loop, 0, builder.index(loop.getUpperBound())});
    });
    for (Shares &shares : llvm::make_second_range(sharesIn)) {
      spread(builder, shares.back().loop->getNextNode(), shares);
      for (Share &share : shares)
        share.loop.erase();
    }
  }
};
} // namespace

} // namespace opsmith::codegen
