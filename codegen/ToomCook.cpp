#include "codegen/ToomCook.h"
#include "codegen/LocalCopy.h"
#include "codegen/Passes.h"
#include "codegen/Prefetch.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_TOOMCOOK
#include "codegen/Passes.h.inc"

/// The vectors of channels that go through the transforms together.
static constexpr int64_t stripVectors = 4;

namespace {

/// The axes of one transformed slide. A position and a tap within one transform
/// meet at a place in its window, and the transform has as many points.
struct Transform {
  int position, tap, place, point;
  ToomCookMatrices matrices;
  bool reversed;
};

/// Which of a transform's axes an operand has, and the matrix for it.
struct Side {
  int Transform::*axis;
  SmallVector<double> ToomCookMatrices::*matrix;
};

constexpr Side windowSide{&Transform::place, &ToomCookMatrices::window};
constexpr Side tapSide{&Transform::tap, &ToomCookMatrices::taps};
constexpr Side positionSide{&Transform::position, &ToomCookMatrices::positions};

class Chain {
public:
  Chain(IndexBuilder &builder, Form scheduled);
  void build();

private:
  int axisNamed(StringAttr name) const;
  StringAttr splitOff(StringAttr name, int64_t size);
  void splitSlides(const WindowRoles &roles);
  void splitBlocks();
  Access windows() const;

  SmallVector<int> pointsLayout(const Access &operand, Side side, int channel,
                                size_t transformed) const;
  Access allocate(const Form &over, ArrayRef<int> layout,
                  bool isPacked = false);
  void link(const Form &over, const Access &from, const Access &to,
            const Transform &transform, Side side, int channel,
            const std::optional<Access> &init = {});
  Form stripOf(Form over, const Access &operand, Side side, int channel) const;
  void transformInput(Form over, const Access &source, const Access &result,
                      Side side, int channel);
  Access packFilter();
  void multiply(const Access &lhs, const Access &rhs, const Access &products,
                bool accumulates);
  void transformOutput(const Form &block, const Access &products);
  void redoIfNotFinite(const Form &block, const Access &copy);

  IndexBuilder &builder;
  Form form;
  Prefetcher prefetcher;
  SmallVector<Transform, 3> transforms;
  bool findsFilter;
  int windowChannel, laneChannel;
  int64_t rows = 1;
};

} // namespace

int Chain::axisNamed(StringAttr name) const {
  return int(
      llvm::find_if(form.axes,
                    [&](const Axis &axis) { return axis.name == name; }) -
      form.axes.begin());
}

/// Splits an axis, and returns the name of the inner part.
StringAttr Chain::splitOff(StringAttr name, int64_t size) {
  int axis = axisNamed(name);
  form.splitAxis(axis, size);
  return form.axes[axis + 1].name;
}

void Chain::splitSlides(const WindowRoles &roles) {
  struct Names {
    StringAttr position, tap;
    int64_t dilation, stride, positions, taps;
  };
  SmallVector<Names> slides;
  for (const Slide &slide : roles.slides) {
    const Axis &position = form.axes[slide.position],
               &tap = form.axes[slide.tap];
    if (position.toomCook)
      slides.push_back({position.name, tap.name, slide.dilation, slide.stride,
                        position.toomCook, tap.toomCook});
  }
  StringAttr window = form.axes[roles.windowChannel].name;
  StringAttr lanes = form.axes[roles.laneChannel].name;
  int64_t laneCount = form.axes[roles.laneChannel].registers;
  for (Axis &axis : form.axes) {
    rows *= axis.name == lanes ? 1 : axis.registers;
    axis = {axis.name,  axis.extent, axis.summed, axis.task,
            axis.block, 1,           -1,          axis.aligned};
  }
  for (int axis = form.rank() - 1; axis >= 0; --axis)
    if (std::exchange(form.axes[axis].aligned, false))
      skewPhase(form, axis);

  // Positions a dilation apart, and taps a stride apart, share a transform.
  for (Names &slide : slides) {
    if (slide.dilation > 1)
      splitOff(slide.position, slide.dilation);
    if (slide.stride > 1)
      splitOff(slide.tap, slide.stride);
    slide.position = splitOff(slide.position, slide.positions);
    slide.tap = splitOff(slide.tap, slide.taps);
  }
  lanes = splitOff(lanes, laneCount);
  splitBlocks();
  windowChannel = axisNamed(window);
  if (form.axes[windowChannel].block == 1 || form.axes[windowChannel].task == 1)
    ++windowChannel;
  laneChannel = axisNamed(lanes);

  for (const Names &slide : slides) {
    int position = axisNamed(slide.position), tap = axisNamed(slide.tap);
    bool reversed = llvm::any_of(form.ins[0].dims, [&](const Dim &dim) {
      return dim.coefficients[tap] < 0;
    });
    transforms.push_back({position,
                          tap,
                          form.rank(),
                          form.rank() + 1,
                          {slide.positions, slide.taps, reversed},
                          reversed});
    for (StringRef prefix : {"place.", "point."})
      form.insertAxis(form.rank(), {builder.getStringAttr(
                                        prefix + slide.position.getValue()),
                                    slide.positions + slide.taps - 1});
  }
}

/// Makes every block whole, so that the copies and products have constant
/// sizes.
void Chain::splitBlocks() {
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    Axis &each = form.axes[axis];
    int64_t size = each.block ? each.block : each.task;
    if (size >= each.extent.upperBound() && each.extent.isConstant())
      each.task = each.block = 0;
    else if (size > 1)
      form.splitAxis(axis, size);
  }
  for (Axis &axis : form.axes)
    axis.block = axis.task ? 1 : axis.block;
  dropProvenChecks(form);
}

Chain::Chain(IndexBuilder &builder, Form scheduled)
    : builder(builder), form(std::move(scheduled)), prefetcher(builder) {
  WindowRoles roles = *findWindowRoles(form);
  findsFilter = roles.findsFilter;
  splitSlides(roles);
}

/// The first input, by places rather than by positions and taps.
Access Chain::windows() const {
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
    for (Dim &dim : access.dims) {
      int64_t step = std::exchange(dim.coefficients[each.position], 0);
      if (step == 0)
        continue;
      dim.coefficients[each.tap] = 0;
      dim.coefficients[each.place] = step;
      dim.checksLow = dim.checksHigh = true;
      if (each.reversed)
        dim.offset = dim.offset - (form.axes[each.tap].extent - 1) * step;
    }
  return access;
}

/// The axes of a copy of `operand` in which the first `transformed` slides are
/// points, from the slowest. The products read it row by row, point by point.
SmallVector<int> Chain::pointsLayout(const Access &operand, Side side,
                                     int channel, size_t transformed) const {
  SmallVector<int> outer, points, inner;
  for (auto [number, each] : llvm::enumerate(transforms))
    points.push_back(number < transformed ? each.point : each.*side.axis);
  for (int axis : llvm::seq(form.rank())) {
    if (!operand.uses(axis) || axis == channel ||
        llvm::any_of(transforms, [&](const Transform &each) {
          return each.*side.axis == axis;
        }))
      continue;
    (form.ins[1].uses(axis) && form.outs[0].uses(axis) ? outer : inner)
        .push_back(axis);
  }
  // Rows outside, and what they sum over inside.
  llvm::stable_sort(inner, [&](int lhs, int rhs) {
    auto depth = [&](int axis) {
      return std::pair(form.axes[axis].summed != findsFilter,
                       axis == windowChannel);
    };
    return depth(lhs) < depth(rhs);
  });
  return llvm::to_vector(
      llvm::concat<int>(outer, points, inner, MutableArrayRef(channel)));
}

/// A dense buffer over `layout`, in which each point has room for whole tiles
/// of rows.
Access Chain::allocate(const Form &over, ArrayRef<int> layout, bool isPacked) {
  Access access{nullptr, form.computeType()};
  int64_t size = 1, rowSize = 0, perLine = 64 / access.elementBytes();
  auto isRow = [&](int axis) {
    return !form.axes[axis].summed && !form.ins[1].uses(axis) &&
           axis < transforms[0].place;
  };
  bool sawPoint = false, isSpaced = false;
  for (int axis : llvm::reverse(layout)) {
    bool isPoint = llvm::any_of(transforms, [&](const Transform &each) {
      return llvm::is_contained(
          {each.point, each.place, each.position, each.tap}, axis);
    });
    if (isPoint && !std::exchange(sawPoint, true)) {
      if (rowSize != 0 && !findsFilter)
        size = int64_t(llvm::alignTo(size, rows * rowSize));
      // An odd count of lines keeps the points in different sets of the cache.
      size = isPacked ? size
                      : (llvm::divideCeilSigned(size, perLine) | 1) * perLine;
    } else if (!sawPoint && size >= 8 * perLine && findsFilter &&
               form.axes[axis].summed && layout.back() == windowChannel &&
               !std::exchange(isSpaced, true)) {
      size = (llvm::divideCeilSigned(size, perLine) | 1) * perLine;
    } else if (!sawPoint && rowSize == 0 && isRow(axis)) {
      if (size >= 8 * perLine)
        size = (llvm::divideCeilSigned(size, perLine) | 1) * perLine;
      rowSize = size;
    }
    Dim &dim = access.dims.emplace_back(over.dim({{axis, 1}}));
    dim.size = over.axes[axis].extent.upperBound();
    dim.stride = size;
    size *= findsFilter && axis == windowChannel && rowSize > 1
                ? int64_t(llvm::alignTo(dim.size.constant(), rows))
                : dim.size.constant();
  }
  MemRefType type = bufferOf(access.element);
  size += perLine + rows;
  if (isPacked)
    access.buffer = ops::PackedOp::create(
        builder, type,
        form.ins[1].buffer.getDefiningOp<ops::BufferOp>().getPosition(), size);
  else
    access.buffer = ops::ScratchOp::create(builder, type, size);
  return access;
}

/// Keeps the axes that an access uses, and sums those that the output does not.
static void keepUsedAxes(Form &form) {
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    form.axes[axis].summed = !form.outs[0].uses(axis);
    form.axes[axis].task = form.axes[axis].block = 0;
    if (form.axes[axis].extent.is(1) ||
        llvm::none_of(form.accesses(),
                      [&](Access *access) { return access->uses(axis); }))
      form.fixAxis(axis, 0);
  }
}

/// Applies one matrix, to or from the points, with the channels in the lanes.
void Chain::link(const Form &over, const Access &from, const Access &to,
                 const Transform &transform, Side side, int channel,
                 const std::optional<Access> &init) {
  int own = transform.*side.axis;
  Access matrix{ops::TableOp::create(builder, bufferOf(form.computeType()),
                                     transform.matrices.*side.matrix),
                form.computeType()};
  matrix.dims.push_back(over.dim(
      {{transform.point, over.axes[own].extent.constant()}, {own, 1}}));
  Form step{over.axes, ops::Combiner::Fma, {from, matrix}, {to}, {}, init};
  for (int axis : {own, transform.point})
    step.axes[axis].registers = step.axes[axis].extent.constant();
  step.axes[channel].registers = step.width = form.width;
  step.axes[channel].lane = 0;
  keepUsedAxes(step);
  auto order = llvm::to_vector(llvm::seq(step.rank()));
  llvm::stable_sort(order, [&](int lhs, int rhs) {
    auto depth = [&](int axis) {
      return std::min(std::abs(*step.ins[0].strideAlong(axis)),
                      std::abs(*step.outs[0].strideAlong(axis)));
    };
    return depth(lhs) > depth(rhs);
  });
  step.permuteAxes(order);
  step.build(builder);
}

/// The form from which a LocalCopy learns how the transforms use `operand`.
Form Chain::stripOf(Form over, const Access &operand, Side side,
                    int channel) const {
  over.ins = {operand};
  over.axes[channel].lane = 0;
  over.axes[channel].registers = form.width;
  for (const Transform &each : transforms)
    over.axes[each.*side.axis].registers = 2;
  return over;
}

/// Goes through the channels in strips, so that the steps between stay small.
void Chain::transformInput(Form over, const Access &source,
                           const Access &result, Side side, int channel) {
  OpBuilder::InsertionGuard guard(builder);
  over.ins = {source};
  over.outs = {result};
  over.init.reset();
  over.axes[channel].block = stripVectors * form.width;
  over.loopOverBlocks(builder, channel);

  Form strip = stripOf(over, over.ins[0], side, channel);
  Access from = LocalCopy(strip, strip.ins[0], LocalCopy::Layout::Window,
                          form.computeType())
                    .stage(builder);
  for (auto [number, each] : llvm::enumerate(transforms)) {
    Access to =
        number + 1 == transforms.size()
            ? over.outs[0]
            : allocate(over, pointsLayout(source, side, channel, number + 1));
    link(over, from, to, each, side, channel);
    from = to;
  }
}

Access Chain::packFilter() {
  OpBuilder::InsertionGuard guard(builder);
  Form pack = form;
  Access packed = allocate(
      form, pointsLayout(form.ins[1], tapSide, laneChannel, transforms.size()),
      true);
  pack.ins = {form.ins[1]};
  pack.outs = {packed};
  pack.init.reset();
  pack.nanoseconds = 10000;
  for (auto [number, axis] : llvm::enumerate(pack.axes)) {
    // What lies together in the filter is read together.
    int own = int(number);
    bool isOuter = form.ins[1].uses(own) && own != laneChannel &&
                   std::abs(*form.ins[1].strideAlong(own)) >
                       std::abs(*form.ins[1].strideAlong(laneChannel));
    axis = {axis.name, axis.extent, false,
            own == windowChannel ? 4
                                 : int64_t(isOuter && own < laneChannel + 1)};
    if (llvm::any_of(transforms,
                     [&](const Transform &each) { return each.tap == own; }))
      axis.task = 0;
  }
  openTasks(builder, pack);
  transformInput(pack, pack.ins[0], pack.outs[0], tapSide, laneChannel);
  return packed;
}

/// While the tiles of rows go over one panel of each input, they share out the
/// prefetching of the panel that follows it in memory.
static void fetchNextPanels(Form &product) {
  int rowTiles = -1, terms = -1, row = -1;
  int64_t steps = 1;
  for (auto [number, axis] : llvm::enumerate(product.axes)) {
    int own = int(number);
    if (axis.summed)
      steps *= product.axes[terms = own].extent.constant();
    else if (!product.ins[1].uses(own))
      (axis.inRegisters() ? row : rowTiles) = own;
  }
  if (terms < 0 || row < 0)
    return;
  int64_t passes = rowTiles < 0 ? 1 : product.axes[rowTiles].extent.constant();
  int64_t line = 64 / product.ins[1].elementBytes(),
          rows = product.axes[row].registers;
  int64_t width = *product.ins[1].strideAlong(terms);
  for (auto [input, perStep] :
       {std::pair(&product.ins[0], rows),
        {&product.ins[1], llvm::divideCeilSigned(width, passes)}}) {
    Access ahead{input->buffer, input->element, input->base};
    // The panel starts where the axes of rows and terms are 0.
    int64_t panel = INT64_MAX;
    for (Dim dim : input->dims) {
      for (auto [number, axis] : llvm::enumerate(product.axes))
        if (axis.summed || axis.inRegisters() || int(number) == rowTiles)
          dim.coefficients[number] = 0;
      dim.checksLow = dim.checksHigh = false;
      ahead.dims.push_back(dim);
      if (!dim.axes().empty() && !dim.stride.is(0))
        panel = std::min(panel, dim.stride.constant());
    }
    if (panel == INT64_MAX)
      continue;
    Dim &along = ahead.dims.emplace_back(product.dim({}));
    along.offset = panel;
    int64_t stride = perStep;
    for (int axis = product.rank() - 1; axis >= 0; --axis)
      if (product.axes[axis].summed)
        along.coefficients[axis] = std::exchange(
            stride, stride * product.axes[axis].extent.constant());
    if (rowTiles >= 0)
      along.coefficients[rowTiles] = perStep * steps;
    for (int64_t first = 0; first < perStep; first += line) {
      product.ahead.push_back(ahead);
      product.ahead.back().base += first;
    }
  }
}

void Chain::multiply(const Access &lhs, const Access &rhs,
                     const Access &products, bool accumulates) {
  Form product{form.axes, ops::Combiner::Fma, {lhs, rhs}, {products}};
  if (accumulates)
    product.init = products;
  // Where the last tap of a transform is missing, so is its last point.
  for (const Transform &each : transforms)
    for (Dim dim : (findsFilter ? form.outs[0] : form.ins[1]).dims) {
      int64_t step = std::exchange(dim.coefficients[each.tap], 0);
      if (step <= 0 || !dim.checksHigh || !dim.size.isConstant())
        continue;
      int64_t far =
          dim.size.constant() + step * form.axes[each.tap].extent.constant();
      dim.coefficients[each.point] = far;
      dim.size += (form.axes[each.point].extent - 1) * far -
                  (form.axes[each.tap].extent - 1) * step;
      dim.stride = 0;
      dim.checksLow = false;
      product.ins[0].dims.push_back(dim);
    }
  StringAttr lanes = form.axes[laneChannel].name;
  keepUsedAxes(product);
  simplify(product);

  auto order = llvm::to_vector(llvm::seq(product.rank()));
  auto depth = [&](int axis) {
    return product.axes[axis].summed
               ? std::pair(0, *product.ins[1].strideAlong(axis))
           : product.ins[1].uses(axis)
               ? std::pair(product.ins[0].uses(axis) ? 3 : 2,
                           *product.outs[0].strideAlong(axis))
               : std::pair(1, *product.outs[0].strideAlong(axis));
  };
  llvm::stable_sort(
      order, [&](int left, int right) { return depth(left) > depth(right); });
  product.permuteAxes(order);
  bool hasRows = false;
  for (int axis = product.rank() - 1; axis >= 0; --axis) {
    Axis &each = product.axes[axis];
    if (each.name == lanes) {
      each.registers = each.extent.constant();
      each.lane = 0;
    } else if (depth(axis).first == 1 && !std::exchange(hasRows, true)) {
      // The buffers have room for the rows that this adds, unless more follow.
      each.registers = rows;
      if (findsFilter || axis == 0 || depth(axis - 1).first != 1)
        each.extent = int64_t(llvm::alignTo(each.extent.constant(), rows));
    }
  }
  product.width = form.width;
  product.splitBorders = true;
  splitRegisterAxes(product);
  if (form.prefetch)
    fetchNextPanels(product);
  prefetcher.build(product);
}

void Chain::redoIfNotFinite(const Form &block, const Access &copy) {
  // One sum of everything is not finite if any term is not.
  Type element = form.computeType();
  Form total = block;
  Value totals = ops::ScratchOp::create(builder, bufferOf(element), form.width);
  total = {total.axes, ops::Combiner::Add, {copy}, {{totals, element}}};
  total.splitAxis(laneChannel, form.width);
  total.outs[0].dims = {total.dim({{laneChannel + 1, 1}})};
  total.axes[laneChannel + 1].lane = 0;
  total.axes[laneChannel + 1].registers = total.width = form.width;
  keepUsedAxes(total);
  total.build(builder);
  Value sum = sumOfElements(builder, totals, form.width);
  Value nothing = arith::SubFOp::create(builder, sum, sum);
  Value isBad = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO,
                                      nothing, nothing);

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(scf::IfOp::create(builder, isBad).thenYield());
  Form direct{block.axes, ops::Combiner::Fma, block.ins, {copy},
              {},         block.init};
  direct.axes[laneChannel].registers = direct.width = form.width;
  direct.axes[laneChannel].lane = 0;
  keepUsedAxes(direct);
  direct.build(builder);
}

void Chain::transformOutput(const Form &block, const Access &products) {
  Side side = findsFilter ? tapSide : positionSide;
  Form strip = stripOf(block, block.ins[0], side, laneChannel);
  LocalCopy copy(strip, strip.outs[0], LocalCopy::Layout::Window,
                 form.computeType());
  Value buffer = ops::ScratchOp::create(builder, bufferOf(form.computeType()),
                                        copy.elements());
  Access from = products, result = copy.accessTo(buffer);
  for (size_t left = transforms.size(); left-- > 0;) {
    Access to = left == 0 ? result
                          : allocate(block, pointsLayout(block.outs[0], side,
                                                         laneChannel, left));
    link(block, from, to, transforms[left], side, laneChannel,
         left == 0 ? block.init : std::nullopt);
    from = to;
  }
  redoIfNotFinite(block, result);
  for (const Access &out : strip.outs) {
    Form move = copy.moveOut(buffer, out);
    move.epilogue = form.epilogue;
    move.stream = form.stream;
    move.build(builder);
  }
}

void Chain::build() {
  // The packed filter rides along as a third input, so that it is narrowed too.
  if (!findsFilter)
    form.ins.push_back(packFilter());
  openTasks(builder, form);
  for (int axis : llvm::seq(form.rank()))
    if (!form.axes[axis].summed)
      form.loopOverBlocks(builder, axis);
  if (form.prefetch && !form.stream)
    prefetcher.add(form, form.outs[0], /*nextStep=*/false);
  Form block = form;
  block.ins.truncate(2);
  size_t all = transforms.size();
  Side outSide = findsFilter ? tapSide : positionSide;
  Access products =
      allocate(form, pointsLayout(form.outs[0], outSide, laneChannel, all));
  {
    OpBuilder::InsertionGuard guard(builder);
    bool accumulates = llvm::any_of(form.axes, std::mem_fn(&Axis::hasBlocks));
    if (accumulates) {
      Form clear{form.axes, std::nullopt, {}, {products}};
      keepUsedAxes(clear);
      simplify(clear);
      clear.build(builder);
    }
    for (int axis : llvm::seq(form.rank()))
      form.loopOverBlocks(builder, axis);
    auto transformed = [&](const Access &source, Side side, int channel) {
      OpBuilder::InsertionGuard place(builder);
      hoistCopyOf(builder, form, source);
      if (form.prefetch)
        prefetcher.add(form, source, /*nextStep=*/true);
      Access result = allocate(form, pointsLayout(source, side, channel, all));
      transformInput(form, source, result, side, channel);
      return result;
    };
    Access lhs = transformed(windows(), windowSide, windowChannel);
    multiply(lhs,
             findsFilter ? transformed(form.ins[1], positionSide, laneChannel)
                         : form.ins[2],
             products, accumulates);
  }
  transformOutput(block, products);
}

namespace {
struct ToomCook : impl::ToomCookBase<ToomCook> {
  void runOnOperation() override {
    rewriteForms(getOperation(), [](IndexBuilder &builder, Form &form) {
      if (llvm::none_of(form.axes, std::mem_fn(&Axis::toomCook)))
        return false;
      Chain(builder, form).build();
      return true;
    });
  }
};
} // namespace

} // namespace opsmith::codegen
