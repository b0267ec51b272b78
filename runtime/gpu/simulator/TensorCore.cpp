// The fragments follow "Matrix Fragments for mma" in the PTX manual.
//
// The manual leaves the rounding of the sums open, except in float64. So this
// takes a pessimistic view: a tensor core cuts a few exact products and the sum
// so far to 25 bits below the largest of them, adds these, and cuts again.
#include "runtime/gpu/simulator/TensorCore.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace opsmith::simulator {

static constexpr int columns = 8, mostRows = 16, mostDepth = 16;
static constexpr int alignedBits = 25;

static float asFloat(uint64_t word) {
  return std::bit_cast<float>(uint32_t(word));
}

static double decode(Multiplicand type, uint64_t word, int element) {
  auto half = uint16_t(word >> 16 * element);
  if (type == Multiplicand::Float16)
    return float(std::bit_cast<_Float16>(half));
  if (type == Multiplicand::Bfloat16)
    return asFloat(uint32_t(half) << 16);
  return type == Multiplicand::Tf32 ? asFloat(word & tf32Bits)
                                    : std::bit_cast<double>(word);
}

/// Clears all but the first `bits` bits of the significand.
static double keepBits(double value, int bits) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) &
                               UINT64_MAX << (53 - bits));
}

static float addTruncating(double sum, const double *lhs, const double *rhs,
                           int count) {
  double exact = sum, largest = std::abs(sum);
  for (int i = 0; i < count; ++i) {
    exact += lhs[i] * rhs[i];
    largest = std::max(largest, std::abs(lhs[i] * rhs[i]));
  }
  if (!std::isfinite(exact) || largest == 0)
    return float(exact);
  double scale = (1 << (alignedBits - 1)) / keepBits(largest, 1);
  auto units = int32_t(sum * scale);
  for (int i = 0; i < count; ++i)
    units += int32_t(lhs[i] * rhs[i] * scale);
  return float(keepBits(units / scale, 24));
}

/// Returns the register of D for the register `sum` of C.
static uint64_t addProducts(Multiplicand type, int depth, uint64_t sum,
                            const double *lhs, const double *rhs) {
  if (type == Multiplicand::Float64) {
    auto total = std::bit_cast<double>(sum);
    for (int i = 0; i < depth; ++i)
      total = std::fma(lhs[i], rhs[i], total);
    return std::bit_cast<uint64_t>(total);
  }
  int half = depth / 2;
  float total = addTruncating(asFloat(sum), lhs, rhs, half);
  return std::bit_cast<uint32_t>(
      addTruncating(total, lhs + half, rhs + half, half));
}

void multiplyAndAccumulate(Multiplicand type, int rows, int depth,
                           const std::array<uint64_t *, warpThreads> &lanes) {
  // Four lanes make a group. One register of each spans `span` of the depth, in
  // the row of A or the column of B that has the group's number.
  bool isHalf = type == Multiplicand::Float16 || type == Multiplicand::Bfloat16;
  int elements = isHalf ? 2 : 1, span = 4 * elements;
  int spans = depth / span, rowBlocks = rows / 8;
  int lhsRegisters = spans * rowBlocks;
  double lhs[mostRows][mostDepth], rhs[columns][mostDepth];
  for (int lane = 0; lane < warpThreads; ++lane)
    for (int part = 0; part < spans; ++part)
      for (int element = 0; element < elements; ++element) {
        const uint64_t *words = lanes[lane];
        int group = lane / 4, k = part * span + lane % 4 * elements + element;
        for (int block = 0; block < rowBlocks; ++block)
          lhs[group + 8 * block][k] =
              decode(type, words[part * rowBlocks + block], element);
        rhs[group][k] = decode(type, words[lhsRegisters + part], element);
      }

  for (int lane = 0; lane < warpThreads; ++lane)
    for (int i = 0; i < 2 * rowBlocks; ++i)
      lanes[lane][i] =
          addProducts(type, depth, lanes[lane][lhsRegisters + spans + i],
                      lhs[lane / 4 + i / 2 * 8], rhs[lane % 4 * 2 + i % 2]);
}

} // namespace opsmith::simulator
