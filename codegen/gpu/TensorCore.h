// The warp-wide matrix instructions of sm_80 and later.
//
// Each register of an operand is one cell: 8 rows or columns, by `cellDepth`
// terms. Lane `4 * i + j` holds the `j`th quarter of the terms of row or column
// `i`. A cell of sums is 8 by 8, and that lane holds columns `2 * j` and
// `2 * j + 1` of its row `i`.
#pragma once

#include "codegen/gpu/ThreadBlock.h"

namespace opsmith::codegen::gpu {

inline constexpr int64_t cellSide = 8;

/// The instruction that multiplies one type of element.
struct TensorCore {
  TensorCore(mlir::Type element, bool allowsTf32);

  /// Adds the product of `lhs` and `rhs`, lists of cells that are each `depth`
  /// terms deep, to `sums`. Those come tile by tile, along the columns first.
  void multiply(ThreadBlock &block, llvm::ArrayRef<mlir::Value> lhs,
                llvm::ArrayRef<mlir::Value> rhs,
                llvm::MutableArrayRef<mlir::Value> sums) const;

  mlir::Type element;
  /// The shape of one instruction, which has `cellSide` columns.
  int64_t rows, depth, cellDepth;
  /// Whether each operand is split into two TF32 parts, for three products.
  bool splits;
};

/// Loads 2 or 4 cells from shared memory. Lane `8 * c + i` gives the address of
/// line `i` of cell `c`: 16 bytes of terms or, if `transposed`, of 16-bit rows
/// or columns.
Values loadCells(ThreadBlock &block, mlir::Value address, int count,
                 bool transposed);

} // namespace opsmith::codegen::gpu
