#include "python/core/Slots.h"

#include <algorithm>

namespace opsmith::python {

Slots::Slots(const TensorList &tensors, Purpose purpose)
    : tensors(tensors), purpose(purpose) {
  for (size_t position = 0; position < tensors.size(); ++position) {
    const opsmith_tensor_info &info = *tensors[position];
    if (info.index > 0)
      ++slots.back().count;
    else
      slots.push_back(
          {nb::steal<nb::str>(PyUnicode_InternFromString(info.slot)), position,
           1, info.index == 0});
  }
}

std::string Slots::listNames() const {
  std::string names;
  for (const Slot &slot : slots)
    names.append(names.empty() ? "" : ", ").append(slot.name.c_str());
  return names;
}

void Slots::view(const Slot &slot, nb::handle given,
                 std::span<Array> arrays) const {
  auto viewOne = [&](size_t position, nb::handle array) {
    if (!array.is_none())
      arrays[position] = Array(array, tensors[position]->name, purpose);
  };
  if (!slot.isList || given.is_none()) {
    viewOne(slot.first, given);
    return;
  }
  if (!isSequence(given) || nb::len(given) != slot.count)
    refuse(slot.name.c_str() + (" is a " + typeNameOf(given)) +
           (isSequence(given) ? " of " + std::to_string(nb::len(given)) : "") +
           ", but must be a list of " + std::to_string(slot.count) + " arrays");
  for (size_t i = 0; i < slot.count; ++i)
    viewOne(slot.first + i, nb::object(given[i]));
}

std::vector<Array> Slots::viewNamed(nb::handle arrays, nb::handle *out) const {
  static nb::handle outKeyword = PyUnicode_InternFromString("out");
  std::vector<Array> views(tensors.size());
  PyObject *key = nullptr, *value = nullptr;
  for (Py_ssize_t next = 0; PyDict_Next(arrays.ptr(), &next, &key, &value);) {
    nb::object name = nb::borrow(key), given = nb::borrow(value);
    auto slot = std::ranges::find_if(
        slots, [&](const Slot &known) { return known.name.equal(name); });
    if (slot != slots.end())
      view(*slot, given, views);
    else if (out && outKeyword.equal(name))
      *out = given;
    else
      refuse(
          nb::repr(name).c_str() + std::string(" is not one of the spec's ") +
          (purpose == Purpose::Input ? "inputs: " : "outputs: ") + listNames());
  }
  return views;
}

std::vector<Array> Slots::viewOut(nb::handle out) const {
  if (PyDict_Check(out.ptr()))
    return viewNamed(out);
  std::vector<Array> views(tensors.size());
  if (out.is_none())
    return views;
  if (PyTuple_Check(out.ptr()) && nb::len(out) == slots.size())
    for (size_t i = 0; i < slots.size(); ++i)
      view(slots[i], nb::object(out[i]), views);
  else if (slots.size() == 1)
    view(slots.front(), out, views);
  else
    refuse("out is a " + typeNameOf(out) +
           ", but must be a dict, or a tuple with an entry for each of " +
           listNames());
  return views;
}

} // namespace opsmith::python
