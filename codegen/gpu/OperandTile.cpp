#include "codegen/gpu/OperandTile.h"

#include "codegen/gpu/Alignment.h"
#include "codegen/gpu/GlobalAccess.h"
#include "runtime/abi/GpuKernel.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

/// `cp.async` moves no fewer bytes than this.
static constexpr int64_t shortestCopyBytes = 4;

/// A packed copy has zeros wherever a check fails, so it can be read without.
static Access withoutNeedlessChecks(Access access) {
  if (access.isPadded())
    llvm::erase_if(access.dims, std::mem_fn(&Dim::isChecked));
  return access;
}

OperandTile::OperandTile(ThreadBlock &block, const Form &form,
                         const TensorCore &core, const Access &input, Bits side,
                         Bits terms, Bits warps)
    : block(block), form(form), core(core), isLhs(&input == &form.ins.front()),
      source(withoutNeedlessChecks(input)), side(std::move(side)),
      terms(std::move(terms)), warps(std::move(warps)), route(chooseRoute()),
      tile(block, form, bufferOf(input.element).getElementType(), route.unit,
           route.copiers, readers()) {}

/// A unit lies along the terms or along the side, whichever is nearer in global
/// memory. Neighbouring threads copy neighbouring pieces.
OperandTile::Route OperandTile::chooseRoute() const {
  Bits all = join(terms, side);
  for (Bit bit : warps)
    if (form.ins[1].uses(bit.axis) != isLhs)
      all.push_back(bit);
  all = inMemoryOrder(all, source);
  bool termsAreNear = llvm::is_contained(terms, all.front());
  int unitBits = bitsIn(vectorBytes / source.elementBytes());
  auto unitAlong = [&](bool alongTerms) {
    return Bits(ArrayRef(alongTerms ? terms : side).take_front(unitBits));
  };

  Route result{.unit = unitAlong(termsAreNear)};
  Bits own = vectorBits(form, source, result.unit);
  if (countOf(own) * source.elementBytes() >= shortestCopyBytes)
    result.copied = own;
  else // Lanes load single neighbours, and each gathers a unit across them.
    own = result.unit = unitAlong(!termsAreNear);
  Bits rest = without(all, own);
  size_t threadBits = std::min<size_t>(bitsIn(block.threads), rest.size());
  result.copiers = {join(own, ArrayRef(rest).drop_front(threadBits)),
                    Bits(ArrayRef(rest).take_front(threadBits))};
  return result;
}

Values OperandTile::fetch(Value isWanted, ArrayRef<Index> iteration,
                          Index start) {
  const Holders &copiers = route.copiers;
  Points points = pointsOf(form, copiers.registers);
  Access own = shifted(
      source, coordinatesOf(block, form, copiers.threads, block.thread));
  GlobalAccess from(block, own, iteration, form.width);
  isWanted = block.both(isWanted, block.isAmongFirst(countOf(copiers.threads)));
  if (!route.copied) {
    Type type = bufferOf(source.element).getElementType();
    Value zero = block.builder.constant(block.builder.getZeroAttr(type));
    return block.choose(
        isWanted, [&] { return from.read(points, type); },
        Values(points.size(), zero));
  }
  SharedTile::Place place = tile.placeOf(copiers.threads, block.thread, start);
  int64_t length = countOf(*route.copied);
  block.when(isWanted, [&] {
    for (size_t first = 0; first < points.size(); first += length) {
      Value to = tile.addressOf(place, points[first]);
      Value address = from.addressOf(points[first]);
      block.startCopy(to, address, length * source.elementBytes(),
                      from.has(points[first]));
    }
  });
  return {};
}

void OperandTile::put(ValueRange fetched, Index start) {
  if (route.copied)
    return;
  const Holders &copiers = route.copiers;
  SharedTile::Place place = tile.placeOf(copiers.threads, block.thread, start);
  block.when(block.isAmongFirst(countOf(copiers.threads)),
             [&] { tile.write(place, copiers.registers, fetched); });
}

/// Whether `ldmatrix` can load the cells. It takes no float64, and can
/// transpose only 16-bit elements.
bool OperandTile::loadsWholeCells() const {
  return source.elementBytes() == 2 ||
         (source.elementBytes() == 4 && hasTermsInUnit());
}

/// The bits that count the warp's cells within one instruction's depth.
Bits OperandTile::cellBits() const {
  Bits cells(ArrayRef(side).drop_front(bitsIn(cellSide)));
  // An instruction takes the two halves of its depth next to each other, but
  // for `lhs` only after the two halves of its rows.
  if (core.depth > core.cellDepth)
    cells.insert(cells.begin() + (isLhs ? 1 : 0),
                 terms[bitsIn(core.cellDepth)]);
  return cells;
}

/// What the lanes of a warp ask of shared memory in one instruction.
Holders OperandTile::readers() const {
  ArrayRef<Bit> lines = ArrayRef(side).take_front(bitsIn(cellSide));
  ArrayRef<Bit> depth = ArrayRef(terms).take_front(bitsIn(core.cellDepth));
  if (!loadsWholeCells())
    return {{}, join(depth, lines)};
  // Eight lanes name the lines of a cell, and a warp names up to four cells.
  int cellsOfWarp = bitsIn(warpThreads / cellSide);
  return {route.unit, join(hasTermsInUnit() ? lines : depth,
                           ArrayRef<Bit>(cellBits()).take_front(cellsOfWarp))};
}

Values OperandTile::cellsOf(int64_t slice, Index start) {
  Bits lanes = readers().threads, cells = cellBits();
  Bits repeated = without(cells, lanes);
  auto cellsAtOnce = int(countOf(cells) / countOf(repeated));
  // With fewer than four cells, the other lanes repeat addresses: their bits
  // are of no axis.
  lanes.resize(bitsIn(warpThreads), Bit{-1, 0});
  SharedTile::Place place =
      tile.placeOf(join(lanes, warps), block.thread, start);

  Points points = pointsOf(
      form, join(repeated, ArrayRef(terms).drop_front(bitsIn(core.depth))));
  Values values;
  for (const Point &point :
       ArrayRef(points).slice(slice * countOf(repeated), countOf(repeated))) {
    Value address = tile.addressOf(place, point);
    if (loadsWholeCells())
      values.append(loadCells(block, address, cellsAtOnce, !hasTermsInUnit()));
    else
      values.push_back(block.load(source.element, address));
  }
  return values;
}

} // namespace opsmith::codegen::gpu
