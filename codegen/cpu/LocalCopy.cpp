#include "codegen/cpu/LocalCopy.h"

using namespace mlir;

namespace opsmith::codegen {

/// The `multiple` for which each index varies that many times as much along
/// `axis` as along `unit`, or 0.
static int64_t multipleOf(ArrayRef<const Access *> accesses, int axis,
                          int unit) {
  int64_t multiple = 0;
  for (const Access *access : accesses)
    for (const Dim &dim : access->dims) {
      int64_t step = dim.coefficients[axis], base = dim.coefficients[unit];
      if (multiple == 0 && base != 0)
        multiple = step / base;
      if (step != base * multiple || (base != 0 && multiple == 0))
        return 0;
    }
  return multiple;
}

/// How far one move along the axis changes any index of the access.
static int64_t reach(const Access &access, int axis) {
  int64_t largest = 0;
  for (const Dim &dim : access.dims)
    largest = std::max(largest, std::abs(dim.coefficients[axis]));
  return largest;
}

LocalCopy::LocalCopy(const Form &form, const Access &source, Layout layout,
                     Type element)
    : form(form), source(source), layout(layout), element(element) {
  if (form.isOutput(source)) {
    for (const Access &out : form.outs)
      mirrored.push_back(&out);
    if (form.init)
      mirrored.push_back(&*form.init);
  } else {
    mirrored.push_back(&source);
  }
  SmallVector<int> axes;
  for (int axis : llvm::seq(form.rank()))
    if (source.uses(axis) && !form.axes[axis].extent.is(1))
      axes.push_back(axis);
  // Axes of short reach come first, so that longer ones find a span to extend.
  auto key = [&](int axis) {
    const Axis &each = form.axes[axis];
    return std::tuple(reach(source, axis), !each.inLanes(), each.summed);
  };
  llvm::stable_sort(axes,
                    [&](int lhs, int rhs) { return key(lhs) < key(rhs); });
  for (int axis : axes)
    addAxis(axis);
  for (Span &span : spans)
    clip(span);
  assignStrides();
}

/// Returns how deep in the layout an axis must lie, or a negative number if it
/// may lie anywhere. The lane axes are innermost, in their order, but for the
/// axis whose pairs one lane holds.
static int fixedDepth(const Form &form, int axis) {
  return form.isPairAxis(axis) ? form.rank() : form.axes[axis].lane;
}

/// An axis may extend a span if that leaves no hole in it, and keeps the lanes
/// together.
bool LocalCopy::canJoin(const Span &span, int axis, int64_t multiple) const {
  if (multiple == 0 || std::abs(multiple) > span.bound ||
      fixedDepth(form, axis) >= 0)
    return false;
  // A gap in the copy of an output would be written over another tile.
  if (form.isOutput(source) && !span.extent.isConstant())
    return false;
  // A pack repeats shared elements, so that it is read straight through. It
  // joins only a phase and its taps, so that `clip` can leave the missing taps
  // out.
  if (layout == Layout::Tiles)
    return fixedDepth(form, span.unit()) < 0 &&
           form.axes[axis].inRegisters() ==
               form.axes[span.unit()].inRegisters() &&
           llvm::any_of(
               source.dims,
               [&](const Dim &dim) {
                 return dim.coefficients[axis] != 0 && dim.isChecked() &&
                        form.isSkippable(dim);
               });
  // Only the slowest lane axis can grow without parting the lanes.
  int depth = fixedDepth(form, span.unit());
  return depth < 0 || llvm::none_of(
                          llvm::seq(form.rank()),
                          [&](int other) {
                            int otherDepth = fixedDepth(form, other);
                            return otherDepth >= 0 && otherDepth < depth &&
                                   source.uses(other);
                          });
}

void LocalCopy::addAxis(int axis) {
  Span *home = nullptr;
  int64_t multiple = 1;
  for (Span &span : spans) {
    int64_t candidate = multipleOf(mirrored, axis, span.unit());
    if (canJoin(span, axis, candidate)) {
      home = &span;
      multiple = candidate;
    }
  }
  if (!home)
    home = &spans.emplace_back();
  Index steps = form.axes[axis].extent - 1;
  home->multiples.emplace_back(axis, multiple);
  home->extent += steps * std::abs(multiple);
  home->bound += std::max<int64_t>(steps.upperBound(), 0) * std::abs(multiple);
  if (multiple < 0)
    home->first += steps * multiple;
}

/// Cuts off the ends of a span that a check rules out, if the form skips those
/// elements and so never reads their zeros.
void LocalCopy::clip(Span &span) const {
  if (form.isOutput(source) || !span.extent.isConstant())
    return;
  for (const Dim &dim : source.dims) {
    if (dim.coefficients[span.unit()] != 1 || !dim.offset.isConstant() ||
        !dim.size.isConstant() || !dim.isChecked() || !form.isSkippable(dim) ||
        dim.axes().size() != span.multiples.size())
      continue;
    Index end = min(span.first + span.extent, dim.size - dim.offset);
    span.first = max(span.first, 0 - dim.offset);
    span.extent = max(end - span.first, 1);
    span.bound = span.extent.constant();
  }
}

void LocalCopy::assignStrides() {
  // A span with a larger key lies further inside. A window keeps the source's
  // order. Tiles follow the loops, with the axes in registers innermost.
  auto key = [&](const Span &span) {
    int unit = span.unit();
    if (layout == Layout::Window)
      return std::tuple(fixedDepth(form, unit), false, false,
                        -std::abs(source.strideAlong(unit).value_or(
                            INT32_MAX * int64_t(form.rank() - unit))));
    bool unrolled = form.axes[unit].inRegisters();
    int last = span.multiples.back().first;
    return std::tuple(fixedDepth(form, unit), unrolled,
                      form.axes[last].summed != unrolled, int64_t(last));
  };
  llvm::stable_sort(spans, [&](const Span &lhs, const Span &rhs) {
    return key(lhs) < key(rhs);
  });

  constexpr int64_t crowdingLines = 8;
  int64_t perCacheLine = lineBytes * 8 / element.getIntOrFloatBitWidth();
  int64_t vector = form.width * (form.pairs && element.isBF16() ? 2 : 1);
  bool inLanes = false;
  for (Span &span : llvm::reverse(spans)) {
    bool isLane = fixedDepth(form, span.unit()) >= 0;
    // The lanes fill whole vectors, unless that would double their room.
    if (inLanes && !isLane && size > vector / 2)
      size = int64_t(llvm::alignTo(size, vector));
    // Rows that lie a large power of two apart would crowd into a few sets of
    // the cache, so they get one more cache line.
    if (layout == Layout::Window && !isLane &&
        size >= crowdingLines * perCacheLine &&
        size % (crowdingLines / 2 * perCacheLine) == 0)
      size += perCacheLine;
    inLanes = isLane;
    span.stride = size;
    size = (Index(size) * span.bound).constant();
  }
  size = (Index(size) + vector).constant();
}

Access LocalCopy::accessTo(Value buffer) const {
  Access access{buffer, element};
  for (const Span &span : spans) {
    Dim &dim = access.dims.emplace_back(form.dim(span.multiples));
    dim.offset = 0 - span.first;
    dim.size = span.bound;
    dim.stride = span.stride;
  }
  // The checks that a form skips by still tell which zeros are no terms.
  if (form.isInput(source))
    for (const Dim &dim : source.dims)
      if (dim.isChecked() && form.isSkippable(dim))
        access.dims.emplace_back(dim).stride = 0;
  return access;
}

/// Returns a form with an axis for each span, and no accesses yet.
Form LocalCopy::move() const {
  Form move;
  for (const Span &span : spans)
    move.axes.push_back({form.axes[span.unit()].name, span.extent});
  return move;
}

/// Rewrites an access of the original form for the axes of `move`.
Access LocalCopy::overSpans(const Access &access) const {
  Access result{access.buffer, access.element, access.base, access.dims};
  for (auto [dim, old] : llvm::zip(result.dims, access.dims)) {
    dim.coefficients.clear();
    for (const Span &span : spans) {
      dim.coefficients.push_back(old.coefficients[span.unit()]);
      dim.offset += span.first * dim.coefficients.back();
    }
  }
  return result;
}

Access LocalCopy::copyOverSpans(Value buffer) const {
  Access access{buffer, element};
  for (auto [axis, span] : llvm::enumerate(spans)) {
    Dim &dim = access.dims.emplace_back(Dim{{}, 0, span.extent, span.stride});
    dim.coefficients.resize(spans.size());
    dim.coefficients[axis] = 1;
  }
  return access;
}

Form LocalCopy::moveIn(Value buffer, const Access *from) const {
  Form result = move();
  if (from)
    result.ins.push_back(overSpans(*from));
  result.outs.push_back(copyOverSpans(buffer));
  // Without a conversion, 16-bit floats are only bits.
  if (from && from->element == element)
    for (Access *access : result.accesses())
      access->element = bufferOf(element).getElementType();
  simplify(result);
  return result;
}

Form LocalCopy::sumInto(ArrayRef<Value> buffers, ArrayRef<Access> ins,
                        ArrayRef<int> axes) const {
  Form sum = move();
  for (const Access &in : ins)
    sum.ins.push_back(overSpans(in));
  for (Value buffer : buffers)
    sum.outs.push_back(copyOverSpans(buffer));
  for (int axis : axes) {
    sum.insertAxis(sum.rank(), form.axes[axis]);
    for (auto [in, old] : llvm::zip(sum.ins, ins))
      for (auto [dim, oldDim] : llvm::zip(in.dims, old.dims))
        dim.coefficients.back() = oldDim.coefficients[axis];
  }
  return sum;
}

/// If a move transposes rows that have padding at their ends, builds fills for
/// the padding and narrows the move to the rest. A row of 16 with one element
/// of padding at each end then takes two tiles of 8, where it would take three.
static void peelPadding(IndexBuilder &builder, Form &move) {
  for (Dim &dim : move.ins.front().dims) {
    SmallVector<int, 4> axes = dim.axes();
    if (!dim.isChecked() || axes.size() != 1 ||
        dim.coefficients[axes[0]] != 1 ||
        dim.stride.is(1) == (move.outs.front().strideAlong(axes[0]) == 1))
      continue;
    int axis = axes[0];
    Index extent = move.axes[axis].extent;
    Index begin = dim.checksLow ? min(max(0 - dim.offset, 0), extent) : 0;
    Index end = dim.checksHigh ? min(max(dim.size - dim.offset, begin), extent)
                               : extent;
    for (auto [first, last] :
         {std::pair<Index, Index>(0, begin), {end, extent}}) {
      Form fill{move.axes, std::nullopt, {}, move.outs};
      fill.shiftAxis(axis, first);
      fill.axes[axis].extent = min(last - first, extent);
      if (first != last)
        fill.build(builder);
    }
    dim.checksLow = dim.checksHigh = false;
    move.shiftAxis(axis, begin);
    move.axes[axis].extent = min(min(end - begin, extent), dim.size);
    return;
  }
}

Access LocalCopy::stage(IndexBuilder &builder) const {
  Value buffer = ops::ScratchOp::create(builder, bufferOf(element), size);
  Form move = moveIn(buffer, &source);
  peelPadding(builder, move);
  move.build(builder);
  return accessTo(buffer);
}

void LocalCopy::writeBack(IndexBuilder &builder, Value buffer) const {
  for (const Access &out : form.outs) {
    Form back = move();
    back.ins = {copyOverSpans(buffer)};
    back.outs = {overSpans(out)};
    back.epilogue = form.epilogue;
    back.stream = form.stream;
    simplify(back);
    builder.setInsertionPoint(back.build(builder));
  }
}

} // namespace opsmith::codegen
