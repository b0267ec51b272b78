#include "codegen/form/Form.h"
#include "codegen/passes/Passes.h"
#include "dialect/Assert.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPLITSUMS
#include "codegen/passes/Passes.h.inc"

/// Makes parallel axes of the parts of summed axes that lanes or tasks share
/// out. Returns their names.
static SmallVector<StringAttr> spreadSums(Form &form) {
  SmallVector<StringAttr> spread;
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    if (!form.axes[axis].summed)
      continue;
    if (form.axes[axis].inLanes()) {
      int lanes = axis + 1;
      form.splitAxis(axis, form.axes[axis].registers);
      // Further vectors are unrolled iterations, which add to the same sums.
      if (form.axes[lanes].registers > form.width) {
        form.splitAxis(lanes, form.width);
        form.axes[lanes].registers = form.axes[lanes].extent.constant();
        form.axes[++lanes].registers = form.width;
      }
      form.axes[lanes].summed = false;
      spread.push_back(form.axes[lanes].name);
    }
    Axis whole = form.axes[axis];
    if (whole.extent.is(1))
      form.fixAxis(axis, 0);
    if (whole.task == 0 || whole.task >= whole.extent.upperBound())
      continue;
    form.splitAxis(axis, whole.task);
    form.axes[axis] = {whole.name, form.axes[axis].extent, false, 1};
    form.axes[axis + 1].block = whole.block;
    spread.push_back(whole.name);
  }
  dropProvenChecks(form);
  return spread;
}

static bool splitSums(IndexBuilder &builder, Form &parts) {
  // A task cannot add a step, so there the register tile adds up its own lanes.
  if (isInsideTask(builder))
    return false;
  SmallVector<StringAttr> spread = spreadSums(parts);
  if (spread.empty())
    return false;
  OPSMITH_ASSERT(parts.combiner == ops::Combiner::Fma ||
                 parts.combiner == ops::Combiner::Add);

  // The lanes are innermost, and the parts of other tasks outermost. The rest
  // lies as the output does.
  auto order = llvm::to_vector(llvm::seq(parts.rank()));
  auto depth = [&](int axis) {
    const Axis &each = parts.axes[axis];
    return std::tuple(
        each.lane, !llvm::is_contained(spread, each.name),
        -std::abs(parts.outs.front().strideAlong(axis).value_or(INT64_MAX)));
  };
  llvm::stable_sort(order,
                    [&](int lhs, int rhs) { return depth(lhs) > depth(rhs); });
  Access partial{nullptr, parts.computeType()};
  Index elements = 1;
  for (int axis : order) {
    if (parts.axes[axis].summed)
      continue;
    Dim &dim = partial.dims.emplace_back(parts.dim({{axis, 1}}));
    dim.size = parts.axes[axis].extent;
    dim.stride = elements;
    elements *= dim.size;
  }
  partial.buffer = ops::TemporaryOp::create(builder, bufferOf(partial.element),
                                            builder.value(elements));

  Form total = parts;
  total.unschedule();
  total.combiner = ops::Combiner::Add;
  total.findsFilter = false;
  total.ins = {partial};
  for (int axis = total.rank() - 1; axis >= 0; --axis)
    if (total.axes[axis].summed)
      total.fixAxis(axis, 0);
    else
      total.axes[axis].summed =
          llvm::is_contained(spread, total.axes[axis].name);
  simplify(total);

  partial.staged = parts.outs.front().staged;
  parts.outs = {partial};
  parts.init.reset();
  parts.epilogue.clear();
  parts.stream = false;
  parts.build(builder);
  return total.build(builder);
}

namespace {
struct SplitSums : impl::SplitSumsBase<SplitSums> {
  void runOnOperation() override { rewriteForms(getOperation(), splitSums); }
};
} // namespace

} // namespace opsmith::codegen
