#pragma once

#include "compiler/frontend/Signature.h"
#include "runtime/KernelCache.h"

namespace opsmith {

/// A spec that the front end has accepted.
class Problem {
public:
  /// Throws a Refusal if `spec` breaks a shape rule.
  explicit Problem(Spec spec);

  const Spec &getSpec() const { return spec; }
  const Signature &getSignature() const { return signature; }

  /// Finds the kernel in the process's cache, or compiles it.
  KernelCache::Kernel compile(const Target &target) const;

  std::string
  emit(const Target &target, std::string_view stage,
       std::function<void(std::string_view, std::string_view)> afterPass) const;
  std::string explain(const Target &target) const;

private:
  Spec spec;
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
