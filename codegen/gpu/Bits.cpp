#include "codegen/gpu/Bits.h"

#include "dialect/Assert.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

Bits bitsOf(const Form &form, function_ref<bool(int)> isChosen) {
  Bits bits;
  for (int axis : llvm::reverse(llvm::seq(form.rank()))) {
    if (!isChosen(axis))
      continue;
    int64_t extent = form.axes[axis].extent.constantOr(-1);
    OPSMITH_ASSERT(extent == 0 || llvm::isPowerOf2_64(extent));
    for (int64_t value = 1; value < extent; value *= 2)
      bits.push_back({axis, value});
  }
  return bits;
}

Bits join(ArrayRef<Bit> low, ArrayRef<Bit> high) {
  Bits bits(low);
  llvm::append_range(bits, high);
  return bits;
}

Bits without(ArrayRef<Bit> bits, ArrayRef<Bit> removed) {
  Bits rest(bits);
  llvm::erase_if(rest,
                 [&](Bit bit) { return llvm::is_contained(removed, bit); });
  return rest;
}

Bits inMemoryOrder(ArrayRef<Bit> bits, const Access &access) {
  // A bit whose stride is open or zero makes no neighbours, so it comes last.
  auto distance = [&](Bit bit) {
    int64_t stride = std::abs(access.strideAlong(bit.axis).value_or(0));
    return stride ? (Index(stride) * bit.value).constant() : INT64_MAX;
  };
  Bits sorted(bits);
  llvm::stable_sort(
      sorted, [&](Bit lhs, Bit rhs) { return distance(lhs) < distance(rhs); });
  return sorted;
}

Holders partByRegisters(const Form &form, ArrayRef<Bit> bits) {
  Holders holders;
  for (Bit bit : bits)
    (bit.value < form.axes[bit.axis].registers ? holders.registers
                                               : holders.threads)
        .push_back(bit);
  return holders;
}

Points pointsOf(const Form &form, ArrayRef<Bit> bits) {
  Points points(countOf(bits), Point(form.rank()));
  for (auto [number, point] : llvm::enumerate(points))
    for (auto [place, bit] : llvm::enumerate(bits))
      if ((number >> place) & 1)
        point[bit.axis] += bit.value;
  return points;
}

Index weigh(ThreadBlock &block, Index number, ArrayRef<int64_t> weights) {
  Index sum;
  for (size_t first = 0, end = 0; first < weights.size(); first = end) {
    // Bits whose weights double are taken together, with one shift and one
    // mask.
    for (++end; end < weights.size() && weights[end] == 2 * weights[end - 1];)
      ++end;
    if (weights[first] != 0)
      sum += block.apply<arith::AndIOp>(floorDiv(number, int64_t(1) << first),
                                        (int64_t(1) << (end - first)) - 1) *
             weights[first];
  }
  return sum;
}

Indices coordinatesOf(ThreadBlock &block, const Form &form, ArrayRef<Bit> bits,
                      Index number) {
  Indices coordinates;
  for (int axis : llvm::seq(form.rank()))
    coordinates.push_back(
        weigh(block, number, llvm::map_to_vector(bits, [&](Bit bit) {
                return bit.axis == axis ? bit.value : 0;
              })));
  return coordinates;
}

} // namespace opsmith::codegen::gpu
