// Turns instructions on physical registers into bytes.
#pragma once

#include "codegen/emit/x86/Passes.h"
#include "codegen/emit/x86/Xbyak.h"

#include <deque>
#include <variant>

namespace opsmith::codegen::x86 {

/// Xbyak notes the first mistake, and `encode` asks for it at the end.
class Encoder : public Xbyak::CodeGenerator {
public:
  explicit Encoder(Xbyak::Allocator &allocator)
      : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow,
                      &allocator) {}

  /// Appends the function's constants and its code, with a symbol for each.
  void append(const Function &function, std::vector<Symbol> &symbols);

private:
  /// A register or an address, for either of which Xbyak takes a reference.
  struct Source {
    std::variant<Xbyak::Reg, Xbyak::Address> operand;

    operator const Xbyak::Operand &() const {
      return std::visit(
          [](const auto &each) -> const Xbyak::Operand & { return each; },
          operand);
    }
  };

  /// `inner` labels the top of a loop's body, or the second branch of an `if`.
  struct Scope {
    Xbyak::Label inner, end;
    bool hasElse = false;
  };

  // Encoder.cpp: the frame, control flow and general registers.
  Xbyak::Address addressOf(const Instruction &instruction, int bytes = 0) const;
  Source generalSource(const Instruction &instruction) const;
  void alignTo(size_t bytes);
  void enterFrame();
  void leaveFrame();
  void copyRhs(const Xbyak::Reg64 &target, const Instruction &instruction);
  void compare(const Instruction &instruction);
  void jumpIf(Condition condition, const Xbyak::Label &label);
  void encodeMarker(const Instruction &marker);
  void encodeShift(const Instruction &instruction);
  void encodeArithmetic(const Instruction &instruction);
  void encodeGeneral(const Instruction &instruction);

  // EncodeVectors.cpp: vector and mask registers.
  Source vectorSource(const Instruction &instruction, int bytes) const;
  void encodeLoad(const Instruction &load);
  void encodeStore(const Instruction &store);
  void encodeBroadcast(const Instruction &broadcast);
  void encodeVectorShift(const Instruction &shift);
  void encodeCast(const Instruction &cast);
  void encodeMask(const Instruction &instruction);
  void encodeShuffle(const Instruction &instruction);
  void encodeVector(const Instruction &instruction);

  bool hasMasks = false;
  int64_t frameBytes = 0;
  const Xbyak::Label *pool = nullptr;
  std::deque<Scope> scopes;
};

} // namespace opsmith::codegen::x86
