// The way from the `ops` dialect to machine code. Each function consumes its
// module, and throws a Refusal for options that it cannot obey.
#pragma once

#include "compiler/Target.h"
#include "runtime/abi/KernelImage.h"
#include "spec/Options.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class MLIRContext;
class ModuleOp;
} // namespace mlir

namespace opsmith {

/// Lends a context with every dialect loaded, to one thread at a time. Its IR
/// must be destroyed first.
std::shared_ptr<mlir::MLIRContext> borrowContext();

bool hasQuickTier(const Target &target);

KernelImage compileKernel(mlir::ModuleOp module, const Target &target,
                          const CompileOptions &options);

/// Stops short of machine code, so that engine/aot can add to a CPU's kernel.
std::pair<KernelInfo, std::unique_ptr<llvm::Module>>
translateKernel(mlir::ModuleOp module, const Target &target,
                const CompileOptions &options, llvm::LLVMContext &context);

/// The stages that engine/aot makes.
inline constexpr std::string_view shippedStages[] = {"obj", "lib", "header"};

/// Maps a kernel into this process.
KernelCode loadKernel(const KernelImage &image);

/// Returns the text or bytes of `stage`, a name that `--emit` takes.
std::string emitStage(mlir::ModuleOp module, const Target &target,
                      const CompileOptions &options, std::string_view stage);

/// Says in a few lines which algorithm and tiles each step uses.
std::string explainSchedule(mlir::ModuleOp module, const Target &target,
                            const CompileOptions &options);

/// Lowers the module as far as the stage `schedule`, and leaves it there.
void scheduleKernel(mlir::ModuleOp module, const Target &target,
                    const CompileOptions &options);

/// A schedule that is worth timing. It differs in one step from the schedule
/// that `options` gives.
struct ScheduleCandidate {
  std::string schedule;
  int step;
  /// The cost model's guess at that step's time.
  double nanoseconds;
};

/// The most promising come first.
std::vector<ScheduleCandidate> listCandidates(mlir::ModuleOp module,
                                              const Target &target,
                                              const CompileOptions &options);

} // namespace opsmith
