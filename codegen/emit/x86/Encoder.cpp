#include "codegen/emit/x86/Encoder.h"

#include "dialect/Assert.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using Xbyak::Label;
using Xbyak::Operand;
using Xbyak::Reg64;

namespace opsmith::codegen::x86 {

static constexpr int64_t pageBytes = 4096;
/// A loop starts at a multiple of this, so that its first fetch is a full one.
static constexpr size_t loopAlignment = 16;
static constexpr int calleeSaved[] = {Operand::RBX, Operand::RBP, Operand::R12,
                                      Operand::R13, Operand::R14, Operand::R15};

Xbyak::Address Encoder::addressOf(const Instruction &instruction,
                                  int bytes) const {
  const Address &address = instruction.address;
  Xbyak::AddressFrame frame(bytes * 8, instruction.broadcasts);
  if (address.base == poolBase)
    return frame[rip + *pool + address.displacement];
  Xbyak::RegExp sum = address.base == frameBase ? rsp : Reg64(address.base);
  if (address.index != none)
    sum = sum + Reg64(address.index) * address.scale;
  return frame[sum + Xbyak::RegExp(size_t(int64_t(address.displacement)))];
}

Encoder::Source Encoder::generalSource(const Instruction &instruction) const {
  if (instruction.rhs == memory)
    return {addressOf(instruction, generalBytes)};
  return {Reg64(instruction.rhs)};
}

void Encoder::alignTo(size_t bytes) {
  nop(llvm::alignTo(getSize(), bytes) - getSize());
}

/// Aligns the stack for whole vectors, and makes room for the slots. The stack
/// pointer from before that is kept just above them, for `leaveFrame`.
void Encoder::enterFrame() {
  for (int saved : calleeSaved)
    push(Reg64(saved));
  mov(rax, rsp);
  and_(rsp, -uint32_t(Text::alignment));
  // A large frame touches each page in turn, so that it cannot skip the stack's
  // guard page.
  constexpr int64_t stride = pageBytes - Text::alignment;
  for (int64_t rest =
           int64_t(llvm::alignTo(frameBytes + generalBytes, Text::alignment));
       rest > 0; rest -= stride) {
    sub(rsp, std::min(rest, stride));
    mov(qword[rsp], rax);
  }
  mov(qword[rsp + frameBytes], rax);
}

void Encoder::leaveFrame() {
  mov(rsp, qword[rsp + frameBytes]);
  for (int saved : llvm::reverse(calleeSaved))
    pop(Reg64(saved));
  vzeroupper();
  ret();
}

void Encoder::copyRhs(const Reg64 &target, const Instruction &instruction) {
  if (instruction.rhs == immediate)
    mov(target, int64_t(instruction.constant));
  else
    mov(target, generalSource(instruction));
}

void Encoder::compare(const Instruction &instruction) {
  if (instruction.rhs == immediate)
    cmp(Reg64(instruction.lhs), instruction.constant);
  else
    cmp(Reg64(instruction.lhs), generalSource(instruction));
}

void Encoder::jumpIf(Condition condition, const Label &label) {
  using X = CodeGenerator;
  static constexpr void (X::*jumps[])(const Label &, LabelType) = {
      &X::je,  &X::jne, &X::jl,  &X::jle, &X::jg,
      &X::jge, &X::jb,  &X::jbe, &X::ja,  &X::jae};
  (this->*jumps[int(condition)])(label, T_NEAR);
}

void Encoder::encodeMarker(const Instruction &marker) {
  if (marker.opcode == Opcode::Loop || marker.opcode == Opcode::If)
    scopes.emplace_back();
  Scope &scope = scopes.back();
  switch (marker.opcode) {
  case Opcode::Loop:
    if (bool mayBeEmpty = !marker.control; mayBeEmpty) {
      compare(marker);
      jumpIf(Condition::GreaterOrEqual, scope.end);
    }
    alignTo(loopAlignment);
    return L(scope.inner);
  case Opcode::If:
    compare(marker);
    return jumpIf(Condition(marker.control), scope.inner);
  case Opcode::Else:
    scope.hasElse = true;
    jmp(scope.end, T_NEAR);
    return L(scope.inner);
  case Opcode::EndLoop:
    compare(marker);
    jl(scope.inner);
    break;
  default:
    OPSMITH_ASSERT(marker.opcode == Opcode::EndIf);
    if (!scope.hasElse)
      L(scope.inner);
  }
  L(scope.end);
  scopes.pop_back();
}

void Encoder::encodeShift(const Instruction &instruction) {
  auto shift = [&](const Reg64 &target, const auto &count) {
    if (instruction.opcode == Opcode::ShiftLeft)
      shl(target, count);
    else if (instruction.opcode == Opcode::ShiftRight)
      shr(target, count);
    else
      sar(target, count);
  };
  Reg64 result(instruction.result), lhs(instruction.lhs);
  if (instruction.rhs == immediate) {
    if (result != lhs)
      mov(result, lhs);
    return shift(result, instruction.constant & (generalBits - 1));
  }
  // A count that is not constant must be in cl, so rdx keeps rcx meanwhile.
  mov(rax, lhs);
  copyRhs(rdx, instruction);
  xchg(rcx, rdx);
  shift(rax, cl);
  mov(rcx, rdx);
  mov(result, rax);
}

/// x86 overwrites the first operand of these, so `lhs` is first copied to the
/// result, unless an imul or a lea can take three operands.
void Encoder::encodeArithmetic(const Instruction &instruction) {
  Reg64 result(instruction.result), lhs(instruction.lhs);
  bool isConstant = instruction.rhs == immediate;
  if (instruction.opcode == Opcode::Multiply && isConstant)
    return imul(result, lhs, instruction.constant);
  if (instruction.opcode == Opcode::Add && result != lhs &&
      instruction.rhs != memory)
    return lea(result,
               addressOf({.address = {instruction.lhs,
                                      isConstant ? none : instruction.rhs, 1,
                                      isConstant ? instruction.constant : 0}}));

  // That copy must not overwrite `rhs` or a register of its address.
  bool spoilsRhs = result != lhs && (instruction.rhs == instruction.result ||
                                     instruction.rhs == memory);
  Reg64 target = spoilsRhs ? rax : result;
  if (target != lhs)
    mov(target, lhs);
  auto apply = [&](const auto &rhs) {
    switch (instruction.opcode) {
    case Opcode::Add:
      return add(target, rhs);
    case Opcode::Subtract:
      return sub(target, rhs);
    case Opcode::And:
      return and_(target, rhs);
    case Opcode::Or:
      return or_(target, rhs);
    default:
      OPSMITH_ASSERT(instruction.opcode == Opcode::Xor);
      return xor_(target, rhs);
    }
  };
  if (instruction.opcode == Opcode::Multiply)
    imul(target, generalSource(instruction));
  else if (isConstant)
    apply(uint32_t(instruction.constant));
  else
    apply(generalSource(instruction));
  if (spoilsRhs)
    mov(result, rax);
}

void Encoder::encodeGeneral(const Instruction &instruction) {
  using X = CodeGenerator;
  static constexpr void (X::*moves[])(const Xbyak::Reg &, const Operand &) = {
      &X::cmove,  &X::cmovne, &X::cmovl,  &X::cmovle, &X::cmovg,
      &X::cmovge, &X::cmovb,  &X::cmovbe, &X::cmova,  &X::cmovae};
  static constexpr void (X::*prefetches[])(const Xbyak::Address &) = {
      &X::prefetchnta, &X::prefetcht2, &X::prefetcht1, &X::prefetcht0};
  int bytes = instruction.bytes;
  // An opcode that lacks one of these gets rax for it, and does not use it.
  Reg64 result(std::max(instruction.result, 0)),
      lhs(std::max(instruction.lhs, 0));
  switch (instruction.opcode) {
  case Opcode::Return:
    copyRhs(rax, instruction);
    return leaveFrame();
  case Opcode::Store:
    return mov(addressOf(instruction), lhs.changeBit(bytes * 8));
  case Opcode::Prefetch:
    return (this->*prefetches[instruction.control])(addressOf(instruction));
  case Opcode::Fence:
    return mfence();
  case Opcode::Move:
    return copyRhs(result, instruction);
  case Opcode::Load:
    if (bytes < 4)
      return movzx(result, addressOf(instruction, bytes));
    return mov(result.changeBit(bytes * 8), addressOf(instruction));
  case Opcode::ToGeneral:
    return vmovq(result, Xbyak::Xmm(instruction.rhs - firstVector));
  case Opcode::MultiplyHigh:
    copyRhs(rax, instruction);
    mul(lhs);
    return mov(result, rdx);
  case Opcode::Divide:
    // div works on rdx:rax, and the result's register is free for the divisor.
    mov(rax, lhs);
    copyRhs(result, instruction);
    xor_(edx, edx);
    div(result);
    return mov(result, rax);
  case Opcode::ShiftLeft:
  case Opcode::ShiftRight:
  case Opcode::ShiftRightSigned:
    return encodeShift(instruction);
  case Opcode::Choose:
    compare(instruction);
    return (this->*moves[instruction.control])(result,
                                               Reg64(instruction.extra));
  default:
    return encodeArithmetic(instruction);
  }
}

void Encoder::append(const Function &function, std::vector<Symbol> &symbols) {
  hasMasks = function.isa == Isa::Avx512;
  frameBytes = function.frameBytes;
  alignTo(Text::alignment);
  Label constants;
  L(constants);
  pool = &constants;
  if (!function.pool.empty())
    symbols.push_back(
        {function.name + ".constants", getSize(), function.pool.size(), false});
  db(reinterpret_cast<const uint8_t *>(function.pool.data()),
     function.pool.size());

  alignTo(Text::alignment);
  size_t start = getSize();
  enterFrame();
  for (const Instruction &instruction : function.code) {
    if (instruction.isMarker())
      encodeMarker(instruction);
    else if (instruction.bank == Bank::General)
      encodeGeneral(instruction);
    else if (instruction.bank == Bank::Mask)
      encodeMask(instruction);
    else
      encodeVector(instruction);
  }
  symbols.push_back({function.name, start, getSize() - start, true});
}

namespace {
/// The code only passes through here, so it needs no pages of its own.
struct HeapAllocator : Xbyak::Allocator {
  uint8_t *alloc(size_t size) override { return new uint8_t[size]; }
  void free(uint8_t *bytes) override { delete[] bytes; }
  bool useProtect() const override { return false; }
};
} // namespace

llvm::Expected<Text> encode(llvm::ArrayRef<Function> functions) {
  Xbyak::ClearError();
  HeapAllocator allocator;
  Encoder encoder(allocator);
  Text text;
  for (const Function &function : functions)
    encoder.append(function, text.symbols);
  encoder.ready();
  if (int error = Xbyak::GetError())
    return llvm::createStringError(Xbyak::ConvertErrorToString(error));
  text.bytes.assign(encoder.getCode<const char *>(), encoder.getSize());
  return text;
}

} // namespace opsmith::codegen::x86
