#include "codegen/form/SumLoops.h"

#include "codegen/form/Combiners.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace opsmith::codegen {

/// The most products that one running sum takes. With the groups or blocks
/// above it, and then the parts of other tasks, that makes 1,536 additions.
static constexpr int64_t mostAddedProducts = 1024;

/// In float64 the bound allows about 90,000 additions.
static constexpr int64_t mostAddedDoubles = 32768;

SmallVector<Value> buildLoop(IndexBuilder &builder, Index begin, Index end,
                             int64_t step, ValueRange carried, LoopBody body) {
  Value lower = builder.value(begin), upper = builder.value(end);
  auto loop =
      scf::ForOp::create(builder, lower, upper, builder.value(step), carried,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(builder,
                       body(builder.index(loop.getInductionVar()),
                            SmallVector<Value>(loop.getRegionIterArgs())));
  return loop.getResults();
}

int64_t mostIterations(const Form &form, ArrayRef<int> axes) {
  Index iterations = 1;
  for (int axis : axes)
    iterations *= std::max<int64_t>(form.axes[axis].extent.upperBound(), 1);
  return iterations.constant();
}

SumLoop outermostLoop(const Form &form, ArrayRef<int> axes, int64_t additions,
                      size_t sums) {
  return {.begin = 0,
          .end = form.axes[axes.front()].extent,
          .iterations = mostIterations(form, axes.front()),
          .innerIterations = mostIterations(form, axes.drop_front()),
          .additions = additions,
          .sums = sums};
}

/// How many iterations go into a group, and then into a group of groups.
static SmallVector<int64_t, 2> groupSizes(const Form &form,
                                          const SumLoop &loop) {
  if (!isAdditive(form))
    return {};
  bool multiplies = form.combiner == ops::Combiner::Fma;
  int64_t mostTerms = form.computeType().isF64() ? mostAddedDoubles
                      : multiplies               ? mostAddedProducts
                                                 : mostAddedParts;
  // These count innermost iterations. Groups may be half empty, and so twice as
  // many as their terms need.
  int64_t inGroup = std::max<int64_t>(mostTerms / loop.additions, 1);
  int64_t inGroupOfGroups = inGroup * mostAddedParts / 2;
  if (loop.innerIterations > inGroupOfGroups && loop.iterations > 1)
    return {1};
  SmallVector<int64_t, 2> sizes;
  for (int64_t limit : {inGroup, inGroupOfGroups})
    // A limit that one iteration exceeds is left to an inner loop.
    if (int64_t size = limit / loop.innerIterations;
        size > 0 && size < loop.iterations)
      sizes.push_back(size);
  return sizes;
}

static SmallVector<Value> addInGroups(IndexBuilder &builder,
                                      ArrayRef<int64_t> sizes, Index first,
                                      Index count, size_t sums,
                                      ValueRange carried, LoopBody body) {
  if (sizes.empty())
    return buildLoop(builder, 0, count, 1, carried,
                     [&](Index iteration, SmallVector<Value> values) {
                       return body(first + iteration, std::move(values));
                     });
  int64_t size = sizes.back();
  auto addGroup = [&](Index group, const SmallVector<Value> &before) {
    SmallVector<Value> values = before;
    for (Value &sum : MutableArrayRef(values).take_front(sums))
      sum = builder.constant(builder.getZeroAttr(sum.getType()));
    values =
        size == 1
            ? body(first + group, values)
            : addInGroups(builder, sizes.drop_back(), first + group * size,
                          min(count - group * size, size), sums, values, body);
    for (size_t sum : llvm::seq(sums))
      values[sum] = arith::AddFOp::create(builder, before[sum], values[sum]);
    return values;
  };
  return buildLoop(builder, 0, ceilDiv(count, size), 1, carried, addGroup);
}

SmallVector<Value> buildSumLoop(IndexBuilder &builder, const Form &form,
                                const SumLoop &loop, ValueRange carried,
                                LoopBody body) {
  SmallVector<int64_t, 2> sizes = groupSizes(form, loop);
  if (sizes.empty())
    return buildLoop(builder, loop.begin, loop.end, 1, carried, body);
  return addInGroups(builder, sizes, loop.begin, loop.end - loop.begin,
                     loop.sums, carried, body);
}

} // namespace opsmith::codegen
