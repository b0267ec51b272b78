// The emitter's own IR: a flat list of x86 operations, in SSA form until
// registers are allocated. It has no basic blocks. Instead, markers in the list
// open and close each loop and branch. This loop sums eight vectors:
//
//   Loop      to 64      (i, sum) <- (0, zeros)
//     x     = Load [base + i * 4]
//     total = AddFloat sum, x
//     next  = Add i, 8
//   EndLoop   to 64      (i, sum) <- (next, total)
//   ExitLoop             (result) <- (sum)
//
// Each arrow is the marker's Edge, which stands for SSA's phi nodes.
#pragma once

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace opsmith::codegen::x86 {

/// Each instruction set has the value of the bytes in its vector registers.
enum class Isa : uint8_t { Avx2 = 32, Avx512 = 64 };

/// A segment is 128 aligned bits of a vector register. No vector operation
/// covers less, and many shuffles cannot move data from one to another.
inline constexpr int segmentBytes = 16;
/// A general register and a mask register both have this size.
inline constexpr int generalBytes = 8, generalBits = 64;

/// A bank is a kind of register. Only AVX-512 has mask registers.
enum class Bank : uint8_t { General, Vector, Mask };
inline constexpr int bankCount = 3;

/// A virtual register, or after allocation a physical one. What lies above the
/// bits or lanes of its value is undefined.
using Reg = int32_t;
inline constexpr Reg none = -1;
/// As `rhs`, these stand for the instruction's `address` and `constant`.
inline constexpr Reg memory = -2, immediate = -3;
/// As the base of an address, these stand for the function's pool of constants
/// and for its stack frame.
inline constexpr Reg poolBase = -4, frameBase = -5;

/// Physical registers are numbered on from bank to bank, each in x86's order.
inline constexpr Reg firstGeneral = 0, firstVector = 16, firstMask = 48,
                     physicalCount = 56;

struct Address {
  Reg base = none, index = none;
  int32_t scale = 1, displacement = 0;

  bool operator==(const Address &) const = default;
};

/// Compares two integers; Below and Above take them as unsigned. The order is
/// that of arith's predicates, so that one can be cast to the other.
enum class Condition : uint8_t {
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Below,
  BelowOrEqual,
  Above,
  AboveOrEqual
};

/// An operation with one input takes it as `rhs`. The order matters, since
/// groups of opcodes are recognised by their range.
enum class Opcode : uint8_t {
  // These are the markers. They nest, and each has an Edge.

  /// The first value of its edge is a counter, which runs up to `rhs`.
  /// `control` is 1 if the loop is known to have at least one iteration.
  Loop,
  EndLoop,  ///< Repeats while the counter is less than `rhs`.
  ExitLoop, ///< Names the loop's results.
  If,       ///< Skips its first branch if `lhs` and `rhs` meet `control`.
  Else,
  EndIf,

  // These have an effect, and no result.
  Return,
  Store,    ///< Stores `lhs`, under the mask `extra` if there is one.
  Stream,   ///< Stores `lhs`, and passes the cache by.
  Prefetch, ///< `control` is LLVM's locality.
  Fence,

  // All the rest are pure: they have a result, and no effect.
  Move, ///< Fills a whole register from `rhs`, wherever that is.
  Load, ///< Lanes outside the mask `extra` are those of `tied`, or zero.
  ToVector,
  ToGeneral,

  Add,
  Subtract,
  Multiply,
  MultiplyHigh,
  Divide,
  Min,
  Max,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  ShiftRightSigned,
  Choose,  ///< Is `extra` if `lhs` and `rhs` meet `control`, and else `tied`.
  Compare, ///< AVX2 knows only Equal and Greater.
  ZeroExtend, ///< Doubles the size of each lane, to `laneBytes`.
  SignExtend, ///< Does the same, and keeps the sign.

  AddFloat,
  SubtractFloat,
  MultiplyFloat,
  DivideFloat,
  MinFloat,
  MaxFloat,
  SquareRoot,
  Fma,          ///< Adds the product to `tied`.
  PairDot,      ///< Adds the products of pairs of bfloat16 to `tied`.
  CompareFloat, ///< `control` is the predicate of vcmpps.
  WidenFloat,
  NarrowFloat, ///< `laneBytes` and `bytes` are of the wider side.

  Blend,           ///< Takes `rhs` under the mask `extra`, and else `lhs`.
  BlendWords,      ///< Is vblendps, with the mask in `control`.
  Broadcast,       ///< Repeats the first `laneBytes` bytes.
  ShuffleWords,    ///< Is vshufps.
  UnpackLow,       ///< Is vunpcklps.
  UnpackHigh,      ///< Is vunpckhps.
  ShuffleSegments, ///< Is vshuff32x4, or what vperm2f128 can do of that.
  ShuffleBytes,    ///< Is vpshufb.
  Permute,         ///< Takes the lanes of `rhs` that `lhs` numbers.
  PermutePair,     ///< Takes the lanes of `tied` and `rhs` that `lhs` numbers.
};

struct Instruction {
  Opcode opcode;
  /// The bank of the result, or of the value that is stored.
  Bank bank = Bank::General;
  /// The size of the operation, and of one lane.
  int bytes = generalBytes, laneBytes = generalBytes;
  /// The inputs. x86 overwrites `tied` with the result, so the allocator gives
  /// both one register. Only `rhs` may be in memory.
  Reg tied = none, lhs = none, rhs = none, extra = none;
  /// A Condition, or the instruction's immediate byte, as its opcode says.
  uint8_t control = 0;
  Address address;
  int32_t constant = 0;
  /// Whether `address` holds one element, which AVX-512 repeats in all lanes.
  bool broadcasts = false;
  Reg result = none;
  /// A marker's position in `Function::edges`.
  int edge = -1;

  bool operator==(const Instruction &) const = default;
  std::array<Reg, 6> inputs() const {
    return {tied, lhs, rhs, extra, address.base, address.index};
  }
  bool isMarker() const { return opcode <= Opcode::EndIf; }
  bool isPure() const { return opcode >= Opcode::Move; }
  bool isCommutative() const;
  /// How much it would read if `rhs` were in memory, or 0 if it may not be.
  int memoryBytes() const;
};

/// The values that a marker defines: each of `to` becomes the one of `from` at
/// the same position, all at once. A value of `to` may be among `from` at its
/// own position only, so writing one to the stack cannot spoil another's
/// source.
struct Edge {
  llvm::SmallVector<Reg, 0> to, from;
};

/// What is known of a virtual register.
struct Virtual {
  Bank bank;
  /// A constant has no instruction, and is fetched wherever it is needed.
  bool isConstant = false, isZero = false;
  /// Where a constant lies in the pool. It is negative for one that is small
  /// enough to be an immediate.
  int32_t poolOffset = -1;
  /// A general register holds `term + addend`, so an address can use `term` and
  /// take `addend` into its displacement. A constant has no term.
  Reg term = none;
  int64_t addend = 0;

  bool isImmediate() const { return isConstant && poolOffset < 0; }
};

/// No entry point of a kernel has more, and all of them come in registers.
inline constexpr unsigned mostArguments = 4;

struct Function {
  std::string name;
  Isa isa;
  llvm::SmallVector<Reg, 0> arguments;
  std::vector<Instruction> code;
  std::vector<Edge> edges;
  std::vector<Virtual> virtuals;
  /// The bytes of the constants, which are placed just before the code.
  std::string pool;
  int64_t frameBytes = 0;

  int vectorBytes() const { return int(isa); }
  int vectorRegisters() const { return isa == Isa::Avx512 ? 32 : 16; }
  int registerBytes(Bank bank) const {
    return bank == Bank::Vector ? vectorBytes() : generalBytes;
  }

  template <typename Visit>
  void forEachUse(const Instruction &instruction, Visit visit) const {
    for (Reg input : instruction.inputs())
      if (input >= 0)
        visit(input);
    if (instruction.isMarker())
      for (Reg source : edges[instruction.edge].from)
        visit(source);
  }
};

} // namespace opsmith::codegen::x86
