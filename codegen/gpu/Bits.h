// In a box whose extents are powers of two, a point is a set of bits. Any way
// to deal the box out to lanes, warps and registers is then a list of them.
//
// Write `w2` for the bit of the coordinate w that is worth 2. A box of [h, w] =
// [2, 8] in which each thread holds two neighbours is
//
//     registers = [w1]    threads = [w2, w4, h1]
//
// Thread 5 is 101 in binary, so it starts at w2 + h1, the point (1, 2).
#pragma once

#include "codegen/gpu/ThreadBlock.h"

namespace opsmith::codegen::gpu {

/// A coordinate for each axis of a form.
using Point = llvm::SmallVector<int64_t, 12>;
using Points = llvm::SmallVector<Point, 0>;

/// One bit of the coordinate along `axis`, which is worth `value`.
struct Bit {
  int axis;
  int64_t value;

  bool operator==(const Bit &) const = default;
};

/// What each bit of some number stands for, from the lowest.
using Bits = llvm::SmallVector<Bit, 16>;

/// Who holds which points of a box: what the number of a value within a thread
/// stands for, and what the number of the thread does.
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
/// Sorts the bits by how far they move the access, from the shortest way.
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
