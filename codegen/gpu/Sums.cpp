// Computes sums in the registers of single threads.
#include "codegen/gpu/Sums.h"

#include "codegen/form/Combiners.h"
#include "codegen/form/SumLoops.h"
#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/GlobalAccess.h"
#include "codegen/gpu/Lowerings.h"
#include "codegen/gpu/ThreadTile.h"
#include "dialect/Assert.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

static bool hasSameCheck(const Access &access, const Dim &dim) {
  return llvm::any_of(access.dims, [&](const Dim &other) {
    return other.isChecked() && other.coefficients == dim.coefficients &&
           other.offset == dim.offset && other.size == dim.size;
  });
}

/// The last input, with only the checks that decide whether a term counts. A
/// missing element reads as zero, which does no harm if it is only added, if
/// the other factor is missing too, or if the result is never written.
static Access decidingChecks(const Form &form) {
  Access access = form.ins.back();
  llvm::erase_if(access.dims, [&](const Dim &dim) {
    auto shares = [&](const Access &other) { return hasSameCheck(other, dim); };
    return !dim.isChecked() || form.combiner == ops::Combiner::Add ||
           (form.ins.size() == 2 && shares(form.ins[0])) ||
           llvm::all_of(form.outs, shares);
  });
  return access;
}

bool lacksTerms(const Form &form) { return !decidingChecks(form).dims.empty(); }

namespace {

/// Builds the sums of one thread, and the loops that carry them.
class ThreadSums {
public:
  ThreadSums(ThreadBlock &block, const Form &form, ArrayRef<Point> results,
             ArrayRef<Point> terms);

  /// Loops along the axes for which `isLoop` holds.
  Values build(Indices origin, function_ref<bool(const Axis &)> isLoop);

private:
  Values addLoops(ArrayRef<int> loops, Indices &origin, Values sums);
  Values addTerms(ArrayRef<Index> origin, Values sums);

  ThreadBlock &block;
  IndexBuilder &builder;
  const Form &form;
  size_t count;
  SumArithmetic arithmetic;
  /// The first term of every result, then the second of each, and so on.
  Points points;
};

} // namespace

ThreadSums::ThreadSums(ThreadBlock &block, const Form &form,
                       ArrayRef<Point> results, ArrayRef<Point> terms)
    : block(block), builder(block.builder), form(form), count(results.size()),
      arithmetic(builder, form, form.computeType()) {
  for (const Point &term : terms)
    for (const Point &result : results)
      for (auto [coordinate, iteration] :
           llvm::zip(points.emplace_back(result), term))
        coordinate += iteration;
}

Values ThreadSums::addTerms(ArrayRef<Index> origin, Values sums) {
  SmallVector<Values, 2> inputs;
  for (const Access &in : form.ins)
    inputs.push_back(GlobalAccess(block, in, origin, form.width)
                         .read(points, form.computeType()));
  GlobalAccess checks(block, decidingChecks(form), origin, form.width);
  for (auto [number, point] : llvm::enumerate(points)) {
    Value isTerm = checks.has(point);
    if (isTerm == block.never)
      continue;
    auto update = [&](Value &sum, Value next) {
      sum = isTerm == block.always
                ? next
                : arith::SelectOp::create(builder, isTerm, next, sum);
    };
    Value &sum = sums[number % count], lhs = inputs.front()[number];
    update(sum, form.combiner == ops::Combiner::Fma
                    ? arithmetic.addProduct(sum, lhs, inputs.back()[number])
                    : arithmetic.combine(sum, lhs));
    if (arithmetic.countsTerms()) {
      Value &terms = sums[SumArithmetic::countOf(sums, number % count)];
      update(terms, arithmetic.add(terms, 1.0));
    }
  }
  return sums;
}

Values ThreadSums::addLoops(ArrayRef<int> loops, Indices &origin, Values sums) {
  if (loops.empty())
    return addTerms(origin, std::move(sums));
  SumLoop loop =
      outermostLoop(form, loops, int64_t(points.size() / count), sums.size());
  return buildSumLoop(
      builder, form, loop, sums, [&](Index iteration, Values carried) {
        origin[loops.front()] = iteration;
        return addLoops(loops.drop_front(), origin, std::move(carried));
      });
}

Values ThreadSums::build(Indices origin,
                         function_ref<bool(const Axis &)> isLoop) {
  SmallVector<int> loops;
  for (int axis : llvm::seq(form.rank()))
    if (isLoop(form.axes[axis]))
      loops.push_back(axis);
  Values sums =
      addLoops(loops, origin,
               Values(arithmetic.carriedFor(count), arithmetic.identity()));
  return llvm::map_to_vector(llvm::seq(count), [&](size_t result) {
    return arithmetic.finish(sums, result);
  });
}

Value sumPlainly(ThreadBlock &block, const Form &form, ArrayRef<Index> point) {
  Point zero(form.rank());
  return ThreadSums(block, form, zero, zero)
      .build(Indices(point), std::mem_fn(&Axis::summed))
      .front();
}

/// Adds the sums of the `threads` threads along an axis, whose numbers are
/// `stride` apart. The one at `position` 0 gets the total. Four threads add
///
///     [a, b, c, d] -> [a + c, b + d] -> [(a + c) + (b + d)]
///
/// A thread hands its sums over only once, so no slot is written twice.
static Values addAcrossThreads(ThreadBlock &block, const Values &sums,
                               Index position, int64_t threads,
                               int64_t stride) {
  OPSMITH_ASSERT(llvm::isPowerOf2_64(threads));
  Type type = sums.front().getType();
  int64_t bytes = type.getIntOrFloatBitWidth() / 8;
  block.reserveShared(int64_t(sums.size()) * block.threads * bytes);
  auto slot = [&](size_t sum, Index thread) {
    return block.sharedAddress((thread + int64_t(sum) * block.threads) * bytes);
  };
  // In each round, the upper half of those left hands over to the lower half.
  return block.loop(0, bitsIn(threads), 1, sums, [&](Index round, Values own) {
    Index half = block.apply<arith::ShRUIOp>(threads / 2, round);
    block.when(block.isBelow(position - half, half), [&] {
      for (auto [number, sum] : llvm::enumerate(own))
        block.store(sum, slot(number, block.thread));
    });
    block.barrier();
    auto addOthers = [&] {
      Values totals;
      for (auto [number, sum] : llvm::enumerate(own))
        totals.push_back(arith::AddFOp::create(
            block.builder, sum,
            block.load(type, slot(number, block.thread + half * stride))));
      return totals;
    };
    return block.choose(block.isBelow(position, half), addOthers, own);
  });
}

void lowerSum(IndexBuilder &builder, const Form &form) {
  ThreadBlock block(builder, threadsIn(form));
  ThreadTile own(block, form);
  Values sums = ThreadSums(block, form, own.results, own.terms)
                    .build(own.origin, countsIterations);
  Value hasTotal = own.isUsed;
  int64_t stride = 1;
  for (int axis : llvm::reverse(llvm::seq(form.rank()))) {
    int64_t threads = threadsAlong(form.axes[axis]);
    if (form.axes[axis].summed && threads > 1) {
      // Threads that have nothing left to add count as past the end.
      Value place =
          builder.value(floorDiv(own.origin[axis], form.axes[axis].registers));
      Index position = builder.index(arith::SelectOp::create(
          builder, hasTotal, place, builder.value(threads)));
      sums = addAcrossThreads(block, sums, position, threads, stride);
      hasTotal = block.isBelow(position, 1);
    }
    stride *= threads;
  }
  block.when(hasTotal,
             [&] { writeResults(block, form, own.origin, own.results, sums); });
}

} // namespace opsmith::codegen::gpu
