// The tasks, loops and buffers that passes put around forms.
#include "codegen/form/Form.h"
#include "dialect/Assert.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

bool isInsideTask(IndexBuilder &builder) {
  return !isa<func::FuncOp>(builder.getBlock()->getParentOp());
}

MemRefType bufferOf(Type element) {
  if (element.getIntOrFloatBitWidth() == 16)
    element = IntegerType::get(element.getContext(), 16);
  return MemRefType::get(ShapedType::kDynamic, element);
}

Index openLoop(IndexBuilder &builder, Index begin, Index end, int64_t step) {
  OPSMITH_ASSERT(step > 0);
  Value lower = builder.value(begin), upper = builder.value(end);
  auto loop = scf::ForOp::create(builder, lower, upper, builder.value(step));
  builder.setInsertionPoint(loop.getBody()->getTerminator());
  return builder.index(loop.getInductionVar());
}

ops::TargetAttr targetOf(func::FuncOp function) {
  return function->getAttrOfType<ops::TargetAttr>(ops::targetName);
}

ops::OptionsAttr optionsOf(func::FuncOp function) {
  auto options = function->getAttrOfType<ops::OptionsAttr>(ops::optionsName);
  return options ? options
                 : ops::OptionsAttr::get(function.getContext(),
                                         ops::Math::Default, false, -1, {});
}

func::FuncOp functionOf(IndexBuilder &builder) {
  return builder.getBlock()->getParent()->getParentOfType<func::FuncOp>();
}

Index openStep(IndexBuilder &builder, Index tasks, int64_t nanoseconds,
               Value pack) {
  OPSMITH_ASSERT(!isInsideTask(builder));
  auto step =
      ops::TasksOp::create(builder, builder.value(tasks), nanoseconds, pack);
  Block *body = builder.createBlock(&step.getRegion(), {},
                                    builder.getIndexType(), builder.getLoc());
  return builder.index(body->getArgument(0));
}

void openTasks(IndexBuilder &builder, Form &form) {
  Indices counts;
  Index total = 1;
  for (Axis &axis : form.axes) {
    if (axis.summed || axis.inRegisters())
      axis.task = 0;
    counts.push_back(axis.task ? max(ceilDiv(axis.extent, axis.task), 0) : 1);
    total *= counts.back();
  }
  auto pack = form.outs.front().buffer.getDefiningOp<ops::PackedOp>();
  Index rest = openStep(builder, total, std::exchange(form.nanoseconds, 0),
                        pack ? pack.getResult() : Value());
  // The task's number has a digit for each axis that is cut. The slowest digit
  // is all that is left, and needs no division.
  Index *slowest =
      llvm::find_if(counts, [](Index count) { return !count.is(1); });
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    int64_t size = std::exchange(form.axes[axis].task, 0);
    if (counts[axis].is(1))
      continue;
    Index quotient =
        &counts[axis] == slowest ? 0 : floorDiv(rest, counts[axis]);
    form.narrowAxis(axis, (rest - quotient * counts[axis]) * size, size);
    rest = quotient;
  }
  if (Value gate = std::exchange(form.gate, nullptr))
    builder.setInsertionPoint(
        scf::IfOp::create(builder, isNotZero(builder, gate)).thenYield());
}

Value isNotZero(IndexBuilder &builder, Value buffer) {
  Value first = memref::LoadOp::create(builder, buffer, builder.value(0));
  return arith::CmpFOp::create(
      builder, arith::CmpFPredicate::UNE, first,
      builder.constant(builder.getZeroAttr(first.getType())));
}

void inlineTasks(IndexBuilder &builder, ops::TasksOp step, Index first,
                 Index last) {
  OpBuilder::InsertionGuard guard(builder);
  Block &task = *step.getBody();
  task.getArgument(0).replaceAllUsesWith(
      builder.value(openLoop(builder, first, last)));
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                             task.getOperations());
}

void narrowToChecks(Dim &dim, int64_t step, Index &begin, Index &end) {
  OPSMITH_ASSERT(step != 0);
  if (std::exchange(dim.checksLow, false)) {
    if (step > 0)
      begin = max(begin, ceilDiv(0 - dim.offset, step));
    else
      end = min(end, floorDiv(dim.offset, -step) + 1);
  }
  if (std::exchange(dim.checksHigh, false)) {
    if (step > 0)
      end = min(end, ceilDiv(dim.size - dim.offset, step));
    else
      begin = max(begin, floorDiv(dim.offset - dim.size, -step) + 1);
  }
}

/// Opens a loop over [0, end), less the iterations in which the output has no
/// element. It takes the output's checks that vary along exactly `axes`, which
/// is one axis or none.
static Index loopWhereWritten(IndexBuilder &builder, Form &form,
                              ArrayRef<int> axes, Index end) {
  Index begin = 0;
  if (form.outs.size() == 1)
    for (Dim &dim : form.outs.front().dims)
      if (dim.isChecked() && ArrayRef<int>(dim.axes()) == axes)
        narrowToChecks(dim, axes.empty() ? 1 : dim.coefficients[axes.front()],
                       begin, end);
  return begin.is(0) && end.is(1) ? 0 : openLoop(builder, begin, end);
}

void openTileLoops(IndexBuilder &builder, Form &form) {
  // A check along no axis holds for the whole form or not at all. A loop of one
  // iteration or none then skips a form that has nowhere to write.
  loopWhereWritten(builder, form, {}, 1);
  for (int axis = 0; axis < form.rank();) {
    const Axis &each = form.axes[axis];
    if (each.summed || each.inRegisters())
      ++axis;
    else
      form.fixAxis(axis, loopWhereWritten(builder, form, axis, each.extent));
  }
}

void prefetch(IndexBuilder &builder, Value buffer, Index element) {
  // The hint counts down from 3, which means the first level.
  ops::TargetAttr target = targetOf(functionOf(builder));
  auto locality = uint32_t(4 - (target ? target.getPrefetchLevel() : 1));
  memref::PrefetchOp::create(builder, buffer, builder.value(element),
                             /*isWrite=*/false, locality,
                             /*isDataCache=*/true);
}

void hoistCopyOf(IndexBuilder &builder, const Form &form,
                 const Access &access) {
  Indices used{access.base.variable()};
  for (const Dim &dim : access.dims)
    used.push_back(dim.offset.variable());
  for (int axis : llvm::seq(form.rank()))
    if (access.uses(axis))
      used.push_back(form.axes[axis].extent.variable());
  SmallVector<Value> values = ops::dynamicValues(used);
  auto tasks = builder.getBlock()->getParent()->getParentOfType<ops::TasksOp>();
  OPSMITH_ASSERT(tasks);
  values.push_back(tasks.getBody()->getArgument(0));
  builder.hoistAbove(values);
}

Value sumOfElements(IndexBuilder &builder, Value buffer, int64_t count) {
  OPSMITH_ASSERT(llvm::isPowerOf2_64(count));
  Type element = cast<MemRefType>(buffer.getType()).getElementType();
  Value sum = vector::LoadOp::create(builder, VectorType::get(count, element),
                                     buffer, builder.value(0));
  for (int64_t distance = count / 2; distance > 0; distance /= 2) {
    auto mask = llvm::map_to_vector(
        llvm::seq(count), [&](int64_t lane) { return lane ^ distance; });
    Value other = vector::ShuffleOp::create(builder, sum, sum, mask);
    sum = element.isInteger()
              ? Value(arith::AddIOp::create(builder, sum, other))
              : arith::AddFOp::create(builder, sum, other);
  }
  return vector::ExtractOp::create(builder, sum, 0);
}

} // namespace opsmith::codegen
