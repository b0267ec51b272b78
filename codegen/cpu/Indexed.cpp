#include "codegen/cpu/Passes.h"
#include "codegen/form/Form.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_EXPANDINDEXED
#include "codegen/cpu/Passes.h.inc"

static constexpr int64_t mostRowVectors = 4;

namespace {

/// The move of one (batch, channel) plane, whose axes are the spatial ones.
class Plane {
public:
  Plane(IndexBuilder &builder, const Form &move);
  void build();

private:
  const Access &wide() const { return scatters ? move.outs[0] : move.ins[0]; }
  const Access &narrow() const { return scatters ? move.ins[0] : move.outs[0]; }
  Value isBelow(Index value, Index limit);
  SmallVector<int64_t> laneSizes() const;
  bool paysToCompare() const;
  Value compareWithWindows();
  void clear();
  void copyOneByOne();

  IndexBuilder &builder;
  Form move;
  bool scatters;
  /// The step in the flat index along each axis, and the count of positions.
  Indices flatStrides;
  Index positions = 1;
  /// How many windows the comparisons visit along each axis.
  Indices windows;
};

} // namespace

Plane::Plane(IndexBuilder &builder, const Form &planeMove)
    : builder(builder), move(planeMove), scatters(move.indexed.getScatters()),
      flatStrides(move.rank()), windows(move.rank()) {
  for (Access *access : move.accesses()) {
    for (const Dim &dim : ArrayRef(access->dims).take_front(2))
      access->base += dim.offset * dim.stride;
    access->dims.erase(access->dims.begin(), access->dims.begin() + 2);
  }
  for (int axis = move.rank() - 1; axis >= 0; --axis) {
    flatStrides[axis] = positions;
    positions *= wide().dims[axis].size;
    windows[axis] =
        scatters
            ? ceilDiv(wide().dims[axis].size + move.indexed.getPads()[axis],
                      move.indexed.getStrides()[axis])
            : move.axes[axis].extent;
  }
}

/// Takes `value` as unsigned, so a negative one is never below.
Value Plane::isBelow(Index value, Index limit) {
  Value left = builder.value(value);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, left,
                               builder.value(limit));
}

/// How much of each spatial axis goes in the lanes. Short rows go whole, so
/// that their masks are constant, and several to a vector.
SmallVector<int64_t> Plane::laneSizes() const {
  SmallVector<int64_t> sizes(move.rank(), 1);
  int64_t room = move.width;
  for (int axis = move.rank() - 1; axis >= 0 && room > 1; --axis) {
    int64_t extent = std::max<int64_t>(windows[axis].constantOr(INT64_MAX), 1);
    bool isRow = axis + 1 == move.rank();
    if (!isRow && (!flatStrides[axis].isConstant() ||
                   windows[axis + 1] != move.axes[axis + 1].extent))
      break;
    sizes[axis] =
        extent <= (isRow ? mostRowVectors * room : room) ? extent : room;
    room /= sizes[axis];
  }
  return sizes;
}

/// Returns whether an index was left over.
Value Plane::compareWithWindows() {
  Form pick = move;
  pick.indexed = nullptr;
  pick.combiner = ops::Combiner::Pick;
  pick.splitBorders = true;
  Access &flat = pick.ins.emplace_back(wide());
  flat.element = pick.ins[1].element;
  flat.buffer = ops::IotaOp::create(builder, bufferOf(flat.element));
  flat.base = 0;
  auto isWide = [&](const Access *access) {
    return access == &flat ||
           access == (scatters ? &pick.outs[0] : &pick.ins[0]);
  };

  // A gather is a convolution that picks instead of adding, and a scatter is a
  // transposed one, with phases.
  Index indices = 1;
  for (int axis : llvm::seq(move.rank())) {
    int64_t window = move.indexed.getWindow()[axis],
            pad = move.indexed.getPads()[axis];
    int64_t stride = move.indexed.getStrides()[axis];
    int64_t phases = scatters ? stride : window;
    int64_t taps = scatters ? llvm::divideCeilSigned(window, stride) : 1;
    StringRef name = move.axes[axis].name;
    int phase = pick.rank(), tap = phase + 1;
    pick.insertAxis(phase, {builder.getStringAttr("p" + name), phases,
                            !scatters, 0, 0, phases});
    pick.insertAxis(
        tap, {builder.getStringAttr("k" + name), taps, true, 0, 0, taps});
    indices *= move.axes[axis].extent;
    pick.axes[axis].extent = windows[axis];
    flat.dims[axis].stride = flatStrides[axis];
    for (Access *access : pick.accesses()) {
      Dim &dim = access->dims[axis];
      dim.coefficients[axis] = isWide(access) ? stride : 1;
      dim.coefficients[isWide(access) ? phase : tap] =
          int64_t(isWide(access) || scatters);
      dim.offset = isWide(access) ? -pad : 1 - taps;
      dim.checksLow = dim.checksHigh = isWide(access) || scatters;
    }
    // Leave out the pairs of a phase and a tap that are outside the window.
    Dim inWindow = pick.dim({{phase, 1}, {tap, -stride}});
    inWindow = {
        inWindow.coefficients, (taps - 1) * stride, window, 0, false, true};
    pick.ins[1].dims.push_back(inWindow);
  }
  for (auto [axis, size] : llvm::enumerate(laneSizes())) {
    pick.axes[axis].registers = size;
    pick.axes[axis].lane = size > 1 ? int(axis) : -1;
  }
  for (int axis = pick.rank() - 1; axis >= move.rank(); --axis)
    if (pick.axes[axis].extent.is(1))
      pick.fixAxis(axis, 0);
  dropProvenChecks(pick);

  auto counts = VectorType::get(move.width, builder.getI32Type());
  pick.tally = ops::ScratchOp::create(builder, bufferOf(builder.getI32Type()),
                                      move.width);
  vector::StoreOp::create(builder,
                          builder.constant(builder.getZeroAttr(counts)),
                          pick.tally, builder.value(0));
  pick.build(builder);
  Value matches = arith::IndexCastOp::create(
      builder, builder.getIndexType(),
      sumOfElements(builder, pick.tally, move.width));
  // Positions and counts of 32 bits mean nothing in a larger plane.
  Value isLeftOver = isBelow(builder.index(matches), indices);
  return arith::OrIOp::create(builder, isLeftOver,
                              isBelow(INT32_MAX, max(positions, indices)));
}

void Plane::clear() {
  Form fill;
  fill.axes = move.axes;
  fill.outs = move.outs;
  for (auto [axis, dim] : llvm::enumerate(fill.outs[0].dims)) {
    fill.axes[axis].extent = dim.size;
    dim.coefficients[axis] = 1;
  }
  simplify(fill);
  fill.build(builder);
}

void Plane::copyOneByOne() {
  Form walk{move.axes, std::nullopt, {move.ins[1]}, {narrow()}};
  walk.indexed = move.indexed;
  simplify(walk);
  openTileLoops(builder, walk);
  auto addressIn = [](const Access &access) {
    Index address = access.base;
    for (const Dim &dim : access.dims)
      address += dim.offset * dim.stride;
    return address;
  };
  const Access &indices = walk.ins.front();
  Index inIndices = addressIn(indices), inNarrow = addressIn(walk.outs.front()),
        inWide = wide().base;
  Value stored =
      memref::LoadOp::create(builder, indices.buffer, builder.value(inIndices));
  Index index = builder.index(
      arith::IndexCastOp::create(builder, builder.getIndexType(), stored));
  auto branch = scf::IfOp::create(builder, isBelow(index, positions),
                                  /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.elseYield());
  ops::FailOp::create(builder);

  // Where a row follows on from the one before, no division is needed.
  builder.setInsertionPoint(branch.thenYield());
  for (auto [axis, dim] : llvm::enumerate(wide().dims)) {
    const Dim *next = axis + 1 < wide().dims.size() ? &dim + 1 : nullptr;
    Index jump = next ? dim.stride - next->stride * next->size : dim.stride;
    if (!jump.is(0))
      inWide += floorDiv(index, max(flatStrides[axis], 1)) * jump;
  }
  Value value = memref::LoadOp::create(
      builder, move.ins[0].buffer, builder.value(scatters ? inNarrow : inWide));
  memref::StoreOp::create(builder, value, move.outs[0].buffer,
                          builder.value(scatters ? inWide : inNarrow));
}

/// A comparison costs about as much as one single copy, or two if it has to
/// load.
bool Plane::paysToCompare() const {
  Index comparisons = scatters ? 1 : 2;
  for (auto [window, stride] :
       llvm::zip(move.indexed.getWindow().asArrayRef(),
                 move.indexed.getStrides().asArrayRef()))
    comparisons *= window > stride ? 2 * window : stride;
  int64_t lanes = std::min(llvm::product_of(laneSizes()), move.width);
  return lanes > 1 && comparisons.constant() <= lanes;
}

void Plane::build() {
  if (paysToCompare())
    builder.setInsertionPoint(
        scf::IfOp::create(builder, compareWithWindows()).thenYield());
  if (scatters)
    clear();
  copyOneByOne();
}

namespace {
struct ExpandIndexed : impl::ExpandIndexedBase<ExpandIndexed> {
  void runOnOperation() override {
    rewriteForms(getOperation(), [](IndexBuilder &builder, Form &form) {
      if (!form.indexed)
        return false;
      form.fixAxis(0, openLoop(builder, 0, form.axes[0].extent));
      form.fixAxis(0, openLoop(builder, 0, form.axes[0].extent));
      Plane(builder, form).build();
      return true;
    });
  }
};
} // namespace

} // namespace opsmith::codegen
