// The passes that give a sum local copies of its operands.
#include "codegen/cpu/LocalCopy.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Prefetch.h"
#include "codegen/form/SumLoops.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_PACK
#define GEN_PASS_DEF_STAGE
#include "codegen/cpu/Passes.h.inc"

/// The type in which the register tile wants its inputs.
static Type inputType(const Form &form, const Access &input) {
  return form.pairs ? input.element : form.computeType();
}

/// Whether so few tiles use each weight that memory sets the pace.
static bool isReadOnce(const Form &form) {
  Index uses = 1;
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (!axis.inRegisters() && !form.ins[1].uses(int(number)))
      uses *= axis.extent.upperBound();
  return uses.constant() <= 4;
}

/// Prefetches the packed weights that lie two pages after the current ones.
static void readAhead(Form &form) {
  Access ahead = form.ins[1];
  int64_t tile = ahead.elementBytes();
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    if (!axis.inRegisters() || !ahead.uses(int(number)))
      continue;
    tile *= axis.registers;
    for (Dim &dim : ahead.dims)
      dim.coefficients[number] = 0;
  }
  llvm::erase_if(ahead.dims, std::mem_fn(&Dim::isChecked));
  for (int64_t offset = 0; offset < tile; offset += lineBytes) {
    form.ahead.push_back(ahead);
    form.ahead.back().base += (2 * pageBytes + offset) / ahead.elementBytes();
  }
}

static bool pack(IndexBuilder &builder, Form &form) {
  if (!std::exchange(form.packed, false))
    return false;
  Access &weights = form.ins[1];
  Type element = inputType(form, weights);
  LocalCopy copy(form, weights, LocalCopy::Layout::Tiles, element);
  Value buffer = ops::PackedOp::create(
      builder, bufferOf(element),
      weights.buffer.getDefiningOp<ops::BufferOp>().getPosition(),
      copy.elements());
  copy.moveIn(buffer, &weights).build(builder);
  weights = copy.accessTo(buffer);
  if (form.prefetch && isReadOnce(form))
    readAhead(form);
  return form.build(builder);
}

/// Leaves the builder before the move that empties the copy. Returns the count
/// of its elements.
static int64_t stageOutput(IndexBuilder &builder, Form &form,
                           bool accumulates) {
  LocalCopy copy(form, form.outs.front(), LocalCopy::Layout::Window,
                 form.computeType());
  Value buffer = ops::ScratchOp::create(builder, bufferOf(form.computeType()),
                                        copy.elements());
  if (accumulates)
    copy.moveIn(buffer, form.init ? &*form.init : nullptr).build(builder);
  copy.writeBack(builder, buffer);
  form.outs = {copy.accessTo(buffer)};
  if (accumulates)
    form.init = form.outs.front();
  form.epilogue.clear();
  form.stream = false;
  return copy.elements();
}

/// Builds a form over the first `elements` of whole buffers. It adds `from` to
/// `to`, or fills `to` with zeros if there is no `from`.
static Operation *addOrClear(IndexBuilder &builder, const Form &sum,
                             int64_t elements, Value to, Value from = {}) {
  Form flat{.axes = {{.name = builder.getStringAttr("element"),
                      .extent = elements,
                      .registers = sum.width,
                      .lane = from ? 0 : -1}},
            .width = sum.width};
  auto accessTo = [&](Value buffer) {
    Access access{buffer, sum.computeType(), 0, {flat.dim({{0, 1}})}};
    access.dims.front().size = elements;
    return access;
  };
  flat.outs = {accessTo(to)};
  if (from) {
    flat.combiner = ops::Combiner::Add;
    flat.ins = {accessTo(from)};
    flat.init = accessTo(to);
  }
  return flat.build(builder);
}

/// Opens the loops over the blocks of a sum, which add to a copy of its output
/// with so many `elements`. If the blocks are too many for one running sum,
/// that copy is emptied into a second one at intervals.
static void loopOverSum(IndexBuilder &builder, Form &form, int64_t elements) {
  Index mostBlocks = 1;
  for (const Axis &axis : form.axes)
    if (axis.hasBlocks())
      mostBlocks *= ops::ceilDiv(axis.extent.upperBound(), axis.block);
  Value running = form.outs.front().buffer, total;
  if (mostBlocks.constant() > mostAddedParts) {
    total = ops::ScratchOp::create(builder, running.getType(), elements);
    addOrClear(builder, form, elements, total);
    builder.setInsertionPoint(
        addOrClear(builder, form, elements, running, total));
  }

  Index number;
  for (int axis : llvm::seq(form.rank())) {
    Axis whole = form.axes[axis];
    form.loopOverBlocks(builder, axis);
    if (total && whole.hasBlocks())
      number = number * ceilDiv(whole.extent, whole.block) +
               floorDiv(builder.index(builder.getBlock()->getArgument(0)),
                        whole.block);
  }
  if (!total)
    return;
  // This loop has one iteration in the last block of each interval, and else
  // none.
  OpBuilder::InsertionGuard guard(builder);
  Index place = number - floorDiv(number, mostAddedParts) * mostAddedParts;
  openLoop(builder, mostAddedParts - 1 - place, 1);
  addOrClear(builder, form, elements, total, running);
  addOrClear(builder, form, elements, running);
}

static bool stage(IndexBuilder &builder, Form &form) {
  bool accumulates = llvm::any_of(form.axes, std::mem_fn(&Axis::hasBlocks));
  bool prefetches = std::exchange(form.prefetch, false);
  if (!accumulates && !prefetches &&
      llvm::none_of(form.accesses(), std::mem_fn(&Access::staged)))
    return false;
  Prefetcher prefetcher(builder);
  bool stagesOutput = accumulates || form.outs.front().staged;
  if (prefetches && !form.stream)
    prefetcher.add(form, form.outs.front(), /*nextIteration=*/!stagesOutput);
  loopOverSum(builder, form,
              stagesOutput ? stageOutput(builder, form, accumulates) : 0);
  for (Access &input : form.ins) {
    OpBuilder::InsertionGuard guard(builder);
    hoistCopyOf(builder, form, input);
    if (prefetches && !input.isPadded())
      prefetcher.add(form, input, /*nextIteration=*/true);
    if (input.staged)
      input = LocalCopy(form, input, LocalCopy::Layout::Window,
                        inputType(form, input))
                  .stage(builder);
  }
  prefetcher.build(form);
  return true;
}

namespace {
struct Pack : impl::PackBase<Pack> {
  void runOnOperation() override { rewriteForms(getOperation(), pack); }
};

struct Stage : impl::StageBase<Stage> {
  void runOnOperation() override { rewriteForms(getOperation(), stage); }
};
} // namespace

} // namespace opsmith::codegen
