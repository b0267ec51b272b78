#include "codegen/emit/x86/Placement.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <queue>

using namespace llvm;

namespace opsmith::codegen::x86 {

Placement::Placement(const Function &function)
    : function(function), places(function.virtuals.size(), none),
      hasSlot(places.size() + 1), spare(Reg(places.size())) {
  holders.fill(none);
  code.reserve(2 * function.code.size());
}

void Placement::setHolders(const Holders &target) {
  for (Reg value : holders)
    if (value != none)
      places[value] = none;
  holders = target;
  for (Reg physical = 0; physical < physicalCount; ++physical)
    if (holders[physical] != none)
      places[holders[physical]] = physical;
}

void Placement::release(Reg value) {
  if (places[value] != none)
    holders[std::exchange(places[value], none)] = none;
}

void Placement::hold(Reg physical, Reg value) {
  if (holders[physical] != none)
    release(holders[physical]);
  holders[physical] = value;
  places[value] = physical;
}

Address Placement::slotOf(Reg value) {
  hasSlot[value] = true;
  return {.base = frameBase, .displacement = value};
}

void Placement::read(Instruction &user, Reg value) {
  const Virtual &known = function.virtuals[value];
  if (places[value] != none) {
    user.rhs = places[value];
  } else if (known.isImmediate() ||
             (known.isZero && user.opcode == Opcode::Move)) {
    user.rhs = immediate;
    user.constant = int32_t(known.addend);
  } else {
    user.rhs = memory;
    user.address = known.isConstant ? Address{.base = poolBase,
                                              .displacement = known.poolOffset}
                                    : slotOf(value);
  }
}

/// Returns a Move to, or a Store of, the whole of a register.
static Instruction whole(const Function &function, Opcode opcode,
                         Reg physical) {
  Bank bank = physical >= firstMask     ? Bank::Mask
              : physical >= firstVector ? Bank::Vector
                                        : Bank::General;
  Instruction instruction{opcode, bank, function.registerBytes(bank)};
  (opcode == Opcode::Move ? instruction.result : instruction.lhs) = physical;
  return instruction;
}

void Placement::store(Address address, Reg physical) {
  append(whole(function, Opcode::Store, physical));
  code.back().address = address;
}

void Placement::move(Reg physical, Reg source, Address address) {
  append(whole(function, Opcode::Move, physical));
  code.back().rhs = source;
  code.back().address = address;
}

void Placement::copy(Reg physical, Reg value) {
  move(physical, none);
  read(code.back(), value);
}

/// This avoids `slotOf`, so that the store alone does not make the slot needed.
void Placement::save(Reg value) {
  if (places[value] != none)
    store({.base = frameBase, .displacement = value}, places[value]);
}

void Placement::copyToHome(Reg to, Reg from) {
  if (places[from] != none)
    return store(slotOf(to), places[from]);
  // x86 cannot copy from memory to memory, and no register need be free.
  constexpr Reg firstOfBank[] = {firstGeneral, firstVector, firstMask};
  Reg borrowed = firstOfBank[int(function.virtuals[to].bank)];
  store(slotOf(spare), borrowed);
  copy(borrowed, from);
  store(slotOf(to), borrowed);
  move(borrowed, memory, slotOf(spare));
}

/// Copies between physical registers, as if all at once.
void Placement::permute(SmallVectorImpl<Transfer> &transfers) {
  while (!transfers.empty()) {
    Transfer *ready = find_if(transfers, [&](Transfer transfer) {
      return none_of(transfers,
                     [&](Transfer other) { return other.from == transfer.to; });
    });
    if (ready == transfers.end()) {
      // Only cycles are left. The spare slot opens one, which then unwinds.
      Transfer &broken = transfers.front();
      store(slotOf(spare), std::exchange(broken.from, memory));
      continue;
    }
    move(ready->to, ready->from,
         ready->from == memory ? slotOf(spare) : Address());
    transfers.erase(ready);
  }
}

void Placement::takeEdge(const Edge &edge, const Holders &target) {
  // These are the values that the registers must get, by their names before the
  // edge.
  Holders sources = target;
  for (auto [to, from] : zip(edge.to, edge.from)) {
    const Reg *holder = llvm::find(target, to);
    if (holder != target.end())
      sources[holder - target.begin()] = from;
    else if (to != from)
      copyToHome(to, from);
  }
  SmallVector<Transfer> transfers;
  for (Reg physical = 0; physical < physicalCount; ++physical)
    if (Reg source = sources[physical];
        source != none && places[source] != none && places[source] != physical)
      transfers.push_back({physical, places[source]});
  permute(transfers);
  for (Reg physical = 0; physical < physicalCount; ++physical)
    if (Reg source = sources[physical];
        source != none && places[source] == none)
      copy(physical, source);
  setHolders(target);
}

/// Sets the offset of each slot that is needed, and returns the bytes of them
/// all.
int32_t Placement::layOutSlots(const Liveness &liveness,
                               std::vector<int32_t> &offsets) const {
  SmallVector<Reg> spilled;
  for (Reg value = 0; value < spare; ++value)
    if (hasSlot[value])
      spilled.push_back(value);
  stable_sort(spilled, [&](Reg lhs, Reg rhs) {
    return liveness.lives[lhs].first < liveness.lives[rhs].first;
  });

  // The spare slot is at offset 0. Vectors follow it, and so stay aligned.
  int32_t end = function.vectorBytes();
  for (Bank bank : {Bank::Vector, Bank::General, Bank::Mask}) {
    // A slot serves one value after another. A lease is the last position of
    // the value that has it, and its offset.
    using Lease = std::pair<int, int32_t>;
    std::priority_queue<Lease, std::vector<Lease>, std::greater<>> leases;
    for (Reg value : spilled) {
      if (function.virtuals[value].bank != bank)
        continue;
      const Liveness::Life &life = liveness.lives[value];
      if (!leases.empty() && leases.top().first < life.first) {
        offsets[value] = leases.top().second;
        leases.pop();
      } else {
        offsets[value] = std::exchange(end, end + function.registerBytes(bank));
      }
      leases.emplace(life.last, offsets[value]);
    }
  }
  return end;
}

void Placement::finish(const Liveness &liveness, Function &allocated) {
  std::vector<int32_t> offsets(hasSlot.size());
  allocated.frameBytes = layOutSlots(liveness, offsets);
  std::erase_if(code, [&](const Instruction &instruction) {
    return instruction.address.base == frameBase &&
           !hasSlot[instruction.address.displacement];
  });
  for (Instruction &instruction : code)
    if (instruction.address.base == frameBase)
      instruction.address.displacement =
          offsets[instruction.address.displacement];
  allocated.code = std::move(code);
}

} // namespace opsmith::codegen::x86
