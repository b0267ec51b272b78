#pragma once

#include "engine/ShapePolicy.h"

namespace opsmith {

struct KernelOptions {
  Tiers tiers = Tiers::LlvmOnly;
  /// Whether calls may have other extents than the spec's.
  bool takesAnyShape = false;
};

/// All the code of one kernel: for the spec as it was given, and for whatever
/// other layouts and shapes calls have had. Safe for any number of threads.
class Variants {
public:
  using Pointer = std::shared_ptr<const Variant>;

  Variants(std::shared_ptr<const Problem> problem, const Target &target,
           KernelOptions options);
  /// The same kernel with other inputs bound.
  Variants(const Variants &parent, BoundInputs bound);

  const Problem &getProblem() const { return *problem; }
  const Target &getTarget() const { return target; }
  bool takesAnyShape() const { return options.takesAnyShape; }
  const BoundInputs &getBound() const { return bound; }
  const Variant &getUsual() const { return *usual; }

  /// The spec, with the extents of `inputs` if it takes any.
  Spec specFor(Tensors inputs) const;

  /// Returns any code that takes these shapes, or null.
  Pointer findByShapes(Tensors inputs) const;

  /// Returns the code for a call that has been checked, compiling it if need
  /// be.
  Pointer find(Tensors inputs, Tensors outputs) const;

private:
  /// Whether the usual variant takes a call, and no other could be faster.
  bool isUsualBest(Tensors inputs, Tensors outputs) const;
  /// Returns the best variant that exists for a call, or null if the call
  /// needs a new one.
  Pointer findExisting(Tensors inputs, Tensors outputs) const;
  /// Adds a variant for a call, unless another thread has just done so.
  Pointer compileMissing(Tensors inputs, Tensors outputs) const;
  /// Counts a call that open extents serve. Once its shape is hot, has code
  /// for just that shape compiled in the background, and later adds it.
  void specialiseIfHot(Tensors inputs, Tensors outputs, int device) const;
  /// What to compile `spec` for, given these tensors.
  Spec layOut(Spec spec, Tensors inputs, Tensors outputs) const;
  const Target &targetOn(int device) const;
  Pointer add(std::shared_ptr<const Problem> laidOut, KernelCache::Kernel code,
              int device) const;
  void placeOrder(const std::shared_ptr<ShapePolicy::Order> &order, Spec spec,
                  int device) const;

  std::shared_ptr<const Problem> problem;
  const Target &target;
  KernelOptions options;
  BoundInputs bound;
  /// For the spec's layout, and that of the bound inputs.
  Pointer usual;

  /// A thread holds it from a miss until the new variant is added, so that
  /// threads that miss together compile, pack and count in `policy` only once.
  /// It is taken before `mutex`, and like that only under a ForkGuard.
  mutable std::mutex missMutex;
  /// Guards `others` and `policy`. No compile holds it.
  mutable std::mutex mutex;
  /// The most recently used first.
  mutable std::vector<Pointer> others;
  mutable ShapePolicy policy;
};

} // namespace opsmith
