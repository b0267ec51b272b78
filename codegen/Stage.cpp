// The passes that give a sum local copies of its operands.
#include "codegen/LocalCopy.h"
#include "codegen/Passes.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_PACK
#define GEN_PASS_DEF_STAGE
#include "codegen/Passes.h.inc"

/// The type in which the register tile wants its inputs.
static Type inputType(const Form &form, const Access &input) {
  return form.pairs ? input.element : form.computeType();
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
  return form.build(builder);
}

/// Leaves the builder before the move that empties the copy.
static void stageOutput(IndexBuilder &builder, Form &form, bool accumulates) {
  LocalCopy copy(form, form.outs.front(), LocalCopy::Layout::Window,
                 form.computeType());
  Value buffer = ops::ScratchOp::create(builder, bufferOf(form.computeType()),
                                        copy.elements());
  if (accumulates)
    copy.moveIn(buffer, form.init ? &*form.init : nullptr).build(builder);
  for (const Access &out : form.outs) {
    Form move = copy.moveOut(buffer, out);
    move.epilogue = form.epilogue;
    move.stream = form.stream;
    builder.setInsertionPoint(move.build(builder));
  }
  form.outs = {copy.accessTo(buffer)};
  if (accumulates)
    form.init = form.outs.front();
  form.epilogue.clear();
  form.stream = false;
}

/// Copies an input outside the loops over blocks that all read the same of it.
static void stageInput(IndexBuilder &builder, Form &form, Access &input) {
  Type element = inputType(form, input);
  OpBuilder::InsertionGuard guard(builder);
  hoistCopyOf(builder, form, input);
  LocalCopy copy(form, input, LocalCopy::Layout::Window, element);
  Value buffer =
      ops::ScratchOp::create(builder, bufferOf(element), copy.elements());
  copy.moveIn(buffer, &input).build(builder);
  input = copy.accessTo(buffer);
}

static bool stage(IndexBuilder &builder, Form &form) {
  bool accumulates = llvm::any_of(form.axes, std::mem_fn(&Axis::hasBlocks));
  if (!accumulates &&
      llvm::none_of(form.accesses(), std::mem_fn(&Access::staged)))
    return false;
  if (accumulates || form.outs.front().staged)
    stageOutput(builder, form, accumulates);
  for (int axis : llvm::seq(form.rank()))
    form.loopOverBlocks(builder, axis);
  for (Access &input : form.ins)
    if (input.staged)
      stageInput(builder, form, input);
  return form.build(builder);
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
