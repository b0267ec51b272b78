// Builds the tasks of a Toom-Cook schedule, as a chain of forms. A convolution
// becomes:
//
//     pack:  U = filter at the points
//     tasks: for each block of positions
//              if the guard objects: the direct sum
//              else: V = windows at the points
//                    for each block of output channels
//                      M = V * U, a matrix product at each point
//                      output = epilogue(bias + M back from the points)
//
// In a filter's gradient, the output's gradient takes the filter's place, and M
// adds up over the blocks of positions before it goes back.
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/toomcook/Guard.h"
#include "codegen/cpu/toomcook/Transformer.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_TOOMCOOK
#include "codegen/cpu/Passes.h.inc"

namespace {

class Chain : PointForm {
public:
  Chain(IndexBuilder &builder, Form scheduled)
      : PointForm(std::move(scheduled)), builder(builder), prefetcher(builder),
        transformer(builder, *this) {}
  void build();

private:
  Side secondSide() const { return findsFilter ? positionSide : tapSide; }
  bool packs() const { return !findsFilter || form.packed; }
  Access transformed(const Access &input, Side side);
  Access packSecondInput();
  void findProducts(const Access &products);
  void guardBlock();

  IndexBuilder &builder;
  Prefetcher prefetcher;
  Transformer transformer;
};

} // namespace

/// Takes an input to the points, outside the loops in which it stays the same.
Access Chain::transformed(const Access &input, Side side) {
  OpBuilder::InsertionGuard guard(builder);
  hoistCopyOf(builder, form, input);
  if (form.prefetch)
    prefetcher.add(form, input, /*nextIteration=*/true);
  Access result = allocate(builder, form.axes, input, side, transforms.size());
  transformer.toPoints({form.axes, form.combiner, {input}, {result}}, side);
  return result;
}

/// Builds the step that takes all of the second input to the points.
Access Chain::packSecondInput() {
  // These make many tasks, each of which is long enough to be worth a thread.
  constexpr int64_t channelsInTask = 4, tasksInBatch = 4,
                    taskNanoseconds = 10000;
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
    transformer.cutTiles(pack, input, positionSide,
                         form.strips.batchBytes / tasksInBatch, &Axis::task);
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
  transformer.toPoints(pack, secondSide());
  return packed;
}

/// Opens the loops over the blocks of the sum, and multiplies in each.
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
    prefetcher.add(form, form.outs[0], /*nextIteration=*/false);
  Form block = form;
  block.ins.truncate(2);
  Access products = allocate(builder, form.axes, form.outs[0], resultSide(),
                             transforms.size());
  findProducts(products);
  transformer.writeResults(block, products);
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
