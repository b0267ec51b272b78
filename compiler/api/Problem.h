#pragma once

#include "compiler/frontend/Build.h"
#include "runtime/ForkGuard.h"
#include "runtime/KernelCache.h"

namespace opsmith {

/// Calls `use` on a fresh module of `spec`, which dies before its context.
template <typename Use>
auto withModule(const Spec &spec, const Use &use) {
  ForkGuard guard;
  std::shared_ptr<mlir::MLIRContext> context = borrowContext();
  BuiltKernel built = buildKernel(spec, *context);
  return use(built);
}

/// Off for the tuner's many candidates, which would crowd out real kernels.
enum class Caching : bool { Off, On };

/// A spec that the front end has accepted.
class Problem {
public:
  /// Throws a Refusal if `spec` breaks a shape rule.
  explicit Problem(Spec spec, Caching caching = Caching::On);

  const Spec &getSpec() const { return spec; }
  const Signature &getSignature() const { return signature; }

  /// Equal for problems that share a kernel and a tuning record.
  std::string getKey(const Target &target) const;
  /// How OPSMITH_VERBOSE's lines about it end. Empty if there are to be none.
  std::string getLabel(const Target &target) const;

  /// Finds the kernel in memory or on disk, or compiles it.
  KernelCache::Kernel compile(const Target &target) const;

  std::string
  emit(const Target &target, std::string_view stage,
       std::function<void(std::string_view, std::string_view)> afterPass) const;
  std::string explain(const Target &target) const;

private:
  /// Calls `lower` on a module and options with the `tuned` schedule. If that
  /// is empty or fails, it calls it with the spec's own options.
  template <typename Lower>
  auto lowerTuned(const Target &target, const std::string &tuned,
                  const Lower &lower) const;

  Spec spec;
  Caching caching;
  Signature signature;
  /// The options and the `ops` module, which equal problems share.
  std::string key;
};

KernelCache &getKernelCache();

/// findTarget, with "cpu" for null.
const Target &findEmitTarget(const char *name);
/// The same, but refuses a target whose code this process cannot run.
const Target &findRunTarget(const char *name);

} // namespace opsmith
