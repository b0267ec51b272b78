#include "codegen/emit/x86/Liveness.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace opsmith::codegen::x86 {

using enum Opcode;

namespace {

/// A set of values that knows how many of each bank it has.
struct LiveSet {
  explicit LiveSet(const Function &function)
      : virtuals(function.virtuals), bits(virtuals.size()) {}

  void set(Reg reg, bool isLive) {
    counts[int(virtuals[reg].bank)] += int(isLive) - int(bits.test(reg));
    bits[reg] = isLive;
  }

  ArrayRef<Virtual> virtuals;
  BitVector bits;
  PerBank counts{};
};

/// A loop that the backward walk is in.
struct OpenLoop {
  /// `through` counts the values that live from one iteration to the next
  /// without being carried, and `peak` the most that live at any one position.
  PerBank through, peak;

  void note(const PerBank &counts) {
    for (auto [most, count] : zip(peak, counts))
      most = std::max(most, count);
  }
};

} // namespace

Liveness::Liveness(const Function &function)
    : lives(function.virtuals.size()), markers(function.edges.size()),
      positions(function.code.size()) {
  findUses(function);
  findDeaths(function);
}

/// Walks forward, to find each life, and the end and invariants of each marker.
void Liveness::findUses(const Function &function) {
  SmallVector<int> loops, branches;
  auto markerAt = [&](int position) -> Marker & {
    return markers[function.code[position].edge];
  };
  for (int position = 0; position < std::ssize(positions); ++position) {
    const Instruction &instruction = function.code[position];
    positions[position].loopDepth = loops.size();
    function.forEachUse(instruction, [&](Reg reg) {
      Life &life = lives[reg];
      // It is an invariant of each open loop that began after its definition. A
      // loop that holds an earlier use has listed it already.
      int seen = life.uses.empty() ? life.first : life.uses.back();
      for (int loop : reverse(loops))
        if (loop >= seen && loop > life.first)
          markerAt(loop).invariants.push_back(reg);
      life.uses.push_back(life.last = position);
    });
    auto define = [&](Reg reg) {
      Life &life = lives[reg];
      life.last = position;
      if (life.first < 0)
        life.first = position;
    };
    if (instruction.isPure())
      define(instruction.result);
    if (instruction.isMarker())
      for_each(function.edges[instruction.edge].to, define);

    if (instruction.opcode == Loop) {
      loops.push_back(position);
    } else if (instruction.opcode == EndLoop) {
      Marker &loop = markerAt(loops.pop_back_val());
      loop.end = position;
      for (Reg reg : loop.invariants)
        lives[reg].last = position;
    } else if (instruction.opcode == If) {
      branches.push_back(position);
    } else if (instruction.opcode == EndIf) {
      markerAt(branches.pop_back_val()).end = position;
    }
  }
}

/// Walks backward with the set of live values. One walk is enough, since all
/// that lives around a loop is known: its invariants, and what is needed after
/// it.
void Liveness::findDeaths(const Function &function) {
  std::vector<const Marker *> loopEndingAt(positions.size());
  for (const Instruction &instruction : function.code)
    if (instruction.opcode == Loop)
      loopEndingAt[markers[instruction.edge].end] = &markers[instruction.edge];

  LiveSet live(function);
  // The first of these stands for the function itself.
  SmallVector<OpenLoop> loops(1);
  // For each open branch, this has what lives on the other way through it.
  SmallVector<LiveSet> otherWays;
  for (int position = int(positions.size()) - 1; position >= 0; --position) {
    const Instruction &instruction = function.code[position];
    if (instruction.isPure())
      live.set(instruction.result, false);
    if (instruction.isMarker()) {
      markers[instruction.edge].liveAfter = live.bits;
      if (instruction.opcode == EndIf)
        otherWays.push_back(live);
      if (instruction.opcode == Else)
        std::swap(live, otherWays.back());
      for (Reg reg : function.edges[instruction.edge].to)
        live.set(reg, false);
    }
    if (instruction.opcode == If) {
      LiveSet other = otherWays.pop_back_val();
      for (unsigned reg : other.bits.set_bits())
        live.set(Reg(reg), true);
    } else if (instruction.opcode == EndLoop) {
      for (Reg reg : loopEndingAt[position]->invariants)
        live.set(reg, true);
      loops.push_back({live.counts, live.counts});
    } else if (instruction.opcode == Loop) {
      OpenLoop loop = loops.pop_back_val();
      for (int bank = 0; bank < bankCount; ++bank)
        markers[instruction.edge].pressure[bank] =
            loop.peak[bank] - loop.through[bank];
      loops.back().note(loop.peak);
    }

    for (auto [number, input] : enumerate(instruction.inputs()))
      if (input >= 0 && !live.bits.test(input))
        positions[position].deaths |= 1 << number;
    function.forEachUse(instruction, [&](Reg reg) { live.set(reg, true); });
    loops.back().note(live.counts);
  }
}

} // namespace opsmith::codegen::x86
