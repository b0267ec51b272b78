#include "codegen/cpu/Passes.h"
#include "codegen/cpu/SplitBorders.h"
#include "codegen/cpu/vector/TileAccess.h"
#include "codegen/form/Activations.h"
#include "codegen/form/SumLoops.h"
#include "dialect/Assert.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <deque>

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_VECTORIZE
#include "codegen/cpu/Passes.h.inc"

static void vectorizeMove(IndexBuilder &builder, const Form &form) {
  Type lane = form.computeType();
  for (const Access &out : form.outs) {
    TileAccess to(builder, form, out, lane, form.width);
    SmallVector<Points> vectors = to.runsInMemory();
    SmallVector<Value> values;
    if (form.ins.empty()) {
      values.assign(vectors.size(),
                    builder.constant(DenseElementsAttr::get(
                        VectorType::get(form.width, lane),
                        form.fill ? form.fill : builder.getZeroAttr(lane))));
    } else {
      TileAccess from(builder, form, form.ins.front(), lane, form.width,
                      form.fill);
      from.prepare(vectors);
      for (const Points &vector : vectors)
        values.push_back(
            applyEpilogue(builder, form.epilogue, from.read(vector)));
    }
    to.write(vectors, values, form.stream);
  }
}

namespace {

/// Builds the register tile of a reduce: its sums, and the loops that carry
/// them.
class SumTile {
public:
  SumTile(IndexBuilder &builder, const Form &form);
  void build();

private:
  /// One term of one sum.
  struct TermAt {
    int sum;
    Points points;
  };

  /// Whether the lanes of each vector are combined in the end. The axis must
  /// then be the only one in the lanes, and one vector long.
  bool isSummedAcross(const Axis &axis) const {
    return form.term && axis.summed && axis.inLanes();
  }
  SmallVector<int> pointsAlong(ArrayRef<int> axes) const;
  Value splat(double value);
  Value identity();
  SmallVector<Value> readInit();
  void addLoops(Form rest, MutableArrayRef<Value> sums);
  void addStep(const Form &rest, MutableArrayRef<Value> sums);
  void addTerms(const Form &rest, MutableArrayRef<Value> sums);
  SmallVector<TermAt, 0> listTerms() const;
  void addProducts(const Form &rest, MutableArrayRef<Value> sums);
  void addValues(const Form &rest, MutableArrayRef<Value> sums);
  void pickValues(const Form &rest, MutableArrayRef<Value> sums);
  void addComputedTerms(const Form &rest, MutableArrayRef<Value> sums);
  Value add(Value sum, Value term);
  Value combine(Value sum, Value term);
  void writeAcrossLanes(const Access &out, ArrayRef<Value> sums);

  IndexBuilder &builder;
  const Form &form;
  VectorType type;
  /// The points of each vector of sums, at the first step of the summed axes.
  SmallVector<Points> vectors;
  /// What each unrolled step of the summed axes adds to a point.
  SmallVector<int> unrolled;
};

} // namespace

SmallVector<int> SumTile::pointsAlong(ArrayRef<int> axes) const {
  SmallVector<int> steps = pointSteps(form), points{0};
  for (int axis : axes) {
    SmallVector<int> finer;
    for (int point : points)
      for (int step : llvm::seq(int(form.axes[axis].registers)))
        finer.push_back(point + step * steps[axis]);
    points = std::move(finer);
  }
  return points;
}

SumTile::SumTile(IndexBuilder &builder, const Form &form)
    : builder(builder), form(form),
      type(VectorType::get(form.width, form.computeType())) {
  SmallVector<int> laneAxes, rowAxes, summedAxes;
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (!form.isPairAxis(int(number)))
      (axis.summed && !isSummedAcross(axis) ? summedAxes
       : axis.inLanes()                     ? laneAxes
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

Value SumTile::splat(double value) {
  return builder.constant(DenseElementsAttr::get(
      type, builder.getFloatAttr(type.getElementType(), value)));
}

Value SumTile::identity() {
  return form.combiner == ops::Combiner::Max
             ? splat(-INFINITY)
             : builder.constant(builder.getZeroAttr(type));
}

/// A null sum has no term yet.
Value SumTile::add(Value sum, Value term) {
  return sum ? arith::AddFOp::create(builder, sum, term) : term;
}

Value SumTile::combine(Value sum, Value term) {
  return sum && form.combiner == ops::Combiner::Max
             ? arith::MaximumFOp::create(builder, sum, term)
             : add(sum, term);
}

SmallVector<SumTile::TermAt, 0> SumTile::listTerms() const {
  SmallVector<TermAt, 0> terms;
  for (int step : unrolled)
    for (auto [sum, vector] : llvm::enumerate(vectors)) {
      Points &points = terms.emplace_back(TermAt{int(sum)}).points;
      for (int point : vector)
        for (int half = 0; half < (form.pairs ? 2 : 1); ++half)
          points.push_back(point == anyElement ? point : point + step + half);
    }
  return terms;
}

void SumTile::addProducts(const Form &rest, MutableArrayRef<Value> sums) {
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
      Value y = factor ? splat(*factor) : rhs.read(term->points);
      if (form.pairs)
        sum = ops::PairDotOp::create(builder, x, y, sum ? sum : identity());
      else if (factor == 1.0)
        sum = add(sum, x);
      else if (factor == -1.0 && sum)
        sum = arith::SubFOp::create(builder, sum, x);
      else if (sum)
        sum = math::FmaOp::create(builder, x, y, sum);
      else
        sum = arith::MulFOp::create(builder, x, y);
    }
  }
}

/// Minus infinity, as a buffer of `element`s holds it.
static TypedAttr lowestOf(Type element) {
  APFloat lowest = APFloat::getInf(cast<FloatType>(element).getFloatSemantics(),
                                   /*Negative=*/true);
  Type stored = bufferOf(element).getElementType();
  if (stored == element)
    return FloatAttr::get(stored, lowest);
  return IntegerAttr::get(stored, lowest.bitcastToAPInt());
}

void SumTile::addValues(const Form &rest, MutableArrayRef<Value> sums) {
  bool isMax = form.combiner == ops::Combiner::Max;
  TileAccess in(builder, rest, rest.ins[0], type.getElementType(), form.width,
                isMax ? lowestOf(rest.ins[0].element) : nullptr);
  SmallVector<TermAt, 0> terms = listTerms();
  in.prepare(llvm::map_to_vector<0>(terms, std::mem_fn(&TermAt::points)));
  // Windows that overlap share what they make of a row of the last taps.
  DenseMap<std::pair<Value, Value>, Value> known;
  auto join = [&](Value &sum, Value term) {
    if (!sum || !term) {
      sum = sum ? sum : term;
      return;
    }
    Value &result = known[{sum, term}];
    if (!result)
      result = combine(sum, term);
    sum = result;
  };
  auto last = llvm::find_if(llvm::reverse(form.axes), [](const Axis &axis) {
    return axis.summed && axis.inRegisters();
  });
  size_t row = last == form.axes.rend() ? 1 : last->registers;
  for (size_t sum : llvm::seq(vectors.size()))
    for (size_t first = 0; first < unrolled.size(); first += row) {
      Value values, count;
      for (size_t step : llvm::seq(first, first + row)) {
        const Points &points = terms[step * vectors.size() + sum].points;
        if (in.isOutside(points))
          continue;
        join(values, in.read(points));
        if (form.combiner == ops::Combiner::Mean)
          join(count, in.wherePresent(points, splat(1), splat(0)));
      }
      join(sums[sum], values);
      if (count)
        join(sums[vectors.size() + sum], count);
    }
}

void SumTile::pickValues(const Form &rest, MutableArrayRef<Value> sums) {
  // Where either is missing, the two differ.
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
                                  sum ? sum : identity());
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
void SumTile::addComputedTerms(const Form &rest, MutableArrayRef<Value> sums) {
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
      Value present = ins.front().wherePresent(term.points, value, identity());
      auto product = present.getDefiningOp<arith::MulFOp>();
      if (sum && product && product->use_empty() &&
          form.combiner == ops::Combiner::Add) {
        sum = math::FmaOp::create(builder, product.getLhs(), product.getRhs(),
                                  sum);
        product.erase();
      } else {
        sum = combine(sum, present);
      }
    }
  }
}

void SumTile::addTerms(const Form &rest, MutableArrayRef<Value> sums) {
  if (form.term)
    addComputedTerms(rest, sums);
  else if (form.tally)
    pickValues(rest, sums);
  else if (form.ins.size() == 2)
    addProducts(rest, sums);
  else
    addValues(rest, sums);
}

/// Adds the terms of one step of the loops, without masks where it can.
void SumTile::addStep(const Form &rest, MutableArrayRef<Value> sums) {
  Form inside = rest;
  Indices distances;
  if (form.splitBorders)
    for (Access &in : inside.ins)
      takeChecks(inside, in, distances);
  if (distances.empty())
    return addTerms(rest, sums);
  for (Value &sum : sums)
    sum = sum ? sum : identity();
  auto branch = scf::IfOp::create(builder, ValueRange(sums).getTypes(),
                                  noneIsNegative(builder, distances),
                                  /*withElseRegion=*/true);
  for (bool isInside : {true, false}) {
    builder.setInsertionPointToEnd(isInside ? branch.thenBlock()
                                            : branch.elseBlock());
    SmallVector<Value> results(sums);
    addTerms(isInside ? inside : rest, results);
    scf::YieldOp::create(builder, results);
  }
  builder.setInsertionPointAfter(branch);
  llvm::copy(branch.getResults(), sums.begin());
}

/// Opens the outermost loop of `rest`, whose axes are summed or in registers.
void SumTile::addLoops(Form rest, MutableArrayRef<Value> sums) {
  // Checks along no axis at all decide whether there is any term: a loop of
  // one step or none.
  Index begin = 0, end = 1;
  bool isGate = false;
  for (Access &in : rest.ins)
    for (Dim &dim : in.dims)
      if (dim.isChecked() && dim.axes().empty()) {
        narrowToChecks(dim, 1, begin, end);
        isGate = true;
      }
  SmallVector<int> loops;
  for (int axis : llvm::seq(rest.rank()))
    if (!rest.axes[axis].inRegisters())
      loops.push_back(axis);
  if (!isGate && loops.empty())
    return addStep(rest, sums);
  for (Value &sum : sums)
    sum = sum ? sum : identity();
  auto addRest = [&](Index step, SmallVector<Value> carried) {
    if (!isGate)
      rest.fixAxis(loops.front(), step);
    addLoops(rest, carried);
    return carried;
  };
  if (isGate) {
    llvm::copy(buildLoop(builder, begin, end, 1, sums, addRest), sums.begin());
    return;
  }

  int axis = loops.front();
  SumLoop loop{.begin = 0,
               .end = rest.axes[axis].extent,
               .steps = mostSteps(rest, axis),
               .innerSteps = mostSteps(rest, ArrayRef(loops).drop_front()),
               .additions = std::ssize(unrolled) * (form.pairs ? 2 : 1),
               .sums = sums.size()};
  for (Access &in : rest.ins)
    for (Dim &dim : in.dims)
      if (dim.isChecked() && ArrayRef<int>(dim.axes()) == ArrayRef(axis))
        narrowToChecks(dim, dim.coefficients[axis], loop.begin, loop.end);
  llvm::copy(buildSumLoop(builder, form, loop, sums, addRest), sums.begin());
}

SmallVector<Value> SumTile::readInit() {
  TileAccess init(builder, form, *form.init, type.getElementType(), form.width);
  init.prepare(vectors);
  return llvm::map_to_vector(
      vectors, [&](const Points &vector) { return init.read(vector); });
}

/// Combines the lanes of each vector of sums, and writes those totals. Vectors
/// merge in pairs as their lanes do, so that shuffles serve several at once:
///
///     [a0 a1 a2 a3], [b0 b1 b2 b3] -> [a0+a1 b0+b1 a2+a3 b2+b3] -> [a b a b]
void SumTile::writeAcrossLanes(const Access &out, ArrayRef<Value> sums) {
  int64_t width = form.width;
  SmallVector<Value> totals(sums);
  for (int64_t distance = 1; distance < width; distance *= 2) {
    SmallVector<int64_t> own, partners;
    for (int64_t lane : llvm::seq(width)) {
      int64_t source = (lane & distance) != 0 ? width : 0;
      own.push_back(source + lane);
      partners.push_back(source + (lane ^ distance));
    }
    SmallVector<Value> merged;
    for (size_t first = 0; first < totals.size(); first += 2) {
      Value even = totals[first],
            odd = totals[std::min(first + 1, totals.size() - 1)];
      Value kept = vector::ShuffleOp::create(builder, even, odd, own);
      merged.push_back(combine(
          kept, vector::ShuffleOp::create(builder, even, odd, partners)));
    }
    totals = std::move(merged);
  }
  SmallVector<Points> places(totals.size(), Points(width, anyElement));
  for (auto [number, vector] : llvm::enumerate(vectors))
    places[number / width][number % width] = vector.front();
  TileAccess(builder, form, out, type.getElementType(), width)
      .write(places, totals, form.stream);
}

void SumTile::build() {
  // Each block of a long sum starts from zero, which keeps its error small.
  bool continues = form.init && form.init->buffer == form.outs.front().buffer;
  bool counts = form.combiner == ops::Combiner::Mean;
  SmallVector<Value> sums;
  if (form.init && !continues)
    sums = readInit();
  // Earlier blocks' sums can be on their way while this one's are found.
  if (continues)
    TileAccess(builder, form, *form.init, type.getElementType(), form.width)
        .prefetchAll();
  sums.resize(vectors.size() * (form.term ? form.outs.size() : counts ? 2 : 1));
  addLoops(form, sums);
  for (Value &sum : sums)
    sum = sum ? sum : identity();
  if (continues)
    for (auto [sum, before] : llvm::zip(sums, readInit()))
      sum = add(before, sum);

  SmallVector<Value> results;
  for (size_t number : llvm::seq(counts ? vectors.size() : sums.size())) {
    Value sum = sums[number];
    if (counts)
      sum = arith::DivFOp::create(builder, sum, sums[vectors.size() + number]);
    results.push_back(applyEpilogue(builder, form.epilogue, sum));
  }
  bool sumsLanes = llvm::any_of(
      form.axes, [&](const Axis &axis) { return isSummedAcross(axis); });
  for (auto [number, out] : llvm::enumerate(form.outs)) {
    ArrayRef<Value> own = ArrayRef(results).slice(
        form.term ? number * vectors.size() : 0, vectors.size());
    if (sumsLanes)
      writeAcrossLanes(out, own);
    else
      TileAccess(builder, form, out, type.getElementType(), form.width)
          .write(vectors, own, form.stream);
  }
}

/// Whether the earlier passes have left one register tile, whose only loops are
/// those of its sum.
static bool isOneTile(const Form &form) {
  return llvm::all_of(form.axes, [](const Axis &axis) {
    return axis.extent.is(axis.registers) ||
           (axis.summed && !axis.inRegisters());
  });
}

namespace {
struct Vectorize : impl::VectorizeBase<Vectorize> {
  void runOnOperation() override {
    rewriteForms(getOperation(), [](IndexBuilder &builder, Form &form) {
      OPSMITH_ASSERT(form.width > 0 && isOneTile(form));
      // Other passes obey these parts of a schedule, and then clear them.
      OPSMITH_ASSERT(!form.packed && !form.usesToomCook() &&
                     llvm::none_of(form.axes, std::mem_fn(&Axis::hasBlocks)));
      if (form.combiner)
        SumTile(builder, form).build();
      else
        vectorizeMove(builder, form);
      return true;
    });
  }
};
} // namespace

} // namespace opsmith::codegen
