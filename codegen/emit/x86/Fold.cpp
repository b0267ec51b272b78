// Shortens selected code, and so frees registers, before they are allocated.
//
// Before:  x = Load [p], of 4 bytes
//          b = Broadcast x
//          w = Load [q]
//          u = Add i, 1                 (nothing uses u)
//          t = Fma s, b, w
//
// After:   b = Broadcast [p]
//          t = Fma s, b, [q]
//
// An instruction has one address at most. If `w` had a second user, it would
// stay in a register, and AVX-512 would fold `b` instead:
//
//          t = Fma s, w, [p]{1to16}
#include "codegen/emit/x86/Passes.h"

#include "llvm/ADT/STLExtras.h"

namespace opsmith::codegen::x86 {

using enum Opcode;

/// Does not count the uses in instructions that are unused themselves.
static std::vector<int> countUses(const Function &function) {
  std::vector<int> uses(function.virtuals.size());
  for (const Instruction &instruction : llvm::reverse(function.code))
    if (!instruction.isPure() || uses[instruction.result] > 0)
      function.forEachUse(instruction, [&](Reg reg) { ++uses[reg]; });
  return uses;
}

/// Whether `user` can take the address of `load` in place of its result. It
/// must not read more bytes than `load` did, since those might not be mapped.
static bool canRead(const Instruction &user, const Instruction &load, Isa isa) {
  if (load.opcode == Load)
    return load.extra == none && user.memoryBytes() <= load.bytes;
  return isa == Isa::Avx512 && load.opcode == Broadcast && load.rhs == memory &&
         load.laneBytes == user.laneBytes &&
         llvm::is_contained({Fma, PairDot, AddFloat, MultiplyFloat},
                            user.opcode);
}

/// Finds the pairs of instructions that alone use the same two vectors, with no
/// marker between them. Returns the position of the second of each pair at the
/// position of the first, and -1 elsewhere.
static std::vector<int> findPartners(const Function &function,
                                     llvm::ArrayRef<int> uses) {
  std::vector<int> lastUsers(uses.size(), -1),
      partners(function.code.size(), -1);
  int lastMarker = -1;
  for (auto [position, instruction] : llvm::enumerate(function.code)) {
    if (instruction.isMarker())
      lastMarker = int(position);
    // This has, for each input, the one earlier instruction that shares it.
    llvm::SmallVector<int, 6> sharers;
    function.forEachUse(instruction, [&](Reg reg) {
      int user = std::exchange(lastUsers[reg], int(position));
      if (!function.virtuals[reg].isConstant)
        sharers.push_back(uses[reg] == 2 ? user : -1);
    });
    bool canMove = instruction.isPure() && instruction.bank == Bank::Vector &&
                   instruction.rhs != memory;
    if (!canMove || sharers.size() != 2 || sharers[0] != sharers[1])
      continue;
    if (int first = sharers[0]; first > lastMarker && partners[first] < 0)
      partners[first] = int(position);
  }
  return partners;
}

/// Moves the second of two partners up to the first. In a transpose,
/// `UnpackLow a, b` and `UnpackHigh a, b` are partners. While they are apart,
/// `a`, `b` and one result take three registers; together they leave two.
static void pairUp(Function &function, llvm::ArrayRef<int> uses) {
  std::vector<int> partners = findPartners(function, uses);
  std::vector<Instruction> code;
  code.reserve(function.code.size());
  std::vector<bool> hasMoved(function.code.size());
  for (auto [position, partner] : llvm::enumerate(partners)) {
    if (!hasMoved[position])
      code.push_back(function.code[position]);
    if (partner >= 0) {
      code.push_back(function.code[partner]);
      hasMoved[partner] = true;
    }
  }
  function.code = std::move(code);
}

/// Gives the address of a load that has one user to that user, which leaves the
/// load with no `uses`.
static void foldLoads(Function &function, std::vector<int> &uses) {
  std::vector<int> definitions(uses.size(), -1);
  // No load moves past a store or a marker.
  int barrier = -1;
  for (auto [position, user] : llvm::enumerate(function.code)) {
    if (!user.isPure()) {
      if (user.opcode != Prefetch)
        barrier = int(position);
      continue;
    }
    definitions[user.result] = int(position);
    if (uses[user.result] == 0 || user.rhs < 0 || user.memoryBytes() == 0)
      continue;
    auto isFoldable = [&](Reg reg) {
      return uses[reg] == 1 && definitions[reg] > barrier &&
             canRead(user, function.code[definitions[reg]], function.isa);
    };
    if (!isFoldable(user.rhs)) {
      if (!user.isCommutative() || !isFoldable(user.lhs))
        continue;
      std::swap(user.lhs, user.rhs);
    }
    const Instruction &load = function.code[definitions[user.rhs]];
    uses[load.result] = 0;
    user.rhs = memory;
    user.address = load.address;
    user.broadcasts = load.opcode == Broadcast;
  }
}

void foldInstructions(Function &function) {
  std::vector<int> uses = countUses(function);
  foldLoads(function, uses);
  std::erase_if(function.code, [&](const Instruction &instruction) {
    return instruction.isPure() && uses[instruction.result] == 0;
  });
  pairUp(function, uses);
}

} // namespace opsmith::codegen::x86
