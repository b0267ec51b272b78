#pragma once

#include "compiler/api/Variant.h"
#include "opsmith/opsmith.h"

#include <mutex>

namespace opsmith {

/// A compiled problem and the inputs that were bound to it, if any. It checks
/// callers' arrays, which come in the signature's order, and finds the code for
/// their layout. Safe for any number of threads.
class BoundKernel {
public:
  BoundKernel(const std::shared_ptr<const Problem> &problem,
              const Target &target);
  /// Binds a copy of each of `inputs` that is not null, as it is after the work
  /// on `stream`.
  BoundKernel(const BoundKernel &parent, const DLTensor *const *inputs,
              void *stream);

  const Target &getTarget() const { return target; }
  opsmith_input_use getUse(size_t input) const;
  const DLTensor *findBound(size_t input) const {
    return input < bound.size() && bound[input] ? &bound[input]->get()
                                                : nullptr;
  }

  void getOutputShapes(const DLTensor *const *inputs,
                       int64_t *const *shapes) const;
  void call(const DLTensor *const *inputs, const DLTensor *const *outputs,
            const GpuCall &call = {}) const;

private:
  using TensorVector = llvm::SmallVector<const DLTensor *, 12>;

  /// Returns the given and the bound inputs, and fills in their open extents.
  TensorVector gatherInputs(const DLTensor *const *given, Words &extents) const;
  std::shared_ptr<const Variant>
  compileVariant(const std::shared_ptr<const Problem> &laidOut, int device,
                 const Variant *previous) const;
  std::shared_ptr<const Variant> makeVariant(Tensors inputs, Tensors outputs,
                                             const Variant &previous) const;
  std::shared_ptr<const Variant> findVariant(Tensors inputs,
                                             Tensors outputs) const;

  std::shared_ptr<const Problem> problem;
  const Target &target;
  BoundInputs bound;
  /// For the spec's layout, and that of the bound inputs.
  std::shared_ptr<const Variant> usual;

  mutable std::mutex mutex;
  /// For other layouts, the most recently used first.
  mutable std::vector<std::shared_ptr<const Variant>> recent;
};

} // namespace opsmith
