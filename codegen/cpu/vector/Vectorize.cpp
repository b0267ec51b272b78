#include "codegen/cpu/Passes.h"
#include "codegen/cpu/vector/SumTile.h"
#include "codegen/cpu/vector/TileAccess.h"
#include "codegen/form/Activations.h"
#include "codegen/form/Conversions.h"
#include "dialect/Assert.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_VECTORIZE
#include "codegen/cpu/Passes.h.inc"

static void vectorizeMove(IndexBuilder &builder, const Form &form) {
  Type lane = form.computeType();
  for (const Access &out : form.outs) {
    TileAccess to(builder, form, out, lane, form.width);
    SmallVector<Points> vectors = to.runsInMemory();
    SmallVector<Value> values;
    if (form.ins.empty()) {
      values.assign(
          vectors.size(),
          filledWith(builder, VectorType::get(form.width, lane), form.fill));
    } else {
      TileAccess from(builder, form, form.ins.front(), lane, form.width,
                      form.fill);
      from.prepare(vectors);
      for (const Points &vector : vectors)
        values.push_back(
            applyEpilogue(builder, form.epilogue, from.read(vector)));
    }
    to.write(vectors, values, form.stream);
  }
}

/// Whether the earlier passes have left one register tile, whose only loops are
/// those of its sum.
static bool isOneTile(const Form &form) {
  return llvm::all_of(form.axes, [](const Axis &axis) {
    return axis.extent.is(axis.registers) ||
           (axis.summed && !axis.inRegisters());
  });
}

namespace {
struct Vectorize : impl::VectorizeBase<Vectorize> {
  void runOnOperation() override {
    rewriteForms(getOperation(), [](IndexBuilder &builder, Form &form) {
      OPSMITH_ASSERT(form.width > 0 && isOneTile(form));
      // Other passes obey these parts of a schedule, and then clear them.
      OPSMITH_ASSERT(!form.packed && !form.usesToomCook() &&
                     llvm::none_of(form.axes, std::mem_fn(&Axis::hasBlocks)));
      if (form.combiner)
        vectorizeSum(builder, form);
      else
        vectorizeMove(builder, form);
      return true;
    });
  }
};
} // namespace

} // namespace opsmith::codegen
