#pragma once

#include "dialect/Index.h"

namespace opsmith::codegen {

/// What each lane of a vector holds, as a number for each element.
using Lanes = llvm::SmallVector<int, 16>;
/// A lane whose content does not matter.
inline constexpr int anyElement = -1;

struct Register {
  mlir::Value value;
  Lanes lanes;
};

/// Builds the two-input shuffles that make each of `wanted` from the elements
/// of `sources`. An n by n transpose takes n log n of them, and an interleave
/// of two vectors takes two.
llvm::SmallVector<mlir::Value> shuffleInto(ops::IndexBuilder &builder,
                                           llvm::ArrayRef<Register> sources,
                                           llvm::ArrayRef<Lanes> wanted);

} // namespace opsmith::codegen
