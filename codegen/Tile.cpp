// The passes that cut a form's axes into tasks, blocks, loops and registers.
#include "codegen/Form.h"
#include "codegen/Passes.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPLITREGISTERS
#define GEN_PASS_DEF_TILE
#define GEN_PASS_DEF_MAKELOOPS
#include "codegen/Passes.h.inc"

static bool splitRegisters(IndexBuilder &builder, Form &form) {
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
  return changed && form.build(builder);
}

static bool tile(IndexBuilder &builder, Form &form) {
  if (isInsideTask(builder))
    return false;
  openTasks(builder, form);
  for (int axis : llvm::seq(form.rank()))
    if (!form.axes[axis].summed)
      form.loopOverBlocks(builder, axis);
  return form.build(builder);
}

static bool makeLoops(IndexBuilder &builder, Form &form) {
  for (int axis = 0; axis < form.rank();) {
    const Axis &each = form.axes[axis];
    if (each.summed || each.inRegisters())
      ++axis;
    else
      form.fixAxis(axis,
                   each.extent.is(1) ? 0 : openLoop(builder, 0, each.extent));
  }
  return form.build(builder);
}

namespace {
struct SplitRegisters : impl::SplitRegistersBase<SplitRegisters> {
  void runOnOperation() override {
    rewriteForms(getOperation(), splitRegisters);
  }
};

struct Tile : impl::TileBase<Tile> {
  void runOnOperation() override { rewriteForms(getOperation(), tile); }
};

struct MakeLoops : impl::MakeLoopsBase<MakeLoops> {
  void runOnOperation() override { rewriteForms(getOperation(), makeLoops); }
};
} // namespace

} // namespace opsmith::codegen
