// Making a context takes longer than lowering a small kernel, so they are kept.
#include "codegen/emit/llvm/ToLlvm.h"
#include "codegen/gpu/Functions.h"
#include "compiler/Pipeline.h"
#include "dialect/Ops.h"
#include "runtime/process/Background.h"
#include "runtime/process/Memory.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <array>
#include <atomic>

namespace opsmith {

/// A context never frees its attributes, so it retires after this many loans.
static constexpr int mostLoans = 64;

/// MLIR does not check that it got memory, so a loan first makes sure of this
/// much, which is several times what a compile takes.
static constexpr int64_t headroomBytes = int64_t{64} << 20;

/// LLVM would end the process. It calls these with none of its locks held, and
/// has tables to unwind by, so they may throw instead.
[[gnu::constructor]] static void throwOnFatalErrors() {
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    throw std::runtime_error(std::string("LLVM failed: ") + reason);
  });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { throw std::bad_alloc(); });
}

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

/// The idle contexts, with no lock that a fork could leave held. The background
/// thread has its own, so that it never makes a caller build another.
std::array<std::atomic<Context *>, 2> spares;

} // namespace

std::shared_ptr<mlir::MLIRContext> borrowContext() {
  Buffer headroom(headroomBytes);
  std::atomic<Context *> &spare = spares[isBackgroundThread()];
  Context *context = spare.exchange(nullptr);
  if (!context)
    context = new Context;
  return {&context->mlir, [context, &spare](mlir::MLIRContext *) {
            delete (++context->loans < mostLoans ? spare.exchange(context)
                                                 : context);
          }};
}

} // namespace opsmith
