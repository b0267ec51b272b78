#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Spreads prefetches over the register tiles of a sum, so that memory works
/// while the core computes, and the copies around the sum find it in cache.
///
/// If the next block reads 4 rows of 16 cache lines, those are 8 pieces of 8
/// lines. If this block has 4 register tiles, each of them fetches 2 pieces.
class Prefetcher {
public:
  explicit Prefetcher(IndexBuilder &builder) : builder(builder) {}

  /// Asks for what `access` reaches over the axes of `form`, in this iteration
  /// of the loop or the step that the builder is in, or in the next.
  void add(const Form &form, const Access &access, bool nextIteration);

  /// Builds `sum`, whose register tile must be split off, in its loops.
  void build(Form sum);

private:
  /// Memory to fetch, as pieces of a few cache lines in a row.
  struct Area {
    mlir::Value buffer;
    Index origin;
    /// The count of pieces and their stride along each axis, from the fastest.
    llvm::SmallVector<std::pair<int64_t, Index>> axes;
    /// The cache lines in a piece, and the elements in a cache line.
    int64_t lines, lineElements;
    /// The register tiles inside this block share out the pieces.
    mlir::Block *scope;
    /// It is 0 if this iteration uses the same memory already, and else 1.
    Index isNew = 1;
  };

  static bool cutIntoPieces(const Form &form, const Access &access, Area &area);
  Index inNextIteration(Index index);
  void fetchShare(const Area &area);

  IndexBuilder &builder;
  llvm::SmallVector<Area, 0> areas;
};

} // namespace opsmith::codegen
