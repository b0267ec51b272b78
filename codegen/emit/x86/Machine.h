// The emitter's own IR: a flat list of x86 operations, in SSA form until
// registers are allocated.
#pragma once

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace opsmith::codegen::x86 {

/// The value is the bytes in a vector register.
enum class Isa : uint8_t { Avx2 = 32, Avx512 = 64 };

/// The least that a vector operation covers, and a shuffle's natural unit.
inline constexpr int blockBytes = 16;

enum class Bank : uint8_t { General, Vector, Mask };
inline constexpr int bankCount = 3;

/// A virtual register, or after allocation a physical one. What lies above the
/// bits or lanes of its value is undefined.
using Reg = int32_t;
inline constexpr Reg none = -1;
/// As `rhs`, these stand for the instruction's `address` and `constant`.
inline constexpr Reg memory = -2, immediate = -3;
/// The bases of the addresses of constants, and of spilled values.
inline constexpr Reg poolBase = -4, frameBase = -5;

/// Physical registers are numbered on from bank to bank, each in x86's order.
inline constexpr Reg firstVector = 16, firstMask = 48, physicalCount = 56;

struct Address {
  Reg base = none, index = none;
  int32_t scale = 1, displacement = 0;

  bool operator==(const Address &) const = default;
};

/// In the order of arith's predicates.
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

/// An operation with one input takes it as `rhs`.
enum class Opcode : uint8_t {
  // Markers. They nest, and each has an Edge.
  Loop,     ///< Its first carried value counts to `rhs`. `control`: not empty.
  EndLoop,  ///< Repeats while the counter is less than `rhs`.
  ExitLoop, ///< Names the loop's results.
  If,       ///< Skips its first branch if `lhs` and `rhs` meet `control`.
  Else,
  EndIf,

  // With effects.
  Return,
  Store,    ///< Of `lhs`, under the mask `extra` if there is one.
  Stream,   ///< A store that passes the cache by.
  Prefetch, ///< `control` is LLVM's locality.
  Fence,

  Move, ///< A whole register, from anywhere.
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
  Choose,  ///< `extra` if `lhs` and `rhs` meet `control`, and else `tied`.
  Compare, ///< AVX2 knows only Equal and Greater.
  ZeroExtend,
  SignExtend, ///< From half of `lane`.

  AddFloat,
  SubtractFloat,
  MultiplyFloat,
  DivideFloat,
  MinFloat,
  MaxFloat,
  SquareRoot,
  Fma,
  PairDot,      ///< They add to `tied`.
  CompareFloat, ///< `control` is the predicate of vcmpps.
  WidenFloat,
  NarrowFloat, ///< `lane` and `bytes` are of the wider side.

  Blend,        ///< `rhs` under the mask `extra`, and else `lhs`.
  BlendWords,   ///< vblendps
  Broadcast,    ///< Repeats the first `lane` bytes.
  ShuffleWords, ///< vshufps
  UnpackLow,
  UnpackHigh,
  ShuffleBlocks, ///< vperm2f128 or vshuff32x4
  ShuffleBytes,  ///< vpshufb
  Permute,       ///< The lanes of `rhs` that `lhs` numbers.
  PermutePair,   ///< The lanes of `tied` and `rhs` that `lhs` numbers.
};

struct Instruction {
  Opcode opcode;
  /// Of the result, or of what is stored.
  Bank bank = Bank::General;
  /// The size of the operation, and of one lane.
  int bytes = 8, lane = 8;
  /// `tied` is overwritten by the result. Only `rhs` may be in memory.
  Reg tied = none, lhs = none, rhs = none, extra = none;
  uint8_t control = 0;
  Address address;
  int32_t constant = 0;
  /// Whether one lane in memory serves all.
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

/// What a marker defines, all at once: each of `to` becomes one of `from`. A
/// value of `to` is among `from` at its own position only.
struct Edge {
  llvm::SmallVector<Reg, 0> to, from;
};

/// What is known of a virtual register.
struct Virtual {
  Bank bank;
  /// A constant has no instruction, and is fetched wherever it is needed.
  bool isConstant = false, isZero = false;
  /// Negative for a constant that an instruction can hold as an immediate.
  int32_t poolOffset = -1;
  /// A general register holds their sum. A constant has no term.
  Reg term = none;
  int64_t addend = 0;

  bool isImmediate() const { return isConstant && poolOffset < 0; }
};

inline constexpr unsigned mostArguments = 4;

struct Function {
  std::string name;
  Isa isa;
  llvm::SmallVector<Reg, 0> arguments;
  std::vector<Instruction> code;
  std::vector<Edge> edges;
  std::vector<Virtual> virtuals;
  std::string pool;
  int64_t frameBytes = 0;

  int vectorBytes() const { return int(isa); }
  int registerBytes(Bank bank) const {
    return bank == Bank::Vector ? vectorBytes() : 8;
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
