// The passes that cut forms into boxes, and lay weights out box by box.
#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/Passes.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

#define GEN_PASS_DEF_PACK
#define GEN_PASS_DEF_TILE
#include "codegen/gpu/Passes.h.inc"

void splitBoxes(Form &form) {
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    Axis whole = form.axes[axis];
    int64_t size = whole.summed ? whole.block : whole.task;
    if (whole.summed && size == 1)
      form.axes[axis].block = 0;
    if (size <= 1)
      continue;
    if (whole.extent.is(size)) {
      form.axes[axis].task = 0;
      continue;
    }
    form.splitAxis(axis, size);
    Axis &outer = form.axes[axis], &inner = form.axes[axis + 1];
    outer.block = 0;
    inner.block = whole.block;
    // The axis that stays in the task keeps the name.
    if (!whole.summed)
      std::swap(outer.name, inner.name);
  }
  dropProvenChecks(form);
}

bool hasNarrowIndices(const Form &form) {
  auto magnitude = [](Index index) {
    return Index(std::abs(index.constantOr(narrowLimit)));
  };
  Index results = 1, terms = 1;
  for (const Axis &axis : form.axes)
    (axis.summed ? terms : results) *= max(magnitude(axis.extent), 1);
  if (max(results, terms).constant() >= narrowLimit)
    return false;
  auto fits = [&](const Access &access) {
    Index reach = magnitude(access.base);
    for (const Dim &dim : access.dims) {
      Index index = magnitude(dim.offset);
      for (int axis : dim.axes())
        index += form.axes[axis].extent * magnitude(dim.coefficients[axis]);
      reach += max(max(index, magnitude(dim.size)), 1) *
               max(magnitude(dim.stride), 1);
    }
    return reach.constant() < narrowLimit;
  };
  return llvm::all_of(form.ins, fits) && llvm::all_of(form.outs, fits) &&
         (!form.init || fits(*form.init));
}

/// The axes of a split product's `rhs`, from the fastest in its packed copy.
static SmallVector<int> packedOrder(const Form &form) {
  SmallVector<int> order;
  for (int axis : llvm::reverse(llvm::seq(form.rank())))
    if (form.ins[1].uses(axis))
      order.push_back(axis);
  // A tile's terms and columns come first, so that each tile is contiguous, and
  // then the tiles that one block reads in turn.
  enum Group : uint8_t { Terms, Columns, Iterations, Tasks };
  auto key = [&](int axis) -> std::pair<Group, int64_t> {
    const Axis &each = form.axes[axis];
    if (each.summed)
      return {countsIterations(each) ? Iterations : Terms, 0};
    if (each.task)
      return {Tasks, 0};
    return {Columns,
            std::abs(form.outs[0].strideAlong(axis).value_or(INT64_MAX))};
  };
  llvm::stable_sort(order,
                    [&](int lhs, int rhs) { return key(lhs) < key(rhs); });
  return order;
}

static bool pack(IndexBuilder &builder, Form &form) {
  if (!std::exchange(form.packed, false))
    return false;
  splitBoxes(form);
  Access &weights = form.ins[1];
  Access copy{nullptr, weights.element};
  Index elements = 1;
  for (int axis : packedOrder(form)) {
    Dim &dim = copy.dims.emplace_back(form.dim({{axis, 1}}));
    dim.size = form.axes[axis].extent;
    dim.stride = elements;
    elements *= dim.size;
  }
  copy.buffer = ops::PackedOp::create(
      builder, bufferOf(copy.element),
      weights.buffer.getDefiningOp<ops::BufferOp>().getPosition(),
      elements.constant());

  Form move{.axes = form.axes, .ins = {weights}, .outs = {copy}};
  move.unschedule();
  for (int axis = move.rank() - 1; axis >= 0; --axis) {
    move.axes[axis].summed = false;
    if (!copy.uses(axis))
      move.fixAxis(axis, 0);
  }
  // The move copies bits, so 16-bit floats go as integers.
  for (Access *access : move.accesses())
    access->element = bufferOf(copy.element).getElementType();
  simplify(move);
  move.build(builder);

  // The copy keeps the checks, as dims that move no address. They tell the
  // zeros that fill it up from the weights that are zero.
  for (const Dim &dim : weights.dims)
    if (dim.isChecked())
      copy.dims.emplace_back(dim).stride = 0;
  weights = copy;
  return form.build(builder);
}

/// Leaves out the iterations that fail a check which is the same for the whole
/// box.
static void skipEmptyIterations(Form &form, int axis) {
  Index begin = 0, end = form.axes[axis].extent;
  for (Access &in : form.ins)
    for (Dim &dim : in.dims)
      if (dim.isChecked() && ArrayRef<int>(dim.axes()) == ArrayRef(axis))
        narrowToChecks(dim, dim.coefficients[axis], begin, end);
  form.shiftAxis(axis, begin);
  // The minimum changes nothing, but keeps the upper bound evident.
  Index &extent = form.axes[axis].extent;
  if (!begin.is(0) || end != extent)
    extent = min(max(end - begin, 0), extent);
}

static bool tile(IndexBuilder &builder, Form &form) {
  if (form.indexed || isInsideTask(builder))
    return false;
  splitBoxes(form);
  bool isNarrow = hasNarrowIndices(form);
  openTasks(builder, form);
  if (isNarrow)
    builder.getBlock()->getParentOp()->setAttr(narrowAttribute,
                                               builder.getUnitAttr());
  for (int axis = form.rank() - 1; axis >= 0; --axis)
    if (form.axes[axis].extent.is(1))
      form.fixAxis(axis, 0);
  for (int axis : llvm::seq(form.rank()))
    if (countsIterations(form.axes[axis]))
      skipEmptyIterations(form, axis);
  return form.build(builder);
}

namespace {
struct Pack : impl::PackBase<Pack> {
  void runOnOperation() override { rewriteForms(getOperation(), pack); }
};

struct Tile : impl::TileBase<Tile> {
  void runOnOperation() override { rewriteForms(getOperation(), tile); }
};
} // namespace

} // namespace opsmith::codegen::gpu
