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

static bool canRead(const Instruction &user, const Instruction &load, Isa isa) {
  if (load.opcode == Load)
    return load.extra == none && user.memoryBytes() <= load.bytes;
  return isa == Isa::Avx512 && load.opcode == Broadcast && load.rhs == memory &&
         load.lane == user.lane &&
         llvm::is_contained({Fma, PairDot, AddFloat, MultiplyFloat},
                            user.opcode);
}

/// Where two instructions alone use the same two vectors, as in a transpose,
/// moves the second up to the first. That frees a register between them.
static void pairUp(Function &function, llvm::ArrayRef<int> uses) {
  std::vector<int> users(uses.size(), -1), partners(function.code.size(), -1);
  int marker = -1;
  for (auto [position, instruction] : llvm::enumerate(function.code)) {
    if (instruction.isMarker())
      marker = int(position);
    llvm::SmallVector<int, 6> earlier;
    function.forEachUse(instruction, [&](Reg reg) {
      int user = std::exchange(users[reg], int(position));
      if (!function.virtuals[reg].isConstant)
        earlier.push_back(uses[reg] == 2 ? user : -1);
    });
    if (instruction.isPure() && instruction.bank == Bank::Vector &&
        instruction.rhs != memory && earlier.size() == 2 &&
        earlier[0] == earlier[1] && earlier[0] > marker &&
        partners[earlier[0]] < 0)
      partners[earlier[0]] = int(position);
  }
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

void foldInstructions(Function &function) {
  std::vector<int> uses = countUses(function);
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
  std::erase_if(function.code, [&](const Instruction &instruction) {
    return instruction.isPure() && uses[instruction.result] == 0;
  });
  pairUp(function, uses);
}

} // namespace opsmith::codegen::x86
