// The part of Encoder for vector and mask registers. Xbyak chooses between the
// encodings of AVX2 and AVX-512 by the operands.
#include "codegen/emit/x86/Encoder.h"

#include "dialect/Assert.h"

#include "llvm/ADT/bit.h"

using Xbyak::Operand;
using Xbyak::Opmask;
using Xbyak::Xmm;
using Xbyak::Ymm;

namespace opsmith::codegen::x86 {

using X = Xbyak::CodeGenerator;
using enum Opcode;

// The signatures of Xbyak's mnemonics, which tell overloads apart.
using Unary = void (X::*)(const Xmm &, const Operand &);
using Binary = void (X::*)(const Xmm &, const Xmm &, const Operand &);
using FloatBinary = void (X::*)(const Xmm &, const Operand &, const Operand &);
using Storing = void (X::*)(const Xbyak::Address &, const Xmm &);
using Comparing = void (X::*)(const Opmask &, const Xmm &, const Operand &,
                              uint8_t);

/// Picks the mnemonic for a size of lane. The last choice is for 8 bytes, and
/// each one before it for half as many: {vcmpps, vcmppd} are for 4 and 8.
template <typename Mnemonic>
static Mnemonic byLane(int laneBytes, std::initializer_list<Mnemonic> choices) {
  constexpr int widestBytes = 8;
  size_t halvings = llvm::countr_zero(unsigned(widestBytes / laneBytes));
  OPSMITH_ASSERT(halvings < choices.size());
  return std::rbegin(choices)[halvings];
}

/// Returns the xmm, ymm or zmm register that covers `bytes`. Its C++ type is
/// Ymm in any case, since every mnemonic takes that. An input that is absent
/// gives register 0, which is then not used.
static Ymm vectorOf(Reg physical, int bytes) {
  int number = std::max(physical - firstVector, 0);
  if (bytes <= segmentBytes)
    return Ymm(number, Operand::XMM, 128);
  return Ymm(number, bytes == 32 ? Operand::YMM : Operand::ZMM, bytes * 8);
}

static Opmask maskOf(Reg physical) { return Opmask(physical - firstMask); }

Encoder::Source Encoder::vectorSource(const Instruction &instruction,
                                      int bytes) const {
  if (instruction.rhs == memory)
    return {addressOf(instruction)};
  return {vectorOf(instruction.rhs, bytes)};
}

void Encoder::encodeLoad(const Instruction &load) {
  Ymm result = vectorOf(load.result, load.bytes);
  Xbyak::Address address = addressOf(load);
  if (load.extra != none && hasMasks) {
    Ymm masked = result | maskOf(load.extra);
    return (this->*byLane<Unary>(load.laneBytes, {&X::vmovdqu8, &X::vmovdqu16,
                                                  &X::vmovups, &X::vmovupd}))(
        load.tied == none ? masked | T_z : masked, address);
  }
  if (load.extra != none) {
    Ymm mask = vectorOf(load.extra, load.bytes);
    return load.laneBytes == 4 ? vmaskmovps(result, mask, address)
                               : vmaskmovpd(result, mask, address);
  }
  // The rest of the register is undefined, so a broadcast serves as a short
  // load.
  switch (load.bytes) {
  case 1:
    return vpbroadcastb(result, address);
  case 2:
    return vpbroadcastw(result, address);
  case 4:
    return vmovss(result, address);
  case 8:
    return vmovsd(result, address);
  default:
    return vmovups(result, address);
  }
}

void Encoder::encodeStore(const Instruction &store) {
  Ymm value = vectorOf(store.lhs, store.bytes);
  Xbyak::Address address = addressOf(store);
  if (store.extra != none && hasMasks)
    return (
        this->*byLane<Storing>(store.laneBytes, {&X::vmovdqu8, &X::vmovdqu16,
                                                 &X::vmovups, &X::vmovupd}))(
        address | maskOf(store.extra), value);
  if (store.extra != none) {
    Ymm mask = vectorOf(store.extra, store.bytes);
    return store.laneBytes == 4 ? vmaskmovps(address, mask, value)
                                : vmaskmovpd(address, mask, value);
  }
  switch (store.bytes) {
  case 1:
    return vpextrb(address, value, 0);
  case 2:
    return vpextrw(address, value, 0);
  case 4:
    return vmovss(address, value);
  case 8:
    return vmovsd(address, value);
  default:
    return store.opcode == Stream ? vmovntps(address, value)
                                  : vmovups(address, value);
  }
}

void Encoder::encodeBroadcast(const Instruction &broadcast) {
  Ymm result = vectorOf(broadcast.result, broadcast.bytes);
  if (broadcast.laneBytes < segmentBytes)
    return (this->*byLane<Unary>(broadcast.laneBytes,
                                 {&X::vpbroadcastb, &X::vpbroadcastw,
                                  &X::vbroadcastss, &X::vpbroadcastq}))(
        result, vectorSource(broadcast, segmentBytes));
  bool isSegment = broadcast.laneBytes == segmentBytes;
  if (broadcast.rhs != memory) {
    Ymm source = vectorOf(broadcast.rhs, broadcast.bytes);
    // These immediates pick the segments 0, 0, 0, 0 and 0, 1, 0, 1.
    constexpr uint8_t repeatFirst = 0, repeatFirstTwo = 0b01'00'01'00;
    return hasMasks ? vshuff32x4(result, source, source,
                                 isSegment ? repeatFirst : repeatFirstTwo)
                    : vperm2f128(result, source, source, repeatFirst);
  }
  Xbyak::Address address = addressOf(broadcast);
  if (!isSegment)
    return vbroadcastf64x4(Xbyak::Zmm(result.getIdx()), address);
  hasMasks ? vbroadcastf32x4(result, address) : vbroadcastf128(result, address);
}

void Encoder::encodeVectorShift(const Instruction &shift) {
  Ymm result = vectorOf(shift.result, shift.bytes),
      lhs = vectorOf(shift.lhs, shift.bytes);
  // The tables have a row for each opcode, and columns for 4 and 8 bytes. Only
  // AVX-512 could shift 8 bytes with their sign, so the selector never asks.
  int kind = int(shift.opcode) - int(ShiftLeft), isWide = shift.laneBytes == 8;
  if (shift.rhs == immediate) {
    static constexpr void (X::*alike[][2])(const Xmm &, const Operand &,
                                           uint8_t) = {
        {&X::vpslld, &X::vpsllq}, {&X::vpsrld, &X::vpsrlq}, {&X::vpsrad}};
    return (this->*alike[kind][isWide])(result, lhs, shift.constant);
  }
  static constexpr Binary each[][2] = {
      {&X::vpsllvd, &X::vpsllvq}, {&X::vpsrlvd, &X::vpsrlvq}, {&X::vpsravd}};
  (this->*each[kind][isWide])(result, lhs, vectorSource(shift, shift.bytes));
}

void Encoder::encodeCast(const Instruction &cast) {
  if (cast.opcode == NarrowFloat) {
    Ymm result = vectorOf(cast.result, cast.bytes / 2),
        source = vectorOf(cast.rhs, cast.bytes);
    constexpr uint8_t currentRounding = 4;
    return cast.laneBytes == 4 ? vcvtps2ph(result, source, currentRounding)
                               : vcvtpd2ps(result, source);
  }
  Unary widen =
      cast.opcode == WidenFloat
          ? byLane<Unary>(cast.laneBytes, {&X::vcvtph2ps, &X::vcvtps2pd})
      : cast.opcode == ZeroExtend
          ? byLane<Unary>(cast.laneBytes,
                          {&X::vpmovzxbw, &X::vpmovzxwd, &X::vpmovzxdq})
          : byLane<Unary>(cast.laneBytes,
                          {&X::vpmovsxbw, &X::vpmovsxwd, &X::vpmovsxdq});
  (this->*widen)(vectorOf(cast.result, cast.bytes),
                 vectorSource(cast, cast.bytes / 2));
}

void Encoder::encodeMask(const Instruction &instruction) {
  if (instruction.opcode == Store)
    return kmovq(addressOf(instruction), maskOf(instruction.lhs));
  Opmask result = maskOf(instruction.result);
  auto compare = [&](std::initializer_list<Comparing> choices,
                     uint8_t predicate) {
    (this->*byLane(instruction.laneBytes, choices))(
        result, vectorOf(instruction.lhs, instruction.bytes),
        vectorSource(instruction, instruction.bytes), predicate);
  };
  switch (instruction.opcode) {
  case Move:
    if (instruction.rhs == immediate)
      return kxorq(result, result, result);
    if (instruction.rhs == memory)
      return kmovq(result, addressOf(instruction));
    return kmovq(result, maskOf(instruction.rhs));
  case And:
    return kandq(result, maskOf(instruction.lhs), maskOf(instruction.rhs));
  case Or:
    return korq(result, maskOf(instruction.lhs), maskOf(instruction.rhs));
  case Xor:
    return kxorq(result, maskOf(instruction.lhs), maskOf(instruction.rhs));
  case CompareFloat:
    return compare({&X::vcmpps, &X::vcmppd}, instruction.control);
  default:
    OPSMITH_ASSERT(instruction.opcode == Compare);
    // These are the immediates of vpcmp, in the order of Condition.
    enum : uint8_t { Eq = 0, Lt = 1, Le = 2, Ne = 4, Ge = 5, Gt = 6 };
    static constexpr uint8_t predicates[] = {Eq, Ne, Lt, Le, Gt,
                                             Ge, Lt, Le, Gt, Ge};
    if (Condition(instruction.control) >= Condition::Below)
      return compare({&X::vpcmpub, &X::vpcmpuw, &X::vpcmpud, &X::vpcmpuq},
                     predicates[instruction.control]);
    return compare({&X::vpcmpb, &X::vpcmpw, &X::vpcmpd, &X::vpcmpq},
                   predicates[instruction.control]);
  }
}

void Encoder::encodeShuffle(const Instruction &instruction) {
  int bytes = instruction.bytes, laneBytes = instruction.laneBytes;
  uint8_t control = instruction.control;
  Ymm result = vectorOf(instruction.result, bytes),
      lhs = vectorOf(instruction.lhs, bytes);
  Source rhs = vectorSource(instruction, bytes);
  switch (instruction.opcode) {
  case Blend:
    if (hasMasks)
      return (this->*byLane<Binary>(laneBytes, {&X::vpblendmb, &X::vpblendmw,
                                                &X::vblendmps, &X::vblendmpd}))(
          result | maskOf(instruction.extra), lhs, rhs);
    if (laneBytes < 4)
      return vpblendvb(result, lhs, rhs, vectorOf(instruction.extra, bytes));
    return vblendvps(result, lhs, rhs, vectorOf(instruction.extra, bytes));
  case BlendWords:
    return vblendps(result, lhs, rhs, control);
  case Broadcast:
    return encodeBroadcast(instruction);
  case ShuffleWords:
    return vshufps(result, lhs, rhs, control);
  case UnpackLow:
    return vunpcklps(result, lhs, rhs);
  case UnpackHigh:
    return vunpckhps(result, lhs, rhs);
  case ShuffleSegments: {
    if (hasMasks)
      return vshuff32x4(result, lhs, rhs, control);
    // vperm2f128 has four bits for each half of the result, and numbers the
    // segments of `rhs` on from those of `lhs`.
    int low = control & 1, high = 2 + (control >> 1);
    return vperm2f128(result, lhs, rhs, low | high << 4);
  }
  case ShuffleBytes:
    return vpshufb(result, lhs, rhs);
  case Permute:
    return laneBytes == 4 ? vpermps(result, lhs, rhs)
                          : vpermw(result, lhs, rhs);
  default:
    OPSMITH_ASSERT(instruction.opcode == PermutePair);
    return laneBytes == 4 ? vpermt2ps(result, lhs, rhs)
                          : vpermt2w(result, lhs, rhs);
  }
}

void Encoder::encodeVector(const Instruction &instruction) {
  int bytes = instruction.bytes, laneBytes = instruction.laneBytes;
  Ymm result = vectorOf(instruction.result, bytes),
      lhs = vectorOf(instruction.lhs, bytes);
  auto rhs = [&] { return vectorSource(instruction, bytes); };
  auto binary = [&](std::initializer_list<Binary> choices) {
    (this->*byLane(laneBytes, choices))(result, lhs, rhs());
  };
  auto floats = [&](FloatBinary single, FloatBinary twice) {
    (this->*(laneBytes == 4 ? single : twice))(result, lhs, rhs());
  };
  switch (instruction.opcode) {
  case Store:
  case Stream:
    return encodeStore(instruction);
  case Load:
    return encodeLoad(instruction);
  case Move:
    if (instruction.rhs != immediate)
      return vmovaps(result, rhs());
    // The only immediate is zero, and writing an xmm clears all above it.
    result = vectorOf(instruction.result, segmentBytes);
    return vxorps(result, result, result);
  case ToVector:
    return vmovq(vectorOf(instruction.result, segmentBytes),
                 Xbyak::Reg64(instruction.rhs));
  case Add:
    return binary({&X::vpaddb, &X::vpaddw, &X::vpaddd, &X::vpaddq});
  case Subtract:
    return binary({&X::vpsubb, &X::vpsubw, &X::vpsubd, &X::vpsubq});
  case Multiply:
    return vpmulld(result, lhs, rhs());
  case Min:
    return vpminsd(result, lhs, rhs());
  case Max:
    return vpmaxsd(result, lhs, rhs());
  case And:
    return vandps(result, lhs, rhs());
  case Or:
    return vorps(result, lhs, rhs());
  case Xor:
    return vxorps(result, lhs, rhs());
  case ShiftLeft:
  case ShiftRight:
  case ShiftRightSigned:
    return encodeVectorShift(instruction);
  case Compare:
    if (Condition(instruction.control) == Condition::Equal)
      return binary({&X::vpcmpeqb, &X::vpcmpeqw, &X::vpcmpeqd, &X::vpcmpeqq});
    return binary({&X::vpcmpgtb, &X::vpcmpgtw, &X::vpcmpgtd, &X::vpcmpgtq});
  case ZeroExtend:
  case SignExtend:
  case WidenFloat:
  case NarrowFloat:
    return encodeCast(instruction);
  case AddFloat:
    return floats(&X::vaddps, &X::vaddpd);
  case SubtractFloat:
    return floats(&X::vsubps, &X::vsubpd);
  case MultiplyFloat:
    return floats(&X::vmulps, &X::vmulpd);
  case DivideFloat:
    return floats(&X::vdivps, &X::vdivpd);
  case MinFloat:
    return floats(&X::vminps, &X::vminpd);
  case MaxFloat:
    return floats(&X::vmaxps, &X::vmaxpd);
  case SquareRoot:
    return laneBytes == 4 ? vsqrtps(result, rhs()) : vsqrtpd(result, rhs());
  case Fma:
    return binary({&X::vfmadd231ps, &X::vfmadd231pd});
  case PairDot:
    return vdpbf16ps(result, lhs, rhs());
  case CompareFloat:
    return laneBytes == 4 ? vcmpps(result, lhs, rhs(), instruction.control)
                          : vcmppd(result, lhs, rhs(), instruction.control);
  default:
    return encodeShuffle(instruction);
  }
}

} // namespace opsmith::codegen::x86
