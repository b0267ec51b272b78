// The direct sum that takes over a block which Toom-Cook's guard rejects. It
// has the output channels in the lanes, as the products have, and stages all
// three operands. So it needs no pack of its own.
#include "codegen/cpu/LocalCopy.h"
#include "codegen/cpu/toomcook/Guard.h"

using namespace mlir;

namespace opsmith::codegen {

/// With the lanes of Toom-Cook's products, this many rows fit the registers.
static constexpr int64_t safeRows = 6;

/// Shortens the axes that run past the output, since Toom-Cook rounds them up
/// to whole blocks.
static void trimToOutput(Form &form, function_ref<bool(int)> isPosition) {
  for (const Dim &dim : form.outs.front().dims)
    for (int axis : dim.axes())
      if (dim.checksHigh && dim.coefficients[axis] > 0 && isPosition(axis))
        form.axes[axis].extent = min(
            form.axes[axis].extent,
            ceilDiv(dim.size - form.range(dim).first, dim.coefficients[axis]));
}

/// Gives the register tile the rows that waste the fewest cycles.
static void chooseRows(Form &form, ArrayRef<int> positions, int64_t mostRows) {
  // A tile of fewer rows waits for its sums, and each iteration has this
  // overhead.
  constexpr int64_t busyRows = 4;
  constexpr double overheadRows = 0.25;
  // Rows that are no neighbours in memory take more cache lines.
  constexpr double scatteredCost = 1.3;
  std::pair<int, int64_t> best(-1, 1);
  double least = INFINITY;
  for (int axis : llvm::reverse(positions)) {
    int64_t extent = form.axes[axis].extent.upperBound();
    for (int64_t rows = std::min(mostRows, extent); rows > 0; --rows) {
      double cost = double(llvm::divideCeilSigned(extent, rows)) *
                    (double(std::max(rows, busyRows)) + overheadRows) /
                    double(extent) *
                    (axis == positions.back() ? 1 : scatteredCost);
      if (cost < least) {
        least = cost;
        best = {axis, rows};
      }
    }
  }
  if (best.first >= 0)
    form.axes[best.first].registers = best.second;
}

/// Cuts the sum into blocks. Short axes are taps, and stay whole if they can.
static void cutSum(Form &form) {
  constexpr int64_t shortestLoop = 16;
  AxisNumbers summed =
      axesWhere(form, [&](int axis) { return form.axes[axis].summed; });
  int64_t room = directSumTerms;
  for (int axis : summed) {
    int64_t extent = form.axes[axis].extent.upperBound();
    int64_t most = axis == summed.back() ? std::max(room, shortestLoop) : room;
    int64_t block =
        llvm::divideCeilSigned(extent, llvm::divideCeilSigned(extent, most));
    form.axes[axis].block = block < extent ? block : 0;
    room = std::max<int64_t>(room / block, 1);
  }
}

void buildDirectSum(IndexBuilder &builder, const PointForm &points) {
  OpBuilder::InsertionGuard guard(builder);
  Form form = points.form;
  form.ins.truncate(2);
  form.ins[0] = points.transformedElements();
  keepUsedAxes(form);
  simplify(form);
  auto isPosition = [&](int axis) { return !form.ins[1].uses(axis); };
  trimToOutput(form, isPosition);

  // The channels and phases come first, then the positions, and the longest
  // part of the sum last.
  auto outputStride = [&](int axis) {
    return distanceAlong(form.outs.front(), axis);
  };
  form.sortAxes([&](int axis) {
    if (form.axes[axis].summed)
      return std::pair<int64_t, int64_t>(2,
                                         form.axes[axis].extent.upperBound());
    return std::pair<int64_t, int64_t>(isPosition(axis), -outputStride(axis));
  });
  const Axis &productLanes = points.form.axes[points.laneChannel];
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    if (axis.name == productLanes.name) {
      axis.registers = axis.block = productLanes.extent.constant();
      axis.lane = 0;
    } else if (!axis.summed && !isPosition(int(number))) {
      // Phases that alternate in memory are written together.
      axis.block = int64_t(outputStride(int(number)) != 1);
    }
  }
  chooseRows(form, axesWhere(form, isPosition),
             std::max(points.rows, safeRows));
  cutSum(form);
  form.splitBorders = form.prefetch = form.packed = false;
  form.strips = {};
  splitRegisterAxes(form);

  form.ins[0] = LocalCopy(form, form.ins[0], LocalCopy::Layout::Window,
                          form.computeType())
                    .stage(builder);
  for (int axis : llvm::seq(form.rank()))
    if (!form.axes[axis].summed)
      form.loopOverBlocks(builder, axis);
  form.ins[1].staged = form.outs.front().staged = true;
  form.build(builder);
}

} // namespace opsmith::codegen
