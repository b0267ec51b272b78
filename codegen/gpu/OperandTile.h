#pragma once

#include "codegen/gpu/SharedTile.h"
#include "codegen/gpu/TensorCore.h"

namespace opsmith::codegen::gpu {

/// One iteration's part of an input of a product, on its way from global memory
/// through shared memory to the tensor cores.
class OperandTile {
public:
  /// `side` has the rows or columns within a warp, `terms` the summed bits, and
  /// `warps` the bits of a warp's number.
  OperandTile(ThreadBlock &block, const Form &form, const TensorCore &core,
              const Access &input, Bits side, Bits terms, Bits warps);

  int64_t bytes() const { return tile.bytes(); }

  /// If `isWanted`, starts to bring the tile of `iteration`, a point along the
  /// loops, to byte `start`. Returns what `put` must still write there.
  Values fetch(mlir::Value isWanted, llvm::ArrayRef<Index> iteration,
               Index start);
  void put(mlir::ValueRange fetched, Index start);

  /// The warp's cells for one instruction's depth, in the order that
  /// `TensorCore::multiply` takes them.
  Values cellsOf(int64_t slice, Index start);

private:
  /// How the tile is copied and laid out.
  struct Route {
    /// Which thread copies which elements.
    Holders copiers;
    /// The elements of one asynchronous copy. It is none if they must pass
    /// through registers.
    std::optional<Bits> copied;
    /// The 16 bytes that stay together in shared memory.
    Bits unit;
  };

  Route chooseRoute() const;
  bool hasTermsInUnit() const { return route.unit.front() == terms.front(); }
  bool loadsWholeCells() const;
  Bits cellBits() const;
  Holders readers() const;

  ThreadBlock &block;
  const Form &form;
  const TensorCore &core;
  bool isLhs;
  Access source;
  Bits side, terms, warps;
  Route route;
  SharedTile tile;
};

} // namespace opsmith::codegen::gpu
