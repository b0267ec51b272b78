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
  for (int64_t step = 1; step < form.width; step *= 2)
    bits.push_back({operand.fastest.front(), step});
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
  // Halves are added in a tree, and long rows keep whole warps aligned.
  int64_t threads = int64_t(llvm::bit_floor(uint64_t(room)));
  if (nest.isSummed(axis))
    threads = std::min(threads, int64_t(llvm::PowerOf2Ceil(tiles)));
  else if (tiles < 4 * room)
    threads = tilesOf(tiles, tilesOf(tiles, room));
  box[axis] = covered[axis] = threads * registers[axis];
  return threads;
}

void ThreadBox::repeat(ArrayRef<int> order, int64_t times) {
  constexpr double blocksPerCore = 4;
  for (; times > 1 && countBoxes(nest, box, false) >=
                          2 * blocksPerCore * double(nest.target.getCores());
       times /= 2) {
    // Where there are no threads, the results of one are neighbours.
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

/// Returns how many parts that makes.
static double cutSum(codegen::Form &form, const LoopNest &nest, double steps) {
  double parts = 1;
  for (int number : llvm::reverse(llvm::seq(form.rank()))) {
    codegen::Axis &axis = form.axes[number];
    if (!axis.summed)
      continue;
    int64_t block = std::max<int64_t>(axis.block, 1);
    auto own = double(llvm::divideCeil(nest.extents[number], block));
    double cuts = std::ceil(own / std::max(std::floor(steps), 1.0));
    double taken = nest.isOpen(number) ? std::max(std::floor(steps), 1.0)
                                       : std::ceil(own / cuts);
    axis.task =
        cuts > 1 || nest.isOpen(number)
            ? block * int64_t(std::min<double>(taken, INT32_MAX / block))
            : 0;
    parts *= cuts;
    steps = axis.task ? 1 : steps / own;
  }
  return parts;
}

void splitSum(codegen::Form &form, const LoopNest &nest, const Limits &limits,
              double steps) {
  auto isOpen = [](const codegen::Axis &axis) {
    return !axis.extent.isConstant();
  };
  if (std::isfinite(limits.workspaceBytes) && llvm::any_of(form.axes, isOpen))
    return;
  // An open sum may be far longer than was guessed.
  constexpr double leastOpenSteps = 64;
  for (const codegen::Axis &axis : form.axes)
    if (axis.summed && isOpen(axis))
      steps = std::max(steps, leastOpenSteps);
  double partBytes =
      countBoxes(nest, Sizes(form.rank(), 1), false) * double(nest.laneBytes);
  for (double parts = cutSum(form, nest, steps);
       parts > 1 && parts * partBytes > limits.workspaceBytes;)
    parts = cutSum(form, nest, steps *= 2);
}

} // namespace opsmith::schedule::gpu
