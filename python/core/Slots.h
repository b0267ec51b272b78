// Python names whole slots, and the C API counts single tensors.
#pragma once

#include "python/core/Arrays.h"

#include <span>

namespace opsmith::python {

/// The slots of a spec's inputs, or of its outputs.
class Slots {
public:
  /// The spec of `tensors` must outlive this.
  Slots(const TensorList &tensors, Purpose purpose);

  /// Views the arrays of a dict from slot names, in the C API's order. Those
  /// that are left out or None are absent. If `out` is given, the key "out" is
  /// no slot, and its value is left there.
  std::vector<Array> viewNamed(nb::handle arrays,
                               nb::handle *out = nullptr) const;

  /// The same for `out=`, which may also be None, a tuple in the order of the
  /// slots, or the array of the only slot.
  std::vector<Array> viewOut(nb::handle out) const;

  /// Returns a dict from each slot to `valueAt(position)`, or a list of those.
  template <typename ValueAt>
  nb::dict toDict(ValueAt valueAt) const {
    nb::dict result;
    for (const Slot &slot : slots)
      result[slot.name] = gather(slot, valueAt);
    return result;
  }

  /// The same as a tuple, or as the value of the only slot.
  template <typename ValueAt>
  nb::object toValues(ValueAt valueAt) const {
    if (slots.size() == 1)
      return gather(slots.front(), valueAt);
    return nb::tuple(toDict(valueAt).values());
  }

private:
  struct Slot {
    nb::str name;
    size_t first, count;
    bool isList;
  };

  template <typename ValueAt>
  static nb::object gather(const Slot &slot, ValueAt valueAt) {
    if (!slot.isList)
      return valueAt(slot.first);
    nb::list values;
    for (size_t i = 0; i < slot.count; ++i)
      values.append(valueAt(slot.first + i));
    return values;
  }

  void view(const Slot &slot, nb::handle given, std::span<Array> arrays) const;
  std::string listNames() const;

  std::vector<const opsmith_tensor_info *> tensors;
  Purpose purpose;
  std::vector<Slot> slots;
};

inline bool isSequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

} // namespace opsmith::python
