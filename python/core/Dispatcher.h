#pragma once

#include "python/core/ArrayKernel.h"

#include <unordered_map>

namespace opsmith::python {

/// Finds the kernel for a call of a one-line function without writing a spec.
/// Each takes any shape and layout, so its key is the settings, each array's
/// dtype and rank, and the shapes of the weights. The GIL guards it.
class Dispatcher {
public:
  /// An input slot's name, and whether the op table marks it as weights.
  using Slot = std::pair<std::string, bool>;

  /// `compile(inputs, settings, target)` makes the kernel for a new key, where
  /// `inputs` is that field of a spec.
  Dispatcher(std::vector<Slot> slots, nb::callable compile)
      : slots(std::move(slots)), compile(std::move(compile)) {}

  /// `inputs` has an array, a list of arrays or None for each slot.
  nb::object call(const nb::tuple &inputs, const nb::tuple &settings,
                  nb::handle out);

private:
  nb::dict describe(const nb::tuple &inputs,
                    std::span<const Array> arrays) const;

  std::vector<Slot> slots;
  nb::callable compile;
  std::unordered_map<std::string, nb::object> kernels;
};

} // namespace opsmith::python
