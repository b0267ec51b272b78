#include "engine/Problem.h"

#include "engine/Caches.h"
#include "engine/StoredKernel.h"
#include "spec/Wording.h"

#include "llvm/IR/Module.h"

namespace opsmith {

std::string labelOf(const Spec &spec, const Target &target) {
  return isVerbose() ? "target=" + target.name + " spec=" + toJson(spec) : "";
}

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

tune::Record Problem::findRecord(const Target &target) const {
  auto isSame = [&](Spec other) {
    return Problem(std::move(other)).key == key;
  };
  return tune::findRecord(spec, target, isSame, labelOf(spec, target));
}

tune::Record Problem::findUsableRecord(const Target &target) const {
  return isDeterministic() ? tune::Record() : findRecord(target);
}

/// Returns `lower(spec)`, with the record's schedule if there is one and this
/// build takes it.
template <typename Lower>
static auto lowerTuned(const Spec &spec, const Target &target,
                       const tune::Record &record, const Lower &lower) {
  if (record.schedule.empty())
    return lower(spec);
  Spec tuned = spec;
  tuned.options.schedule = record.schedule;
  try {
    return lower(tuned);
  } catch (const std::exception &error) {
    tune::logIgnoredRecord(record.file, error, labelOf(spec, target));
    return lower(spec);
  }
}

static KernelImage compileSpec(const Spec &spec, const Target &target,
                               Tier tier) {
  CompileOptions options = spec.options;
  options.tier = tier;
  return withModule(spec, [&](BuiltKernel &built) {
    return compileKernel(*built.module, target, options);
  });
}

KernelCache::Found Problem::fetchOrBuild(const Target &target,
                                         Tiers tiers) const {
  using Source = KernelCache::Source;
  tune::Record record = findUsableRecord(target);
  bool staysQuick = tiers == Tiers::QuickOnly;
  return lowerTuned(spec, target, record, [&](const Spec &scheduled) {
    StoredKernel stored(getKey(target), scheduled.options.schedule,
                        labelOf(spec, target));
    if (!staysQuick)
      if (std::optional<KernelImage> image = stored.read())
        return KernelCache::Found{loadKernel(*image), Source::Disk};

    // The packs of one tier serve the other, so both need the same schedule.
    auto compileFully = [scheduled, &target, stored] {
      KernelImage image = compileSpec(scheduled, target, Tier::Llvm);
      stored.write(image);
      return loadKernel(image);
    };
    if (tiers == Tiers::LlvmOnly)
      return KernelCache::Found{compileFully(), Source::Llvm};
    return KernelCache::Found{
        loadKernel(compileSpec(scheduled, target, Tier::Quick)), Source::Quick,
        staysQuick ? TieredKernel::Compile() : compileFully};
  });
}

KernelCache::Kernel Problem::compile(const Target &target, Tiers tiers) const {
  ForkGuard guard;
  tiers = pinnedTiers().value_or(tiers);
  if (!hasQuickTier(target))
    tiers = Tiers::LlvmOnly;
  bool staysQuick = tiers == Tiers::QuickOnly;
  if (caching == Caching::Off)
    return std::make_shared<TieredKernel>(loadKernel(
        compileSpec(spec, target, staysQuick ? Tier::Quick : Tier::Llvm)));

  // Other callers in this process may want LLVM's code for the same problem.
  bool isApart = staysQuick && !pinnedTiers();
  KernelCache::Kernel kernel = getKernelCache().get(
      getKey(target) + (isApart ? "quick" : ""),
      [&] { return fetchOrBuild(target, tiers); }, labelOf(spec, target));
  if (tiers == Tiers::LlvmOnly)
    kernel->finish();
  return kernel;
}

template <typename Lower>
auto Problem::inspect(const Target &target, const PassObserver &afterPass,
                      const Lower &lower) const {
  return lowerTuned(spec, target, findUsableRecord(target),
                    [&](const Spec &scheduled) {
                      CompileOptions options = scheduled.options;
                      options.afterPass = afterPass;
                      return withModule(scheduled, [&](BuiltKernel &built) {
                        return lower(*built.module, options);
                      });
                    });
}

std::string Problem::emit(const Target &target, std::string_view stage,
                          const PassObserver &afterPass) const {
  return inspect(target, afterPass, [&](auto module, const auto &options) {
    return emitStage(module, target, options, stage);
  });
}

std::string Problem::explain(const Target &target) const {
  return inspect(target, {}, [&](auto module, const auto &options) {
    return explainSchedule(module, target, options);
  });
}

std::pair<KernelInfo, std::unique_ptr<llvm::Module>>
Problem::translate(const Target &target, llvm::LLVMContext &context,
                   const PassObserver &afterPass) const {
  return inspect(target, afterPass, [&](auto module, const auto &options) {
    return translateKernel(module, target, options, context);
  });
}

std::vector<std::shared_ptr<const Problem>>
parseProblems(std::string_view json) {
  ForkGuard guard;
  std::vector<Spec> specs = parseSpecs(json);
  std::vector<std::shared_ptr<const Problem>> problems;
  for (const Spec &spec : specs) {
    auto accept = [&] { return std::make_shared<const Problem>(spec); };
    problems.push_back(
        specs.size() == 1
            ? accept()
            : withContext(concat("spec ", problems.size() + 1), accept));
  }
  return problems;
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
