// Edits of a form's axes that keep its meaning.
#include "codegen/form/Form.h"
#include "dialect/Assert.h"
#include "dialect/Extents.h"

using namespace mlir;

namespace opsmith::codegen {

SmallVector<int, 4> Dim::axes() const {
  SmallVector<int, 4> used;
  for (auto [axis, coefficient] : llvm::enumerate(coefficients))
    if (coefficient != 0)
      used.push_back(int(axis));
  return used;
}

bool Access::uses(int axis) const {
  return llvm::any_of(
      dims, [&](const Dim &dim) { return dim.coefficients[axis] != 0; });
}

std::optional<int64_t> Access::strideAlong(int axis) const {
  Index stride;
  for (const Dim &dim : dims) {
    if (dim.coefficients[axis] == 0)
      continue;
    if (!dim.stride.isConstant())
      return std::nullopt;
    stride += dim.stride * dim.coefficients[axis];
  }
  return stride.constant();
}

bool Access::isPadded() const {
  return isa_and_present<ops::ScratchOp, ops::PackedOp>(buffer.getDefiningOp());
}

SmallVector<Access *, 4> Form::accesses() {
  SmallVector<Access *, 4> all;
  for (Access &access : llvm::concat<Access>(ins, outs, ahead))
    all.push_back(&access);
  if (init)
    all.push_back(&*init);
  return all;
}

Type Form::computeType() const {
  Type element = outs.front().element;
  return element.isF16() || element.isBF16()
             ? Float32Type::get(element.getContext())
             : element;
}

void Form::unschedule() {
  for (Axis &axis : axes)
    axis = {axis.name, axis.extent, axis.summed};
  for (Access *access : accesses())
    access->staged = false;
  width = nanoseconds = 0;
  packed = pairs = splitBorders = stream = prefetch = false;
  matching = ops::Matching::Unchosen;
  strips = {};
  gpu.reset();
}

template <typename Visit>
static void forEachDim(Form &form, Visit visit) {
  for (Access *access : form.accesses())
    for (Dim &dim : access->dims)
      visit(dim);
}

void Form::insertAxis(int position, const Axis &axis) {
  OPSMITH_ASSERT(0 <= position && position <= rank());
  axes.insert(axes.begin() + position, axis);
  forEachDim(*this, [&](Dim &dim) {
    dim.coefficients.insert(dim.coefficients.begin() + position, 0);
  });
}

void Form::shiftAxis(int axis, Index amount) {
  OPSMITH_ASSERT(0 <= axis && axis < rank());
  forEachDim(*this,
             [&](Dim &dim) { dim.offset += amount * dim.coefficients[axis]; });
}

void Form::fixAxis(int axis, Index value) {
  shiftAxis(axis, value);
  axes.erase(axes.begin() + axis);
  forEachDim(*this, [&](Dim &dim) {
    dim.coefficients.erase(dim.coefficients.begin() + axis);
  });
}

void Form::narrowAxis(int axis, Index first, int64_t size) {
  OPSMITH_ASSERT(size > 0 && first.constantOr(0) % size == 0);
  Index &extent = axes[axis].extent;
  bool isWhole = size == 1 || extent.constantOr(size - 1) % size == 0;
  extent = isWhole ? size : min(extent - first, size);
  shiftAxis(axis, first);
}

void Form::loopOverBlocks(IndexBuilder &builder, int axis) {
  Axis &each = axes[axis];
  if (each.hasBlocks())
    narrowAxis(axis, openLoop(builder, 0, each.extent, each.block), each.block);
  each.block = 0;
}

void Form::permuteAxes(ArrayRef<int> order) {
  OPSMITH_ASSERT(
      std::ranges::is_permutation(order, llvm::to_vector(llvm::seq(rank()))));
  auto permute = [&](auto &list) {
    auto old = list;
    for (auto [to, from] : llvm::enumerate(order))
      list[to] = old[from];
  };
  permute(axes);
  forEachDim(*this, [&](Dim &dim) { permute(dim.coefficients); });
}

void Form::sortAxes(function_ref<std::pair<int64_t, int64_t>(int)> keyOf) {
  auto order = llvm::to_vector(llvm::seq(rank()));
  llvm::stable_sort(order,
                    [&](int lhs, int rhs) { return keyOf(lhs) < keyOf(rhs); });
  permuteAxes(order);
}

/// Whether `dim` leaves its range as soon as `axis` passes its extent.
static bool endsWith(const Form &form, const Dim &dim, int axis) {
  Index extent = form.axes[axis].extent;
  if (dim.coefficients[axis] <= 0 || *llvm::min_element(dim.coefficients) < 0 ||
      !dim.offset.isConstant())
    return false;
  if (!extent.isConstant())
    return dim.offset.is(0) && dim.size == extent;
  return dim.size.isConstant() &&
         (dim.offset + extent * dim.coefficients[axis]).constant() >=
             dim.size.constant();
}

/// Takes the element away from every point past the extent of `axis`.
static void cutOff(const Form &form, Access &access, int axis) {
  for (Dim &dim : access.dims)
    if (endsWith(form, dim, axis)) {
      dim.checksHigh = true;
      return;
    }
  Dim limit = form.dim({{axis, 1}});
  limit.size = form.axes[axis].extent;
  limit.stride = 0;
  limit.checksHigh = true;
  access.dims.push_back(limit);
}

void Form::splitAxis(int axis, int64_t size) {
  OPSMITH_ASSERT(size > 0);
  Axis whole = axes[axis];
  if (whole.extent.constantOr(size - 1) % size != 0) {
    for (Access *access : accesses()) {
      if (whole.summed ? isInput(*access) : isOutput(*access)) {
        cutOff(*this, *access, axis);
        continue;
      }
      // The extra results are never stored, so reading must only be safe.
      for (Dim &dim : access->dims) {
        dim.checksLow |= dim.coefficients[axis] < 0;
        dim.checksHigh |= dim.coefficients[axis] > 0;
      }
    }
  }
  Axis inner = whole;
  for (int number = 1; llvm::any_of(
           axes, [&](const Axis &other) { return other.name == inner.name; });
       ++number)
    inner.name = StringAttr::get(whole.name.getContext(),
                                 whole.name.getValue().split('.').first + "." +
                                     Twine(number));
  inner.extent = size;
  inner.task = inner.block = 0;
  insertAxis(axis + 1, inner);
  axes[axis] = {whole.name, ceilDiv(whole.extent, size), whole.summed,
                llvm::divideCeilSigned(whole.task, size),
                llvm::divideCeilSigned(whole.block, size)};
  forEachDim(*this, [&](Dim &dim) {
    dim.coefficients[axis + 1] = dim.coefficients[axis];
    dim.coefficients[axis] *= size;
  });
}

bool splitRegisterAxes(Form &form) {
  bool changed = false;
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    const Axis &each = form.axes[axis];
    if (!each.inRegisters() || each.extent.is(each.registers))
      continue;
    form.splitAxis(axis, each.registers);
    if (form.axes[axis].extent.is(1))
      form.fixAxis(axis, 0);
    changed = true;
  }
  dropProvenChecks(form);
  return changed;
}

Dim Form::dim(ArrayRef<std::pair<int, int64_t>> terms) const {
  Dim dim{{}, 0, 0, 1};
  dim.coefficients.resize(rank());
  for (auto [axis, coefficient] : terms)
    dim.coefficients[axis] = coefficient;
  return dim;
}

std::pair<Index, Index> Form::range(const Dim &dim) const {
  OPSMITH_ASSERT(dim.coefficients.size() == axes.size());
  Index below, above;
  for (int axis : dim.axes())
    (dim.coefficients[axis] < 0 ? below : above) +=
        (axes[axis].extent - 1) * dim.coefficients[axis];
  return {dim.offset + below, dim.offset + above};
}

bool Form::isSkippable(const Dim &dim) const {
  SmallVector<int, 4> used = dim.axes();
  if (llvm::none_of(used, [&](int axis) { return axes[axis].inRegisters(); }))
    return true;
  return dim.offset.isConstant() && dim.size.isConstant() &&
         llvm::all_of(used, [&](int axis) {
           return axes[axis].extent.is(axes[axis].registers) &&
                  !axes[axis].inLanes();
         });
}

/// Whether an open size grows with the extents that its index goes over.
static bool outgrowsIndex(const Form &form, const Dim &dim) {
  ops::Polynomial room = ops::Polynomial(dim.size) - dim.offset;
  for (int axis : dim.axes())
    if (dim.coefficients[axis] > 0)
      room = room - ops::Polynomial(form.axes[axis].extent - 1) *
                        Index(dim.coefficients[axis]);
  return room.constant().value_or(0) > 0;
}

void dropProvenChecks(Form &form) {
  forEachDim(form, [&](Dim &dim) {
    if (!dim.isChecked() || !dim.offset.isConstant())
      return;
    Index least = dim.offset, greatest = dim.offset;
    for (int axis : dim.axes())
      (dim.coefficients[axis] < 0 ? least : greatest) +=
          Index(form.axes[axis].extent.upperBound() - 1) *
          dim.coefficients[axis];
    dim.checksLow &= least.constant() < 0;
    dim.checksHigh =
        dim.checksHigh &&
        (dim.size.isConstant() ? greatest.constant() >= dim.size.constant()
                               : !outgrowsIndex(form, dim));
  });
}

} // namespace opsmith::codegen
