#include "codegen/emit/x86/Instruction.h"

#include "llvm/ADT/STLExtras.h"

namespace opsmith::codegen::x86 {

using enum Opcode;

bool Instruction::isCommutative() const {
  return llvm::is_contained({Add, Multiply, Min, Max, And, Or, Xor, AddFloat,
                             MultiplyFloat, Fma, PairDot},
                            opcode);
}

int Instruction::memoryBytes() const {
  switch (opcode) {
  case ToVector:
  case ToGeneral:
  case NarrowFloat:
    return 0;
  case And:
  case Or:
  case Xor:
    return bank == Bank::Mask ? 0 : bytes;
  case ZeroExtend:
  case SignExtend:
  case WidenFloat:
    return bytes / 2;
  case Broadcast:
    return laneBytes;
  default:
    return bytes;
  }
}

} // namespace opsmith::codegen::x86
