// The estimates that both guards share.
#include "codegen/cpu/toomcook/Guard.h"

#include <cmath>

using namespace mlir;

namespace opsmith::codegen {

/// How much one transform enlarges the worst error. The errors at its points
/// are independent, so their squares add.
static double gainOf(const Transform &transform, Side result, Side single,
                     Side dense) {
  size_t points = transform.matrices.pointCount();
  auto rowOf = [&](Side side, size_t point) {
    ArrayRef<double> matrix = transform.matrices.*side.matrix;
    size_t columns = matrix.size() / points;
    return matrix.slice(point * columns, columns);
  };
  double worst = 0;
  for (size_t to : llvm::seq(rowOf(result, 0).size()))
    for (size_t from : llvm::seq(rowOf(single, 0).size())) {
      double squares = 0;
      for (size_t point : llvm::seq(points))
        for (double factor : rowOf(dense, point))
          squares += std::pow(rowOf(result, point)[to] *
                                  rowOf(single, point)[from] * factor,
                              2);
      worst = std::max(worst, squares);
    }
  return std::sqrt(worst);
}

/// The roundings of the sum at one point: the terms of a block, and then the
/// blocks.
static double roundingsOf(const PointForm &points) {
  // The transforms round about this often, and an open axis is taken to have
  // this many blocks.
  constexpr double transformRoundings = 8, openBlocks = 256;
  double terms = 1, blocks = 1;
  for (auto [number, axis] : llvm::enumerate(points.form.axes)) {
    if (!axis.summed || points.isInsideTransform(int(number)))
      continue;
    auto extent = double(axis.extent.upperBound());
    double block = axis.block ? std::min(double(axis.block), extent) : extent;
    terms *= block;
    blocks *= axis.extent.isConstant() ? std::ceil(extent / block) : openBlocks;
  }
  return transformRoundings + terms + blocks;
}

double errorOverAllowance(const PointForm &points, Side result, Side single,
                          Side dense) {
  // These are the unit roundoff over the promised share of the terms.
  constexpr double inFloat32 = 0x1p-24 / 1e-4, inFloat64 = 0x1p-53 / 1e-11;
  double error = (points.form.computeType().isF64() ? inFloat64 : inFloat32) *
                 std::sqrt(roundingsOf(points));
  for (const Transform &transform : points.transforms)
    error *= gainOf(transform, result, single, dense);
  return error;
}

std::array<Value, 2> evenness::termsOf(Arithmetic &math, Value magnitude,
                                       Arithmetic::Number scale) {
  Value threshold = math.mul(scale, tinyShare);
  Value tininess = math.div(
      threshold, math.add(math.add(magnitude, threshold), math.leastNormal()));
  Value rest = math.sub(1, tininess);
  return {math.mul(tininess, tininess), math.mul(tininess, rest)};
}

Value evenness::unevennessOf(Arithmetic &math, Value sum, Value count) {
  // Normally distributed factors give about the least value.
  constexpr double least = 1.5, scale = 0.45 / tinyShare;
  return math.atLeast(math.mul(math.div(sum, math.atLeast(count, 1)), scale),
                      least);
}

Value evenness::tinyCountOf(Arithmetic &math, Value sum) {
  constexpr double tinyByChance = 2.25;
  return math.atLeast(sum, tinyByChance);
}

Value fractionOf(Arithmetic &math, Value magnitude) {
  // Floats this large have no fraction, so adding it rounds to an integer.
  double rounder = std::ldexp(1, math.fractionBits());
  return math.abs(
      math.sub(magnitude, math.sub(math.add(magnitude, rounder), rounder)));
}

} // namespace opsmith::codegen
