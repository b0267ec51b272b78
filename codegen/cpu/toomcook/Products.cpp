// The matrix products between the transforms.
#include "codegen/cpu/toomcook/Points.h"

using namespace mlir;

namespace opsmith::codegen {

/// Where the last tap of a transform is missing, so is its last point.
void PointForm::skipMissingPoints(Access &input) const {
  for (const Transform &each : transforms)
    for (Dim dim : filter().dims) {
      int64_t step = std::exchange(dim.coefficients[each.tap], 0);
      if (step <= 0 || !dim.checksHigh || !dim.size.isConstant())
        continue;
      // So far that no earlier point can fail the check.
      Index taps = form.axes[each.tap].extent, far = dim.size + taps * step;
      dim.coefficients[each.point] = far.constant();
      dim.size += (form.axes[each.point].extent - 1) * far - (taps - 1) * step;
      dim.stride = 0;
      dim.checksLow = false;
      input.dims.push_back(dim);
    }
}

/// Lets the tiles of rows, while they go over one panel of an input, share out
/// the prefetching of the panel after it: `perIteration` elements in each
/// iteration.
static void fetchNextPanel(Form &product, const Access &input, int rowTiles,
                           int64_t perIteration) {
  Access ahead{input.buffer, input.element, input.base};
  Dim along = product.dim({});
  int64_t panel = INT64_MAX;
  for (Dim dim : input.dims) {
    for (auto [number, axis] : llvm::enumerate(product.axes))
      if (axis.summed || axis.inRegisters() || int(number) == rowTiles)
        dim.coefficients[number] = 0;
    dim.checksLow = dim.checksHigh = false;
    ahead.dims.push_back(dim);
    if (!dim.axes().empty() && !dim.stride.is(0))
      panel = std::min(panel, dim.stride.constantOr(INT64_MAX));
  }
  if (panel == INT64_MAX)
    return;
  along.offset = panel;
  int64_t stride = perIteration;
  for (int axis = product.rank() - 1; axis >= 0; --axis)
    if (product.axes[axis].summed || axis == rowTiles)
      along.coefficients[axis] = std::exchange(
          stride, stride * product.axes[axis].extent.upperBound());
  ahead.dims.push_back(along);
  for (int64_t first = 0; first < perIteration;
       first += lineBytes / input.elementBytes()) {
    product.ahead.push_back(ahead);
    product.ahead.back().base += first;
  }
}

static void fetchNextPanels(Form &product) {
  int rowTiles = -1;
  int64_t rows = 1, lanes = 1;
  for (auto [number, axis] : llvm::enumerate(product.axes)) {
    (axis.inLanes() ? lanes : rows) *= axis.registers;
    if (!axis.summed && !axis.inRegisters() &&
        !product.ins[1].uses(int(number)))
      rowTiles = int(number);
  }
  int64_t passes =
      rowTiles < 0 ? 1 : product.axes[rowTiles].extent.upperBound();
  fetchNextPanel(product, product.ins[0], rowTiles, rows);
  fetchNextPanel(product, product.ins[1], rowTiles,
                 llvm::divideCeilSigned(lanes, passes));
}

void PointForm::multiply(Prefetcher &prefetcher, const Access &lhs,
                         const Access &rhs, const Access &products,
                         bool accumulates) const {
  Form product{form.axes, ops::Combiner::Fma, {lhs, rhs}, {products}};
  if (accumulates)
    product.init = products;
  skipMissingPoints(product.ins[0]);
  keepUsedAxes(product);
  simplify(product);

  enum Kind : uint8_t { Shared, Column, Row, Term };
  auto kindOf = [&](int axis) {
    if (product.axes[axis].summed)
      return Term;
    return !product.ins[1].uses(axis)  ? Row
           : product.ins[0].uses(axis) ? Shared
                                       : Column;
  };
  product.sortAxes([&](int axis) {
    const Access &followed =
        kindOf(axis) == Term ? product.ins[1] : product.outs[0];
    return std::pair<int64_t, int64_t>(kindOf(axis),
                                       -followed.strideAlong(axis).value_or(0));
  });
  Axis padded;
  for (int axis : llvm::seq(product.rank())) {
    Axis &each = product.axes[axis];
    if (each.name == form.axes[laneChannel].name) {
      each.registers = each.extent.constant();
      each.lane = 0;
    } else if (kindOf(axis) == Row &&
               (axis + 1 == product.rank() || kindOf(axis + 1) != Row)) {
      each.registers = rows;
      // An open count ends in a whole tile, for which `allocate` left room.
      if (!each.extent.isConstant() && (axis == 0 || kindOf(axis - 1) != Row)) {
        padded = each;
        each.extent = int64_t(llvm::alignTo(each.extent.upperBound(), rows));
      }
    }
  }
  product.width = form.width;
  product.splitBorders = true;
  splitRegisterAxes(product);
  for (Axis &each : product.axes)
    if (each.name == padded.name && !each.inRegisters())
      each.extent = ceilDiv(padded.extent, rows);
  if (form.prefetch)
    fetchNextPanels(product);
  prefetcher.build(product);
}

} // namespace opsmith::codegen
