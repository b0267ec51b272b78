#include "codegen/emit/x86/Builder.h"

#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace opsmith::codegen::x86 {

static StringRef bytesOf(const int64_t &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

Reg Builder::makeRegister(Bank bank) {
  auto reg = Reg(function.virtuals.size());
  function.virtuals.push_back({.bank = bank, .term = reg});
  return reg;
}

/// Is called for each instruction, so it must be cheap. A collision only loses
/// a twin. The factors are arbitrary, and keep the fields apart.
static unsigned hashOf(const Instruction &instruction) {
  constexpr unsigned goldenRatio = 0x9e3779b1;
  unsigned hash = unsigned(instruction.opcode) + instruction.control * 256 +
                  instruction.constant * 8191U +
                  instruction.address.displacement * 127U;
  for (Reg input : instruction.inputs())
    hash = hash * goldenRatio + input;
  // DenseMap keeps the highest keys for itself.
  return hash & INT32_MAX;
}

/// Returns the result of an equal instruction since the last marker, or none.
/// A twin that reads memory must also come after the last store.
Reg Builder::findTwin(const Instruction &instruction) {
  auto position = int(function.code.size());
  auto [entry, isNew] = latest.try_emplace(hashOf(instruction), position);
  if (!isNew && entry->second > lastMarker &&
      (instruction.rhs != memory || entry->second > lastStore)) {
    Instruction twin = function.code[entry->second];
    Reg result = std::exchange(twin.result, none);
    if (twin == instruction)
      return result;
  }
  entry->second = position;
  return none;
}

Reg Builder::add(Instruction instruction) {
  auto isImmediate = [&](Reg reg) {
    return reg >= 0 && (*this)[reg].isImmediate();
  };
  if (instruction.isCommutative() && isImmediate(instruction.lhs))
    std::swap(instruction.lhs, instruction.rhs);
  if (instruction.memoryBytes() && isImmediate(instruction.rhs))
    instruction.constant =
        int32_t((*this)[std::exchange(instruction.rhs, immediate)].addend);
  if (instruction.isPure()) {
    if (Reg twin = findTwin(instruction); twin != none)
      return twin;
    instruction.result = makeRegister(instruction.bank);
  } else if (instruction.isMarker()) {
    lastMarker = int(function.code.size());
  } else if (instruction.opcode != Opcode::Prefetch) {
    lastStore = int(function.code.size());
  }
  // This lets `address` see through a chain of constant additions.
  if (instruction.opcode == Opcode::Add && instruction.rhs == immediate) {
    const Virtual &lhs = (*this)[instruction.lhs];
    Virtual &sum = function.virtuals.back();
    sum.term = lhs.term;
    sum.addend = int64_t(uint64_t(lhs.addend) + instruction.constant);
  }
  function.code.push_back(instruction);
  return instruction.result;
}

void Builder::addMarker(Instruction marker, Edge edge) {
  marker.edge = int(function.edges.size());
  function.edges.push_back(std::move(edge));
  add(marker);
}

Reg Builder::general(Opcode opcode, Reg lhs, Reg rhs) {
  return add({.opcode = opcode, .lhs = lhs, .rhs = rhs});
}

Reg Builder::constant(Bank bank, StringRef bytes, bool isPooled) {
  auto [entry, isNew] =
      constants[int(bank)].try_emplace(bytes, Reg(function.virtuals.size()));
  if (!isNew)
    return entry->second;
  Virtual &made = function.virtuals.emplace_back(
      Virtual{.bank = bank,
              .isConstant = true,
              .isZero = bytes.find_first_not_of('\0') == StringRef::npos});
  if (isPooled) {
    made.poolOffset = int32_t(alignTo(function.pool.size(), bytes.size()));
    function.pool.resize(made.poolOffset);
    function.pool += bytes;
  }
  return entry->second;
}

Reg Builder::scalar(int64_t value) {
  Reg reg = constant(Bank::General, bytesOf(value), !isInt<32>(value));
  function.virtuals[reg].addend = value;
  return reg;
}

Reg Builder::vector(StringRef bytes) {
  SmallVector<char, 64> whole;
  while (std::ssize(whole) < function.vectorBytes())
    append_range(whole, bytes);
  return constant(Bank::Vector, {whole.data(), whole.size()}, true);
}

Reg Builder::vector(ArrayRef<int64_t> values, int laneBytes) {
  SmallVector<char, 64> bytes;
  for (const int64_t &value : values)
    append_range(bytes, bytesOf(value).take_front(laneBytes));
  return vector({bytes.data(), bytes.size()});
}

Reg Builder::mask(ArrayRef<bool> lanes, int laneBytes) {
  if (!hasMasks()) {
    SmallVector<int64_t, 32> values;
    for (bool isSet : lanes)
      values.push_back(isSet ? -1 : 0);
    return vector(values, laneBytes);
  }
  uint64_t bits = 0;
  for (auto [number, isSet] : enumerate(lanes))
    bits |= uint64_t(isSet) << number;
  return constant(Bank::Mask, bytesOf(int64_t(bits)), true);
}

Address Builder::address(Reg base, Reg index, int size, int offset) const {
  const Virtual &start = (*this)[base], &position = (*this)[index];
  __int128 displacement =
      start.addend + __int128(position.addend) * size + offset;
  if (start.term == none || displacement != int32_t(displacement))
    return {base, index, size, offset};
  return {start.term, position.term, size, int32_t(displacement)};
}

} // namespace opsmith::codegen::x86
