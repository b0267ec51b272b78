// Reads forms from ops, and builds ops from forms.
#include "codegen/form/Activations.h"
#include "codegen/form/Arithmetic.h"
#include "codegen/form/Form.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith::codegen {

static constexpr std::array operandNames = {"lhs", "rhs"};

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

static int placeIn(ArrayAttr names, Attribute name) {
  if (!names)
    return -1;
  const Attribute *found = llvm::find(names, name);
  return found == names.end() ? -1 : int(found - names.begin());
}

static void readSchedule(Form &form, ops::ScheduleAttr schedule) {
  for (Axis &axis : form.axes) {
    auto sizeIn = [&](DictionaryAttr sizes, int64_t absent) {
      auto size = sizes ? sizes.getAs<IntegerAttr>(axis.name) : nullptr;
      return size ? size.getInt() : absent;
    };
    axis.task = sizeIn(schedule.getTask(), 0);
    axis.block = sizeIn(schedule.getBlock(), 0);
    axis.registers = sizeIn(schedule.getRegisters(), 1);
    axis.toomCook = sizeIn(schedule.getToomCook(), 0);
    axis.lane =
        axis.inRegisters() ? placeIn(schedule.getLanes(), axis.name) : -1;
    axis.aligned = placeIn(schedule.getAligned(), axis.name) >= 0;
  }
  form.sortAxes([&](int axis) {
    return std::pair(placeIn(schedule.getOrder(), form.axes[axis].name), 0);
  });
  if (ArrayAttr staged = schedule.getStaged()) {
    auto names = staged.getAsValueRange<StringAttr>();
    for (auto [in, name] : llvm::zip(form.ins, operandNames))
      in.staged = llvm::is_contained(names, name);
    form.outs.front().staged = llvm::is_contained(names, "out");
  }
  form.width = schedule.getWidth();
  form.packed = schedule.getPacked();
  form.pairs = schedule.getPairs();
  form.splitBorders = schedule.getSplitBorders();
  form.stream = schedule.getStream();
  form.prefetch = schedule.getPrefetch();
  form.nanoseconds = schedule.getNanoseconds();
}

ops::ScheduleAttr Form::scheduleAttr(MLIRContext *context) const {
  if (width == 0)
    return {};
  Builder builder(context);
  auto sizes = [&](int64_t Axis::*field, int64_t absent) {
    SmallVector<NamedAttribute> entries;
    for (const Axis &axis : axes)
      if (axis.*field != absent)
        entries.emplace_back(axis.name, builder.getI64IntegerAttr(axis.*field));
    return entries.empty() ? nullptr : builder.getDictionaryAttr(entries);
  };
  auto list = [&](ArrayRef<Attribute> names) {
    return names.empty() ? nullptr : builder.getArrayAttr(names);
  };
  SmallVector<Attribute> order, lanes, aligned, staged;
  for (const Axis &axis : axes) {
    order.push_back(axis.name);
    if (axis.aligned)
      aligned.push_back(axis.name);
    if (axis.inLanes()) {
      lanes.resize(std::max<size_t>(lanes.size(), axis.lane + 1));
      lanes[axis.lane] = axis.name;
    }
  }
  llvm::erase(lanes, Attribute());
  for (auto [in, name] : llvm::zip(ins, operandNames))
    if (in.staged)
      staged.push_back(builder.getStringAttr(name));
  if (outs.front().staged)
    staged.push_back(builder.getStringAttr("out"));
  return ops::ScheduleAttr::get(
      context, width, list(order), sizes(&Axis::task, 0),
      sizes(&Axis::block, 0), sizes(&Axis::registers, 1), list(lanes),
      list(aligned), sizes(&Axis::toomCook, 0), list(staged), packed, pairs,
      splitBorders, stream, prefetch, nanoseconds);
}

template <typename Op>
static void readCommon(IndexBuilder &builder, Op op, ArrayAttr summed,
                       Form &form) {
  for (auto [name, extent] :
       llvm::zip(op.getAxes(),
                 builder.indices(op.getStaticExtents(), op.getExtents())))
    form.axes.push_back(
        {cast<StringAttr>(name), extent, placeIn(summed, name) >= 0});
  for (Value in : op.getIns())
    form.ins.push_back(readAccess(builder, in));
  for (Value out : op.getOuts())
    form.outs.push_back(readAccess(builder, out));
  for (auto step : op.getEpilogue().template getOps<ops::ActivateOp>())
    form.epilogue.push_back({step.getKind(), step.getAlpha().convertToDouble(),
                             step.getBeta().convertToDouble()});
  if (op.getScheduleAttr())
    readSchedule(form, op.getScheduleAttr());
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
  ops::ScheduleAttr schedule = scheduleAttr(builder.getContext());
  Operation *op = nullptr;
  if (combiner)
    op = ops::ReduceOp::create(
        builder, builder.getArrayAttr(names), ops::dynamicValues(extents),
        ops::staticValues(extents), inputs, outputs, schedule, *combiner,
        builder.getArrayAttr(summed), start, tally,
        llvm::map_to_vector(ahead, access), gate);
  else
    op = ops::MoveOp::create(
        builder, builder.getArrayAttr(names), ops::dynamicValues(extents),
        ops::staticValues(extents), inputs, outputs, schedule, fill, indexed);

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
