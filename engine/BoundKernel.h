#pragma once

#include "engine/Variants.h"
#include "opsmith/opsmith.h"

namespace opsmith {

/// A compiled problem and the inputs that were bound to it, if any. It checks
/// callers' arrays, which come in the signature's order. Safe for any number of
/// threads.
class BoundKernel {
public:
  BoundKernel(const std::shared_ptr<const Problem> &problem,
              const Target &target, KernelOptions options = {})
      : variants(problem, target, options) {}
  /// Binds a copy of each of `inputs` that is not null, as it is after the work
  /// on `stream`.
  BoundKernel(const BoundKernel &parent, const DLTensor *const *inputs,
              void *stream)
      : variants(parent.variants, parent.copyToBind(inputs, stream)) {}

  const Target &getTarget() const { return variants.getTarget(); }
  opsmith_input_use getUse(size_t position) const;
  const DLTensor *findBound(size_t position) const;

  void getOutputShapes(const DLTensor *const *inputs,
                       int64_t *const *shapes) const;
  void call(const DLTensor *const *inputs, const DLTensor *const *outputs,
            const GpuCall &call = {}) const;
  /// Calls a kernel of the GPU's simulator, and returns what that has counted.
  std::string simulate(const DLTensor *const *inputs,
                       const DLTensor *const *outputs) const;

private:
  using TensorVector = llvm::SmallVector<const DLTensor *, 12>;

  const Signature &getSignature() const {
    return variants.getProblem().getSignature();
  }
  BoundInputs copyToBind(const DLTensor *const *inputs, void *stream) const;
  /// Returns the given and the bound inputs.
  TensorVector gatherInputs(const DLTensor *const *given) const;

  Variants variants;
};

} // namespace opsmith
