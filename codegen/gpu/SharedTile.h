#pragma once

#include "codegen/gpu/Bits.h"

namespace opsmith::codegen::gpu {

/// A box in shared memory, laid out so that neither the threads that write it
/// nor those that read it meet in a bank.
///
/// The lowest bits of an address are the `unit`, within which a thread can take
/// a vector. The next choose the bank, and belong to the writer's lanes. Each
/// lane bit of the reader that has found no place among them also flips one
/// that the reader does not use.
///
/// Take 32 x 32 float32s, written along w and read along h, one at a time. The
/// element (h, w) is word `32 * h + (w ^ h)`, so a row and a column both touch
/// every bank once.
class SharedTile {
public:
  /// A thread's place in the tile.
  struct Place {
    /// Both count bytes. `start` is added to an address, and `within` joins it
    /// by exclusive or.
    Index start, within;
  };

  /// The writer holds the whole box.
  SharedTile(ThreadBlock &block, const Form &form, mlir::Type element,
             Bits unit, const Holders &writer, const Holders &reader);

  int64_t bytes() const { return elementBytes << order.size(); }
  /// Where the point of `number` is, if the tile is at byte `start`.
  Place placeOf(llvm::ArrayRef<Bit> bits, Index number, Index start = 0) const;
  /// `point` must have none of the bits that made `place`.
  mlir::Value addressOf(const Place &place, const Point &point) const;

  /// The values are those of `pointsOf(registers)`.
  Values read(const Place &place, llvm::ArrayRef<Bit> registers) const;
  void write(const Place &place, llvm::ArrayRef<Bit> registers,
             mlir::ValueRange values) const;

private:
  Bits vectorWithin(llvm::ArrayRef<Bit> registers) const;
  Bits lanesAtOnce(const Holders &holders) const;
  /// Calls `visit` with each vector's address and the numbers of its values.
  void forEachVector(
      const Place &place, llvm::ArrayRef<Bit> registers,
      llvm::function_ref<void(mlir::Value, llvm::ArrayRef<int>)> visit) const;

  ThreadBlock &block;
  const Form &form;
  mlir::Type element;
  int64_t elementBytes;
  Bits unit;
  /// The bits of an address, and which byte offset each of them also flips.
  Bits order;
  llvm::SmallVector<int64_t, 16> flips;
};

/// The results of a box, on their way from the threads that made them to
/// threads that lie along the output.
class ResultTile {
public:
  ResultTile(ThreadBlock &block, const Form &form, const Holders &makers);

  /// Ends the block's work, once the makers have written `tile`.
  void drain();

private:
  ThreadBlock &block;
  const Form &form;
  Holders storers;

public:
  const SharedTile tile;
};

} // namespace opsmith::codegen::gpu
