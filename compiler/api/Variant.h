#pragma once

#include "compiler/api/Checks.h"
#include "compiler/api/Problem.h"

#include "llvm/ADT/SmallVector.h"

namespace opsmith {

/// One for each input: the kernel's own copy, or null if it is not bound.
using BoundInputs = std::vector<std::shared_ptr<const OwnedTensor>>;

/// Sized to keep the words of a call on the stack.
using Words = llvm::SmallVector<int64_t, 48>;

/// The code for one layout of a kernel's tensors, and the packs that this code
/// makes of the bound inputs. It trusts its tensors to have been checked.
class Variant {
public:
  /// Shares the packs of `previous` that are still right.
  Variant(std::shared_ptr<const Problem> problem, KernelCache::Kernel code,
          const BoundInputs &bound, const Variant *previous = nullptr);

  const std::shared_ptr<const Problem> &getProblem() const { return problem; }
  const KernelCache::Kernel &getCode() const { return code; }

  /// Whether these tensors have the layout that the code was compiled for.
  bool fits(Tensors inputs, Tensors outputs) const;

  /// Returns the plan for these open extents, which may lie in `storage`.
  /// Refuses extents that break a shape rule.
  const int64_t *getPlan(const Words &extents, Words &storage) const;

  void run(Tensors inputs, Tensors outputs, const Words &extents,
           const int64_t *plan) const;

private:
  struct Pack {
    std::shared_ptr<const OwnedTensor> source;
    Buffer buffer;
  };

  void makePlan(const Words &extents, Words &plan) const;

  std::shared_ptr<const Problem> problem;
  KernelCache::Kernel code;
  std::vector<Pack> packs; ///< Empty where the source is not bound.
  Words fixedPlan;         ///< Empty if there are open extents.
};

} // namespace opsmith
