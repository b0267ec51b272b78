// Schedules for moves, in which the lanes of a warp touch whole sectors on both
// sides.
#include "codegen/gpu/ThreadBlock.h"
#include "compiler/schedule/gpu/Common.h"
#include "compiler/schedule/gpu/Schedule.h"
#include "runtime/abi/GpuKernel.h"

using namespace mlir;

namespace opsmith::schedule::gpu {

/// Whether the two sides agree on the order of at least two sectors.
static bool keepsOrder(const LoopNest &nest) {
  constexpr int64_t enoughBytes = 64;
  int64_t bytes = nest.laneBytes;
  for (auto [from, to] :
       llvm::zip(nest.operands.front().fastest, nest.out().fastest)) {
    if (from != to)
      return false;
    if (nest.extents[to] >= tilesOf(enoughBytes, bytes))
      break;
    bytes *= nest.extents[to];
  }
  return true;
}

/// Looks for a short axis, such as that of three colours, which makes vectors
/// only together with the next. A thread then takes all of it, and a vector of
/// the next: 4 pixels of 3 float32 colours are 3 vectors in either layout.
static bool takeOddAxis(const LoopNest &nest, Sizes &tile) {
  // From 8 elements on, the axis fills sectors of float32 on its own.
  constexpr int64_t longest = 7;
  for (const Operand &operand : nest.operands) {
    if (operand.fastest.size() < 2)
      continue;
    int axis = operand.fastest[0], next = operand.fastest[1];
    int64_t extent = nest.extents[axis], width = nest.form.width;
    if (extent > longest || llvm::isPowerOf2_64(extent) || nest.isOpen(axis) ||
        nest.isOpen(next) || operand.strides[next] != extent ||
        nest.extents[next] % width != 0 ||
        llvm::any_of(nest.operands, [&](const Operand &other) {
          return !llvm::is_contained(ArrayRef(other.fastest).take_front(2),
                                     next);
        }))
      continue;
    tile[axis] = extent;
    tile[next] = width;
    return true;
  }
  return false;
}

static void scheduleDirect(codegen::Form &form, ThreadBox &threads) {
  // Each thread needs this many bytes under way to hide their latency.
  constexpr int64_t wantedBytes = 32, mostRepeats = 8;
  const LoopNest &nest = threads.nest;
  AxisList order = axesAlong(nest, nest.out());
  int64_t room = usualThreads, bytes = nest.laneBytes;
  for (int axis : order) {
    room /= threads.layAlong(axis, room);
    bytes *= threads.registers[axis];
  }
  threads.repeat(order, std::min(wantedBytes / bytes, mostRepeats));
  threads.writeTo(form);
  std::reverse(order.begin(), order.end());
  form.permuteAxes(order);
}

/// How many elements of a box are in a row, and the axis that would add more.
static std::pair<int64_t, int> runOf(const LoopNest &nest,
                                     const Operand &operand, const Sizes &box) {
  int64_t length = 1;
  for (int axis : axesAlong(nest, operand)) {
    length *= box[axis];
    if (box[axis] < nest.extents[axis])
      return {length, axis};
  }
  return {length, -1};
}

static void scheduleThroughShared(codegen::Form &form, const LoopNest &nest) {
  // A box leaves shared memory for several blocks, and registers for a thread.
  constexpr int64_t mostBytes = 16 << 10, mostPerThread = 16;
  // Up to this size, a box grows even if that leaves too few blocks.
  constexpr int64_t leastPoints = 1024, leastThreads = 2 * warpThreads;
  const Operand &in = nest.operands.front(), &out = nest.out();
  // A thread loads vectors, and turns them into the vectors that are stored.
  Sizes tile(nest.rank(), 1);
  for (const Operand &operand : nest.operands) {
    int64_t &size = tile[operand.fastest.front()];
    size = std::max(size, vectorOf(nest, operand));
  }
  int64_t perThread = llvm::product_of(tile), points = perThread;
  int64_t mostPoints =
      std::min(mostBytes / nest.laneBytes,
               usualThreads * std::max(perThread, mostPerThread));
  // The side whose rows are shorter doubles them, until the box is full.
  Sizes box = tile;
  for (; points < mostPoints; points *= 2) {
    int axis = std::min(runOf(nest, in, box), runOf(nest, out, box)).second;
    if (axis < 0 ||
        (points >= std::max(leastPoints, leastThreads * perThread) &&
         countBoxes(nest, box, false) <
             blocksPerCore * double(nest.target.getCores())))
      break;
    box[axis] *= 2;
  }
  AxisList order = axesAlong(nest, in);
  std::reverse(order.begin(), order.end());
  // Threads take more points each, until the usual number covers the box.
  for (int axis : order)
    for (; tile[axis] < box[axis] && points > perThread * usualThreads;
         perThread *= 2)
      tile[axis] *= 2;
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    axis.task = box[number];
    axis.registers = tile[number];
  }
  form.gpu->throughShared = true;
  form.permuteAxes(order);
}

static void scheduleIndexed(codegen::Form &form, const Limits &limits) {
  // A thread takes one vector of 32-bit indices at a time, and so a block of
  // the usual threads takes one chunk at a time.
  constexpr int64_t run = 4, chunk = usualThreads * run;
  // A scatter's slab may read more indices than its own, so it is longer.
  int64_t longestSlab = form.indexed.getScatters() ? 4 * chunk : chunk;
  // An open plane counts as very large.
  constexpr int64_t largestPlane = 1 << 30;
  form.width = std::max(form.width, run);
  codegen::Index positions = 1;
  for (const codegen::Dim &dim : ArrayRef(form.outs[0].dims).drop_front(2))
    positions *= dim.size;
  int64_t known =
      std::clamp<int64_t>(positions.constantOr(INT64_MAX), 1, largestPlane);
  codegen::Axis &axis = form.axes.back();
  axis.registers = run;
  // The slabs of a plane are about equal, and each fills whole warps.
  axis.task = int64_t(llvm::alignTo(tilesOf(known, tilesOf(known, longestSlab)),
                                    warpThreads * run));
  // Notes take two words for each chunk. Without them, each slab reads all of
  // its plane's indices.
  codegen::Index sources = 1, notes = 2 * sizeof(int64_t);
  for (auto [number, dim] : llvm::enumerate(form.ins[1].dims))
    (number < 2 ? notes : sources) *= dim.size.constantOr(INT32_MAX);
  notes *= sources.constant() / chunk + 1;
  if (form.indexed.getScatters() && known > 2 * longestSlab &&
      double(notes.constant()) <= limits.workspaceBytes)
    axis.block = chunk;
}

void scheduleMove(codegen::Form &form, const Limits &limits) {
  form.width = codegen::gpu::vectorBytes / form.outs[0].elementBytes();
  if (form.indexed)
    return scheduleIndexed(form, limits);
  LoopNest nest(form, limits.target);
  ThreadBox threads(nest);
  if (takeOddAxis(nest, threads.registers))
    return scheduleDirect(form, threads);
  if (!keepsOrder(nest))
    return scheduleThroughShared(form, nest);
  if (!nest.out().fastest.empty())
    threads.registers[nest.out().fastest.front()] = vectorOf(nest, nest.out());
  scheduleDirect(form, threads);
}

} // namespace opsmith::schedule::gpu
