// Builds the tasks of a Toom-Cook schedule, as a chain of forms.
#include "codegen/LocalCopy.h"
#include "codegen/Passes.h"
#include "codegen/toomcook/Points.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_TOOMCOOK
#include "codegen/Passes.h.inc"

/// The vectors of channels that go through the transforms together.
static constexpr int64_t stripVectors = 4;

namespace {

class Chain : PointForm {
public:
  Chain(IndexBuilder &builder, Form scheduled)
      : PointForm(std::move(scheduled)), builder(builder), prefetcher(builder) {
  }
  void build();

private:
  Side outSide() const { return findsFilter ? tapSide : positionSide; }
  void link(ArrayRef<Axis> axes, const Access &from, const Access &to,
            const Transform &transform, Side side,
            const std::optional<Access> &init = {});
  Form asTransformsSee(Form part, Side side) const;
  void transformInput(Form part, Side side);
  Access transformed(const Access &input, Side side);
  Access packFilter();
  void findProducts(const Access &products);
  void redoIfNotFinite(const Form &block, const Access &copy);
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

/// Takes the one input of `part` to its output, in strips of channels, so that
/// the steps between stay small.
void Chain::transformInput(Form part, Side side) {
  OpBuilder::InsertionGuard guard(builder);
  int channel = channelOf(side);
  part.axes[channel].block = stripVectors * form.width;
  part.loopOverBlocks(builder, channel);
  Access from = part.ins[0];
  if (from.strideAlong(channel) != 1 || side.axis == tapSide.axis) {
    Form strip = asTransformsSee(part, side);
    from = LocalCopy(strip, strip.ins[0], LocalCopy::Layout::Window,
                     form.computeType())
               .stage(builder);
  }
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

Access Chain::packFilter() {
  constexpr int64_t channelsInTask = 4, taskNanoseconds = 10000;
  OpBuilder::InsertionGuard guard(builder);
  const Access &weights = form.ins[1];
  Access packed = allocate(builder, form.axes, weights, tapSide,
                           transforms.size(), /*isPacked=*/true);
  Form pack{form.axes, form.combiner, {weights}, {packed}};
  pack.nanoseconds = taskNanoseconds;
  // A task takes all the taps and phases of some channels, which lie together.
  auto strideOf = [&](int axis) {
    return std::abs(weights.strideAlong(axis).value_or(0));
  };
  for (auto [number, axis] : llvm::enumerate(pack.axes))
    axis = {axis.name, axis.extent, false,
            int64_t(strideOf(int(number)) > strideOf(laneChannel))};
  for (const Transform &each : transforms)
    pack.axes[each.tap].task = 0;
  pack.axes[windowChannel].task = channelsInTask;
  openTasks(builder, pack);
  transformInput(pack, tapSide);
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
           findsFilter ? transformed(form.ins[1], positionSide)
                       : form.ins.back(),
           products, accumulates);
}

void Chain::redoIfNotFinite(const Form &block, const Access &copy) {
  // One sum of everything is not finite if any term is not.
  Type element = form.computeType();
  Value totals = ops::ScratchOp::create(builder, bufferOf(element), form.width);
  Form total{block.axes, ops::Combiner::Add, {copy}, {{totals, element}}};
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
  Form seen = asTransformsSee(block, outSide());
  LocalCopy copy(seen, seen.outs[0], LocalCopy::Layout::Window,
                 form.computeType());
  Value buffer = ops::ScratchOp::create(builder, bufferOf(form.computeType()),
                                        copy.elements());
  Access from = products, result = copy.accessTo(buffer);
  for (size_t left = transforms.size() - 1; left > 0; --left) {
    Access to = allocate(builder, block.axes, block.outs[0], outSide(), left);
    link(block.axes, from, to, transforms[left], outSide());
    from = to;
  }
  link(block.axes, from, result, transforms.front(), outSide(), block.init);
  redoIfNotFinite(block, result);
  copy.writeBack(builder, buffer);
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
  Access products =
      allocate(builder, form.axes, form.outs[0], outSide(), transforms.size());
  findProducts(products);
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
