#include "compiler/schedule/LoopNest.h"

#include "dialect/Extents.h"

#include <cmath>

using namespace mlir;

namespace opsmith::schedule {

/// Elements an open stride apart never share a load.
static constexpr int64_t shortestOpenStride = 65;

Operand::Operand(const codegen::Access &access, const Sizes &extents)
    : strides(extents.size()), elementBytes(access.elementBytes()) {
  int rank = int(extents.size());
  for (int axis : llvm::seq(rank)) {
    if (!access.uses(axis))
      continue;
    usedAxes |= uint64_t(1) << axis;
    ops::Index stride;
    for (const codegen::Dim &dim : access.dims)
      if (dim.coefficients[axis] != 0)
        stride += ops::Index(dim.coefficients[axis]) *
                  (dim.stride.isConstant()
                       ? dim.stride.constant()
                       : std::max<int64_t>(ops::typicalValue(dim.stride),
                                           shortestOpenStride));
    strides[axis] = std::abs(stride.constant());
    if (strides[axis] != 0)
      fastest.push_back(axis);
  }
  llvm::stable_sort(
      fastest, [&](int lhs, int rhs) { return strides[lhs] < strides[rhs]; });
  for (const codegen::Dim &dim : access.dims) {
    Subscript &subscript = subscripts.emplace_back(
        Subscript{{}, ops::typicalValue(dim.size), dim.isChecked()});
    for (int axis : dim.axes())
      subscript.terms.emplace_back(axis, std::abs(dim.coefficients[axis]));
  }
  bytes = elements(extents) * double(elementBytes);
}

double Operand::elements(const Sizes &box) const {
  double count = 1;
  uint64_t counted = 0;
  for (const Subscript &subscript : subscripts) {
    double span = 1, points = 1;
    for (auto [axis, coefficient] : subscript.terms) {
      if ((counted >> axis) & 1)
        continue;
      counted |= uint64_t(1) << axis;
      span += double(coefficient) * double(box[axis] - 1);
      points *= double(box[axis]);
    }
    count *= std::min({span, points, std::max(1.0, double(subscript.size))});
  }
  return count;
}

int64_t Operand::runLength(const Sizes &box) const {
  int64_t length = 1;
  for (int axis : fastest)
    if (strides[axis] <= length)
      length += strides[axis] * (box[axis] - 1);
  return length;
}

/// A block counts as whole, even if the typical extent is shorter.
static Sizes guessExtents(const codegen::Form &form) {
  return llvm::map_to_vector<16>(form.axes, [](const codegen::Axis &axis) {
    int64_t bound = axis.extent.upperBound();
    return std::max<int64_t>(
        bound == INT64_MAX ? ops::typicalValue(axis.extent) : bound, 1);
  });
}

LoopNest::LoopNest(const codegen::Form &form, ops::TargetAttr target)
    : form(form), target(target), extents(guessExtents(form)),
      laneBytes(form.computeType().getIntOrFloatBitWidth() / 8),
      width(std::max<int64_t>(target.getVectorBytes() / laneBytes, 1)) {
  for (const codegen::Access &in : form.ins)
    operands.emplace_back(in, extents);
  operands.emplace_back(form.outs.front(), extents);
  for (const Operand &operand : operands)
    bytes += operand.bytes;
}

void LoopNest::pairUp(int axis) {
  pairAxis = axis;
  extents[axis] = tilesOf(extents[axis], 2);
  for (Operand &in : MutableArrayRef(operands).drop_back()) {
    in.elementBytes *= 2;
    if (in.strides[axis] == 1)
      for (int64_t &stride : in.strides)
        stride = tilesOf(stride, 2);
  }
}

double LoopNest::tilesAlong(int axis, int64_t size) const {
  if (!isOpen(axis))
    return double(tilesOf(extents[axis], size));
  return std::max(1.0, (double(extents[axis]) + double(size - 1) / 2) /
                           double(size));
}

ops::BufferOp LoopNest::weights() const {
  auto buffer = form.ins.back().buffer.getDefiningOp<ops::BufferOp>();
  return buffer && buffer.getWeights() ? buffer : nullptr;
}

bool LoopNest::slidesAlong(int axis) const {
  return !isSummed(axis) &&
         llvm::any_of(ins().front().subscripts,
                      [&](const Operand::Subscript &subscript) {
                        return llvm::is_contained(
                                   llvm::make_first_range(subscript.terms),
                                   axis) &&
                               weights() && !operands[1].uses(axis) &&
                               subscript.terms.size() > 1;
                      });
}

bool LoopNest::fitsCores() const {
  return bytes < 0.75 * double(target.getL2Bytes() * target.getCores());
}

double LoopNest::farShare(double own, double fetched) const {
  // The last level is shared, so the more there is, the less of it stays.
  auto l3 = double(target.getL3Bytes());
  double first = std::min(own / std::max(fetched, 1.0), 1.0);
  return std::min(first * std::max(bytes, own) / l3 + (1 - first) * own / l3,
                  1.0);
}

bool LoopNest::streamsOutput() const {
  return bytes > 1.1 * double(target.getL3Bytes()) && out().bytes > bytes / 4;
}

} // namespace opsmith::schedule
