#pragma once

#include "python/core/Slots.h"

namespace opsmith::python {

/// A kernel that takes and gives Python's arrays: `opsmith.Kernel`.
class ArrayKernel {
public:
  /// Compiles without the GIL.
  ArrayKernel(const OpSpec &spec, const std::string &target);

  ArrayKernel bind(const nb::kwargs &inputs) const;
  /// Takes a dict of the inputs and of `out`.
  nb::dict call(nb::handle keywords) const;

  /// Takes a view of every input in order, and returns one array or a tuple.
  nb::object callInOrder(std::span<const Array> inputs, nb::handle out) const;

  const Kernel &get() const { return kernel; }

private:
  ArrayKernel(Kernel kernel, const Library *boundLibrary);

  /// Of the first of `inputs` whose data counts, or else of the bound ones.
  const Library *libraryFor(std::span<const Array> inputs) const;
  void allocateAbsent(std::span<const Array> inputs,
                      std::span<Array> outputs) const;
  std::vector<Array> run(std::span<const Array> inputs, nb::handle out) const;

  Kernel kernel;
  Slots inputSlots, outputSlots;
  const Library *boundLibrary;
};

} // namespace opsmith::python
