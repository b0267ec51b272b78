// Which elements one instruction can load or store together.
#pragma once

#include "codegen/gpu/Bits.h"

namespace opsmith::codegen::gpu {

/// How far `point` moves the index of `dim`.
int64_t shiftOf(const Dim &dim, const Point &point);

/// Whether the points of `run`, a power of two of them, are neighbours that
/// start at a multiple of their count and pass or fail each check together.
/// That must stay so when the run moves by any multiples of `steps`.
bool isVector(const Access &access, llvm::ArrayRef<Point> run,
              llvm::ArrayRef<int64_t> steps = {});

/// The longest start of `bits` that spans a vector wherever it is in the form.
Bits vectorBits(const Form &form, const Access &access,
                llvm::ArrayRef<Bit> bits);

} // namespace opsmith::codegen::gpu
