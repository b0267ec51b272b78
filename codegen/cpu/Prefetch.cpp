#include "codegen/cpu/Prefetch.h"
#include "dialect/Extents.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace opsmith::codegen {

/// The prefetches of a piece are unrolled, so this bounds their code.
static constexpr int64_t mostLinesInPiece = 8;

/// More cache lines than this would leave the cache again before they are used.
static constexpr int64_t mostLines = 8192;

/// Builds `value` again, from the values that `changed` replaces in `loop`.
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

Index Prefetcher::inNextIteration(Index index) {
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

namespace {
/// How many elements an access has along one axis, and how far apart they lie.
using Run = std::pair<int64_t, Index>;
} // namespace

/// Lists the axes that move an access, from the shortest stride. Returns
/// nothing if one goes backwards or is too long to fetch.
static std::optional<SmallVector<Run>> runsOf(const Form &form,
                                              const Access &access) {
  SmallVector<Run> runs;
  for (int axis : llvm::seq(form.rank())) {
    Index stride;
    for (const Dim &dim : access.dims)
      stride += dim.stride * std::abs(dim.coefficients[axis]);
    int64_t count = form.axes[axis].extent.upperBound();
    if (stride.constantOr(1) < 0 || count > mostLines * lineBytes)
      return std::nullopt;
    if (!stride.is(0) && count > 1)
      runs.emplace_back(count, stride);
  }
  llvm::stable_sort(runs, [](const Run &lhs, const Run &rhs) {
    return std::pair(!lhs.second.isConstant(), typicalValue(lhs.second)) <
           std::pair(!rhs.second.isConstant(), typicalValue(rhs.second));
  });
  return runs;
}

/// Lengthens `run` by an axis that moves in whole strides of it and leaves no
/// gap, as the taps of a window do. Returns whether the axis is such.
static bool extend(Run &run, const Run &axis) {
  auto [count, stride] = axis;
  int64_t multiple =
      typicalValue(stride) / std::max<int64_t>(typicalValue(run.second), 1);
  if (multiple > run.first || !isProduct(stride, run.second, multiple))
    return false;
  run.first += (count - 1) * multiple;
  return true;
}

/// Fills in the area's axes and lines. Returns whether it is worth fetching.
bool Prefetcher::cutIntoPieces(const Form &form, const Access &access,
                               Area &area) {
  std::optional<SmallVector<Run>> runs = runsOf(form, access);
  if (!runs)
    return false;
  // Axes lengthen the first row until one leaves a cache line out.
  area.lineElements = lineBytes / access.elementBytes();
  int64_t row = 1;
  SmallVector<Run> outer;
  for (auto [count, stride] : *runs) {
    if (outer.empty() &&
        stride.constantOr(INT64_MAX) <= row + area.lineElements)
      row += (count - 1) * stride.constant();
    else if (outer.empty() || !extend(outer.back(), {count, stride}))
      outer.emplace_back(count, stride);
  }
  // A row that is no whole number of lines is unlikely to start at one.
  int64_t lines = llvm::divideCeilSigned(row, area.lineElements) +
                  (row % area.lineElements != 0);
  int64_t pieces = llvm::divideCeilSigned(lines, mostLinesInPiece);
  area.lines = llvm::divideCeilSigned(lines, pieces);
  area.axes = {{pieces, area.lines * area.lineElements}};
  area.axes.append(outer);

  Index total = area.lines;
  for (auto [count, stride] : area.axes)
    total *= count;
  return total.constant() <= mostLines;
}

void Prefetcher::add(const Form &form, const Access &access,
                     bool nextIteration) {
  Area area{access.buffer, access.base};
  for (const Dim &dim : access.dims)
    if (!dim.stride.is(0))
      area.origin += form.range(dim).first * dim.stride;
  if (!cutIntoPieces(form, access, area))
    return;
  if (nextIteration) {
    Index current = std::exchange(area.origin, inNextIteration(area.origin));
    area.isNew = min(max(area.origin - current, current - area.origin), 1);
  }
  area.scope = builder.getBlock();
  areas.push_back(area);
}

/// Fetches the part of the area that falls to the current register tile.
void Prefetcher::fetchShare(const Area &area) {
  // The loops between here and the area's scope number the register tiles.
  Index tile = 0;
  int64_t tiles = 1, pieces = 1;
  for (Block *block = builder.getBlock(); block != area.scope;
       block = block->getParentOp()->getBlock()) {
    auto loop = cast<scf::ForOp>(block->getParentOp());
    int64_t step = builder.index(loop.getStep()).constant();
    tile += floorDiv(builder.index(loop.getInductionVar()), step) * tiles;
    tiles *= llvm::divideCeilSigned(
        std::clamp<int64_t>(builder.index(loop.getUpperBound()).upperBound(), 1,
                            mostLines),
        step);
  }
  for (auto [count, stride] : area.axes)
    pieces *= count;
  int64_t share = llvm::divideCeilSigned(pieces, tiles);

  OpBuilder::InsertionGuard guard(builder);
  Index first = tile * share;
  Index rest =
      first + openLoop(builder, 0, min(area.isNew * pieces - first, share));
  // The number of the piece has a digit for each axis of the area.
  Index address = area.origin;
  for (auto [number, axis] : llvm::enumerate(area.axes)) {
    Index quotient =
        number + 1 == area.axes.size() ? 0 : floorDiv(rest, axis.first);
    address += (rest - quotient * axis.first) * axis.second;
    rest = quotient;
  }
  for (int64_t line : llvm::seq(area.lines))
    prefetch(builder, area.buffer, address + line * area.lineElements);
}

void Prefetcher::build(Form sum) {
  OpBuilder::InsertionGuard guard(builder);
  openTileLoops(builder, sum);
  for (const Area &area : areas)
    fetchShare(area);
  sum.build(builder);
}

} // namespace opsmith::codegen
