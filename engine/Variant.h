#pragma once

#include "engine/GpuRunner.h"
#include "engine/Problem.h"

#include "llvm/ADT/SmallVector.h"

namespace opsmith {

/// One for each input: the kernel's own copy, or null if it is not bound.
using BoundInputs = std::vector<std::shared_ptr<const OwnedTensor>>;

/// Sized to keep the words of a call on the stack.
using Words = llvm::SmallVector<int64_t, 48>;

/// The code for one layout and shape of a kernel's tensors, and the packs that
/// this code makes of the bound inputs. It trusts its tensors to have been
/// checked. Those that are null fit anything.
class Variant {
public:
  /// Shares each pack that one of `relatives` has too. `device` counts only for
  /// code that the CUDA driver runs.
  Variant(std::shared_ptr<const Problem> problem, KernelCache::Kernel code,
          int device, const BoundInputs &bound,
          std::span<const std::shared_ptr<const Variant>> relatives = {});

  const std::shared_ptr<const Problem> &getProblem() const { return problem; }
  const KernelCache::Kernel &getCode() const { return code; }
  int getDevice() const { return device; }
  bool isOpen() const { return problem->getSignature().openExtents > 0; }
  bool wasCaptured() const { return gpu && gpu->wasCaptured(); }

  /// Whether the inputs have the extents that are compiled in.
  bool takesShapes(Tensors inputs) const;
  /// The largest ratio between an open extent and its typical value.
  int64_t distanceTo(Tensors inputs) const;
  /// Whether these tensors have the layout that the code was compiled for, and
  /// for a GPU the alignment and the device.
  bool fits(Tensors inputs, Tensors outputs, Gaps gaps) const;

  /// Returns the plan for inputs of these shapes, which may lie in `storage`.
  /// Refuses extents that break a shape rule.
  const int64_t *getPlan(Tensors inputs, Words &storage) const;

  void run(Tensors inputs, Tensors outputs, const GpuCall &call) const;
  /// Returns false only the first time.
  bool markUsed() const { return wasUsed || wasUsed.exchange(true); }

private:
  struct Pack {
    std::shared_ptr<const OwnedTensor> source;
    Buffer buffer;
  };

  Buffer
  makePack(size_t pack,
           std::span<const std::shared_ptr<const Variant>> relatives) const;
  /// The open extents, and then room for the gaps.
  Words openValuesOf(Tensors inputs) const;
  const int64_t *planFor(const Words &open, Words &storage) const;

  std::shared_ptr<const Problem> problem;
  KernelCache::Kernel code;
  int device;
  std::unique_ptr<GpuRunner> gpu; ///< Null for a CPU.
  std::vector<Pack> packs;        ///< Empty where the source is not bound.
  Words fixedPlan;                ///< Empty if there are open values.
  mutable std::atomic<bool> wasUsed = false;
};

} // namespace opsmith
