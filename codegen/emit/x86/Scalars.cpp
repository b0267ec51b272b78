// The part of Selector that works on integers in general registers.
#include "codegen/emit/x86/Selector.h"

#include "llvm/Support/DivisionByConstantInfo.h"

using namespace mlir;

namespace opsmith::codegen::x86 {

using enum Opcode;

/// Defines all 64 bits of a narrower integer.
Reg Selector::extend(Reg reg, unsigned bits, bool isSigned) {
  if (bits == generalBits)
    return reg;
  Reg spare = builder.scalar(generalBits - bits);
  return builder.general(isSigned ? ShiftRightSigned : ShiftRight,
                         builder.general(ShiftLeft, reg, spare), spare);
}

/// Divides without a sign. A division by a constant becomes a multiplication by
/// its scaled inverse, which is several times as fast.
Reg Selector::divide(Reg dividend, Reg divisor) {
  if (!builder[divisor].isConstant || builder[divisor].addend < 2)
    return builder.general(Divide, dividend, divisor);
  auto shift = [&](Reg reg, unsigned count) {
    return count ? builder.general(ShiftRight, reg, builder.scalar(count))
                 : reg;
  };
  auto inverse = llvm::UnsignedDivisionByConstantInfo::get(
      APInt(generalBits, builder[divisor].addend));
  Reg magic = builder.scalar(inverse.Magic.getSExtValue());
  Reg high =
      builder.general(MultiplyHigh, shift(dividend, inverse.PreShift), magic);
  // The inverse may have 65 bits. Its top bit adds the dividend, and this is
  // (dividend + high) / 2 in a way that cannot overflow.
  if (inverse.IsAdd)
    high = builder.general(
        Add, shift(builder.general(Subtract, dividend, high), 1), high);
  return shift(high, inverse.PostShift);
}

/// What lies above `bits` in a register is undefined, so the inputs are
/// extended for those operations whose low bits depend on it.
Reg Selector::scalarArithmetic(Opcode opcode, Reg lhs, Reg rhs, unsigned bits) {
  switch (opcode) {
  case Multiply:
    if (uint64_t factor = builder[rhs].addend;
        builder[rhs].isConstant && llvm::isPowerOf2_64(factor))
      return builder.general(ShiftLeft, lhs,
                             builder.scalar(llvm::Log2_64(factor)));
    break;
  case Divide:
    lhs = extend(lhs, bits, false);
    return divide(lhs, extend(rhs, bits, false));
  case Min:
  case Max:
    return choose({.lhs = extend(lhs, bits, true),
                   .rhs = extend(rhs, bits, true),
                   .control = uint8_t(opcode == Min ? Condition::Greater
                                                    : Condition::Less)},
                  rhs, lhs);
  case ShiftRight:
  case ShiftRightSigned:
    lhs = extend(lhs, bits, opcode == ShiftRightSigned);
    break;
  default:
    break;
  }
  return builder.general(opcode, lhs, rhs);
}

Instruction Selector::scalarTest(arith::CmpIOp op) {
  // Extending the sign keeps the unsigned order too.
  unsigned bits = bitsOf(op.getLhs());
  return {.lhs = extend(regOf(op.getLhs()), bits, true),
          .rhs = extend(regOf(op.getRhs()), bits, true),
          .control = uint8_t(op.getPredicate())};
}

/// Returns the `lhs`, `rhs` and `control` of an If or a Choose. Each of those
/// compares for itself, so the flags never have to outlive an instruction.
Instruction Selector::testOf(Value condition) {
  if (auto comparison = condition.getDefiningOp<arith::CmpIOp>())
    return scalarTest(comparison);
  Reg one = builder.scalar(1);
  return {.lhs = builder.general(And, regOf(condition), one),
          .rhs = one,
          .control = uint8_t(Condition::Equal)};
}

Reg Selector::choose(Instruction test, Reg yes, Reg no) {
  test.opcode = Choose;
  test.extra = yes;
  test.tied = no;
  return builder.add(test);
}

} // namespace opsmith::codegen::x86
