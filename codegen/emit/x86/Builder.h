#pragma once

#include "codegen/emit/x86/Instruction.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

namespace opsmith::codegen::x86 {

/// Appends to a function. It keeps one register for each constant, and does not
/// repeat an instruction between two markers.
class Builder {
public:
  explicit Builder(Function &function) : function(function) {}

  bool hasMasks() const { return function.isa == Isa::Avx512; }
  /// AVX2 keeps a mask as a vector whose lanes are all ones or all zeros.
  Bank maskBank() const { return hasMasks() ? Bank::Mask : Bank::Vector; }
  const Virtual &operator[](Reg reg) const { return function.virtuals[reg]; }

  Reg makeRegister(Bank bank);
  /// Returns the result, if the instruction has one.
  Reg add(Instruction instruction);
  void addMarker(Instruction marker, Edge edge = {});
  /// Adds an operation on general registers.
  Reg general(Opcode opcode, Reg lhs, Reg rhs);

  // These return the register of a constant.
  Reg scalar(int64_t value);
  /// Repeats `bytes` to fill a register.
  Reg vector(llvm::StringRef bytes);
  /// The lowest `laneBytes` bytes of each value make a lane, and the lanes
  /// repeat to fill a register.
  Reg vector(llvm::ArrayRef<int64_t> values, int laneBytes);
  Reg zeros() { return vector({0}, 1); }
  Reg mask(llvm::ArrayRef<bool> lanes, int laneBytes);

  /// Returns the address `base + index * size + offset`. Constants that were
  /// added to `base` or `index` go into its displacement, if they fit.
  Address address(Reg base, Reg index, int size, int offset) const;

private:
  Reg findTwin(const Instruction &instruction);
  Reg constant(Bank bank, llvm::StringRef bytes, bool isPooled);

  Function &function;
  std::array<llvm::StringMap<Reg>, bankCount> constants;
  /// Maps a hash to the position of the latest instruction that had it.
  llvm::DenseMap<unsigned, int> latest;
  int lastMarker = -1, lastStore = -1;
};

} // namespace opsmith::codegen::x86
