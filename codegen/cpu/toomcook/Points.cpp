#include "codegen/cpu/toomcook/Points.h"
#include "codegen/cpu/toomcook/Windows.h"

using namespace mlir;

namespace opsmith::codegen {

int PointForm::axisNamed(StringAttr name) const {
  return int(
      llvm::find_if(form.axes,
                    [&](const Axis &axis) { return axis.name == name; }) -
      form.axes.begin());
}

/// Splits an axis, and returns the name of the inner part.
StringAttr PointForm::splitOff(StringAttr name, int64_t size) {
  int axis = axisNamed(name);
  form.splitAxis(axis, size);
  return form.axes[axis + 1].name;
}

/// Makes blocks whole, so that the copies and products have constant sizes. An
/// open extent may be far shorter than its block, so there they stay partial.
void PointForm::splitBlocks() {
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    Axis &each = form.axes[axis];
    int64_t size = each.block ? each.block : each.task;
    if (!each.extent.isConstant() && size > 1)
      continue;
    if (size >= each.extent.upperBound() && each.extent.isConstant())
      each.task = each.block = 0;
    else if (size > 1)
      form.splitAxis(axis, size);
    if (form.axes[axis].task)
      form.axes[axis].block = 1;
  }
  dropProvenChecks(form);
}

void PointForm::addTransform(int position, int tap) {
  bool reversed = llvm::any_of(form.ins[0].dims, [&](const Dim &dim) {
    return dim.coefficients[tap] < 0;
  });
  int64_t positions = form.axes[position].extent.constant(),
          taps = form.axes[tap].extent.constant();
  transforms.push_back({position,
                        tap,
                        form.rank(),
                        form.rank() + 1,
                        {positions, taps, reversed},
                        reversed});
  StringAttr name = form.axes[position].name;
  for (StringRef prefix : {"place-", "point-"})
    form.insertAxis(form.rank(), {StringAttr::get(name.getContext(),
                                                  prefix + name.getValue()),
                                  positions + taps - 1});
}

PointForm::PointForm(Form scheduled) : form(std::move(scheduled)) {
  // Splits renumber the axes, so they go by name until the last.
  WindowRoles roles = *findWindowRoles(form);
  findsFilter = roles.findsFilter;
  const SmallVector<Axis, 0> whole = form.axes;
  const Axis &window = whole[roles.windowChannel],
             &lanes = whole[roles.laneChannel];
  for (int number = form.rank() - 1; number >= 0; --number) {
    Axis &axis = form.axes[number];
    rows *= number == roles.laneChannel ? 1 : axis.registers;
    axis = {axis.name, axis.extent, axis.summed, axis.task, axis.block};
    if (whole[number].aligned)
      skewPhase(form, number);
  }

  // Positions a dilation apart, and taps a stride apart, share a transform.
  SmallVector<std::pair<StringAttr, StringAttr>> inner;
  for (const Slide &slide : roles.slides) {
    const Axis &position = whole[slide.position], &tap = whole[slide.tap];
    if (!position.toomCook)
      continue;
    if (slide.dilation > 1)
      splitOff(position.name, slide.dilation);
    if (slide.stride > 1)
      splitOff(tap.name, slide.stride);
    StringAttr positions = splitOff(position.name, position.toomCook);
    inner.emplace_back(positions, splitOff(tap.name, tap.toomCook));
  }
  StringAttr laneTile = splitOff(lanes.name, lanes.registers);
  splitBlocks();
  windowChannel = axisNamed(window.name);
  windowChannel += int(form.axes[windowChannel].block == 1);
  laneChannel = axisNamed(laneTile);
  for (auto [position, tap] : inner)
    addTransform(axisNamed(position), axisNamed(tap));
}

bool PointForm::isInsideTransform(int axis) const {
  return llvm::any_of(transforms, [&](const Transform &each) {
    return axis == each.position || axis == each.tap;
  });
}

Access PointForm::transformedElements() const {
  Access access = form.ins[0];
  // Past the last position or tap the other input is zero, so here it is enough
  // that reading is safe.
  llvm::erase_if(access.dims, [&](const Dim &dim) {
    return dim.stride.is(0) &&
           llvm::any_of(transforms, [&](const Transform &each) {
             return dim.coefficients[each.position] !=
                    dim.coefficients[each.tap];
           });
  });
  for (const Transform &each : transforms)
    for (Dim &dim : access.dims)
      if (dim.coefficients[each.position] != 0)
        dim.checksLow = dim.checksHigh = true;
  return access;
}

Access PointForm::windows() const {
  Access access = transformedElements();
  for (const Transform &each : transforms)
    for (Dim &dim : access.dims) {
      int64_t step = std::exchange(dim.coefficients[each.position], 0);
      if (step == 0)
        continue;
      dim.coefficients[each.tap] = 0;
      dim.coefficients[each.place] = step;
      if (each.reversed)
        dim.offset = dim.offset - (form.axes[each.tap].extent - 1) * step;
    }
  return access;
}

Access PointForm::allocate(IndexBuilder &builder, ArrayRef<Axis> axes,
                           const Access &operand, Side side, size_t transformed,
                           bool isPacked) const {
  int channel = channelOf(side);
  SmallVector<int> outer, tiles, inner;
  for (int axis : llvm::seq(form.rank())) {
    if (!operand.uses(axis) || axis == channel || axis == windowChannel ||
        llvm::any_of(transforms, [&](const Transform &each) {
          return each.*side.axis == axis;
        }))
      continue;
    (form.ins[1].uses(axis) && form.outs[0].uses(axis) ? outer
     : filter().uses(axis)                             ? inner
                                                       : tiles)
        .push_back(axis);
  }

  Access access{nullptr, form.computeType()};
  int64_t size = 1, perLine = lineBytes / access.elementBytes();
  auto add = [&](int axis) {
    Dim &dim = access.dims.emplace_back(form.dim({{axis, 1}}));
    dim.size = axes[axis].extent.upperBound();
    dim.stride = size;
    size *= dim.size.constant();
  };
  // An odd count of lines keeps neighbours in different sets of the cache.
  auto stagger = [&] {
    if ((!isPacked || findsFilter) && size >= 8 * perLine)
      size = (llvm::divideCeilSigned(size, perLine) | 1) * perLine;
  };
  add(channel);
  if (side.axis == tapSide.axis)
    add(windowChannel);
  llvm::for_each(llvm::reverse(inner), add);
  stagger();
  int64_t pitch = size;
  // The tiles of a partial block lie close, so that they are one axis of rows.
  Index stride = pitch;
  for (int axis : llvm::reverse(tiles)) {
    add(axis);
    access.dims.back().stride = stride;
    stride *= axes[axis].extent;
  }
  if (!findsFilter && !tiles.empty())
    size = int64_t(llvm::alignTo(size, rows * pitch));
  stagger();
  for (size_t number = transforms.size(); number-- > 0;)
    add(number < transformed ? transforms[number].point
                             : transforms[number].*side.axis);
  llvm::for_each(llvm::reverse(outer), add);

  MemRefType type = bufferOf(access.element);
  size += perLine;
  if (isPacked && findsFilter)
    access.buffer =
        ops::TemporaryOp::create(builder, type, builder.value(size));
  else if (isPacked)
    access.buffer = ops::PackedOp::create(
        builder, type,
        operand.buffer.getDefiningOp<ops::BufferOp>().getPosition(), size);
  else
    access.buffer = ops::ScratchOp::create(builder, type, size);
  return access;
}

void keepUsedAxes(Form &form) {
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    form.axes[axis].summed = !form.outs[0].uses(axis);
    form.axes[axis].task = form.axes[axis].block = 0;
    if (form.axes[axis].extent.is(1) ||
        llvm::none_of(form.accesses(),
                      [&](Access *access) { return access->uses(axis); }))
      form.fixAxis(axis, 0);
  }
}

} // namespace opsmith::codegen
