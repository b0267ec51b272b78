#include "codegen/gpu/SharedTile.h"

#include "codegen/gpu/Alignment.h"
#include "codegen/gpu/GlobalAccess.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

/// Shared memory serves 32 banks of 4 bytes at once.
static constexpr int64_t bankBytes = 4, rowBytes = 128;

static size_t placeIn(ArrayRef<Bit> bits, Bit bit) {
  return llvm::find(bits, bit) - bits.begin();
}

SharedTile::SharedTile(ThreadBlock &block, const Form &form, Type element,
                       Bits vector, const Holders &writer,
                       const Holders &reader)
    : block(block), form(form), element(element),
      elementBytes(element.getIntOrFloatBitWidth() / 8),
      unit(std::move(vector)) {
  Bits all = join(writer.threads, writer.registers);
  unit.truncate(
      std::min<size_t>(unit.size(), bitsIn(vectorBytes / elementBytes)));
  order = unit;
  // Lanes that share a word do not conflict.
  for (Bit bit : without(all, unit))
    if (bytes() < bankBytes)
      order.push_back(bit);
  size_t firstBank = order.size(), endBank = bitsIn(rowBytes / elementBytes);
  Bits writing = without(lanesAtOnce(writer), order);
  Bits reading = without(lanesAtOnce(reader), order);
  for (const Bits &next : {writing, reading, all})
    order.append(without(next, order));

  // Each reading bit above the banks flips the next bank bit that is still
  // free.
  flips.resize(order.size());
  size_t bank = firstBank;
  for (Bit bit : reading) {
    if (placeIn(order, bit) < endBank)
      continue;
    while (bank < endBank && llvm::is_contained(reading, order[bank]))
      ++bank;
    if (bank < endBank)
      flips[placeIn(order, bit)] = elementBytes << bank++;
  }
}

Bits SharedTile::vectorWithin(ArrayRef<Bit> registers) const {
  return Bits(ArrayRef(unit).take_while(
      [&](Bit bit) { return llvm::is_contained(registers, bit); }));
}

/// The wider a warp's vectors, the fewer of its lanes are served together.
Bits SharedTile::lanesAtOnce(const Holders &holders) const {
  int64_t bytes = elementBytes * countOf(vectorWithin(holders.registers));
  return Bits(ArrayRef(holders.threads)
                  .take_front(bitsIn(rowBytes / std::max(bytes, bankBytes))));
}

SharedTile::Place SharedTile::placeOf(ArrayRef<Bit> bits, Index number,
                                      Index start) const {
  SmallVector<int64_t> plain, flipped;
  for (Bit bit : bits) {
    size_t place = placeIn(order, bit);
    bool isUsed = place < order.size();
    plain.push_back(isUsed ? elementBytes << place : 0);
    flipped.push_back(isUsed ? flips[place] : 0);
  }
  Index offset = weigh(block, number, plain);
  return {start,
          block.apply<arith::XOrIOp>(offset, weigh(block, number, flipped))};
}

Value SharedTile::addressOf(const Place &place, const Point &point) const {
  int64_t offset = 0, flippable = 0;
  for (auto [number, bit] : llvm::enumerate(order)) {
    if (point[bit.axis] & bit.value)
      offset ^= (elementBytes << number) ^ flips[number];
    flippable |= flips[number];
  }
  // The other bits are clear in `within`, so they can be added.
  return block.sharedAddress(
      block.apply<arith::XOrIOp>(place.within, offset & flippable) +
      place.start + (offset & ~flippable));
}

void SharedTile::forEachVector(
    const Place &place, ArrayRef<Bit> registers,
    function_ref<void(Value, ArrayRef<int>)> visit) const {
  Bits vector = vectorWithin(registers);
  Points held = pointsOf(form, registers);
  Points points = pointsOf(form, join(vector, without(registers, vector)));
  auto numbers = llvm::map_to_vector(points, [&](const Point &point) {
    return int(llvm::find(held, point) - held.begin());
  });
  for (size_t first = 0; first < points.size(); first += countOf(vector))
    visit(addressOf(place, points[first]),
          ArrayRef(numbers).slice(first, countOf(vector)));
}

Values SharedTile::read(const Place &place, ArrayRef<Bit> registers) const {
  Values values(countOf(registers));
  forEachVector(place, registers, [&](Value address, ArrayRef<int> numbers) {
    Value vector =
        block.load(VectorType::get(int64_t(numbers.size()), element), address);
    for (auto [number, value] : llvm::zip(numbers, block.elementsOf(vector)))
      values[number] = value;
  });
  return values;
}

void SharedTile::write(const Place &place, ArrayRef<Bit> registers,
                       ValueRange values) const {
  forEachVector(place, registers, [&](Value address, ArrayRef<int> numbers) {
    block.store(block.makeVector(llvm::map_to_vector(
                    numbers, [&](int number) { return values[number]; })),
                address);
  });
}

/// Each store is a vector, and the threads of a warp store neighbours.
static Holders storersOf(const Form &form, const Holders &makers) {
  const Access &out = form.outs.front();
  Bits bits = inMemoryOrder(join(makers.registers, makers.threads), out);
  Bits vector = vectorBits(form, out, bits);
  return {vector, without(bits, vector)};
}

ResultTile::ResultTile(ThreadBlock &block, const Form &form,
                       const Holders &makers)
    : block(block), form(form), storers(storersOf(form, makers)),
      tile(block, form, form.computeType(), storers.registers, makers,
           storers) {
  block.reserveShared(tile.bytes());
}

void ResultTile::drain() {
  // Short vectors go several at a time, which share their index arithmetic.
  constexpr int64_t leastAtOnce = 4;
  auto [registers, numbered] = storers;
  while (countOf(registers) < leastAtOnce && countOf(numbered) > block.threads)
    registers.push_back(numbered.pop_back_val());
  block.barrier();
  block.share(0, countOf(numbered), [&](Index number) {
    Values values = tile.read(tile.placeOf(numbered, number), registers);
    writeResults(block, form, coordinatesOf(block, form, numbered, number),
                 pointsOf(form, registers), values);
  });
}

} // namespace opsmith::codegen::gpu
