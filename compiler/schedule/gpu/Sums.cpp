// Schedules for the sums that are too narrow for tensor cores: depthwise, few
// channels, pooling, and the sums of biases and of parts. Memory limits them.
#include "codegen/form/Combiners.h"
#include "codegen/gpu/ThreadBlock.h"
#include "compiler/schedule/gpu/Common.h"
#include "compiler/schedule/gpu/Schedule.h"
#include "runtime/abi/GpuKernel.h"

using namespace mlir;

namespace opsmith::schedule::gpu {

/// A thread's sums take at most this many bytes, which leaves it registers for
/// its inputs.
static constexpr int64_t mostSumBytes = 128;
/// An iteration is unrolled, so it has at most this many terms in one thread.
static constexpr int64_t mostTerms = 128;
/// A thread adds at most this many terms to a sum, since more lose accuracy.
static constexpr double longestSum = 4096;

static const Operand &largestOf(ArrayRef<Operand> operands) {
  return *std::ranges::max_element(operands, {}, &Operand::bytes);
}

/// Whether the axis is the shorter one of a window, as `kw` is in `w + kw`.
static bool isTap(const LoopNest &nest, const Operand &operand, int axis) {
  for (const Operand::Subscript &subscript : operand.subscripts) {
    auto axes = llvm::make_first_range(subscript.terms);
    if (llvm::is_contained(axes, axis))
      return llvm::any_of(axes, [&](int other) {
        return std::pair(nest.extents[other], -other) >
               std::pair(nest.extents[axis], -axis);
      });
  }
  return false;
}

static int64_t volume(const LoopNest &nest, const Sizes &box, bool summed) {
  int64_t points = 1;
  for (int axis : llvm::seq(nest.rank()))
    points *= nest.isSummed(axis) == summed ? box[axis] : 1;
  return points;
}

/// How many times more a register tile can hold along a kind of axis.
static int64_t roomIn(const LoopNest &nest, const Sizes &tile, bool summed) {
  int64_t sums = volume(nest, tile, false);
  int64_t room = mostTerms / sums / volume(nest, tile, true);
  return summed ? room : std::min(room, mostSumBytes / nest.laneBytes / sums);
}

/// A thread takes a vector along the largest operand, and the whole of the
/// short axes along which it uses the same elements of the larger input again.
static Sizes registerTile(const LoopNest &nest, const Operand &largest) {
  constexpr int64_t longestWhole = 8;
  const Operand &input = largestOf(nest.ins());
  Sizes tile(nest.rank(), 1);
  if (!largest.fastest.empty())
    tile[largest.fastest.front()] = vectorOf(nest, largest);
  for (bool summed : {false, true})
    for (int axis : axesAlong(nest, largest)) {
      int64_t extent = nest.extents[axis];
      if (nest.isSummed(axis) == summed && !nest.isOpen(axis) &&
          (!input.uses(axis) || isTap(nest, input, axis)) &&
          extent <= longestWhole &&
          tilesOf(extent, tile[axis]) <= roomIn(nest, tile, summed))
        tile[axis] = extent;
    }
  // A thread that walks along the input's rows loads vectors of them.
  if (int axis = input.fastest.empty() ? -1 : input.fastest.front();
      axis >= 0 && nest.isSummed(axis) && tile[axis] == 1) {
    int64_t vector = vectorOf(nest, input);
    if (vector <= roomIn(nest, tile, true))
      tile[axis] = vector;
  }
  return tile;
}

/// Keeps several loads of a thread under way, if an iteration has one term.
static void unroll(const LoopNest &nest, ArrayRef<int> order, Sizes &tile) {
  constexpr int64_t terms = 4;
  for (int axis : order)
    if (nest.isSummed(axis) && nest.extents[axis] % terms == 0 &&
        volume(nest, tile, true) == 1 && terms <= roomIn(nest, tile, true))
      tile[axis] = terms;
}

void scheduleSum(codegen::Form &form, const Limits &limits) {
  // A multiprocessor needs this many threads to hide the latency of memory.
  constexpr double threadsPerCore = 512;
  // A part of a sum must be this long to repay adding it to the others, and a
  // sum is shared out only if it makes this many parts.
  constexpr double leastIterations = 8, leastParts = 4;
  // A thread takes up to this many register tiles, which share its set-up.
  constexpr int64_t mostRepeats = 4;
  form.width = codegen::gpu::vectorBytes / form.outs[0].elementBytes();
  LoopNest nest(form, limits.target);
  const Operand &largest = largestOf(nest.operands);
  ThreadBox threads(nest);
  threads.registers = registerTile(nest, largest);

  // With few results, threads and blocks share each sum out.
  auto cores = double(limits.target.getCores());
  bool adds = codegen::isAdditive(form);
  bool shares =
      adds &&
      countBoxes(nest, threads.registers, false) < cores * threadsPerCore &&
      countBoxes(nest, threads.registers, true) >= leastParts * leastIterations;
  AxisList order = axesAlong(nest, largest);
  if (!shares)
    unroll(nest, order, threads.registers);
  // A shared sum gives one warp's worth of threads to the results, and the rest
  // to the terms.
  int64_t room = usualThreads, roomForResults = shares ? warpThreads : room;
  for (int axis : order) {
    bool isSummed = nest.isSummed(axis);
    int64_t taken = threads.layAlong(
        axis, isSummed ? (shares ? room : 1) : std::min(room, roomForResults));
    room /= taken;
    roomForResults /= isSummed ? 1 : taken;
  }
  threads.repeat(
      order,
      std::min<int64_t>(roomIn(nest, threads.registers, false), mostRepeats));
  threads.writeTo(form);

  // The step that adds the parts of another sum is not cut again.
  bool addsParts = form.combiner == ops::Combiner::Add &&
                   form.ins[0].buffer.getDefiningOp<ops::TemporaryOp>();
  std::reverse(order.begin(), order.end());
  double iterations = countBoxes(nest, threads.box, true);
  double parts = std::max(1.0, blocksPerCore * cores /
                                   countBoxes(nest, threads.box, false));
  iterations = std::min(
      std::max(shares ? iterations / parts : iterations, leastIterations),
      longestSum / double(volume(nest, threads.registers, true)));
  form.permuteAxes(order);
  if (adds && !addsParts)
    splitSum(form, LoopNest(form, limits.target), limits, iterations);
}

} // namespace opsmith::schedule::gpu
