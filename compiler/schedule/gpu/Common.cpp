#include "compiler/schedule/gpu/Common.h"

#include "codegen/gpu/Alignment.h"

using namespace mlir;

namespace opsmith::schedule::gpu {

AxisList axesAlong(const LoopNest &nest, const Operand &operand) {
  AxisList order = operand.fastest;
  for (int axis : llvm::reverse(llvm::seq(nest.rank())))
    if (!llvm::is_contained(order, axis))
      order.push_back(axis);
  return order;
}

int64_t vectorOf(const LoopNest &nest, const Operand &operand) {
  if (operand.fastest.empty())
    return 1;
  const codegen::Form &form = nest.form;
  codegen::Access access = &operand == &nest.out()
                               ? form.outs.front()
                               : form.ins[&operand - nest.ins().begin()];
  // The order of a sum must not depend on where the tensors lie.
  access.buffer = nullptr;
  // Boxes will add the checks that cut off what is past the extents.
  for (codegen::Dim &dim : access.dims)
    dim.checksHigh |= dim.axes().size() == 1;
  codegen::gpu::Bits bits;
  for (int64_t value = 1; value < form.width; value *= 2)
    bits.push_back({operand.fastest.front(), value});
  return countOf(vectorBits(form, access, bits));
}

double countBoxes(const LoopNest &nest, const Sizes &box, bool summed) {
  double count = 1;
  for (int axis : llvm::seq(nest.rank()))
    if (nest.isSummed(axis) == summed)
      count *= double(llvm::divideCeil(nest.extents[axis], box[axis]));
  return count;
}

ThreadBox::ThreadBox(const LoopNest &nest)
    : nest(nest), registers(nest.rank(), 1), covered(registers),
      box(registers) {}

int64_t ThreadBox::layAlong(int axis, int64_t room) {
  auto tiles = int64_t(llvm::divideCeil(nest.extents[axis], registers[axis]));
  // A power of two suits the tree that adds a sum, and keeps the warps of a
  // long row aligned. A short row is cut evenly instead, so that few threads
  // idle.
  constexpr int64_t boxesInLongRow = 4;
  int64_t threads = int64_t(llvm::bit_floor(uint64_t(room)));
  if (nest.isSummed(axis))
    threads = std::min(threads, int64_t(llvm::PowerOf2Ceil(tiles)));
  else if (tiles < boxesInLongRow * room)
    threads = tilesOf(tiles, tilesOf(tiles, room));
  box[axis] = covered[axis] = threads * registers[axis];
  return threads;
}

void ThreadBox::repeat(ArrayRef<int> order, int64_t times) {
  for (; times > 1 && countBoxes(nest, box, false) >=
                          2 * blocksPerCore * double(nest.target.getCores());
       times /= 2) {
    // An axis with no threads along it is best: there, the results of one
    // thread are neighbours.
    int best = -1;
    for (int axis : order)
      if (!nest.isSummed(axis) && 2 * box[axis] <= nest.extents[axis] &&
          (best < 0 || covered[best] > registers[best]))
        best = axis;
    if (best < 0)
      return;
    box[best] *= 2;
  }
}

void ThreadBox::writeTo(codegen::Form &form) const {
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    axis.registers = registers[number];
    axis.task = axis.summed ? 0 : box[number];
    axis.block = covered[number] == (axis.summed ? 1 : box[number])
                     ? 0
                     : covered[number];
  }
}

/// Gives the summed axes tasks of about `iterations` in all, and returns how
/// many parts that makes. Inner axes stay whole while they fit: loops of [10,
/// 6, 4] cut for 12 iterations get tasks of [1, 3, all], which makes 20 parts.
static double cutSum(codegen::Form &form, const LoopNest &nest,
                     double iterations) {
  double parts = 1;
  for (int number : llvm::reverse(llvm::seq(form.rank()))) {
    codegen::Axis &axis = form.axes[number];
    if (!axis.summed)
      continue;
    int64_t block = std::max<int64_t>(axis.block, 1);
    auto own = double(llvm::divideCeil(nest.extents[number], block));
    double cuts = std::ceil(own / std::max(std::floor(iterations), 1.0));
    double taken = nest.isOpen(number) ? std::max(std::floor(iterations), 1.0)
                                       : std::ceil(own / cuts);
    axis.task =
        cuts > 1 || nest.isOpen(number)
            ? block * int64_t(std::min<double>(taken, INT32_MAX / block))
            : 0;
    parts *= cuts;
    iterations = axis.task ? 1 : iterations / own;
  }
  return parts;
}

void splitSum(codegen::Form &form, const LoopNest &nest, const Limits &limits,
              double iterations) {
  auto isOpen = [](const codegen::Axis &axis) {
    return !axis.extent.isConstant();
  };
  // The parts of an open form have no size to hold against the limit.
  if (std::isfinite(limits.workspaceBytes) && llvm::any_of(form.axes, isOpen))
    return;
  // An open sum may be far longer than was guessed, so its parts are not short.
  constexpr double leastOpenIterations = 64;
  for (const codegen::Axis &axis : form.axes)
    if (axis.summed && isOpen(axis))
      iterations = std::max(iterations, leastOpenIterations);
  double partBytes =
      countBoxes(nest, Sizes(form.rank(), 1), false) * double(nest.laneBytes);
  for (double parts = cutSum(form, nest, iterations);
       parts > 1 && parts * partBytes > limits.workspaceBytes;)
    parts = cutSum(form, nest, iterations *= 2);
}

} // namespace opsmith::schedule::gpu
