// Computes a box of a sum as a pipelined matrix product.
//
// Shared memory is a ring of stages, each with one iteration's tiles of both
// inputs. With three stages, iterations 0 and 1 are fetched before the loop:
//
//     iteration   waits for and multiplies   meanwhile fetches
//         0               stage 0              2 into stage 2
//         1               stage 1              3 into stage 0
//         2               stage 2              4 into stage 1
//
// One barrier in each iteration shows both that its stage has arrived, and that
// every warp has left the stage which is filled next.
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

/// The bits of the rows or of the columns, from the nearest in their input.
/// Those within a warp are `registers`, and those that tell warps apart are
/// `threads`.
static Holders sideOf(const Form &form, bool isColumns) {
  Bits bits = bitsOf(form, [&](int axis) {
    return !form.axes[axis].summed && form.ins[1].uses(axis) == isColumns;
  });
  return partByRegisters(form, inMemoryOrder(bits, form.ins[isColumns]));
}

static Bits termsOf(const Form &form) {
  return bitsOf(form, [&](int axis) {
    return form.axes[axis].summed && !countsIterations(form.axes[axis]);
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
  Indices nextPosition(Indices position);
  void fetch(Index number, ArrayRef<Index> position, Index start,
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
  /// Shared memory holds the tiles of this many iterations.
  int stages;
  int64_t stageBytes;
  /// The axes that count iterations.
  SmallVector<int> loopAxes;
  Index iterations = 1;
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
    if (countsIterations(form.axes[axis])) {
      loopAxes.push_back(axis);
      iterations *= form.axes[axis].extent;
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

/// The point along the loops that follows `position`. It counts like an
/// odometer, which spares the divisions.
Indices Product::nextPosition(Indices position) {
  Value carries = block.always;
  for (int axis : llvm::reverse(loopAxes)) {
    Index next = select(carries, position[axis] + 1, position[axis]);
    carries = equals(next, form.axes[axis].extent);
    position[axis] = select(carries, 0, next);
  }
  return position;
}

/// Brings the tiles of the `number`th iteration, if there is one, to byte
/// `start`. The code that `meanwhile` builds runs while they are on their way.
void Product::fetch(Index number, ArrayRef<Index> position, Index start,
                    function_ref<void()> meanwhile) {
  Value exists = block.isBelow(number, iterations);
  Values left = lhs.fetch(exists, position, start);
  Values right = rhs.fetch(exists, position, start + lhs.bytes());
  block.commitCopies();
  meanwhile();
  lhs.put(left, start);
  rhs.put(right, start + lhs.bytes());
}

Values Product::multiplyAll(const Values &zeros) {
  // The loops carry the position that is fetched next, as their last values.
  auto takePosition = [&](Values &carried) {
    Indices position(form.rank());
    for (int axis : llvm::reverse(loopAxes))
      position[axis] = builder.index(carried.pop_back_val());
    return position;
  };
  auto withPosition = [&](Values carried, ArrayRef<Index> position) {
    for (int axis : loopAxes)
      carried.push_back(builder.value(position[axis]));
    return carried;
  };
  Values filled =
      block.loop(0, stages - 1, 1, withPosition({}, Indices(form.rank())),
                 [&](Index number, Values carried) {
                   Indices position = takePosition(carried);
                   fetch(number, position, number * stageBytes, [] {});
                   return withPosition({}, nextPosition(position));
                 });

  // The stage that was read last is the one to fill.
  Values first = zeros;
  first.push_back(builder.value((stages - 1) * stageBytes));
  first.append(filled);
  auto multiplyStage = [&](Index number, Values sums) {
    Indices position = takePosition(sums);
    Index free = builder.index(sums.pop_back_val()), full = nextStage(free);
    // Of the `stages - 1` fetches under way, only the oldest must be done.
    block.awaitCopies(stages - 2);
    block.barrier();
    fetch(number + stages - 1, position, free, [&] {
      for (int64_t slice : llvm::seq(countOf(terms) / core.depth)) {
        Values left = lhs.cellsOf(slice, full);
        core.multiply(block, left, rhs.cellsOf(slice, full + lhs.bytes()),
                      sums);
      }
    });
    sums.push_back(builder.value(full));
    return withPosition(sums, nextPosition(position));
  };
  // A tensor core may truncate each term that it adds to a running sum. With
  // split operands, it adds each of its slices up from zero.
  SumLoop loop{.begin = 0,
               .end = iterations,
               .iterations = mostIterations(form, loopAxes),
               .innerIterations = 1,
               .additions = countOf(terms) / (core.splits ? core.depth : 1),
               .sums = zeros.size()};
  Values last = buildSumLoop(builder, form, loop, first, multiplyStage);
  last.truncate(zeros.size());
  return last;
}

/// Which thread holds which sum, as TensorCore.h lays a cell out. A lane has
/// two neighbouring columns of each cell.
Holders Product::sumHolders() const {
  ArrayRef<Bit> row = rows.registers, column = columns.registers;
  size_t cell = bitsIn(cellSide), tile = bitsIn(core.rows);
  Bits inTile = join(column.front(), row.slice(cell, tile - cell));
  Bits tiles = join(column.drop_front(cell), row.drop_front(tile));
  Bits lanes = join(column.slice(1, cell - 1), row.take_front(cell));
  return {join(inTile, tiles), join(lanes, warps)};
}

/// Split operands and zeros in `rhs` make NaN of an infinity. So each sum that
/// is not finite is worked out again, in a plain loop, by the thread that has
/// it.
void Product::redoNonFinite(const SharedTile &tile, const Holders &holders,
                            ArrayRef<Value> sums) {
  Value zero = builder.constant(builder.getZeroAttr(form.computeType()));
  auto anyNonFinite = [&](ArrayRef<Value> values) -> Value {
    // Zero times a value is NaN just if the value is not finite.
    Value probe = zero;
    for (Value value : values)
      probe = math::FmaOp::create(builder, value, zero, probe);
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, probe,
                                 probe);
  };
  // With the threads' bits lowest, `share` deals each thread its own sums, so
  // no barrier is needed.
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
