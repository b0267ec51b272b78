#pragma once

#include "compiler/api/GpuRunner.h"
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
  /// Shares the packs of `previous` that are still right. `device` counts only
  /// for code that the CUDA driver runs.
  Variant(std::shared_ptr<const Problem> problem, KernelCache::Kernel code,
          int device, const BoundInputs &bound,
          const Variant *previous = nullptr);

  const std::shared_ptr<const Problem> &getProblem() const { return problem; }
  const KernelCache::Kernel &getCode() const { return code; }
  int getDevice() const { return device; }
  bool wasCaptured() const { return gpu && gpu->wasCaptured(); }

  /// Whether these tensors have the layout that the code was compiled for, and
  /// for a GPU the alignment and the device.
  bool fits(Tensors inputs, Tensors outputs) const;

  /// Returns the plan for these open extents, which may lie in `storage`.
  /// Refuses extents that break a shape rule.
  const int64_t *getPlan(const Words &extents, Words &storage) const;

  void run(Tensors inputs, Tensors outputs, const Words &extents,
           const int64_t *plan, const GpuCall &call) const;

private:
  struct Pack {
    std::shared_ptr<const OwnedTensor> source;
    Buffer buffer;
  };

  void makePlan(const Words &extents, Words &plan) const;

  std::shared_ptr<const Problem> problem;
  KernelCache::Kernel code;
  int device;
  std::unique_ptr<GpuRunner> gpu; ///< Null for a CPU.
  std::vector<Pack> packs;        ///< Empty where the source is not bound.
  Words fixedPlan;                ///< Empty if there are open extents.
};

} // namespace opsmith
