// Allocates registers in one scan. A value may leave its register at any point,
// since it also has a home in memory (see Placement.h).
//
// In straight code, the value that is needed last gives up its register. With
// only two registers, v0 and v1:
//
//   a = Load [p]      v0 = [p]; [a] = v0
//   b = Load [q]      v1 = [q]
//   c = Load [r]      v0 = [r]          `a` is needed after `b`, so it leaves.
//   d = Add b, c      v1 = v1 + v0      `b` dies, and `d` takes its register.
//   e = Add d, a      v1 = v1 + [a]     `a` is read from its home.
//
// At the top of a loop, `planLoop` fixes what each register holds, and every
// iteration ends by restoring that. At the end of a branch, the first way to
// get there fixes the registers, and the other way follows it.
#include "codegen/emit/x86/Passes.h"
#include "codegen/emit/x86/Placement.h"
#include "dialect/Assert.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

#include <climits>
#include <cmath>

using namespace llvm;

namespace opsmith::codegen::x86 {

/// A bit for each physical register.
using RegisterSet = uint64_t;

static constexpr Reg rax = 0, rcx = 1, rdx = 2, rsp = 4, rsi = 6, rdi = 7,
                     r8 = 8;
/// A use inside a loop counts as this many outside it. It is a guess at the
/// number of iterations.
static constexpr double tripCount = 8;

static RegisterSet only(Reg physical) {
  return physical < 0 ? 0 : RegisterSet(1) << physical;
}

static RegisterSet range(Reg first, Reg end) { return only(end) - only(first); }

namespace {

class Allocator {
public:
  explicit Allocator(Function &function);
  void run();

private:
  /// A loop or a branch that the scan is in.
  struct Scope {
    int end;
    /// The registers hold this at the top.
    Holders entry;
    /// They hold this where the ways through a branch meet.
    std::optional<Holders> join;
  };
  /// Asks for a register for `value`. The one that `source` is in saves a move.
  struct Wish {
    Reg value, source;
  };

  int bankOf(Reg value) const { return int(function.virtuals[value].bank); }
  const Liveness::Marker &markerOf(const Instruction &marker) const {
    return liveness.markers[marker.edge];
  }
  RegisterSet freeFor(Reg value) const;
  int nextUse(Reg value) const;
  double weigh(Reg value, int end) const;
  Reg takeRegister(Reg value, RegisterSet pinned, ArrayRef<Reg> preferred = {});
  void allocate(Instruction instruction);

  Holders keepOnly(Holders holders, const BitVector &live) const;
  Holders grant(ArrayRef<Wish> wishes) const;
  Holders planLoop(const Instruction &loop) const;
  Holders planJoin(const Edge &edge, const BitVector &live) const;
  void hintAt(int end, const Holders &target);
  void testCounter(Instruction marker);
  void arrive(const Instruction &marker);
  void cross(const Instruction &marker);

  Function &function;
  Liveness liveness;
  Placement placement;
  std::array<RegisterSet, bankCount> usable;
  /// For each value, this is the register that an edge will want it in, or
  /// none.
  std::vector<Reg> hints;
  SmallVector<Scope, 0> loops, branches;
  int position = 0;
};

} // namespace

// The encoder keeps rax and rdx for itself, and k0 cannot mask.
Allocator::Allocator(Function &function)
    : function(function), liveness(function), placement(function),
      usable{range(firstGeneral, firstVector) - only(rax) - only(rdx) -
                 only(rsp),
             range(firstVector, firstVector + function.vectorRegisters()),
             range(firstMask + 1, physicalCount)},
      hints(function.virtuals.size(), none) {}

RegisterSet Allocator::freeFor(Reg value) const {
  RegisterSet free = 0;
  for (RegisterSet rest = usable[bankOf(value)]; rest; rest &= rest - 1)
    if (placement.getHolders()[countr_zero(rest)] == none)
      free |= only(countr_zero(rest));
  return free;
}

int Allocator::nextUse(Reg value) const {
  ArrayRef<int> uses = liveness.lives[value].uses;
  const int *next = upper_bound(uses, position);
  int use = next == uses.end() ? INT_MAX : *next;
  // A value that the next iteration expects in a register is needed by then.
  if (!loops.empty() && use > loops.back().end &&
      is_contained(loops.back().entry, value))
    return loops.back().end;
  return use;
}

/// Estimates how often `value` is used from here to `end`.
double Allocator::weigh(Reg value, int end) const {
  ArrayRef<int> uses = liveness.lives[value].uses;
  double weight = 0;
  for (int use :
       make_range(upper_bound(uses, position), upper_bound(uses, end)))
    weight += std::pow(tripCount, liveness.positions[use].loopDepth);
  return weight;
}

/// Returns a free register if there is one, and else the one outside `pinned`
/// whose value is needed last. `Placement::hold` then drops that value.
Reg Allocator::takeRegister(Reg value, RegisterSet pinned,
                            ArrayRef<Reg> preferred) {
  if (RegisterSet free = freeFor(value)) {
    for (Reg physical : preferred)
      if (free & only(physical))
        return physical;
    return countr_zero(free);
  }
  std::pair<int, Reg> latest{-1, none};
  for (RegisterSet rest = usable[bankOf(value)] & ~pinned; rest;
       rest &= rest - 1)
    latest =
        std::max(latest, {nextUse(placement.getHolders()[countr_zero(rest)]),
                          countr_zero(rest)});
  OPSMITH_ASSERT(latest.second != none);
  return latest.second;
}

/// Brings the inputs into registers, finds one for the result, and appends the
/// instruction. The registers of its inputs are pinned meanwhile.
void Allocator::allocate(Instruction instruction) {
  SmallVector<Reg, 6> dying;
  RegisterSet pinned = 0;
  for (auto [number, input] : enumerate(instruction.inputs())) {
    if (input >= 0)
      pinned |= only(placement.find(input));
    if (liveness.positions[position].deaths >> number & 1)
      dying.push_back(input);
  }
  auto fetch = [&](Reg value) {
    if (value < 0)
      return value;
    if (placement.find(value) == none) {
      Reg physical = takeRegister(value, pinned, hints[value]);
      placement.copy(physical, value);
      placement.hold(physical, value);
      pinned |= only(physical);
    }
    return placement.find(value);
  };

  // Only `rhs` can be read from memory, so an input that is there should be it.
  if (instruction.isCommutative() && instruction.rhs >= 0 &&
      placement.find(instruction.lhs) == none)
    std::swap(instruction.lhs, instruction.rhs);
  for (Reg *input : {&instruction.lhs, &instruction.extra,
                     &instruction.address.base, &instruction.address.index})
    *input = fetch(*input);
  if (Reg rhs = instruction.rhs; rhs >= 0) {
    // A load of its own pays if the loop uses the value again, and evicts
    // nothing.
    bool isNeededSoon = placement.find(rhs) == none && !loops.empty() &&
                        nextUse(rhs) < loops.back().end;
    if (instruction.memoryBytes() == 0 || (isNeededSoon && freeFor(rhs)))
      fetch(rhs);
    placement.read(instruction, rhs);
  }

  // The result overwrites `tied` if that dies here, and else a copy of it. Any
  // other result may take the register of an input.
  Reg result = instruction.result, tied = instruction.tied;
  if (tied != none && is_contained(dying, tied)) {
    instruction.result = fetch(tied);
  } else if (tied != none) {
    instruction.result = takeRegister(result, pinned, hints[result]);
    placement.copy(instruction.result, tied);
  }
  for (Reg value : dying)
    placement.release(value);
  if (result != none && tied == none)
    instruction.result = takeRegister(
        result, 0, {hints[result], instruction.lhs, instruction.rhs});
  placement.append(instruction);
  if (result != none) {
    placement.hold(instruction.result, result);
    placement.save(result);
  }
}

Holders Allocator::keepOnly(Holders holders, const BitVector &live) const {
  for (Reg &value : holders)
    if (value != none && !live.test(value))
      value = none;
  return holders;
}

/// Grants the first wishes of each bank, as far as there are registers. Values
/// that can stay where their source is do so, and the others fill the gaps.
Holders Allocator::grant(ArrayRef<Wish> wishes) const {
  Holders holders;
  holders.fill(none);
  std::array<RegisterSet, bankCount> free = usable;
  PerBank granted{};
  auto give = [&](Reg physical, Reg value) {
    holders[physical] = value;
    free[bankOf(value)] -= only(physical);
  };
  SmallVector<Reg, 32> moving;
  for (auto [value, source] : wishes) {
    if (granted[bankOf(value)]++ >= popcount(usable[bankOf(value)]))
      continue;
    if (free[bankOf(value)] & only(placement.find(source)))
      give(placement.find(source), value);
    else
      moving.push_back(value);
  }
  for (Reg value : moving)
    give(countr_zero(free[bankOf(value)]), value);
  return holders;
}

/// Decides what the registers hold at the top of each iteration. They go first
/// to what the loop carries and computes, and then to its busiest invariants.
///
/// Say that AVX2 runs a loop with 12 sums, 1 temporary value and 5 invariant
/// vectors. That leaves 3 of 16 registers. The 2 invariants that are used most
/// keep one each, and the other 3 are loaded into the last as they are needed.
Holders Allocator::planLoop(const Instruction &loop) const {
  const Liveness::Marker &marker = markerOf(loop);
  const Edge &edge = function.edges[loop.edge];
  SmallVector<Wish, 64> wishes;
  for (auto [to, from] : zip(edge.to, edge.from))
    wishes.push_back({to, from});

  SmallVector<std::pair<double, Reg>, 64> guests;
  PerBank room{}, wanted{};
  for (Reg value : marker.invariants) {
    guests.emplace_back(weigh(value, marker.end), value);
    ++wanted[bankOf(value)];
  }
  sort(guests, std::greater());
  // What only passes through may stay if it is in nobody's way.
  for (Reg value : keepOnly(placement.getHolders(), marker.liveAfter))
    if (value != none && !is_contained(marker.invariants, value))
      guests.emplace_back(0, value);
  for (int bank = 0; bank < bankCount; ++bank) {
    room[bank] = popcount(usable[bank]) - marker.pressure[bank];
    // The invariants that get no register take turns in one.
    room[bank] -= int(wanted[bank] > room[bank]);
  }
  for (auto [weight, value] : guests)
    if (room[bankOf(value)]-- > 0)
      wishes.push_back({value, value});
  return grant(wishes);
}

/// Decides what the registers hold after a loop or a branch. It leaves
/// everything where it is, if it can.
Holders Allocator::planJoin(const Edge &edge, const BitVector &live) const {
  SmallVector<Wish, 64> wishes;
  for (auto [to, from] : zip(edge.to, edge.from))
    if (placement.find(from) != none || function.virtuals[from].isConstant)
      wishes.push_back({to, from});
  for (Reg value : keepOnly(placement.getHolders(), live))
    if (value != none)
      wishes.push_back({value, value});
  return grant(wishes);
}

/// Steers the values that the marker at `end` takes to their places in
/// `target`.
void Allocator::hintAt(int end, const Holders &target) {
  const Edge &edge = function.edges[function.code[end].edge];
  for (auto [to, from] : zip(edge.to, edge.from))
    if (const Reg *holder = find(target, to); holder != target.end())
      hints[from] = Reg(holder - target.begin());
}

/// Appends a loop's marker, which compares the counter with its end. That comes
/// after the marker's edge, so it must leave the registers as they are.
void Allocator::testCounter(Instruction marker) {
  marker.lhs = placement.find(function.edges[marker.edge].to.front());
  // The counter is a loop's first wish, so it always has a register.
  OPSMITH_ASSERT(marker.lhs != none);
  if (marker.rhs >= 0)
    placement.read(marker, marker.rhs);
  placement.append(marker);
}

/// Starts the code that follows a marker whose edge has been taken.
void Allocator::arrive(const Instruction &marker) {
  placement.setHolders(
      keepOnly(placement.getHolders(), markerOf(marker).liveAfter));
  for (Reg value : function.edges[marker.edge].to)
    placement.save(value);
}

/// Takes a marker's edge, and appends the marker if it has code of its own.
void Allocator::cross(const Instruction &marker) {
  const Edge &edge = function.edges[marker.edge];
  const Liveness::Marker &known = markerOf(marker);
  switch (marker.opcode) {
  case Opcode::Loop:
    loops.push_back({known.end, planLoop(marker)});
    placement.takeEdge(edge, loops.back().entry);
    hintAt(known.end, loops.back().entry);
    testCounter(marker);
    break;
  case Opcode::EndLoop:
    placement.takeEdge(edge, loops.pop_back_val().entry);
    return testCounter(marker);
  case Opcode::ExitLoop:
    placement.takeEdge(edge, planJoin(edge, known.liveAfter));
    break;
  case Opcode::If:
    allocate(marker);
    branches.push_back({known.end, placement.getHolders()});
    break;
  case Opcode::Else: {
    Scope &branch = branches.back();
    branch.join = planJoin(edge, markerOf(function.code[branch.end]).liveAfter);
    placement.takeEdge(edge, *branch.join);
    hintAt(branch.end, *branch.join);
    placement.append(marker);
    placement.setHolders(branch.entry);
    break;
  }
  default: {
    OPSMITH_ASSERT(marker.opcode == Opcode::EndIf);
    Scope branch = branches.pop_back_val();
    // Without an Else, the other way comes straight from the If.
    placement.takeEdge(
        edge, branch.join.value_or(keepOnly(branch.entry, known.liveAfter)));
    placement.append(marker);
  }
  }
  arrive(marker);
}

void Allocator::run() {
  // The third argument comes in rdx, which the encoder keeps for itself.
  placement.append({.opcode = Opcode::Move, .rhs = rdx, .result = r8});
  for (auto [argument, physical] :
       zip(function.arguments,
           std::array<Reg, mostArguments>{rdi, rsi, r8, rcx})) {
    placement.hold(physical, argument);
    placement.save(argument);
  }
  for (; position < std::ssize(function.code); ++position) {
    const Instruction &instruction = function.code[position];
    instruction.isMarker() ? cross(instruction) : allocate(instruction);
  }
  placement.finish(liveness, function);
}

void allocateRegisters(Function &function) { Allocator(function).run(); }

} // namespace opsmith::codegen::x86
