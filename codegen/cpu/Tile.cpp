// The passes that cut a form's axes into tasks, blocks, loops and registers.
#include "codegen/cpu/Passes.h"
#include "codegen/form/Form.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPLITREGISTERS
#define GEN_PASS_DEF_TILE
#define GEN_PASS_DEF_MAKELOOPS
#include "codegen/cpu/Passes.h.inc"

static bool splitRegisters(IndexBuilder &builder, Form &form) {
  return splitRegisterAxes(form) && form.build(builder);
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
  openTileLoops(builder, form);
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
