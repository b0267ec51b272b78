#pragma once

#include "codegen/emit/x86/Machine.h"

#include "llvm/ADT/BitVector.h"

namespace opsmith::codegen::x86 {

using PerBank = std::array<int, bankCount>;

/// Where the values of a function are needed. A position is an instruction's
/// number.
struct Liveness {
  explicit Liveness(const Function &function);

  struct Life {
    /// No path from the definition to a use leaves these positions. Arguments
    /// and constants are there from the start.
    int first = -1, last = -1;
    llvm::SmallVector<int, 4> uses;
  };

  struct Marker {
    llvm::BitVector liveAfter;
    /// The position of the EndLoop or EndIf.
    int end = 0;
    /// Of a loop: the values from outside that it uses, and the most of its own
    /// that live at once.
    llvm::SmallVector<Reg, 0> invariants;
    PerBank pressure{};
  };

  struct Point {
    /// A bit for each of the instruction's inputs that it is the last to use.
    uint8_t deaths = 0;
    uint8_t loopDepth = 0;
  };

  /// By register, by edge and by position.
  std::vector<Life> lives;
  std::vector<Marker> markers;
  std::vector<Point> points;

private:
  void findUses(const Function &function);
  void findDeaths(const Function &function);
};

} // namespace opsmith::codegen::x86
