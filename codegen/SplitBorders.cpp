#include "codegen/SplitBorders.h"
#include "codegen/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPLITBORDERS
#include "codegen/Passes.h.inc"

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
  builder.setInsertionPoint(branch.thenYield());
  return branch;
}

void takeChecks(const Form &form, Access &access, Indices &distances) {
  for (Dim &dim : access.dims) {
    // A check that ends a loop early costs nothing.
    if (!dim.isChecked() ||
        (form.combiner && form.isInput(access) && form.isSkippable(dim)))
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

static void buildInsideAndBorder(IndexBuilder &builder, const Form &border) {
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
