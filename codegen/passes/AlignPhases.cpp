#include "codegen/passes/AlignPhases.h"
#include "codegen/passes/Passes.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_ALIGNPHASES
#include "codegen/passes/Passes.h.inc"

/// The dim that is `axis` plus `coefficient` times one other axis, and that
/// one.
static std::pair<Dim *, int> findPair(Access &access, int axis,
                                      int64_t coefficient) {
  for (Dim &dim : access.dims) {
    SmallVector<int, 4> others = dim.axes();
    llvm::erase(others, axis);
    if (dim.coefficients[axis] == 1 && others.size() == 1 &&
        dim.coefficients[others[0]] == coefficient)
      return {&dim, others[0]};
  }
  return {};
}

bool alignPhase(Form &form, int phase) {
  int64_t stride = form.axes[phase].extent.constantOr(0);
  if (form.ins.size() != 2 || form.outs.size() != 1 || stride < 2)
    return false;
  auto [out, position] = findPair(form.outs[0], phase, stride);
  auto [filter, tap] = findPair(form.ins[1], phase, stride);
  if (!out || !filter || out->offset.constantOr(0) >= 0)
    return false;
  auto [in, inTap] = findPair(form.ins[0], position, -1);
  if (!in || inTap != tap)
    return false;
  filter->offset += -out->offset.constant() - stride;
  in->offset += 1;
  out->offset = 0;
  form.axes[position].extent = ceilDiv(out->size, stride);
  form.axes[tap].extent += 1;
  for (Dim *dim : {in, filter, out})
    dim->checksLow = dim->checksHigh = true;
  dropProvenChecks(form);
  return true;
}

namespace {
struct AlignPhases : impl::AlignPhasesBase<AlignPhases> {
  void runOnOperation() override {
    rewriteForms(getOperation(), [](IndexBuilder &builder, Form &form) {
      // Transforms need equal taps, so ops-toom-cook aligns in its own way.
      if (form.usesToomCook())
        return false;
      bool changed = false;
      for (int axis : llvm::seq(form.rank()))
        if (std::exchange(form.axes[axis].aligned, false))
          changed |= alignPhase(form, axis);
      return changed && form.build(builder);
    });
  }
};
} // namespace

} // namespace opsmith::codegen
