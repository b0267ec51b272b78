#include "codegen/Form.h"
#include "codegen/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_EXPANDINDEXED
#include "codegen/Passes.h.inc"

/// Comparing with more positions than this is slower than single copies.
static constexpr int64_t mostComparisons = 64;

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
  Value compareWithWindows();
  void clear();
  void copyOneByOne();

  IndexBuilder &builder;
  Form move;
  bool scatters;
  /// The step in the flat index along each axis, and the count of positions.
  Indices flatStrides;
  Index positions = 1;
  /// The positions that one index is compared with.
  int64_t comparisons = 1;
};

} // namespace

Plane::Plane(IndexBuilder &builder, const Form &planeMove)
    : builder(builder), move(planeMove), scatters(move.indexed.getScatters()),
      flatStrides(move.rank()) {
  for (Access *access : move.accesses()) {
    for (const Dim &dim : ArrayRef(access->dims).take_front(2))
      access->base += dim.offset * dim.stride;
    access->dims.erase(access->dims.begin(), access->dims.begin() + 2);
  }
  for (int axis = move.rank() - 1; axis >= 0; --axis) {
    flatStrides[axis] = positions;
    positions *= wide().dims[axis].size;
    comparisons =
        (Index(comparisons) * std::max(move.indexed.getWindow()[axis],
                                       move.indexed.getStrides()[axis]))
            .constant();
  }
}

/// Takes `value` as unsigned, so a negative one is never below.
Value Plane::isBelow(Index value, Index limit) {
  Value left = builder.value(value);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, left,
                               builder.value(limit));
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
    if (scatters)
      pick.axes[axis].extent = ceilDiv(wide().dims[axis].size + pad, stride);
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
  // A short row goes whole, so that its masks are constant.
  Axis &row = pick.axes[move.rank() - 1];
  int64_t extent = row.extent.constantOr(INT64_MAX);
  bool isShort = extent <= mostComparisons / 2 / comparisons * move.width;
  row.registers = isShort ? std::max<int64_t>(extent, 1) : move.width;
  row.lane = row.inRegisters() ? 0 : -1;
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
  const Access &indices = move.ins[1];
  Index inIndices = indices.base, inNarrow = narrow().base,
        inWide = wide().base;
  for (auto [number, axis] : llvm::enumerate(move.axes)) {
    Index step = openLoop(builder, 0, axis.extent);
    inIndices += step * indices.dims[number].stride;
    inNarrow += step * narrow().dims[number].stride;
  }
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

void Plane::build() {
  if (move.width > 1 && comparisons <= mostComparisons)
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
