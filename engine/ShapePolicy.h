#pragma once

#include "engine/Variant.h"

namespace opsmith {

/// For a kernel that takes any shape: decides which shapes get code of their
/// own, and which share code with open extents. It counts calls and reads no
/// clock, so that a process that repeats another's calls wants the same code.
/// Its owner's lock guards it.
class ShapePolicy {
public:
  explicit ShapePolicy(const Spec &first);

  /// Whether `variant` was planned for extents too far from those of `inputs`.
  bool wantsNearer(const Variant &variant, Tensors inputs) const;

  /// `spec` has the shapes of a call for which there is no code. If shapes keep
  /// changing, opens the extents that have.
  void widen(Spec &spec);

  /// The code that one hot shape is to get.
  struct Order {
    /// Set after the others.
    std::atomic<bool> isReady = false;
    std::shared_ptr<const Problem> problem;
    KernelCache::Kernel code;
    int device = 0;
  };

  /// Counts a call that open extents serve. Returns an order if it is to be
  /// placed now, or once if it is ready.
  std::shared_ptr<Order> countCall(Tensors inputs);

private:
  /// The extents of all inputs, end to end.
  using Shapes = Words;

  struct Use {
    Shapes shapes;
    uint64_t calls = 0;
    /// Null before it is hot, and after its code is taken.
    std::shared_ptr<Order> order;
  };

  bool mayWiden;
  /// The first few, which have code of their own from the start.
  std::vector<Shapes> earliest;
  /// For each of their extents.
  std::vector<bool> hasChanged;
  int timesWidened = 0;
  std::vector<Use> cold, hot;
};

} // namespace opsmith
