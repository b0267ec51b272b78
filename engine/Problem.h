#pragma once

#include "compiler/Pipeline.h"
#include "compiler/import/Build.h"
#include "engine/tune/Records.h"
#include "runtime/cache/KernelCache.h"
#include "runtime/process/Environment.h"
#include "runtime/process/ForkGuard.h"
#include "spec/Refusal.h"

#include "llvm/Support/BuryPointer.h"

namespace opsmith {

/// Calls `use` on a fresh module of `spec`, which dies before its context.
template <typename Use>
auto withModule(const Spec &spec, const Use &use) {
  ForkGuard guard;
  // On the heap, so that it can be left there.
  struct Loan {
    std::shared_ptr<mlir::MLIRContext> context = borrowContext();
    BuiltKernel built;
  };
  auto loan = std::make_unique<Loan>();
  try {
    loan->built = buildKernel(spec, *loan->context);
    return use(loan->built);
  } catch (const Refusal &) {
    throw;
  } catch (...) {
    // It may have come through MLIR, which unwinds nothing, and so have left
    // the IR and its context half changed.
    llvm::BuryPointer(std::move(loan));
    throw;
  }
}

/// How OPSMITH_VERBOSE's lines about a kernel end. Empty if there are none.
std::string labelOf(const Spec &spec, const Target &target);

/// Off for the tuner's many candidates, which would crowd out real kernels.
enum class Caching : bool { Off, On };

/// A spec that the front end has accepted.
class Problem {
public:
  /// Throws a Refusal if `spec` breaks a shape rule.
  explicit Problem(Spec spec, Caching caching = Caching::On);

  const Spec &getSpec() const { return spec; }
  const Signature &getSignature() const { return signature; }

  /// Equal for problems that share a kernel. It differs from build to build.
  std::string getKey(const Target &target) const;
  tune::Record findRecord(const Target &target) const;

  /// Finds the kernel in memory or on disk, or compiles it. OPSMITH_TIER goes
  /// before `tiers`.
  KernelCache::Kernel compile(const Target &target, Tiers tiers) const;

  std::string emit(const Target &target, std::string_view stage,
                   const PassObserver &afterPass) const;
  std::string explain(const Target &target) const;
  std::pair<KernelInfo, std::unique_ptr<llvm::Module>>
  translate(const Target &target, llvm::LLVMContext &context,
            const PassObserver &afterPass) const;

private:
  /// The same as findRecord, unless records are to be ignored.
  tune::Record findUsableRecord(const Target &target) const;
  /// Returns `lower(module, options)`, with the schedule that a compile takes.
  template <typename Lower>
  auto inspect(const Target &target, const PassObserver &afterPass,
               const Lower &lower) const;
  KernelCache::Found fetchOrBuild(const Target &target, Tiers tiers) const;

  Spec spec;
  Caching caching;
  Signature signature;
  /// The options and the `ops` module, which equal problems share.
  std::string key;
};

/// Reads one spec or an array of them. A refusal says which one is at fault.
std::vector<std::shared_ptr<const Problem>>
parseProblems(std::string_view json);

/// findTarget, with "cpu" for null.
const Target &findEmitTarget(const char *name);
/// The same, but refuses a target whose code this process cannot run.
const Target &findRunTarget(const char *name);

} // namespace opsmith
