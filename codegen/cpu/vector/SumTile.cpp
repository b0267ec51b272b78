#include "codegen/cpu/vector/SumTile.h"

#include "codegen/cpu/SplitBorders.h"
#include "codegen/cpu/vector/SumTerms.h"
#include "codegen/form/Activations.h"
#include "codegen/form/SumLoops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

namespace {

class SumTile {
public:
  SumTile(IndexBuilder &builder, const Form &form)
      : builder(builder), form(form), terms(builder, form),
        vectors(terms.vectors), arithmetic(builder, form, terms.type) {}

  void build();

private:
  SmallVector<Value> readInit();
  void addLoops(Form rest, MutableArrayRef<Value> sums);
  void addIteration(const Form &rest, MutableArrayRef<Value> sums);
  void writeAcrossLanes(const Access &out, ArrayRef<Value> sums);

  IndexBuilder &builder;
  const Form &form;
  SumTerms terms;
  ArrayRef<Points> vectors;
  SumArithmetic arithmetic;
};

} // namespace

/// Adds the terms of one iteration of the loops, without masks where it can.
void SumTile::addIteration(const Form &rest, MutableArrayRef<Value> sums) {
  Form inside = rest;
  Indices distances;
  if (form.splitBorders)
    for (Access &in : inside.ins)
      takeChecks(inside, in, distances);
  if (distances.empty())
    return terms.addTo(rest, sums);
  for (Value &sum : sums)
    sum = arithmetic.orIdentity(sum);
  auto branch = scf::IfOp::create(builder, ValueRange(sums).getTypes(),
                                  noneIsNegative(builder, distances),
                                  /*withElseRegion=*/true);
  for (bool isInside : {true, false}) {
    builder.setInsertionPointToEnd(isInside ? branch.thenBlock()
                                            : branch.elseBlock());
    SmallVector<Value> results(sums);
    terms.addTo(isInside ? inside : rest, results);
    scf::YieldOp::create(builder, results);
  }
  builder.setInsertionPointAfter(branch);
  llvm::copy(branch.getResults(), sums.begin());
}

/// Opens the outermost loop of `rest`, whose axes are summed or in registers.
void SumTile::addLoops(Form rest, MutableArrayRef<Value> sums) {
  // Checks along no axis at all decide whether there is any term: a loop of
  // one iteration or none.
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
    return addIteration(rest, sums);
  for (Value &sum : sums)
    sum = arithmetic.orIdentity(sum);
  auto addRest = [&](Index iteration, SmallVector<Value> carried) {
    if (!isGate)
      rest.fixAxis(loops.front(), iteration);
    addLoops(rest, carried);
    return carried;
  };
  if (isGate) {
    llvm::copy(buildLoop(builder, begin, end, 1, sums, addRest), sums.begin());
    return;
  }

  int axis = loops.front();
  SumLoop loop = outermostLoop(
      rest, loops, std::ssize(terms.unrolled) * (form.pairs ? 2 : 1),
      sums.size());
  for (Access &in : rest.ins)
    for (Dim &dim : in.dims)
      if (dim.isChecked() && ArrayRef<int>(dim.axes()) == ArrayRef(axis))
        narrowToChecks(dim, dim.coefficients[axis], loop.begin, loop.end);
  llvm::copy(buildSumLoop(builder, form, loop, sums, addRest), sums.begin());
}

SmallVector<Value> SumTile::readInit() {
  TileAccess init(builder, form, *form.init, form.computeType(), form.width);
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
      merged.push_back(arithmetic.combine(
          kept, vector::ShuffleOp::create(builder, even, odd, partners)));
    }
    totals = std::move(merged);
  }
  SmallVector<Points> places(totals.size(), Points(width, anyElement));
  for (auto [number, vector] : llvm::enumerate(vectors))
    places[number / width][number % width] = vector.front();
  TileAccess(builder, form, out, form.computeType(), width)
      .write(places, totals, form.stream);
}

void SumTile::build() {
  // Each block of a long sum starts from zero, which keeps its error small.
  bool continues = form.init && form.init->buffer == form.outs.front().buffer;
  SmallVector<Value> sums;
  if (form.init && !continues)
    sums = readInit();
  // Earlier blocks' sums can be on their way while this one's are found.
  if (continues)
    TileAccess(builder, form, *form.init, form.computeType(), form.width)
        .prefetchAll();
  size_t resultCount = vectors.size() * (form.term ? form.outs.size() : 1);
  sums.resize(arithmetic.carriedFor(resultCount));
  addLoops(form, sums);
  for (Value &sum : sums)
    sum = arithmetic.orIdentity(sum);
  if (continues)
    for (auto [sum, before] : llvm::zip(sums, readInit()))
      sum = arithmetic.add(before, sum);

  SmallVector<Value> results;
  for (size_t number : llvm::seq(resultCount))
    results.push_back(
        applyEpilogue(builder, form.epilogue, arithmetic.finish(sums, number)));
  bool sumsLanes = llvm::any_of(
      form.axes, [&](const Axis &axis) { return isSummedAcross(form, axis); });
  for (auto [number, out] : llvm::enumerate(form.outs)) {
    ArrayRef<Value> own = ArrayRef(results).slice(
        form.term ? number * vectors.size() : 0, vectors.size());
    if (sumsLanes)
      writeAcrossLanes(out, own);
    else
      TileAccess(builder, form, out, form.computeType(), form.width)
          .write(vectors, own, form.stream);
  }
}

void vectorizeSum(IndexBuilder &builder, const Form &form) {
  SumTile(builder, form).build();
}

} // namespace opsmith::codegen
