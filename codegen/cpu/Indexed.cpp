// Unpooling scatters, and its gradient gathers. An index that a pooling made
// lies in its own window, so vectors can compare instead of copying singly:
//
//     values             a  a  b  b
//     indices            1  1  2  2
//     positions          0  1  2  3
//     scattered          0  a  b  0
//
// If fewer indices match than there are, the plane is done again by copying.
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Plane.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_EXPANDINDEXED
#include "codegen/cpu/Passes.h.inc"

/// The inputs of a `reduce pick`.
enum PickInput : uint8_t { PickedValues, GivenIndices, OwnPositions };

/// Takes `value` as unsigned, so a negative one is never below.
static Value isBelow(IndexBuilder &builder, Index value, Index limit) {
  Value left = builder.value(value);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, left,
                               builder.value(limit));
}

/// Adds an axis that lies whole in the register tile, and returns it.
static int addUnrolledAxis(Form &pick, int spatial, StringRef prefix,
                           int64_t extent, bool summed) {
  StringAttr name = pick.axes[spatial].name;
  pick.insertAxis(
      pick.rank(),
      {.name = StringAttr::get(name.getContext(), prefix + name.getValue()),
       .extent = extent,
       .summed = summed,
       .registers = extent});
  return pick.rank() - 1;
}

/// Makes an access of the unpooled plane reach `place` in the current window.
static void placeInWindow(Access &access, ops::IndexedAttr pooling, int axis,
                          int place) {
  Dim &dim = access.dims[axis];
  dim.coefficients[axis] = pooling.getStrides()[axis];
  dim.coefficients[place] = 1;
  dim.offset = -pooling.getPads()[axis];
  dim.checksLow = dim.checksHigh = true;
}

/// A gather is a convolution that picks instead of adding: each result looks at
/// every tap of its window.
static void gatherAlong(Form &pick, ops::IndexedAttr pooling, int axis) {
  int tap = addUnrolledAxis(pick, axis, "k", pooling.getWindow()[axis],
                            /*summed=*/true);
  for (PickInput unpooled : {PickedValues, OwnPositions})
    placeInWindow(pick.ins[unpooled], pooling, axis, tap);
}

/// A scatter is a transposed convolution that picks: each phase of the output
/// looks at the windows that cover it. The last of them comes last, and so
/// wins.
static void scatterAlong(Form &pick, ops::IndexedAttr pooling, int axis) {
  int64_t window = pooling.getWindow()[axis],
          stride = pooling.getStrides()[axis];
  int64_t covering = llvm::divideCeilSigned(window, stride);
  int phase = addUnrolledAxis(pick, axis, "p", stride, /*summed=*/false);
  int tap = addUnrolledAxis(pick, axis, "k", covering, /*summed=*/true);
  for (Access *unpooled : {&pick.outs.front(), &pick.ins[OwnPositions]})
    placeInWindow(*unpooled, pooling, axis, phase);
  for (PickInput pooled : {PickedValues, GivenIndices}) {
    Dim &dim = pick.ins[pooled].dims[axis];
    dim.coefficients[tap] = 1;
    dim.offset = 1 - covering;
    dim.checksLow = dim.checksHigh = true;
  }
  // The earliest of those windows may end before some of the phases.
  Dim &inWindow = pick.ins[GivenIndices].dims.emplace_back(
      pick.dim({{phase, 1}, {tap, -stride}}));
  inWindow.offset = (covering - 1) * stride;
  inWindow.size = window;
  inWindow.stride = 0;
  inWindow.checksHigh = true;
}

/// Returns the `reduce pick` of a plane, without its tally.
static Form pickOf(IndexBuilder &builder, const Plane &plane) {
  Form pick = plane.move;
  pick.indexed = nullptr;
  pick.matching = ops::Matching::Unchosen;
  pick.combiner = ops::Combiner::Pick;
  pick.splitBorders = true;
  Access &positions = pick.ins.emplace_back(plane.unpooled());
  positions.element = pick.ins[GivenIndices].element;
  positions.buffer = ops::IotaOp::create(builder, bufferOf(positions.element));
  positions.base = 0;

  int spatialAxes = plane.move.rank();
  for (auto [axis, lanes] : llvm::enumerate(plane.laneSizes())) {
    positions.dims[axis].stride = plane.indexStrides[axis];
    pick.axes[axis].extent = plane.windows[axis];
    pick.axes[axis].registers = lanes;
    pick.axes[axis].lane = lanes > 1 ? int(axis) : -1;
    (plane.scatters() ? scatterAlong : gatherAlong)(pick, plane.move.indexed,
                                                    int(axis));
  }
  for (int axis = pick.rank() - 1; axis >= spatialAxes; --axis)
    if (pick.axes[axis].extent.is(1))
      pick.fixAxis(axis, 0);
  dropProvenChecks(pick);
  return pick;
}

/// Returns whether an index was left over.
static Value compareWithWindows(IndexBuilder &builder, const Plane &plane) {
  Form pick = pickOf(builder, plane);
  Index indices = 1;
  for (const Axis &axis : plane.move.axes)
    indices *= axis.extent;

  Type count = builder.getI32Type();
  pick.tally = ops::ScratchOp::create(builder, bufferOf(count), pick.width);
  vector::StoreOp::create(
      builder,
      builder.constant(builder.getZeroAttr(VectorType::get(pick.width, count))),
      pick.tally, builder.value(0));
  pick.build(builder);
  Value matches = arith::IndexCastOp::create(
      builder, builder.getIndexType(),
      sumOfElements(builder, pick.tally, pick.width));
  // Positions and counts of 32 bits mean nothing in a larger plane.
  Value isLeftOver = isBelow(builder, builder.index(matches), indices);
  return arith::OrIOp::create(
      builder, isLeftOver,
      isBelow(builder, INT32_MAX, max(plane.positions, indices)));
}

static void clearUnpooled(IndexBuilder &builder, const Plane &plane) {
  Form fill{.axes = plane.move.axes, .outs = plane.move.outs};
  for (auto [axis, dim] : llvm::enumerate(fill.outs.front().dims)) {
    fill.axes[axis].extent = dim.size;
    dim.coefficients[axis] = 1;
  }
  simplify(fill);
  fill.build(builder);
}

/// Where an access that has no axes left points.
static Index addressIn(const Access &access) {
  Index address = access.base;
  for (const Dim &dim : access.dims)
    address += dim.offset * dim.stride;
  return address;
}

/// Where an index points. Each axis adds the gap that its stride leaves after
/// the next one, so a dense plane needs no division.
static Index addressOfIndex(const Plane &plane, Index index) {
  ArrayRef<Dim> dims = plane.unpooled().dims;
  Index address = plane.unpooled().base;
  for (auto [axis, dim] : llvm::enumerate(dims)) {
    Index gap = dim.stride;
    if (axis + 1 < dims.size())
      gap = gap - dims[axis + 1].stride * dims[axis + 1].size;
    if (!gap.is(0))
      address += floorDiv(index, max(plane.indexStrides[axis], 1)) * gap;
  }
  return address;
}

static void copyOneByOne(IndexBuilder &builder, const Plane &plane) {
  const Form &move = plane.move;
  Form walk{move.axes, std::nullopt, {move.ins[1]}, {plane.pooled()}};
  walk.indexed = move.indexed;
  simplify(walk);
  openTileLoops(builder, walk);
  Index inIndices = addressIn(walk.ins.front()),
        inPooled = addressIn(walk.outs.front());
  Value stored = memref::LoadOp::create(builder, walk.ins.front().buffer,
                                        builder.value(inIndices));
  Index index = builder.index(
      arith::IndexCastOp::create(builder, builder.getIndexType(), stored));
  auto branch =
      scf::IfOp::create(builder, isBelow(builder, index, plane.positions),
                        /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.elseYield());
  ops::FailOp::create(builder);

  builder.setInsertionPoint(branch.thenYield());
  Index source = inPooled, target = addressOfIndex(plane, index);
  if (!plane.scatters())
    std::swap(source, target);
  Value value = memref::LoadOp::create(builder, move.ins.front().buffer,
                                       builder.value(source));
  memref::StoreOp::create(builder, value, move.outs.front().buffer,
                          builder.value(target));
}

static bool expandIndexed(IndexBuilder &builder, Form &form) {
  if (!form.indexed)
    return false;
  Index image = openLoop(builder, 0, form.axes[0].extent);
  Plane plane(form, image, openLoop(builder, 0, form.axes[1].extent));
  if (form.matching == ops::Matching::Compare)
    builder.setInsertionPoint(
        scf::IfOp::create(builder, compareWithWindows(builder, plane))
            .thenYield());
  if (plane.scatters())
    clearUnpooled(builder, plane);
  copyOneByOne(builder, plane);
  return true;
}

namespace {
struct ExpandIndexed : impl::ExpandIndexedBase<ExpandIndexed> {
  void runOnOperation() override {
    rewriteForms(getOperation(), expandIndexed);
  }
};
} // namespace

} // namespace opsmith::codegen
