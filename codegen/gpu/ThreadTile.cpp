#include "codegen/gpu/ThreadTile.h"

#include "codegen/gpu/Boxes.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

int64_t threadsAlong(const Axis &axis) {
  if (countsIterations(axis))
    return 1;
  return (axis.block ? axis.block : axis.extent.constant()) / axis.registers;
}

int64_t threadsIn(const Form &form) {
  Index threads = 1;
  for (const Axis &axis : form.axes)
    threads *= threadsAlong(axis);
  return threads.constant();
}

static void repeat(Points &points, int axis, int64_t count, int64_t distance) {
  Points once = points;
  for (int64_t copy = 1; copy < count; ++copy)
    for (const Point &point : once)
      points.emplace_back(point)[axis] += copy * distance;
}

ThreadTile::ThreadTile(ThreadBlock &block, const Form &form)
    : origin(form.rank()), results{Point(form.rank())}, terms(results),
      isUsed(block.isAmongFirst(threadsIn(form))) {
  Index rest = block.thread;
  for (int number : llvm::reverse(llvm::seq(form.rank()))) {
    const Axis &axis = form.axes[number];
    if (countsIterations(axis))
      continue;
    int64_t threads = threadsAlong(axis), covered = threads * axis.registers;
    if (threads > 1) {
      origin[number] =
          block.apply<arith::RemUIOp>(rest, threads) * axis.registers;
      rest = block.apply<arith::DivUIOp>(rest, threads);
    }
    Points &points = axis.summed ? terms : results;
    repeat(points, number, axis.registers, 1);
    repeat(points, number, axis.extent.constant() / covered, covered);
  }
}

} // namespace opsmith::codegen::gpu
