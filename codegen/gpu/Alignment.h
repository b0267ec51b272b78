// Finds which elements one instruction can load or store together.
//
// The proofs count the low bits that are known to be zero. The float32s at
// `12 * h + w`, for w from 0 to 3, are a vector of 4: 12 has two such bits.
// With rows of 10 they are two vectors of 2, and with rows of 9 four single
// elements.
#pragma once

#include "codegen/gpu/Bits.h"

namespace opsmith::codegen::gpu {

/// How far `point` moves the index of `dim`.
int64_t shiftOf(const Dim &dim, const Point &point);

/// Whether the points of `run`, a power of two of them, are neighbours that
/// start at a multiple of their count and pass or fail each check together.
/// That must stay so when the run moves by any multiple of `periods`, which
/// has one distance for each axis.
bool isVector(const Access &access, llvm::ArrayRef<Point> run,
              llvm::ArrayRef<int64_t> periods = {});

/// The longest start of `bits` that spans a vector wherever it is in the form.
Bits vectorBits(const Form &form, const Access &access,
                llvm::ArrayRef<Bit> bits);

} // namespace opsmith::codegen::gpu
