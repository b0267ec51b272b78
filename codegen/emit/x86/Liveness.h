#pragma once

#include "codegen/emit/x86/Instruction.h"

#include "llvm/ADT/BitVector.h"

namespace opsmith::codegen::x86 {

using PerBank = std::array<int, bankCount>;

/// Where the values of a function are needed. A position is an instruction's
/// number.
struct Liveness {
  explicit Liveness(const Function &function);

  struct Life {
    /// The value is needed only between these positions. One that a loop uses
    /// from outside lives to the end of that loop, for the next iteration.
    /// Arguments and constants are there from the start, at -1.
    int first = -1, last = -1;
    llvm::SmallVector<int, 4> uses;
  };

  struct Marker {
    llvm::BitVector liveAfter;
    /// For a Loop or an If, this is the position of its EndLoop or EndIf.
    int end = 0;
    /// These are the values that a loop uses, but that are defined before it.
    llvm::SmallVector<Reg, 0> invariants;
    /// A loop needs this many registers for what it carries and computes.
    PerBank pressure{};
  };

  struct Position {
    /// A bit for each of the instruction's inputs that it is the last to use.
    uint8_t deaths = 0;
    uint8_t loopDepth = 0;
  };

  /// These are indexed by register, by edge and by position.
  std::vector<Life> lives;
  std::vector<Marker> markers;
  std::vector<Position> positions;

private:
  void findUses(const Function &function);
  void findDeaths(const Function &function);
};

} // namespace opsmith::codegen::x86
