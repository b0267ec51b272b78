// The schedule of a move follows from its strides: a register tile that is a
// vector long in memory on both sides, in blocks that are many lines long.
#include "codegen/cpu/Plane.h"
#include "compiler/schedule/cpu/Search.h"
#include "dialect/Extents.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace opsmith::schedule {

static constexpr int64_t mostVectors = 40, taskBytes = 64 << 10;

static int64_t volume(const Sizes &box) { return llvm::product_of(box); }

namespace {
/// How a tile ends in the axis where a row of memory reaches a vector's length.
enum class Ending : uint8_t {
  Exact, ///< After a whole number of vectors.
  Short, ///< Within the first vector.
  Whole, ///< With the axis, which spares a nearly empty last tile.
};
} // namespace

/// Whether even the nearest elements of an operand are an open stride apart, so
/// that they are loaded or stored one by one.
static bool movesSingly(const LoopNest &nest, const Operand &operand) {
  const codegen::Access &access =
      &operand == &nest.out() ? nest.form.outs.front() : nest.form.ins.front();
  return !operand.fastest.empty() &&
         !access.strideAlong(operand.fastest.front());
}

/// Grows the tile until its rows in the operand's memory fill vectors.
static void coverVectors(const LoopNest &nest, const Operand &operand,
                         int64_t width, Ending ending, Sizes &tile) {
  if (movesSingly(nest, operand))
    return;
  // The elements that the tile has in a row, and how far that row reaches.
  int64_t length = 1, reach = 1;
  for (int axis : operand.fastest) {
    int64_t extent = nest.extents[axis], stride = operand.strides[axis];
    // Rows with padding at their ends overlap.
    length = std::min(length, stride);
    if (length % width == 0 ||
        (length > 1 && stride > reach && 2 * stride > width))
      return;
    int64_t wanted = ending == Ending::Short ? width / length
                                             : width / std::gcd(width, length);
    bool takesAll = !nest.isOpen(axis) &&
                    extent < (ending == Ending::Whole ? 2 * wanted : wanted);
    tile[axis] = std::max(tile[axis], takesAll ? extent : wanted);
    if (!takesAll || length * extent > width)
      return;
    length *= extent;
    reach = stride * extent;
  }
}

static int64_t vectorsOf(const Operand &operand, const Sizes &tile,
                         int64_t width) {
  int64_t run = operand.runLength(tile);
  return tilesOf(volume(tile), run) * tilesOf(run, width);
}

/// The vectors that a tile takes, on the side where it fills them worse.
static int64_t vectorsIn(const LoopNest &nest, const Sizes &tile,
                         int64_t width) {
  int64_t most = tilesOf(volume(tile), width);
  for (const Operand &operand : nest.operands)
    if (operand.runLength(tile) > 1)
      most = std::max(most, vectorsOf(operand, tile, width));
  return most;
}

/// The cycles of the whole move, were all of it in the first-level cache.
static double cyclesOf(const LoopNest &nest, const Sizes &tile, int64_t width) {
  const Operand &in = nest.operands.front(), &out = nest.out();
  auto loads = double(vectorsOf(in, tile, width)),
       stores = double(vectorsOf(out, tile, width));
  // A stored vector draws on one loaded vector for each of its stretches.
  int64_t together = 1;
  for (int axis : out.fastest) {
    if (tile[axis] > 1 && in.strides[axis] != together)
      break;
    together *= tile[axis];
  }
  double sources = std::min(
      loads, double(std::min(out.runLength(tile), width)) / double(together));
  double shuffles = std::max(loads, stores) * std::log2(std::max(sources, 1.0));
  // Only AVX-512 shuffles narrow elements across a whole vector in one
  // instruction.
  bool isCheap = nest.target.getMasks() || width * nest.laneBytes <= 16;
  double tiles = 1, inside = 1;
  for (auto [extent, size] : llvm::zip(nest.extents, tile)) {
    tiles *= double(tilesOf(extent, size));
    inside *= std::floor(double(extent) / double(size));
  }
  double accesses = 0.7 * loads + 1.3 * stores;
  double perMask = nest.target.getMasks() ? 2
                   : nest.laneBytes >= 4  ? 5
                                          : double(width);
  return tiles * (4 + accesses + shuffles * (isCheap ? 0.6 : 1.2)) +
         (tiles - inside) * accesses * perMask;
}

/// Returns the width and the tile.
static std::pair<int64_t, Sizes> chooseRegisterTile(const LoopNest &nest) {
  std::pair<int64_t, Sizes> best(1, Sizes(nest.rank(), 1));
  double least = INFINITY;
  constexpr std::array endings = {Ending::Exact, Ending::Short, Ending::Whole};
  // Filling more lanes than this one by one is slower, and gives code that LLVM
  // takes up to a minute over.
  constexpr int64_t mostSingleLanes = 8;
  int64_t widest = nest.width;
  if (movesSingly(nest, nest.operands.front()) || movesSingly(nest, nest.out()))
    widest = std::min(widest, mostSingleLanes);
  for (int64_t width = widest;
       width > 1 && (width >= nest.width / 2 || std::isinf(least)); width /= 2)
    for (Ending reading : endings)
      for (Ending writing : endings) {
        Sizes tile(nest.rank(), 1);
        coverVectors(nest, nest.operands.front(), width, reading, tile);
        coverVectors(nest, nest.out(), width, writing, tile);
        double cycles = vectorsIn(nest, tile, width) > mostVectors
                            ? INFINITY
                            : cyclesOf(nest, tile, width);
        // Whole lines suit the caches, so a tie goes to the first.
        if (cycles < 0.9 * least) {
          least = cycles;
          best = {width, tile};
        }
      }
  return best;
}

/// Lengthens a small tile along the output, to spread the cost of an iteration.
static void unroll(const LoopNest &nest, int64_t width, Sizes &tile) {
  int64_t most = nest.form.epilogue.empty() ? 8 : 4;
  for (int axis : nest.out().fastest) {
    int64_t extent = nest.extents[axis], unit = tile[axis];
    if (unit >= extent)
      continue;
    int64_t room = most / vectorsIn(nest, tile, width),
            units = tilesOf(extent, unit);
    // A block's rows have a bound, even if their extent is open.
    if (units <= room && nest.form.axes[axis].extent.upperBound() == extent) {
      tile[axis] = extent;
      return;
    }
    if (room >= 4 && (units % 4 == 0 || units > 16))
      tile[axis] *= 4;
    else if (room >= 2 && (units % 2 == 0 || units > 8))
      tile[axis] *= 2;
    return;
  }
}

/// Grows a box along the operand's memory until it is `length` elements long.
static void lengthen(const LoopNest &nest, const Operand &operand,
                     const Sizes &tile, int64_t length, Sizes &box) {
  int64_t covered = 1;
  for (int axis : operand.fastest) {
    int64_t units = tilesOf(nest.extents[axis], tile[axis]);
    int64_t wanted = tilesOf(tilesOf(length, covered), tile[axis]);
    box[axis] = std::max(
        box[axis],
        tile[axis] * tilesOf(units, std::max<int64_t>(units / wanted, 1)));
    if (box[axis] < nest.extents[axis] || covered * box[axis] >= length)
      return;
    covered *= nest.extents[axis];
  }
}

static Sizes taskBox(const LoopNest &nest, const Sizes &tile) {
  const Operand &out = nest.out();
  Sizes box = tile;
  for (const Operand &operand : nest.operands)
    lengthen(nest, operand, tile, 512 / operand.elementBytes, box);
  for (int64_t length = 1024;
       length <= taskBytes && volume(box) * out.elementBytes < taskBytes;
       length *= 2)
    lengthen(nest, out, tile, length / out.elementBytes, box);
  return box;
}

/// Comparing pays if its lanes outnumber the comparisons for each element. One
/// comparison costs about as much as a single copy, or two if it has to load.
ops::Matching chooseMatching(const codegen::Form &form) {
  ops::Index comparisons = form.indexed.getScatters() ? 1 : 2;
  for (auto [window, stride] :
       llvm::zip(form.indexed.getWindow().asArrayRef(),
                 form.indexed.getStrides().asArrayRef()))
    comparisons *= window > stride ? 2 * window : stride;
  int64_t lanes = std::min(
      llvm::product_of(codegen::Plane(form, 0, 0).laneSizes()), form.width);
  return lanes > 1 && comparisons.constant() <= lanes ? ops::Matching::Compare
                                                      : ops::Matching::Copy;
}

/// A task takes whole planes, since an index may point anywhere in its own.
static void scheduleIndexed(codegen::Form &form, const LoopNest &nest) {
  const codegen::Access &wide =
      form.indexed.getScatters() ? form.outs.front() : form.ins.front();
  double planeBytes = double(nest.laneBytes);
  for (const codegen::Dim &dim : ArrayRef(wide.dims).drop_front(2))
    planeBytes *= double(std::max<int64_t>(ops::typicalValue(dim.size), 1));
  int64_t planes =
      std::min(nest.extents[1], int64_t(taskBytes / planeBytes) + 1);
  double bytes =
      nest.bytes + planeBytes * double(nest.extents[0] * nest.extents[1]);
  form.axes[0].task = 1;
  form.axes[1].task = planes;
  form.width = std::max<int64_t>(
      nest.target.getVectorBytes() / std::max<int64_t>(nest.laneBytes, 4), 1);
  form.matching = chooseMatching(form);
  form.stream =
      form.indexed.getScatters() && (bytes > double(nest.target.getL3Bytes()) ||
                                     nest.isOpen(0) || nest.isOpen(1));
  form.nanoseconds =
      1 + int64_t(std::min(planeBytes * double(planes) /
                               double(machineOf(nest).copiedBytesPerNanosecond),
                           1e15));
}

void scheduleMove(codegen::Form &form, ops::TargetAttr target,
                  bool isInsideTask) {
  LoopNest nest(form, target);
  if (form.indexed)
    return scheduleIndexed(form, nest);
  auto [width, tile] = chooseRegisterTile(nest);
  unroll(nest, width, tile);

  Sizes box = isInsideTask ? nest.extents : taskBox(nest, tile);
  // Inside a task, follow the tensor: its copy is in cache anyway.
  const Operand &leader =
      isInsideTask && !form.ins.empty() && form.outs.front().isPadded()
          ? nest.ins().front()
          : nest.out();
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    axis.registers = tile[number];
    if (!isInsideTask &&
        (box[number] < nest.extents[number] || nest.isOpen(int(number))))
      axis.task = box[number];
  }
  form.width = width;
  form.splitBorders = true;
  if (!isInsideTask) {
    form.stream = nest.streamsOutput() || nest.hasOpenAxis();
    // Hardware prefetches long rows better, but not the many short ones of a
    // transpose.
    form.prefetch =
        form.stream &&
        nest.operands.front().runLength(box) * nest.laneBytes < taskBytes / 16;
    form.nanoseconds = 1 + volume(box) * nest.laneBytes /
                               machineOf(nest).copiedBytesPerNanosecond;
  }
  form.sortAxes([&](int axis) { return std::pair(-leader.strides[axis], 0); });
}

} // namespace opsmith::schedule
