#include "codegen/cpu/vector/SumTerms.h"

#include "dialect/Assert.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <deque>

using namespace mlir;

namespace opsmith::codegen {

SmallVector<int> SumTerms::pointsAlong(ArrayRef<int> axes) const {
  SmallVector<int> steps = pointSteps(form), points{0};
  for (int axis : axes) {
    SmallVector<int> finer;
    for (int point : points)
      for (int index : llvm::seq(int(form.axes[axis].registers)))
        finer.push_back(point + index * steps[axis]);
    points = std::move(finer);
  }
  return points;
}

SumTerms::SumTerms(IndexBuilder &builder, const Form &form)
    : type(VectorType::get(form.width, form.computeType())), builder(builder),
      form(form), arithmetic(builder, form, type) {
  SmallVector<int> laneAxes, rowAxes, summedAxes;
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (!form.isPairAxis(int(number)))
      (axis.summed && !isSummedAcross(form, axis) ? summedAxes
       : axis.inLanes()                           ? laneAxes
                                                  : rowAxes)
          .push_back(int(number));
  llvm::sort(laneAxes, [&](int lhs, int rhs) {
    return form.axes[lhs].lane < form.axes[rhs].lane;
  });
  OPSMITH_ASSERT(!form.pairs || form.axes.back().registers == 2);
  unrolled = pointsAlong(summedAxes);
  SmallVector<int> lanes = pointsAlong(laneAxes);
  for (int row : pointsAlong(rowAxes))
    for (auto [number, lane] : llvm::enumerate(lanes)) {
      if (number % form.width == 0)
        vectors.emplace_back(form.width, anyElement);
      vectors.back()[number % form.width] = row + lane;
    }
}

SmallVector<SumTerms::TermAt, 0> SumTerms::listTerms() const {
  SmallVector<TermAt, 0> terms;
  for (int shift : unrolled)
    for (auto [sum, vector] : llvm::enumerate(vectors)) {
      Points &points = terms.emplace_back(TermAt{int(sum)}).points;
      for (int point : vector)
        for (int half = 0; half < (form.pairs ? 2 : 1); ++half)
          points.push_back(point == anyElement ? point : point + shift + half);
    }
  return terms;
}

void SumTerms::addProducts(const Form &rest, Sums sums) {
  for (const Access &ahead : rest.ahead)
    TileAccess(builder, rest, ahead, ahead.element, 1).prefetchAll();
  Type lane = form.pairs ? builder.getI16Type() : type.getElementType();
  int64_t width = form.width * (form.pairs ? 2 : 1);
  TileAccess lhs(builder, rest, rest.ins[0], lane, width);
  TileAccess rhs(builder, rest, rest.ins[1], lane, width);
  SmallVector<TermAt, 0> all = listTerms();
  for (size_t first = 0; first < all.size(); first += vectors.size()) {
    // The operand with fewer vectors stays in registers while the other passes.
    SmallVector<std::tuple<int, int, TermAt *>> terms;
    llvm::SmallDenseSet<int, 32> left, right;
    for (TermAt &term : MutableArrayRef(all).slice(first, vectors.size())) {
      if (lhs.isOutside(term.points) || rhs.isOutside(term.points) ||
          rhs.constantAt(term.points) == 0.0)
        continue;
      terms.emplace_back(lhs.identify(term.points), rhs.identify(term.points),
                         &term);
      left.insert(std::get<0>(terms.back()));
      right.insert(std::get<1>(terms.back()));
    }
    if (right.size() > left.size())
      for (auto &[leftId, rightId, term] : terms)
        std::swap(leftId, rightId);
    llvm::sort(terms);
    if (first == 0) {
      auto points = llvm::map_to_vector<0>(all, std::mem_fn(&TermAt::points));
      lhs.prepare(points);
      rhs.prepare(points);
    }
    for (auto [outer, inner, term] : terms) {
      Value &sum = sums[term->sum];
      std::optional<double> factor = rhs.constantAt(term->points);
      Value x = lhs.read(term->points);
      Value y = factor ? arithmetic.get(*factor) : rhs.read(term->points);
      if (form.pairs)
        sum = ops::PairDotOp::create(builder, x, y, arithmetic.orIdentity(sum));
      else if (factor == 1.0)
        sum = arithmetic.combine(sum, x);
      else if (factor == -1.0 && sum)
        sum = arithmetic.sub(sum, x);
      else
        sum = arithmetic.addProduct(sum, x, y);
    }
  }
}

void SumTerms::addValues(const Form &rest, Sums sums) {
  TileAccess in(builder, rest, rest.ins[0], type.getElementType(), form.width,
                storedIdentity(*form.combiner, rest.ins[0].element));
  SmallVector<TermAt, 0> terms = listTerms();
  in.prepare(llvm::map_to_vector<0>(terms, std::mem_fn(&TermAt::points)));
  // Each row of taps is combined on its own first, so that windows which
  // overlap can share it.
  DenseMap<std::pair<Value, Value>, Value> known;
  auto join = [&](Value &sum, Value term) {
    if (!sum || !term) {
      sum = sum ? sum : term;
      return;
    }
    Value &result = known[{sum, term}];
    if (!result)
      result = arithmetic.combine(sum, term);
    sum = result;
  };
  auto last = llvm::find_if(llvm::reverse(form.axes), [](const Axis &axis) {
    return axis.summed && axis.inRegisters();
  });
  size_t row = last == form.axes.rend() ? 1 : last->registers;
  for (size_t sum : llvm::seq(vectors.size()))
    for (size_t first = 0; first < unrolled.size(); first += row) {
      Value values, count;
      for (size_t tap : llvm::seq(first, first + row)) {
        const Points &points = terms[tap * vectors.size() + sum].points;
        if (in.isOutside(points))
          continue;
        join(values, in.read(points));
        if (arithmetic.countsTerms())
          join(count, in.wherePresent(points, arithmetic.get(1.0),
                                      arithmetic.get(0.0)));
      }
      join(sums[sum], values);
      if (count)
        join(sums[SumArithmetic::countOf(sums, sum)], count);
    }
}

void SumTerms::pickValues(const Form &rest, Sums sums) {
  // A missing index and a missing position get different fills, so that they
  // match nothing.
  Type key = rest.ins[1].element;
  TileAccess values(builder, rest, rest.ins[0], type.getElementType(),
                    form.width);
  TileAccess indices(builder, rest, rest.ins[1], key, form.width,
                     builder.getIntegerAttr(key, -1));
  TileAccess positions(builder, rest, rest.ins[2], key, form.width,
                       builder.getIntegerAttr(key, -2));
  SmallVector<TermAt, 0> terms = listTerms();
  llvm::erase_if(terms, [&](const TermAt &term) {
    return indices.isOutside(term.points) || positions.isOutside(term.points);
  });
  auto points = llvm::map_to_vector<0>(terms, std::mem_fn(&TermAt::points));
  values.prepare(points);
  indices.prepare(points);

  auto counts = type.clone(builder.getI32Type());
  Value one = builder.constant(DenseElementsAttr::get(counts, 1));
  Value tally = builder.constant(builder.getZeroAttr(counts));
  for (const TermAt &term : terms) {
    Value index = indices.read(term.points), &sum = sums[term.sum];
    Value matches = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                          index, positions.read(term.points));
    Value value = values.read(term.points);
    sum = arith::SelectOp::create(builder, matches, value,
                                  arithmetic.orIdentity(sum));
    tally = arith::SelectOp::create(
        builder, matches, arith::AddIOp::create(builder, tally, one), tally);
  }
  Value before =
      vector::LoadOp::create(builder, counts, form.tally, builder.value(0));
  vector::StoreOp::create(builder,
                          arith::AddIOp::create(builder, before, tally),
                          form.tally, builder.value(0));
}

/// The sums of each output follow those of the output before it.
void SumTerms::addComputedTerms(const Form &rest, Sums sums) {
  std::deque<TileAccess> ins;
  for (const Access &in : rest.ins)
    ins.emplace_back(builder, rest, in, type.getElementType(), form.width);
  SmallVector<TermAt, 0> terms = listTerms();
  llvm::erase_if(terms, [&](const TermAt &term) {
    return ins.front().isOutside(term.points);
  });
  for (TileAccess &in : ins)
    in.prepare(llvm::map_to_vector<0>(terms, std::mem_fn(&TermAt::points)));
  for (const TermAt &term : terms) {
    auto elements = llvm::map_to_vector(
        ins, [&](TileAccess &in) { return in.read(term.points); });
    for (auto [out, value] : llvm::enumerate(form.term(builder, elements))) {
      Value &sum = sums[out * vectors.size() + term.sum];
      Value present =
          ins.front().wherePresent(term.points, value, arithmetic.identity());
      auto product = present.getDefiningOp<arith::MulFOp>();
      if (sum && product && product->use_empty() &&
          form.combiner == ops::Combiner::Add) {
        sum = arithmetic.addProduct(sum, product.getLhs(), product.getRhs());
        product.erase();
      } else {
        sum = arithmetic.combine(sum, present);
      }
    }
  }
}

void SumTerms::addTo(const Form &rest, Sums sums) {
  if (form.term)
    addComputedTerms(rest, sums);
  else if (form.tally)
    pickValues(rest, sums);
  else if (form.ins.size() == 2)
    addProducts(rest, sums);
  else
    addValues(rest, sums);
}

} // namespace opsmith::codegen
