// A box of a sum as a pipelined matrix product.
#include "codegen/form/SumLoops.h"
#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/Lowerings.h"
#include "codegen/gpu/OperandTile.h"
#include "codegen/gpu/Sums.h"
#include "dialect/Assert.h"
#include "runtime/abi/GpuKernel.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

/// The rows or columns, from the nearest in their input: those within a warp as
/// `registers`, and the others as `threads`.
static Holders sideOf(const Form &form, bool isColumns) {
  Bits bits = bitsOf(form, [&](int axis) {
    return !form.axes[axis].summed && form.ins[1].uses(axis) == isColumns;
  });
  return partByRegisters(form, inMemoryOrder(bits, form.ins[isColumns]));
}

static Bits termsOf(const Form &form) {
  return bitsOf(form, [&](int axis) {
    return form.axes[axis].summed && !countsSteps(form.axes[axis]);
  });
}

namespace {

class Product {
public:
  Product(IndexBuilder &builder, const Form &form);
  void build();

private:
  Value equals(Index lhs, Index rhs);
  Index select(Value condition, Index yes, Index no);
  Index nextStage(Index start);
  Indices nextStep(Indices step);
  void fetch(Index number, ArrayRef<Index> step, Index start,
             function_ref<void()> meanwhile);
  Values multiplyAll(const Values &zeros);
  Holders sumHolders() const;
  void redoNonFinite(const SharedTile &tile, const Holders &holders,
                     ArrayRef<Value> sums);

  IndexBuilder &builder;
  const Form &form;
  TensorCore core;
  Holders rows, columns;
  Bits terms, warps;
  ThreadBlock block;
  OperandTile lhs, rhs;
  /// Shared memory holds the tiles of this many steps.
  int stages;
  int64_t stageBytes;
  /// The axes that count steps.
  SmallVector<int> stepAxes;
  Index steps = 1;
};

} // namespace

Product::Product(IndexBuilder &builder, const Form &form)
    : builder(builder), form(form),
      core(form.ins[0].element,
           optionsOf(functionOf(builder)).getMath() == ops::Math::Tf32),
      rows(sideOf(form, false)), columns(sideOf(form, true)),
      terms(termsOf(form)), warps(join(rows.threads, columns.threads)),
      block(builder, warpThreads * countOf(warps)),
      lhs(block, form, core, form.ins[0], rows.registers, terms, warps),
      rhs(block, form, core, form.ins[1], columns.registers, terms, warps),
      stages(int(form.gpu->stages)), stageBytes(lhs.bytes() + rhs.bytes()) {
  OPSMITH_ASSERT(countOf(terms) % core.depth == 0);
  block.reserveShared(stages * stageBytes);
  for (int axis : llvm::seq(form.rank()))
    if (countsSteps(form.axes[axis])) {
      stepAxes.push_back(axis);
      steps *= form.axes[axis].extent;
    }
}

Value Product::equals(Index left, Index right) {
  Value value = builder.value(left);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, value,
                               builder.value(right));
}

Index Product::select(Value condition, Index yes, Index no) {
  Value chosen = builder.value(yes);
  return builder.index(builder.createOrFold<arith::SelectOp>(
      condition, chosen, builder.value(no)));
}

Index Product::nextStage(Index start) {
  return select(equals(start, (stages - 1) * stageBytes), 0,
                start + stageBytes);
}

/// Counts like an odometer, which spares the divisions.
Indices Product::nextStep(Indices step) {
  Value carries = block.always;
  for (int axis : llvm::reverse(stepAxes)) {
    Index next = select(carries, step[axis] + 1, step[axis]);
    carries = equals(next, form.axes[axis].extent);
    step[axis] = select(carries, 0, next);
  }
  return step;
}

/// Brings the tiles of the `number`th step, if there is one, to byte `start`.
void Product::fetch(Index number, ArrayRef<Index> step, Index start,
                    function_ref<void()> meanwhile) {
  Value exists = block.isBelow(number, steps);
  Values left = lhs.fetch(exists, step, start);
  Values right = rhs.fetch(exists, step, start + lhs.bytes());
  block.commitCopies();
  meanwhile();
  lhs.put(left, start);
  rhs.put(right, start + lhs.bytes());
}

Values Product::multiplyAll(const Values &zeros) {
  // Loops carry the step that is fetched next.
  auto takeStep = [&](Values &carried) {
    Indices step(form.rank());
    for (int axis : llvm::reverse(stepAxes))
      step[axis] = builder.index(carried.pop_back_val());
    return step;
  };
  auto withStep = [&](Values carried, ArrayRef<Index> step) {
    for (int axis : stepAxes)
      carried.push_back(builder.value(step[axis]));
    return carried;
  };
  Values filled =
      block.loop(0, stages - 1, 1, withStep({}, Indices(form.rank())),
                 [&](Index number, Values carried) {
                   Indices step = takeStep(carried);
                   fetch(number, step, number * stageBytes, [] {});
                   return withStep({}, nextStep(step));
                 });

  // The stage that was read last is the one to fill.
  Values first = zeros;
  first.push_back(builder.value((stages - 1) * stageBytes));
  first.append(filled);
  auto multiplyStep = [&](Index number, Values sums) {
    Indices step = takeStep(sums);
    Index free = builder.index(sums.pop_back_val()), full = nextStage(free);
    block.awaitCopies(stages - 2);
    block.barrier();
    fetch(number + stages - 1, step, free, [&] {
      for (int64_t slice : llvm::seq(countOf(terms) / core.depth)) {
        Values left = lhs.cellsOf(slice, full);
        core.multiply(block, left, rhs.cellsOf(slice, full + lhs.bytes()),
                      sums);
      }
    });
    sums.push_back(builder.value(full));
    return withStep(sums, nextStep(step));
  };
  // A tensor core may truncate each term that it adds to a running sum. With
  // split operands, it adds each of its slices up from zero.
  SumLoop loop{.begin = 0,
               .end = steps,
               .iterations = mostIterations(form, stepAxes),
               .innerIterations = 1,
               .additions = countOf(terms) / (core.splits ? core.depth : 1),
               .sums = zeros.size()};
  Values last = buildSumLoop(builder, form, loop, first, multiplyStep);
  last.truncate(zeros.size());
  return last;
}

Holders Product::sumHolders() const {
  ArrayRef<Bit> row = rows.registers, column = columns.registers;
  size_t cell = bitsIn(cellSide), tile = bitsIn(core.rows);
  Bits inTile = join(column.front(), row.slice(cell, tile - cell));
  Bits tiles = join(column.drop_front(cell), row.drop_front(tile));
  Bits lanes = join(column.slice(1, cell - 1), row.take_front(cell));
  return {join(inTile, tiles), join(lanes, warps)};
}

/// Split operands and zeros in `rhs` make NaN of an infinity. So a thread works
/// each of its sums out again, plainly, that is not finite.
void Product::redoNonFinite(const SharedTile &tile, const Holders &holders,
                            ArrayRef<Value> sums) {
  Value zero = builder.constant(builder.getZeroAttr(form.computeType()));
  auto anyNonFinite = [&](ArrayRef<Value> values) -> Value {
    Value probe = zero;
    for (Value value : values)
      probe = math::FmaOp::create(builder, value, zero, probe);
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, probe,
                                 probe);
  };
  Bits bits = join(holders.threads, holders.registers);
  block.when(anyNonFinite(sums), [&] {
    block.share(0, countOf(bits), [&](Index number) {
      SharedTile::Place place = tile.placeOf(bits, number);
      block.when(anyNonFinite(tile.read(place, {})), [&] {
        Indices point = coordinatesOf(block, form, bits, number);
        tile.write(place, {}, sumPlainly(block, form, point));
      });
    });
  });
}

void Product::build() {
  Holders holders = sumHolders();
  Value zero = builder.constant(builder.getZeroAttr(form.computeType()));
  Values sums = multiplyAll(Values(countOf(holders.registers), zero));

  // The results take the place of the stages.
  block.barrier();
  ResultTile results(block, form, holders);
  results.tile.write(results.tile.placeOf(holders.threads, block.thread),
                     holders.registers, sums);
  if (core.splits || lacksTerms(form))
    redoNonFinite(results.tile, holders, sums);
  results.drain();
}

void lowerProduct(IndexBuilder &builder, const Form &form) {
  Product(builder, form).build();
}

} // namespace opsmith::codegen::gpu
