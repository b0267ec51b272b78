// Making a context takes longer than lowering a small kernel, so they are kept.
#include "codegen/ToLlvm.h"
#include "codegen/gpu/Functions.h"
#include "compiler/Pipeline.h"
#include "dialect/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <atomic>

namespace opsmith {

/// A context never frees its attributes, so it retires after this many loans.
static constexpr int mostLoans = 64;

namespace {

struct Context {
  Context() : mlir(mlir::MLIRContext::Threading::DISABLED) {
    mlir::DialectRegistry registry;
    codegen::registerLlvmTranslation(registry);
    codegen::gpu::registerTranslation(registry);
    mlir.appendDialectRegistry(registry);
    mlir.loadDialect<ops::OpsDialect, mlir::func::FuncDialect>();
    mlir.printOpOnDiagnostic(false);
  }

  mlir::MLIRContext mlir;
  int loans = 0;
};

/// The idle context. It has no lock, which a fork could leave held.
std::atomic<Context *> spare;

} // namespace

std::shared_ptr<mlir::MLIRContext> borrowContext() {
  Context *context = spare.exchange(nullptr);
  if (!context)
    context = new Context;
  return {&context->mlir, [context](mlir::MLIRContext *) {
            delete (++context->loans < mostLoans ? spare.exchange(context)
                                                 : context);
          }};
}

} // namespace opsmith
