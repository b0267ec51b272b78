#include "codegen/cpu/Prefetch.h"
#include "dialect/Extents.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace opsmith::codegen {

static constexpr int64_t mostLinesInPiece = 8;

/// What is larger would leave the cache again before it is used.
static constexpr int64_t mostLines = 8192;

static Value recompute(IndexBuilder &builder, Value value, IRMapping &changed,
                       Region *loop) {
  Operation *op = value.getDefiningOp();
  if (changed.contains(value) || !op ||
      !loop->isAncestor(op->getParentRegion()))
    return changed.lookupOrDefault(value);
  for (Value operand : op->getOperands())
    recompute(builder, operand, changed, loop);
  return builder.clone(*op, changed)->getResult(0);
}

Index Prefetcher::inNextStep(Index index) {
  Block *body = builder.getBlock();
  while (isa<scf::IfOp>(body->getParentOp()))
    body = body->getParentOp()->getBlock();
  auto loop = dyn_cast<scf::ForOp>(body->getParentOp());
  Index step = loop ? builder.index(loop.getStep()) : 1;
  IRMapping changed;
  changed.map(body->getArgument(0),
              builder.value(builder.index(body->getArgument(0)) + step));
  return builder.index(
      recompute(builder, builder.value(index), changed, body->getParent()));
}

void Prefetcher::add(const Form &form, const Access &access, bool nextStep) {
  Box box{access.buffer, access.base};
  for (const Dim &dim : access.dims)
    if (!dim.stride.is(0))
      box.origin += form.range(dim).first * dim.stride;

  // From the shortest stride, axes lengthen a row until one leaves a gap.
  SmallVector<std::pair<int64_t, Index>> axes;
  for (int axis : llvm::seq(form.rank())) {
    Index stride;
    for (const Dim &dim : access.dims)
      stride += dim.stride * std::abs(dim.coefficients[axis]);
    if (stride.constantOr(1) < 0 ||
        form.axes[axis].extent.upperBound() > mostLines * lineBytes)
      return;
    if (!stride.is(0) && form.axes[axis].extent.upperBound() > 1)
      axes.emplace_back(form.axes[axis].extent.upperBound(), stride);
  }
  llvm::stable_sort(axes, [](const auto &lhs, const auto &rhs) {
    return std::pair(!lhs.second.isConstant(), typicalValue(lhs.second)) <
           std::pair(!rhs.second.isConstant(), typicalValue(rhs.second));
  });
  box.lineElements = lineBytes / access.elementBytes();
  int64_t row = 1;
  box.axes.emplace_back();
  for (auto [count, stride] : axes) {
    std::pair<int64_t, Index> &last = box.axes.back();
    if (box.axes.size() == 1 &&
        stride.constantOr(INT64_MAX) <= row + box.lineElements)
      row += (count - 1) * stride.constant();
    else if (int64_t steps = typicalValue(stride) /
                             std::max<int64_t>(typicalValue(last.second), 1);
             box.axes.size() > 1 && steps <= last.first &&
             isProduct(stride, last.second, steps))
      last.first += (count - 1) * steps;
    else
      box.axes.emplace_back(count, stride);
  }
  int64_t lines = llvm::divideCeilSigned(row, box.lineElements) +
                  (row % box.lineElements != 0);
  int64_t pieces = llvm::divideCeilSigned(lines, mostLinesInPiece);
  box.lines = llvm::divideCeilSigned(lines, pieces);
  box.axes.front() = {pieces, box.lines * box.lineElements};
  Index total = box.lines;
  for (auto [count, stride] : box.axes)
    total *= count;
  if (total.constant() > mostLines)
    return;
  if (nextStep) {
    Index current = std::exchange(box.origin, inNextStep(box.origin));
    box.isNew = min(max(box.origin - current, current - box.origin), 1);
  }
  box.scope = builder.getBlock();
  boxes.push_back(box);
}

/// Fetches the part of the box that falls to the current register tile.
void Prefetcher::fetchShare(const Box &box) {
  Index tile = 0;
  int64_t tiles = 1, pieces = 1;
  for (Block *block = builder.getBlock(); block != box.scope;
       block = block->getParentOp()->getBlock()) {
    auto loop = cast<scf::ForOp>(block->getParentOp());
    int64_t step = builder.index(loop.getStep()).constant();
    tile += floorDiv(builder.index(loop.getInductionVar()), step) * tiles;
    tiles *= llvm::divideCeilSigned(
        std::clamp<int64_t>(builder.index(loop.getUpperBound()).upperBound(), 1,
                            mostLines),
        step);
  }
  for (auto [count, stride] : box.axes)
    pieces *= count;
  int64_t share = llvm::divideCeilSigned(pieces, tiles);

  OpBuilder::InsertionGuard guard(builder);
  Index first = tile * share;
  Index rest =
      first + openLoop(builder, 0, min(box.isNew * pieces - first, share));
  Index address = box.origin;
  for (auto [number, axis] : llvm::enumerate(box.axes)) {
    Index quotient =
        number + 1 == box.axes.size() ? 0 : floorDiv(rest, axis.first);
    address += (rest - quotient * axis.first) * axis.second;
    rest = quotient;
  }
  for (int64_t line : llvm::seq(box.lines))
    prefetch(builder, box.buffer, address + line * box.lineElements);
}

void Prefetcher::build(Form sum) {
  OpBuilder::InsertionGuard guard(builder);
  openTileLoops(builder, sum);
  for (const Box &box : boxes)
    fetchShare(box);
  sum.build(builder);
}

} // namespace opsmith::codegen
