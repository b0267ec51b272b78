#pragma once

#include "python/core/Slots.h"

#include <optional>

namespace opsmith::python {

/// A kernel that takes and gives Python's arrays: `opsmith.Kernel`.
class ArrayKernel {
public:
  /// Compiles without the GIL. With no target it is for the CPU, but hands a
  /// GPU's arrays on to a twin for "cuda". `flags` is a sum of
  /// opsmith_compile_flag.
  ArrayKernel(const OpSpec &spec, const std::optional<std::string> &target,
              uint32_t flags);

  ArrayKernel bind(const nb::kwargs &inputs) const;
  /// Takes a dict of the inputs and of `out`.
  nb::dict call(nb::handle keywords) const;

  /// Takes a view of every input in order, and returns one array or a tuple.
  nb::object callInOrder(std::span<const Array> inputs, nb::handle out) const;

  /// As `bind` takes them, with None for those that are not bound.
  nb::dict copyBoundInputs() const;

  bool hasFixedTarget() const { return !followsArrays; }
  uint32_t getFlags() const { return flags; }
  const Kernel &get() const { return kernel; }

private:
  ArrayKernel(Kernel kernel, uint32_t flags, Home boundHome);

  const ArrayKernel &kernelFor(const Home &home) const;

  /// Of the first of `inputs` whose data counts, or else of the bound ones.
  Home homeOf(std::span<const Array> inputs) const;
  void allocateAbsent(const Home &home, const DLTensor *const *inputs,
                      std::span<Array> outputs) const;
  std::vector<Array> run(std::span<const Array> inputs, nb::handle out) const;

  Kernel kernel;
  uint32_t flags;
  Slots inputSlots, outputSlots;
  Home boundHome;
  bool followsArrays = false;
  /// The GIL guards it.
  mutable std::shared_ptr<const ArrayKernel> gpuTwin;
};

} // namespace opsmith::python
