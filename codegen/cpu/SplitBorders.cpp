#include "codegen/cpu/SplitBorders.h"
#include "codegen/cpu/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPLITBORDERS
#include "codegen/cpu/Passes.h.inc"

Value noneIsNegative(IndexBuilder &builder, ArrayRef<Index> distances) {
  Index least = distances.front();
  for (Index distance : distances.drop_front())
    least = min(least, distance);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                               builder.value(least), builder.value(0));
}

/// Leaves the builder in the branch where no distance is negative.
static scf::IfOp branchIfNotNegative(IndexBuilder &builder,
                                     ArrayRef<Index> distances) {
  auto branch = scf::IfOp::create(builder, noneIsNegative(builder, distances),
                                  /*withElseRegion=*/true);
  branch->setAttr(IndexBuilder::oftenTaken, builder.getUnitAttr());
  builder.setInsertionPoint(branch.thenYield());
  return branch;
}

/// A check that ends a sum's loop early costs nothing.
static bool needsMasks(const Form &form, const Access &access, const Dim &dim) {
  return dim.isChecked() &&
         !(form.combiner && form.isInput(access) && form.isSkippable(dim));
}

void takeChecks(const Form &form, Access &access, Indices &distances) {
  for (Dim &dim : access.dims) {
    if (!needsMasks(form, access, dim))
      continue;
    auto take = [&](bool &checks, Index distance) {
      if (!checks || distance.isConstant())
        return;
      distances.push_back(distance);
      checks = false;
    };
    auto [least, greatest] = form.range(dim);
    take(dim.checksLow, least);
    if (dim.checksHigh)
      take(dim.checksHigh, dim.size - greatest - 1);
  }
}

/// How far the tile is from the nearest element of its source, if it can miss
/// them all. Checks that hold for all of a tile or none are then settled.
static std::optional<Index> takeMissOfSource(Form &move) {
  std::optional<Index> furthest;
  for (Dim &dim : move.ins.front().dims) {
    bool isUniform = dim.axes().empty();
    if (!dim.isChecked() || dim.offset.isConstant() ||
        !(isUniform || move.fill))
      continue;
    auto [least, greatest] = move.range(dim);
    auto take = [&](bool &checks, Index distance) {
      if (checks)
        furthest = furthest ? max(*furthest, distance) : distance;
      checks &= !isUniform;
    };
    take(dim.checksLow, -1 - greatest);
    take(dim.checksHigh, least - dim.size);
  }
  return furthest;
}

namespace {
/// An index that follows the counter of one loop of constant length.
struct Counted {
  Index counter;
  int64_t factor, last;

  int64_t at(int64_t step, Index index) const {
    return step * factor + index.constant();
  }
};
} // namespace

static std::optional<Counted> findCounted(IndexBuilder &builder, Index index) {
  if (index.isConstant())
    return std::nullopt;
  Value counter = builder.value(index.variable());
  int64_t factor = 1;
  if (auto product = counter.getDefiningOp<arith::MulIOp>()) {
    counter = product.getLhs();
    factor = builder.index(product.getRhs()).constantOr(0);
  }
  scf::ForOp loop = scf::getForInductionVarOwner(counter);
  if (!loop || factor == 0 || !builder.index(loop.getStep()).is(1) ||
      !builder.index(loop.getUpperBound()).isConstant())
    return std::nullopt;
  return Counted{builder.index(counter), factor,
                 builder.index(loop.getUpperBound()).constant() - 1};
}

/// The loops in whose last iterations a check fails. None, if one can fail
/// elsewhere.
static SmallVector<Counted> findTails(IndexBuilder &builder, Form &form) {
  SmallVector<Counted> tails;
  for (Access *access : form.accesses())
    for (const Dim &dim : access->dims) {
      if (!needsMasks(form, *access, dim) ||
          (dim.offset.isConstant() && dim.size.isConstant()))
        continue;
      std::optional<Counted> tail = findCounted(builder, dim.offset);
      Index greatest = form.range(dim).second;
      if (!tail || tail->factor < 0 || dim.checksLow ||
          greatest.variable() != dim.offset.variable() ||
          tail->at(tail->last - 1, greatest) >= dim.size.constantOr(0))
        return {};
      if (llvm::none_of(tails, [&](const Counted &other) {
            return other.counter == tail->counter;
          }))
        tails.push_back(*tail);
    }
  return tails;
}

/// Builds a body for the last iteration of each of those loops, and one for the
/// rest.
static void buildTails(IndexBuilder &builder, const Form &form,
                       ArrayRef<Counted> tails) {
  if (tails.empty())
    return (void)form.build(builder);
  OpBuilder::InsertionGuard guard(builder);
  const Counted &tail = tails.front();
  scf::IfOp branch = branchIfNotNegative(builder, tail.last - 1 - tail.counter);
  for (bool isLast : {false, true}) {
    builder.setInsertionPoint(isLast ? branch.elseYield() : branch.thenYield());
    Form body = form;
    for (Access *access : body.accesses())
      for (Dim &dim : access->dims) {
        std::optional<Counted> own = findCounted(builder, dim.offset);
        if (!needsMasks(body, *access, dim) || !own ||
            own->counter != tail.counter)
          continue;
        if (isLast)
          dim.offset = own->at(tail.last, dim.offset);
        else
          dim.checksHigh = false;
      }
    buildTails(builder, body, tails.drop_front());
  }
}

static void buildInsideAndBorder(IndexBuilder &builder, Form border) {
  // Each doubles the code.
  size_t mostTails = border.combiner ? 1 : 2;
  if (SmallVector<Counted> tails = findTails(builder, border);
      !tails.empty() && tails.size() <= mostTails)
    return buildTails(builder, border, tails);
  OpBuilder::InsertionGuard guard(builder);
  Form inside = border;
  Indices distances;
  for (Access *access : inside.accesses())
    takeChecks(inside, *access, distances);
  if (!distances.empty()) {
    scf::IfOp branch = branchIfNotNegative(builder, distances);
    inside.build(builder);
    builder.setInsertionPoint(branch.elseYield());
  }
  border.build(builder);
}

/// Whether a long summed loop takes each tile across an edge.
static bool sweepsOverEdges(const Form &form) {
  constexpr int64_t mostTaps = 8;
  for (const Access &in : form.ins)
    for (const Dim &dim : in.dims)
      if (dim.isChecked() && !form.isSkippable(dim) &&
          llvm::any_of(dim.axes(), [&](int axis) {
            return !form.axes[axis].inRegisters() &&
                   form.axes[axis].extent.upperBound() > mostTaps;
          }))
        return true;
  return false;
}

static bool splitBorders(IndexBuilder &builder, Form &form) {
  // Then the branch belongs inside that loop, which vectorizing builds.
  if (sweepsOverEdges(form) || !std::exchange(form.splitBorders, false))
    return false;
  // A masked load far outside its tensor can take hundreds of cycles.
  if (std::optional<Index> miss = form.combiner || form.ins.empty()
                                      ? std::nullopt
                                      : takeMissOfSource(form)) {
    scf::IfOp branch = branchIfNotNegative(builder, *miss);
    Form fill = form;
    fill.ins.clear();
    buildInsideAndBorder(builder, fill);
    builder.setInsertionPoint(branch.elseYield());
  }
  buildInsideAndBorder(builder, form);
  return true;
}

namespace {
struct SplitBorders : impl::SplitBordersBase<SplitBorders> {
  void runOnOperation() override { rewriteForms(getOperation(), splitBorders); }
};
} // namespace

} // namespace opsmith::codegen
