// In a box whose extents are powers of two, a point is a set of bits. Any way
// to deal the box out to lanes, warps and registers is then a list of them.
#pragma once

#include "codegen/gpu/ThreadBlock.h"

namespace opsmith::codegen::gpu {

/// A coordinate for each axis of a form.
using Point = llvm::SmallVector<int64_t, 12>;
using Points = llvm::SmallVector<Point, 0>;

/// One bit of the coordinate along `axis`, which is worth `step`.
struct Bit {
  int axis;
  int64_t step;

  bool operator==(const Bit &) const = default;
};

/// What each bit of some number stands for, from the lowest.
using Bits = llvm::SmallVector<Bit, 16>;

/// Who holds which points of a box.
struct Holders {
  Bits registers, threads;
};

inline int bitsIn(int64_t powerOfTwo) { return int(llvm::Log2_64(powerOfTwo)); }
inline int64_t countOf(llvm::ArrayRef<Bit> bits) {
  return int64_t(1) << bits.size();
}

/// The bits of the chosen axes, from the last axis.
Bits bitsOf(const Form &form, llvm::function_ref<bool(int)> isChosen);
Bits join(llvm::ArrayRef<Bit> low, llvm::ArrayRef<Bit> high);
Bits without(llvm::ArrayRef<Bit> bits, llvm::ArrayRef<Bit> removed);
/// From the shortest stride.
Bits inMemoryOrder(llvm::ArrayRef<Bit> bits, const Access &access);
/// The bits within the `registers` of their axis, and the others.
Holders partByRegisters(const Form &form, llvm::ArrayRef<Bit> bits);

/// The point of each number, in order.
Points pointsOf(const Form &form, llvm::ArrayRef<Bit> bits);
/// The point of a number that is known only when the kernel runs. Any higher
/// bits of it are ignored.
Indices coordinatesOf(ThreadBlock &block, const Form &form,
                      llvm::ArrayRef<Bit> bits, Index number);
/// The sum of the weights of the bits that are set in `number`.
Index weigh(ThreadBlock &block, Index number, llvm::ArrayRef<int64_t> weights);

} // namespace opsmith::codegen::gpu
