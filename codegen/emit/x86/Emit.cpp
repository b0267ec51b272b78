#include "codegen/emit/x86/Emit.h"

#include "codegen/emit/x86/Passes.h"
#include "codegen/emit/x86/Selector.h"

using namespace mlir;

namespace opsmith::codegen::x86 {

FailureOr<std::string> emitObject(ModuleOp module, Isa isa) {
  std::vector<Function> functions;
  for (auto source : module.getOps<func::FuncOp>()) {
    Function &function =
        functions.emplace_back(Function{source.getName().str(), isa});
    if (failed(Selector(source, function).run()))
      return failure();
    foldInstructions(function);
    allocateRegisters(function);
  }
  llvm::Expected<Text> text = encode(functions);
  if (!text)
    return module.emitError("cannot encode an x86 instruction: ")
           << llvm::toString(text.takeError());
  return writeObject(*text);
}

} // namespace opsmith::codegen::x86
