// Reads forms from ops, and builds ops from forms.
#include "codegen/form/Activations.h"
#include "codegen/form/Arithmetic.h"
#include "codegen/form/Form.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith::codegen {

static void addTerms(AffineExpr expr, int64_t scale,
                     MutableArrayRef<int64_t> coefficients) {
  if (auto axis = dyn_cast<AffineDimExpr>(expr))
    coefficients[axis.getPosition()] += scale;
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return;
  if (binary.getKind() == AffineExprKind::Mul)
    scale *= cast<AffineConstantExpr>(binary.getRHS()).getValue();
  else
    addTerms(binary.getRHS(), scale, coefficients);
  addTerms(binary.getLHS(), scale, coefficients);
}

static Access readAccess(IndexBuilder &builder, Value value) {
  auto op = value.getDefiningOp<ops::AccessOp>();
  Access access{op.getBuffer(), op.getElement(), builder.index(op.getBase())};
  for (auto [expr, offset, size, stride, checks] :
       llvm::zip(op.getMap().getResults(),
                 builder.indices(op.getStaticOffsets(), op.getOffsets()),
                 builder.indices(op.getStaticSizes(), op.getSizes()),
                 builder.indices(op.getStaticStrides(), op.getStrides()),
                 op.getChecks())) {
    Dim &dim = access.dims.emplace_back(
        Dim{{}, offset, size, stride, bool(checks & 1), bool(checks & 2)});
    dim.coefficients.resize(op.getMap().getNumDims());
    addTerms(expr, 1, dim.coefficients);
  }
  return access;
}

static Value buildAccess(IndexBuilder &builder, const Access &access,
                         int rank) {
  SmallVector<AffineExpr> exprs;
  SmallVector<int8_t> checks;
  Indices offsets, sizes, strides;
  for (const Dim &dim : access.dims) {
    AffineExpr expr;
    for (int axis : dim.axes()) {
      AffineExpr term = builder.getAffineDimExpr(axis);
      if (dim.coefficients[axis] != 1)
        term = term * dim.coefficients[axis];
      expr = expr ? expr + term : term;
    }
    exprs.push_back(expr ? expr : builder.getAffineConstantExpr(0));
    checks.push_back(int8_t(int(dim.checksLow) + 2 * int(dim.checksHigh)));
    offsets.push_back(dim.offset);
    sizes.push_back(dim.size);
    strides.push_back(dim.stride);
  }
  return ops::AccessOp::create(
      builder, builder.getType<ops::AccessType>(), access.buffer,
      builder.value(access.base), access.element,
      AffineMap::get(rank, 0, exprs, builder.getContext()),
      ops::dynamicValues(offsets), ops::dynamicValues(sizes),
      ops::dynamicValues(strides), ops::staticValues(offsets),
      ops::staticValues(sizes), ops::staticValues(strides), checks);
}

template <typename Op>
static void readCommon(IndexBuilder &builder, Op op, ArrayAttr summed,
                       Form &form) {
  for (auto [name, extent] :
       llvm::zip(op.getAxes(),
                 builder.indices(op.getStaticExtents(), op.getExtents())))
    form.axes.push_back({cast<StringAttr>(name), extent,
                         summed && llvm::is_contained(summed, name)});
  for (Value in : op.getIns())
    form.ins.push_back(readAccess(builder, in));
  for (Value out : op.getOuts())
    form.outs.push_back(readAccess(builder, out));
  for (auto step : op.getEpilogue().template getOps<ops::ActivateOp>())
    form.epilogue.push_back({step.getKind(), step.getAlpha().convertToDouble(),
                             step.getBeta().convertToDouble()});
  if (op.getScheduleAttr())
    form.takeSchedule(op.getScheduleAttr());
  if (op.getGpuScheduleAttr())
    form.takeSchedule(op.getGpuScheduleAttr());
}

/// Returns a Term that copies the ops of `body`, at the width of its inputs.
static Term readTerm(Block &body) {
  return [&body](IndexBuilder &builder, ValueRange inputs) {
    Type type = inputs.front().getType();
    IRMapping copies;
    copies.map(body.getArguments(), inputs);
    auto copyOf = [&](Value value) {
      FloatAttr number;
      return matchPattern(value, m_Constant(&number))
                 ? Arithmetic(builder, type).get(number.getValueAsDouble())
                 : copies.lookup(value);
    };
    auto vector = dyn_cast<VectorType>(type);
    for (Operation &op : body.without_terminator()) {
      if (isa<arith::ConstantOp>(op))
        continue;
      copies.map(op.getOperands(),
                 llvm::map_to_vector(op.getOperands(), copyOf));
      Value result = builder.clone(op, copies)->getResult(0);
      if (vector)
        result.setType(vector.clone(result.getType()));
    }
    return llvm::map_to_vector(body.getTerminator()->getOperands(), copyOf);
  };
}

Form Form::read(IndexBuilder &builder, Operation *op) {
  Form form;
  if (auto move = dyn_cast<ops::MoveOp>(op)) {
    form.fill = move.getFillAttr();
    form.indexed = move.getIndexedAttr();
    readCommon(builder, move, nullptr, form);
    return form;
  }
  auto reduce = cast<ops::ReduceOp>(op);
  form.combiner = reduce.getCombiner();
  form.tally = reduce.getTally();
  form.gate = reduce.getGate();
  form.findsFilter = reduce.getFindsFilter();
  if (!reduce.getTerm().empty())
    form.term = readTerm(reduce.getTerm().front());
  for (Value ahead : reduce.getAhead())
    form.ahead.push_back(readAccess(builder, ahead));
  if (reduce.getInit())
    form.init = readAccess(builder, reduce.getInit());
  readCommon(builder, reduce, reduce.getSummed(), form);
  return form;
}

Operation *Form::build(IndexBuilder &builder) const {
  SmallVector<Attribute> names, summed;
  Indices extents;
  for (const Axis &axis : axes) {
    names.push_back(axis.name);
    extents.push_back(axis.extent);
    if (axis.summed)
      summed.push_back(axis.name);
  }
  auto access = [&](const Access &each) {
    return buildAccess(builder, each, rank());
  };
  auto inputs = llvm::map_to_vector(ins, access);
  Value start = init ? access(*init) : nullptr;
  auto outputs = llvm::map_to_vector(outs, access);
  Attribute schedule = scheduleAttr(builder.getContext());
  auto forCpu = dyn_cast_or_null<ops::ScheduleAttr>(schedule);
  auto forGpu = dyn_cast_or_null<ops::GpuScheduleAttr>(schedule);
  Operation *op = nullptr;
  if (combiner)
    op = ops::ReduceOp::create(
        builder, builder.getArrayAttr(names), ops::dynamicValues(extents),
        ops::staticValues(extents), inputs, outputs, forCpu, forGpu, *combiner,
        builder.getArrayAttr(summed), start, tally,
        llvm::map_to_vector(ahead, access), gate, findsFilter);
  else
    op = ops::MoveOp::create(builder, builder.getArrayAttr(names),
                             ops::dynamicValues(extents),
                             ops::staticValues(extents), inputs, outputs,
                             forCpu, forGpu, fill, indexed);

  OpBuilder::InsertionGuard guard(builder);
  auto openRegion = [&](Region &region, size_t arguments) {
    return builder
        .createBlock(&region, {}, SmallVector<Type>(arguments, computeType()),
                     SmallVector<Location>(arguments, builder.getLoc()))
        ->getArguments();
  };
  if (!epilogue.empty()) {
    Value sum = openRegion(op->getRegion(0), 1).front();
    ops::YieldOp::create(builder, applyEpilogue(builder, epilogue, sum));
  }
  if (term) {
    auto elements = openRegion(cast<ops::ReduceOp>(op).getTerm(), ins.size());
    ops::YieldOp::create(builder, term(builder, elements));
  }
  return op;
}

void rewriteForms(func::FuncOp function,
                  function_ref<bool(IndexBuilder &, Form &)> rewrite) {
  SmallVector<Operation *> forms;
  function.walk([&](Operation *op) {
    if (isa<ops::ReduceOp, ops::MoveOp>(op))
      forms.push_back(op);
  });
  IndexBuilder builder(function.front());
  for (Operation *op : forms) {
    builder.setInsertionPoint(op);
    Form form = Form::read(builder, op);
    if (!rewrite(builder, form))
      continue;
    llvm::SmallSetVector<Operation *, 4> accesses;
    for (Value operand : op->getOperands())
      if (isa<ops::AccessType>(operand.getType()))
        accesses.insert(operand.getDefiningOp());
    op->erase();
    for (Operation *access : accesses)
      if (access->use_empty())
        access->erase();
  }
}

} // namespace opsmith::codegen
