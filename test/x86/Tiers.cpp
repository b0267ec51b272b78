#include "test/x86/Tiers.h"

#include "codegen/emit/llvm/MachineCode.h"
#include "codegen/emit/llvm/ToLlvm.h"
#include "codegen/emit/x86/Emit.h"

#include "mlir/Parser/Parser.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace opsmith::test {

static FailureOr<std::string> emit(ModuleOp module, const Target &target,
                                   Tier tier) {
  if (tier == Tier::Quick)
    return codegen::x86::emitObject(module,
                                    codegen::x86::Isa(target.vectorBytes));
  module.getContext()->getOrLoadDialect("cf");
  module.getContext()->getOrLoadDialect("llvm");
  if (failed(codegen::convertToLlvmDialect(module)))
    return failure();
  llvm::LLVMContext context;
  return codegen::emitCode(*codegen::translateToLlvm(module, context),
                           target.forLlvm(), codegen::CodeFormat::Object);
}

KernelCode compileLowIr(const std::string &text, const Target &target,
                        Tier tier) {
  std::shared_ptr<MLIRContext> context = borrowContext();
  std::string diagnostics;
  ScopedDiagnosticHandler handler(context.get(), [&](Diagnostic &diagnostic) {
    diagnostics += diagnostic.str();
  });
  auto module = parseSourceString<ModuleOp>(text, context.get());
  FailureOr<std::string> object =
      module ? emit(*module, target, tier) : FailureOr<std::string>();
  if (failed(object))
    throw std::runtime_error(diagnostics);
  return loadKernel({.object = *object});
}

} // namespace opsmith::test
