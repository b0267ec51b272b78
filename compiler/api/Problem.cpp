#include "compiler/api/Problem.h"

#include "compiler/frontend/Build.h"
#include "compiler/frontend/Wording.h"
#include "runtime/Environment.h"

namespace opsmith {

/// Calls `use` on a fresh module of `spec`, which dies before its context.
template <typename Use>
static auto withModule(const Spec &spec, const Use &use) {
  std::shared_ptr<mlir::MLIRContext> context = borrowContext();
  BuiltKernel built = buildKernel(spec, *context);
  return use(built);
}

Problem::Problem(Spec accepted) : spec(std::move(accepted)) {
  withModule(spec, [&](BuiltKernel &built) {
    signature = std::move(built.signature);
    llvm::raw_string_ostream stream(key);
    const CompileOptions &options = spec.options;
    stream << static_cast<int>(options.math) << options.isUnaligned << ' '
           << options.workspaceBytes.value_or(-1) << ' '
           << options.schedule.size() << ' ' << options.schedule;
    built.module->print(stream, mlir::OpPrintingFlags().assumeVerified());
  });
}

KernelCache::Kernel Problem::compile(const Target &target) const {
  auto build = [&] {
    return loadKernel(withModule(spec, [&](BuiltKernel &built) {
      return compileKernel(*built.module, target, spec.options);
    }));
  };
  std::string label;
  if (isVerbose())
    label = "target=" + target.name + " spec=" + toJson(spec);
  return getKernelCache().get(target.key + '\n' + key, build, label);
}

std::string Problem::emit(
    const Target &target, std::string_view stage,
    std::function<void(std::string_view, std::string_view)> afterPass) const {
  CompileOptions options = spec.options;
  options.afterPass = std::move(afterPass);
  return withModule(spec, [&](BuiltKernel &built) {
    return emitStage(*built.module, target, options, stage);
  });
}

std::string Problem::explain(const Target &target) const {
  return withModule(spec, [&](BuiltKernel &built) {
    return explainSchedule(*built.module, target, spec.options);
  });
}

KernelCache &getKernelCache() {
  // Never destroyed, since other threads may still be calling at exit.
  static auto *cache = new KernelCache(cacheLimitBytes());
  return *cache;
}

const Target &findEmitTarget(const char *name) {
  return findTarget(name ? name : "cpu");
}

const Target &findRunTarget(const char *name) {
  const Target &target = findEmitTarget(name);
  if (!target.runsHere)
    refuse("target \"", target.name,
           "\" needs instructions that this CPU lacks, so its code can "
           "be emitted but not run; use \"cpu\"");
  return target;
}

} // namespace opsmith
