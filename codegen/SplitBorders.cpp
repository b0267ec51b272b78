#include "codegen/Form.h"
#include "codegen/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPLITBORDERS
#include "codegen/Passes.h.inc"

/// Builds `form` for when no distance is negative, and leaves the builder in
/// the other branch.
static void buildIfNotNegative(IndexBuilder &builder, ArrayRef<Index> distances,
                               const Form &form) {
  if (distances.empty())
    return;
  Index least = distances.front();
  for (Index distance : distances.drop_front())
    least = min(least, distance);
  Value holds = arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                                      builder.value(least), builder.value(0));
  auto branch = scf::IfOp::create(builder, holds, /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.thenYield());
  form.build(builder);
  builder.setInsertionPoint(branch.elseYield());
}

/// Takes the checks from `access` that are not settled yet, and adds how far
/// the tile is from each of those edges to `distances`.
static void takeChecks(const Form &form, Access &access, Indices &distances) {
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

/// How far the tile is past the end of its source, if it can be.
static std::optional<Index> distancePastSource(const Form &move) {
  std::optional<Index> furthest;
  for (const Dim &dim : move.ins.front().dims) {
    if (!dim.checksHigh || dim.offset.isConstant())
      continue;
    Index distance = move.range(dim).first - dim.size;
    furthest = furthest ? max(*furthest, distance) : distance;
  }
  return furthest;
}

static bool splitBorders(IndexBuilder &builder, Form &border) {
  if (!std::exchange(border.splitBorders, false))
    return false;
  Form inside = border;
  Indices distances;
  for (Access *access : inside.accesses())
    takeChecks(inside, *access, distances);
  buildIfNotNegative(builder, distances, inside);

  // Padding may be most of the output, and a masked load far from its tensor
  // can be slow.
  if (std::optional<Index> past = border.fill && !border.ins.empty()
                                      ? distancePastSource(border)
                                      : std::nullopt) {
    Form fill = border;
    fill.ins.clear();
    distances = {*past};
    takeChecks(fill, fill.outs.front(), distances);
    buildIfNotNegative(builder, distances, fill);
  }
  return border.build(builder);
}

namespace {
struct SplitBorders : impl::SplitBordersBase<SplitBorders> {
  void runOnOperation() override { rewriteForms(getOperation(), splitBorders); }
};
} // namespace

} // namespace opsmith::codegen
