#include "codegen/form/HalfFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::arith;

namespace opsmith::codegen {

static constexpr uint32_t signBit = 0x80000000, infinity = 0x7f800000;
/// What turns a float16's exponent into a float32's, in place.
static constexpr uint32_t exponentGap = (127 - 15) << 23;
/// 2^-14 is the least normal float16, and 2^16 is past the greatest.
static constexpr uint32_t leastNormal = (127 - 14) << 23, tooLarge = (127 + 16)
                                                                     << 23;

namespace {

/// Arithmetic on the 32 bits of each lane.
class Words {
public:
  Words(ops::IndexBuilder &builder, Value like)
      : builder(builder),
        type(cast<VectorType>(like.getType()).clone(builder.getI32Type())) {}

  Value get(Value value) { return value; }
  Value get(uint32_t constant) {
    return builder.constant(DenseElementsAttr::get(type, APInt(32, constant)));
  }
  template <typename Op>
  Value apply(Value lhs, auto rhs) {
    return Op::create(builder, lhs, get(rhs));
  }
  template <typename Op>
  Value applyAsFloats(Value lhs, uint32_t rhs) {
    Value left = asFloats(lhs);
    return fromFloats(Op::create(builder, left, asFloats(get(rhs))));
  }
  Value ifBelow(Value lhs, uint32_t rhs, auto yes, auto no) {
    Value isBelow = CmpIOp::create(builder, CmpIPredicate::slt, lhs, get(rhs));
    Value chosen = get(yes);
    return SelectOp::create(builder, isBelow, chosen, get(no));
  }
  /// Drops the `count` lowest bits.
  Value round(Value words, uint32_t count) {
    Value isOdd = apply<AndIOp>(apply<ShRUIOp>(words, count), 1U);
    return apply<ShRUIOp>(
        apply<AddIOp>(apply<AddIOp>(words, (1U << (count - 1)) - 1), isOdd),
        count);
  }

  Value fromFloats(Value floats) {
    return BitcastOp::create(builder, type, floats);
  }
  Value asFloats(Value words) {
    return BitcastOp::create(builder, type.clone(builder.getF32Type()), words);
  }
  Value fromHalves(Value halves) {
    return ExtUIOp::create(builder, type, halves);
  }
  Value asHalves(Value words) {
    return TruncIOp::create(builder, type.clone(builder.getI16Type()), words);
  }

private:
  ops::IndexBuilder &builder;
  VectorType type;
};

} // namespace

Value widenBfloat16(ops::IndexBuilder &builder, Value bits) {
  Words words(builder, bits);
  return words.asFloats(words.apply<ShLIOp>(words.fromHalves(bits), 16U));
}

Value narrowToBfloat16(ops::IndexBuilder &builder, Value floats) {
  Words words(builder, floats);
  Value bits = words.fromFloats(floats), rounded = words.round(bits, 16);
  return words.asHalves(words.ifBelow(words.apply<AndIOp>(bits, ~signBit),
                                      infinity + 1, rounded, 0x7fc0U));
}

Value widenFloat16(ops::IndexBuilder &builder, Value bits) {
  Words words(builder, bits);
  Value high = words.apply<ShLIOp>(words.fromHalves(bits), 16U);
  Value normal = words.apply<AddIOp>(
      words.apply<ShRUIOp>(words.apply<AndIOp>(high, ~signBit), 3U),
      exponentGap);
  // A subnormal is read with a leading 1, which is then taken away.
  Value subnormal = words.applyAsFloats<SubFOp>(
      words.apply<AddIOp>(normal, 1U << 23), leastNormal);
  Value special = words.apply<OrIOp>(normal, infinity);
  Value magnitude =
      words.ifBelow(normal, leastNormal, subnormal,
                    words.ifBelow(normal, tooLarge, normal, special));
  return words.asFloats(
      words.apply<OrIOp>(magnitude, words.apply<AndIOp>(high, signBit)));
}

Value narrowToFloat16(ops::IndexBuilder &builder, Value floats) {
  Words words(builder, floats);
  Value bits = words.fromFloats(floats);
  Value magnitude = words.apply<AndIOp>(bits, ~signBit);
  Value normal = words.round(words.apply<SubIOp>(magnitude, exponentGap), 13);
  // The last place of one half is the step between subnormals.
  constexpr uint32_t half = 126 << 23;
  Value subnormal =
      words.apply<SubIOp>(words.applyAsFloats<AddFOp>(magnitude, half), half);
  Value special = words.ifBelow(magnitude, infinity + 1, 0x7c00U, 0x7e00U);
  Value result =
      words.ifBelow(magnitude, leastNormal, subnormal,
                    words.ifBelow(magnitude, tooLarge, normal, special));
  return words.asHalves(words.apply<OrIOp>(
      result, words.apply<ShRUIOp>(words.apply<AndIOp>(bits, signBit), 16U)));
}

} // namespace opsmith::codegen
