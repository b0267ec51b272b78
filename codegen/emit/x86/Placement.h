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
/// Only the values that are ever read from a slot get one: `finish` drops the
/// stores of all the others.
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
  /// Fills `physical` with `value`, but does not note that it holds it.
  void copy(Reg physical, Reg value);
  /// Writes a value that has just been defined in a register to its slot.
  void save(Reg value);
  /// Moves values so that the registers are as in `target`, once `edge` has
  /// been taken. Those of `edge.to` that are in no register go to their homes.
  ///
  /// At the end of a loop, the target is what the registers held at its top.
  /// Let that be `a` in v0, `b` in v1 and the invariant `w` in v2, and let the
  /// edge be (a, b, c) <- (x, y, z). If the body has left `y` in v0, `x` in v1
  /// and `z` in v2, the code is:
  ///
  ///   [c] = v2        Homes come first, while their sources are in registers.
  ///   [spare] = v1    Registers come next. These two form a cycle, which the
  ///   v1 = v0         spare slot opens.
  ///   v0 = [spare]
  ///   v2 = [w]        Loads come last, since no move needs what they
  ///   overwrite.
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
  int32_t layOutSlots(const Liveness &liveness,
                      std::vector<int32_t> &offsets) const;

  const Function &function;
  Holders holders;
  /// This is the inverse of `holders`.
  std::vector<Reg> places;
  /// Says for each value whether its slot is needed. Until `finish`, the
  /// displacement in the address of a slot is the number of its value.
  std::vector<bool> hasSlot;
  /// The number of a slot that is free between any two instructions.
  Reg spare;
  std::vector<Instruction> code;
};

} // namespace opsmith::codegen::x86
