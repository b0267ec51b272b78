// Builds the tasks of a Toom-Cook schedule, as a chain of forms.
#include "codegen/cpu/LocalCopy.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/toomcook/Guard.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_TOOMCOOK
#include "codegen/cpu/Passes.h.inc"

namespace {

class Chain : PointForm {
public:
  Chain(IndexBuilder &builder, Form scheduled)
      : PointForm(std::move(scheduled)), builder(builder), prefetcher(builder) {
  }
  void build();

private:
  Side outSide() const { return findsFilter ? tapSide : positionSide; }
  Side secondSide() const { return findsFilter ? positionSide : tapSide; }
  bool packs() const { return !findsFilter || form.packed; }
  void link(ArrayRef<Axis> axes, const Access &from, const Access &to,
            const Transform &transform, Side side,
            const std::optional<Access> &init = {});
  Form asTransformsSee(Form part, Side side) const;
  void cutTiles(Form &part, const Access &operand, Side side, int64_t bytes,
                int64_t Axis::*size) const;
  void loopOverTiles(Form &part, const Access &operand, Side side,
                     int64_t bytes);
  void transformInput(Form part, Side side);
  Access transformed(const Access &input, Side side);
  Access packSecondInput();
  void findProducts(const Access &products);
  void guardBlock();
  void transformProducts(Form part);
  void transformOutput(const Form &block, const Access &products);

  IndexBuilder &builder;
  Prefetcher prefetcher;
};

} // namespace

/// Applies one matrix, to or from the points, with the channels in the lanes.
void Chain::link(ArrayRef<Axis> axes, const Access &from, const Access &to,
                 const Transform &transform, Side side,
                 const std::optional<Access> &init) {
  int own = transform.*side.axis, channel = channelOf(side);
  Access matrix{ops::TableOp::create(builder, bufferOf(form.computeType()),
                                     transform.matrices.*side.matrix),
                form.computeType()};
  matrix.dims.push_back(
      form.dim({{transform.point, axes[own].extent.constant()}, {own, 1}}));
  Form step{llvm::to_vector<0>(axes),
            ops::Combiner::Fma,
            {from, matrix},
            {to},
            {},
            init};
  for (int axis : {own, transform.point})
    step.axes[axis].registers = step.axes[axis].extent.constant();
  step.axes[channel].registers = step.width = form.width;
  step.axes[channel].lane = 0;
  step.splitBorders = !from.isPadded();
  keepUsedAxes(step);
  step.sortAxes([&](int axis) {
    return std::pair<int64_t, int64_t>(
        -std::abs(step.ins[0].strideAlong(axis).value_or(INT64_MAX)), 0);
  });
  step.build(builder);
}

/// The form from which a LocalCopy learns what to lay in the lanes.
Form Chain::asTransformsSee(Form part, Side side) const {
  part.axes[channelOf(side)].lane = 0;
  part.axes[channelOf(side)].registers = part.width = form.width;
  for (const Transform &each : transforms)
    part.axes[each.*side.axis].registers = 2;
  return part;
}

/// Sets a size for the slowest axes, so that the points of the rest fit in
/// `bytes`.
void Chain::cutTiles(Form &part, const Access &operand, Side side,
                     int64_t bytes, int64_t Axis::*size) const {
  int channel = channelOf(side);
  int64_t room = bytes /
                 int64_t(llvm::alignTo(part.axes[channel].extent.upperBound(),
                                       form.width)) /
                 (form.computeType().getIntOrFloatBitWidth() / 8);
  for (const Transform &each : transforms)
    room /= part.axes[each.point].extent.constant();
  for (int axis = part.rank() - 1; axis >= 0; --axis) {
    if (!operand.uses(axis) || axis == channel ||
        llvm::any_of(transforms, [&](const Transform &each) {
          return each.*side.axis == axis;
        }))
      continue;
    Index extent = part.axes[axis].extent;
    int64_t kept = std::max<int64_t>(std::min(room, extent.upperBound()), 1);
    while (extent.constantOr(0) % kept != 0)
      --kept;
    part.axes[axis].*size = kept < extent.upperBound() ? kept : 0;
    room = kept < extent.upperBound() ? 0 : room / kept;
  }
}

void Chain::loopOverTiles(Form &part, const Access &operand, Side side,
                          int64_t bytes) {
  for (Axis &axis : part.axes)
    axis.block = 0;
  cutTiles(part, operand, side, bytes, &Axis::block);
  for (int axis : llvm::seq(part.rank()))
    part.loopOverBlocks(builder, axis);
}

/// Takes the one input of `part` to its output, in strips of channels, so that
/// the steps between stay small.
void Chain::transformInput(Form part, Side side) {
  OpBuilder::InsertionGuard guard(builder);
  int channel = channelOf(side);
  part.axes[channel].block = form.strips.vectors * form.width;
  part.loopOverBlocks(builder, channel);
  if (part.ins[0].strideAlong(channel) != 1 || side.axis == tapSide.axis) {
    loopOverTiles(part, part.ins[0], side, form.strips.batchBytes);
    Form strip = asTransformsSee(part, side);
    part.ins[0] = LocalCopy(strip, strip.ins[0], LocalCopy::Layout::Window,
                            form.computeType())
                      .stage(builder);
  }
  if (transforms.size() > 1)
    loopOverTiles(part, part.ins[0], side, form.strips.bytes);
  Access from = part.ins[0];
  for (auto [number, each] : llvm::enumerate(transforms)) {
    Access to =
        number + 1 == transforms.size()
            ? part.outs[0]
            : allocate(builder, part.axes, part.ins[0], side, number + 1);
    link(part.axes, from, to, each, side);
    from = to;
  }
}

Access Chain::transformed(const Access &input, Side side) {
  OpBuilder::InsertionGuard guard(builder);
  hoistCopyOf(builder, form, input);
  if (form.prefetch)
    prefetcher.add(form, input, /*nextStep=*/true);
  Access result = allocate(builder, form.axes, input, side, transforms.size());
  transformInput({form.axes, form.combiner, {input}, {result}}, side);
  return result;
}

Access Chain::packSecondInput() {
  constexpr int64_t channelsInTask = 4, taskNanoseconds = 10000;
  OpBuilder::InsertionGuard guard(builder);
  const Access &input = form.ins[1];
  Access packed = allocate(builder, form.axes, input, secondSide(),
                           transforms.size(), /*isPacked=*/true);
  Form pack{form.axes, form.combiner, {input}, {packed}};
  pack.unschedule();
  pack.gate = form.gate;
  pack.nanoseconds = taskNanoseconds;
  for (Axis &axis : pack.axes)
    axis.summed = false;
  if (findsFilter) {
    cutTiles(pack, input, positionSide, form.strips.batchBytes / 4,
             &Axis::task);
  } else {
    // A task takes all the taps and phases of some channels, which lie
    // together.
    auto strideOf = [&](int axis) {
      return std::abs(input.strideAlong(axis).value_or(0));
    };
    for (auto [number, axis] : llvm::enumerate(pack.axes))
      axis.task = int64_t(strideOf(int(number)) > strideOf(laneChannel));
    for (const Transform &each : transforms)
      pack.axes[each.tap].task = 0;
    pack.axes[windowChannel].task = channelsInTask;
  }
  openTasks(builder, pack);
  transformInput(pack, secondSide());
  return packed;
}

void Chain::findProducts(const Access &products) {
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
  Access lhs = transformed(windows(), windowSide);
  multiply(prefetcher, lhs,
           packs() ? form.ins.back() : transformed(form.ins[1], positionSide),
           products, accumulates);
}

void Chain::transformProducts(Form part) {
  OpBuilder::InsertionGuard guard(builder);
  if (transforms.size() > 1)
    loopOverTiles(part, part.outs[0], outSide(), form.strips.bytes);
  Access from = part.ins[0];
  for (size_t left = transforms.size() - 1; left > 0; --left) {
    Access to = allocate(builder, part.axes, part.outs[0], outSide(), left);
    link(part.axes, from, to, transforms[left], outSide());
    from = to;
  }
  link(part.axes, from, part.outs[0], transforms.front(), outSide(), part.init);
}

void Chain::transformOutput(const Form &block, const Access &products) {
  Form seen = asTransformsSee(block, outSide());
  LocalCopy copy(seen, seen.outs[0], LocalCopy::Layout::Window,
                 form.computeType());
  Value buffer = ops::ScratchOp::create(builder, bufferOf(form.computeType()),
                                        copy.elements());
  Access result = copy.accessTo(buffer);
  transformProducts(
      {block.axes, block.combiner, {products}, {result}, {}, block.init});
  copy.writeBack(builder, buffer);
}

/// Opens the loops that choose a block of positions, and sums that block
/// directly if the guard asks for it. Leaves the builder in the other branch.
void Chain::guardBlock() {
  // The two halves of a skewed phase read nearly the same windows.
  constexpr int64_t phaseHalves = 2;
  int pastPositions = 0;
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (!axis.summed && axis.hasBlocks() && form.ins[0].uses(int(number)) &&
        axis.extent.upperBound() > phaseHalves)
      pastPositions = int(number) + 1;
  for (int axis : llvm::seq(pastPositions))
    if (!form.axes[axis].summed)
      form.loopOverBlocks(builder, axis);

  auto profile = FilterProfile::from(ArrayRef(form.ins).drop_front(2));
  auto branch =
      scf::IfOp::create(builder, needsDirectSum(builder, *this, profile),
                        /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.thenYield());
  buildDirectSum(builder, *this);
  builder.setInsertionPoint(branch.elseYield());
}

void Chain::build() {
  // The pack rides along as the last input, so that it is narrowed too.
  if (packs())
    form.ins.push_back(packSecondInput());
  openTasks(builder, form);
  if (!findsFilter)
    guardBlock();
  for (int axis : llvm::seq(form.rank()))
    if (!form.axes[axis].summed)
      form.loopOverBlocks(builder, axis);
  if (form.prefetch && !form.stream)
    prefetcher.add(form, form.outs[0], /*nextStep=*/false);
  Form block = form;
  block.ins.truncate(2);
  Access products =
      allocate(builder, form.axes, form.outs[0], outSide(), transforms.size());
  findProducts(products);
  transformOutput(block, products);
}

namespace {
struct ToomCook : impl::ToomCookBase<ToomCook> {
  void runOnOperation() override {
    rewriteForms(getOperation(), [](IndexBuilder &builder, Form &form) {
      if (!form.usesToomCook())
        return false;
      // The profile rides along as inputs, so that it is split and narrowed
      // too.
      if (!form.findsFilter)
        form.ins.append(profileFilter(builder, form).parts);
      Chain(builder, form).build();
      return true;
    });
  }
};
} // namespace

} // namespace opsmith::codegen
