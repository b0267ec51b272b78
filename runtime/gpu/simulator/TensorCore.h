#pragma once

#include "runtime/abi/GpuKernel.h"

#include <array>

namespace opsmith::simulator {

enum class Multiplicand : uint8_t { Float16, Bfloat16, Tf32, Float64 };

/// The bits of a float that a tensor core reads as TF32.
inline constexpr uint32_t tf32Bits = 0xffffe000;

/// `mma.sync` with a `rows` x `depth` matrix A and a `depth` x 8 matrix B. Each
/// lane has its registers of A, B and C in a row, and gets those of D there.
void multiplyAndAccumulate(Multiplicand type, int rows, int depth,
                           const std::array<uint64_t *, warpThreads> &lanes);

} // namespace opsmith::simulator
