#include "compiler/api/Problem.h"

#include "compiler/api/StoredKernel.h"
#include "compiler/frontend/Wording.h"
#include "compiler/tune/Records.h"
#include "runtime/Environment.h"

namespace opsmith {

Problem::Problem(Spec accepted, Caching caching)
    : spec(std::move(accepted)), caching(caching) {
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

std::string Problem::getKey(const Target &target) const {
  return target.key + '\n' + key;
}

std::string Problem::getLabel(const Target &target) const {
  return isVerbose() ? "target=" + target.name + " spec=" + toJson(spec) : "";
}

template <typename Lower>
auto Problem::lowerTuned(const Target &target, const std::string &tuned,
                         const Lower &lower) const {
  auto lowerWith = [&](const std::string &schedule) {
    CompileOptions options = spec.options;
    options.schedule = schedule;
    return withModule(spec, [&](BuiltKernel &built) {
      return lower(*built.module, options);
    });
  };
  try {
    if (!tuned.empty())
      return lowerWith(tuned);
  } catch (const std::exception &error) {
    tune::logIgnoredRecord(getKey(target), error, getLabel(target));
  }
  return lowerWith(spec.options.schedule);
}

KernelCache::Kernel Problem::compile(const Target &target) const {
  ForkGuard guard;
  auto lower = [&](mlir::ModuleOp module, const CompileOptions &options) {
    return compileKernel(module, target, options);
  };
  if (caching == Caching::Off)
    return std::make_shared<KernelCode>(
        loadKernel(lowerTuned(target, "", lower)));

  std::string wholeKey = getKey(target), label = getLabel(target);
  std::optional<StoredKernel> stored;
  auto fetch = [&] {
    std::optional<KernelImage> image = stored.emplace(wholeKey, label).read();
    return image ? std::optional(loadKernel(*image)) : std::nullopt;
  };
  auto build = [&] {
    KernelImage image = lowerTuned(target, stored->getSchedule(), lower);
    stored->write(image);
    return loadKernel(image);
  };
  return getKernelCache().get(wholeKey, build, label, fetch);
}

std::string Problem::emit(
    const Target &target, std::string_view stage,
    std::function<void(std::string_view, std::string_view)> afterPass) const {
  return lowerTuned(target, findTunedSchedule(getKey(target), getLabel(target)),
                    [&](mlir::ModuleOp module, CompileOptions options) {
                      options.afterPass = afterPass;
                      return emitStage(module, target, options, stage);
                    });
}

std::string Problem::explain(const Target &target) const {
  return lowerTuned(target, findTunedSchedule(getKey(target), getLabel(target)),
                    [&](mlir::ModuleOp module, const CompileOptions &options) {
                      return explainSchedule(module, target, options);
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
