#include "codegen/gpu/Alignment.h"

#include "dialect/FoldValue.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

/// How many of the lowest bits are known to be zero.
static int zerosOf(int64_t constant) {
  return llvm::countr_zero(uint64_t(constant));
}

static int zerosOf(Value root) {
  return ops::foldValue<int>(root, [](Value value, auto &zerosIn) -> int {
    Operation *op = value.getDefiningOp();
    if (auto constant = dyn_cast_or_null<arith::ConstantIndexOp>(op))
      return zerosOf(constant.value());
    if (!isa_and_present<arith::MulIOp, arith::AddIOp, arith::SubIOp>(op))
      return 0;
    int lhs = zerosIn(op->getOperand(0)), rhs = zerosIn(op->getOperand(1));
    return isa<arith::MulIOp>(op) ? lhs + rhs : std::min(lhs, rhs);
  });
}

static int zerosOf(Index index) {
  int zeros = zerosOf(index.constant());
  for (Value term : ops::dynamicValues(index.variable()))
    zeros = std::min(zeros, zerosOf(term));
  return zeros;
}

int64_t shiftOf(const Dim &dim, const Point &point) {
  Index shift;
  for (auto [coefficient, coordinate] : llvm::zip(dim.coefficients, point))
    shift += Index(coefficient) * coordinate;
  return shift.constant();
}

static bool startsAligned(Value buffer) {
  auto tensor = buffer ? buffer.getDefiningOp<ops::BufferOp>() : nullptr;
  return !tensor ||
         !optionsOf(tensor->getParentOfType<func::FuncOp>()).getUnaligned();
}

bool isVector(const Access &access, ArrayRef<Point> run,
              ArrayRef<int64_t> periods) {
  auto length = int64_t(run.size());
  if (length == 1)
    return true;
  if (length * access.elementBytes() > vectorBytes ||
      !startsAligned(access.buffer))
    return false;

  // Each address is a constant, plus an unknown part with `addressZeros` zeros.
  Indices addresses(length, access.base.constant());
  int addressZeros = zerosOf(access.base.variable());
  for (const Dim &dim : access.dims) {
    auto indices = llvm::map_to_vector<16>(run, [&](const Point &point) {
      return (Index(dim.offset.constant()) + shiftOf(dim, point)).constant();
    });
    int zeros = zerosOf(dim.offset.variable());
    for (auto [coefficient, period] : llvm::zip(dim.coefficients, periods))
      zeros = std::min(zeros, zerosOf(coefficient) + zerosOf(period));
    int64_t least = *llvm::min_element(indices);
    auto span = uint64_t(*llvm::max_element(indices)) - uint64_t(least);
    int firstZeros = std::min(zeros, zerosOf(least));
    // No edge falls within the run if the run and the edges are all aligned to
    // a power of two that is greater than its span.
    if (dim.isChecked() &&
        std::min(firstZeros, zerosOf(dim.size)) < llvm::bit_width(span))
      return false;
    if (dim.stride.isConstant())
      for (auto [address, index] : llvm::zip(addresses, indices))
        address += dim.stride * index;
    else if (span != 0)
      return false;
    addressZeros =
        std::min(addressZeros, (dim.stride.isConstant() ? zeros : firstZeros) +
                                   zerosOf(dim.stride));
  }
  for (auto [place, address] : llvm::enumerate(addresses))
    if (address != addresses[0] + int64_t(place))
      return false;
  return std::min(addressZeros, zerosOf(addresses[0])) >= bitsIn(length);
}

Bits vectorBits(const Form &form, const Access &access, ArrayRef<Bit> bits) {
  for (bits = bits.take_front(bitsIn(form.width));; bits = bits.drop_back()) {
    // The run repeats at its own size, except along an axis that it fills.
    Point periods(form.rank(), 1);
    for (Bit bit : bits)
      periods[bit.axis] *= 2;
    for (auto [period, axis] : llvm::zip(periods, form.axes))
      if (axis.extent.is(period))
        period = 0;
    if (isVector(access, pointsOf(form, bits), periods))
      return Bits(bits);
  }
}

} // namespace opsmith::codegen::gpu
