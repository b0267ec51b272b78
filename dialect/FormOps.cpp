// Verifiers of the two forms and their surroundings.
#include "dialect/Ops.h"

using namespace mlir;

namespace opsmith::ops {

static bool isLinear(AffineExpr expr) {
  if (auto binary = dyn_cast<AffineBinaryOpExpr>(expr)) {
    if (binary.getKind() == AffineExprKind::Add)
      return isLinear(binary.getLHS()) && isLinear(binary.getRHS());
    return binary.getKind() == AffineExprKind::Mul &&
           isa<AffineConstantExpr>(binary.getRHS()) &&
           isLinear(binary.getLHS());
  }
  return isa<AffineDimExpr>(expr) || expr == 0;
}

LogicalResult AccessOp::verify() {
  if (!llvm::all_of(getMap().getResults(), isLinear))
    return emitOpError("needs a map that only scales and adds axes");
  size_t count = getMap().getNumResults();
  if (!llvm::all_equal({count, getStaticOffsets().size(),
                        getStaticSizes().size(), getStaticStrides().size(),
                        getChecks().size()}))
    return emitOpError(
        "needs an offset, size, stride and check for each index");
  if (!getElement().isIntOrFloat() ||
      getElement().getIntOrFloatBitWidth() !=
          getBuffer().getType().getElementTypeBitWidth())
    return emitOpError("needs an element as wide as the buffer's");
  return success();
}

static LogicalResult verifyAxisNames(Operation *op, ArrayAttr axes,
                                     ArrayRef<ArrayAttr> lists,
                                     ArrayRef<DictionaryAttr> tables) {
  SmallVector<Attribute> names;
  for (ArrayAttr list : lists)
    if (list)
      llvm::append_range(names, list);
  for (DictionaryAttr sizes : tables)
    if (sizes)
      for (NamedAttribute size : sizes)
        names.push_back(size.getName());
  for (Attribute name : names)
    if (!llvm::is_contained(axes, name))
      return op->emitOpError()
             << "has the axes " << axes << ", but its schedule names " << name;
  return success();
}

template <typename Op>
static LogicalResult verifySchedule(Op op) {
  ScheduleAttr cpu = op.getScheduleAttr();
  GpuScheduleAttr gpu = op.getGpuScheduleAttr();
  if (cpu && gpu)
    return op.emitOpError("has two schedules");
  if (cpu)
    return verifyAxisNames(
        op, op.getAxes(), {cpu.getOrder(), cpu.getLanes(), cpu.getAligned()},
        {cpu.getTask(), cpu.getBlock(), cpu.getRegisters(), cpu.getToomCook()});
  if (gpu)
    return verifyAxisNames(op, op.getAxes(), {gpu.getOrder(), gpu.getAligned()},
                           {gpu.getTask(), gpu.getBlock(), gpu.getRegisters()});
  return success();
}

static LogicalResult verifyEpilogue(Operation *op, Block &epilogue) {
  if (epilogue.getNumArguments() != 1)
    return op->emitOpError("needs an epilogue of one argument");
  Value last = epilogue.getArgument(0);
  for (Operation &step : epilogue) {
    if (!isa<ActivateOp, YieldOp>(step) ||
        !llvm::equal(step.getOperands(), ArrayRef(last)))
      return op->emitOpError(
          "needs an epilogue that is a chain of activations");
    if (isa<ActivateOp>(step))
      last = step.getResult(0);
  }
  return success();
}

template <typename Op>
static LogicalResult verifyForm(Op op) {
  size_t rank = op.getAxes().size();
  if (op.getStaticExtents().size() != rank)
    return op.emitOpError("needs one extent for each axis");
  if (op.getOuts().empty())
    return op.emitOpError("needs an output");
  for (Value operand : op->getOperands()) {
    auto access = operand.getDefiningOp<AccessOp>();
    if (isa<AccessType>(operand.getType()) &&
        (!access || access.getMap().getNumDims() != rank))
      return op.emitOpError() << "needs accesses of " << rank << " axes";
  }
  if (failed(verifySchedule(op)))
    return failure();
  return op.getEpilogue().empty()
             ? success()
             : verifyEpilogue(op, op.getEpilogue().front());
}

static LogicalResult verifyTerm(ReduceOp op) {
  if (op.getCombiner() != Combiner::Add && op.getCombiner() != Combiner::Max)
    return op.emitOpError("has a term, which only add and max allow");
  auto yield = dyn_cast<YieldOp>(op.getTerm().front().back());
  if (!yield || yield.getNumOperands() != op.getOuts().size())
    return op.emitOpError("needs a term that yields a value for each output");
  return success();
}

LogicalResult ReduceOp::verify() {
  bool hasTerm = !getTerm().empty();
  if (failed(verifyForm(*this)) || (hasTerm && failed(verifyTerm(*this))))
    return failure();
  bool picks = getCombiner() == Combiner::Pick;
  if (picks != bool(getTally()))
    return emitOpError("needs a tally if, and only if, it picks");
  size_t inputs = picks ? 3 : getCombiner() == Combiner::Fma ? 2 : 1;
  if (hasTerm)
    inputs = getTerm().getNumArguments();
  if (getIns().size() != inputs)
    return emitOpError() << "needs " << inputs << " inputs";
  for (Attribute name : getSummed()) {
    const Attribute *axis = llvm::find(getAxes(), name);
    if (axis == getAxes().end())
      return emitOpError() << "sums over " << name << ", which is no axis";
    for (Value out : getOuts())
      if (out.getDefiningOp<AccessOp>().getMap().isFunctionOfDim(
              axis - getAxes().begin()))
        return emitOpError() << "has an output that varies along " << name;
  }
  return success();
}

LogicalResult MoveOp::verify() {
  if (getIndexedAttr() ? getIns().size() != 2 : getIns().size() > 1)
    return emitOpError(
        "takes two inputs if it is indexed, and else at most one");
  return verifyForm(*this);
}

SmallVector<Region *> TasksOp::getLoopRegions() { return {&getRegion()}; }

LogicalResult TasksOp::verify() {
  if (getBody()->getNumArguments() != 1 ||
      !getBody()->getArgument(0).getType().isIndex())
    return emitOpError("needs a body that takes the task's number");
  if (getFills() && !getFills().getDefiningOp<PackedOp>())
    return emitOpError("fills a buffer that is no pack");
  return success();
}

} // namespace opsmith::ops
