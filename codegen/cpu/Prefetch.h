#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Spreads prefetches over the register tiles of a sum, so that memory works
/// while the core computes, and the copies around the sum find it in cache.
class Prefetcher {
public:
  explicit Prefetcher(IndexBuilder &builder) : builder(builder) {}

  /// Asks for what `access` reaches over the axes of `form`, in this step of
  /// the loop that the builder is in, or in the next.
  void add(const Form &form, const Access &access, bool nextStep);

  /// Builds `sum`, whose register tile must be split off, in its loops.
  void build(Form sum);

private:
  /// A box of memory, as pieces of a few cache lines in a row.
  struct Box {
    mlir::Value buffer;
    Index origin;
    /// The count and the stride of each axis, from the fastest.
    llvm::SmallVector<std::pair<int64_t, Index>> axes;
    int64_t lines, lineElements;
    mlir::Block *scope;
    /// 0 if the box is the one that the step is using already, and else 1.
    Index isNew = 1;
  };

  Index inNextStep(Index index);
  void fetchShare(const Box &box);

  IndexBuilder &builder;
  llvm::SmallVector<Box, 0> boxes;
};

} // namespace opsmith::codegen
