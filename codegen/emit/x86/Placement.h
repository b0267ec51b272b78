#pragma once

#include "codegen/emit/x86/Liveness.h"

#include "llvm/ADT/ArrayRef.h"

namespace opsmith::codegen::x86 {

/// The value in each physical register, or none.
using Holders = std::array<Reg, physicalCount>;

/// Tracks where each value is, and writes the code that moves values around.
///
/// Besides any register, a value has a home: in the pool, or in a stack slot
/// that is written where the value is defined. So leaving a register is free.
/// Only the values that are ever read from a slot get one.
class Placement {
public:
  explicit Placement(const Function &function);

  const Holders &getHolders() const { return holders; }
  /// Assumes that control arrives with `target`.
  void setHolders(const Holders &target);
  /// The physical register of a value, or none.
  Reg find(Reg value) const { return places[value]; }
  void release(Reg value);
  /// Notes that `physical` now holds `value`, in place of what it held.
  void hold(Reg physical, Reg value);

  void append(const Instruction &instruction) { code.push_back(instruction); }
  /// Sets the `rhs` of `user` to wherever `value` is.
  void read(Instruction &user, Reg value);
  void copy(Reg physical, Reg value);
  /// Gives its home a value that has just been defined in a register.
  void save(Reg value);
  /// Moves values so that the registers are as in `target`, once `edge` has
  /// been taken. Those of `edge.to` that are in no register go to their homes.
  void takeEdge(const Edge &edge, const Holders &target);

  /// Puts the code, with its stack frame laid out, in `allocated`.
  void finish(const Liveness &liveness, Function &allocated);

private:
  struct Transfer {
    Reg to, from;
  };

  Address slotOf(Reg value);
  void store(Address address, Reg physical);
  void move(Reg physical, Reg source, Address address = {});
  void copyToHome(Reg to, Reg from);
  void permute(llvm::SmallVectorImpl<Transfer> &transfers);

  const Function &function;
  Holders holders;
  std::vector<Reg> places;
  /// Until `finish`, the displacement of a slot is the number of its value.
  std::vector<bool> hasSlot;
  /// The number of a slot that is free between any two instructions.
  Reg spare;
  std::vector<Instruction> code;
};

} // namespace opsmith::codegen::x86
