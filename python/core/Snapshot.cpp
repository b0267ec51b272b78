#include "python/core/Snapshot.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <span>

namespace opsmith::python {

static std::span<const int64_t> shapeOf(const DLTensor &tensor) {
  return {tensor.shape, size_t(tensor.ndim)};
}

static std::span<const int64_t> stridesOf(const DLTensor &tensor) {
  return {tensor.strides, tensor.strides ? size_t(tensor.ndim) : 0};
}

/// Returns `use(view)`. Unlike an Array, it takes a tensor that needs a
/// gradient. An older framework has no `exchange`, and is slower.
template <typename Use>
static auto withView(nb::handle tensor, const Exchange *exchange, Use use) {
  DLTensor view{.device = {kDLCPU, 0}};
  if (exchange && exchange->view(tensor.ptr(), &view) == 0)
    return use(view);
  PyErr_Clear();
  return use(*Array(tensor.attr("detach")(), "a weight", Purpose::Input).get());
}

Snapshot::NotedDict::NotedDict(const nb::dict &dict) : dict(dict) {
  for (auto [key, value] : dict)
    entries.emplace_back(nb::borrow(key), nb::borrow(value));
}

bool Snapshot::NotedDict::isCurrent() const {
  Py_ssize_t position = 0;
  PyObject *key = nullptr, *value = nullptr;
  for (const auto &[notedKey, notedValue] : entries)
    if (!PyDict_Next(dict.ptr(), &position, &key, &value) ||
        key != notedKey.ptr() || value != notedValue.ptr())
      return false;
  return dict.size() == entries.size();
}

Snapshot::NotedTensor::NotedTensor(nb::object source, nb::object counter)
    : tensor(std::move(source)), writeCounter(std::move(counter)),
      exchange(findExchange(tensor.type())), writes(countWrites()) {
  withView(tensor, exchange, [&](const DLTensor &view) {
    if (view.device.device_type != kDLCPU &&
        view.device.device_type != kDLCUDAHost)
      refuse("a weight is on a GPU, but must be in the CPU's memory");
    data = view.data;
    byteOffset = view.byte_offset;
    dtype = view.dtype;
    shape.assign(shapeOf(view).begin(), shapeOf(view).end());
    strides.assign(stridesOf(view).begin(), stridesOf(view).end());
    sample = Sample(view);
    ofSample = sample.fingerprint();
    ofWhole = fingerprintWhole(view);
  });
}

int64_t Snapshot::NotedTensor::countWrites() const {
  return writeCounter.is_none() ? 0 : nb::cast<int64_t>(writeCounter(tensor));
}

bool Snapshot::NotedTensor::isCurrent(bool readsAll) const {
  auto holdsTheSame = [&](const DLTensor &view) {
    return view.data == data && view.byte_offset == byteOffset &&
           view.dtype.code == dtype.code && view.dtype.bits == dtype.bits &&
           std::ranges::equal(shapeOf(view), shape) &&
           std::ranges::equal(stridesOf(view), strides) &&
           (readsAll ? fingerprintWhole(view) == ofWhole
                     : sample.fingerprint() == ofSample);
  };
  try {
    return withView(tensor, exchange, holdsTheSame) && countWrites() == writes;
  } catch (const Error &) {
    // It could be viewed when it was noted, so it has changed.
    return false;
  }
}

Snapshot::Snapshot(
    const std::vector<nb::dict> &givenDicts,
    const std::vector<std::pair<nb::object, nb::object>> &givenTensors)
    : dicts(givenDicts.begin(), givenDicts.end()) {
  for (const auto &[tensor, writeCounter] : givenTensors)
    tensors.emplace_back(tensor, writeCounter);
}

bool Snapshot::isCurrent(bool readsAll) const {
  // The last kernel has emptied the caches, so waits for memory are most of the
  // time that this takes. These make them overlap.
  for (const NotedDict &noted : dicts) {
    __builtin_prefetch(noted.dict.ptr());
    __builtin_prefetch(noted.entries.data());
  }
  for (const NotedTensor &noted : tensors) {
    __builtin_prefetch(noted.tensor.ptr());
    __builtin_prefetch(noted.shape.data());
    __builtin_prefetch(noted.strides.data());
  }
  for (const NotedTensor &noted : tensors)
    noted.sample.prefetch();
  return std::ranges::all_of(dicts, &NotedDict::isCurrent) &&
         std::ranges::all_of(tensors, [&](const NotedTensor &noted) {
           return noted.isCurrent(readsAll);
         });
}

int Snapshot::traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self))
    return 0;
  const Snapshot &snapshot = *nb::inst_ptr<Snapshot>(self);
  for (const NotedDict &noted : snapshot.dicts) {
    Py_VISIT(noted.dict.ptr());
    for (const auto &entry : noted.entries)
      Py_VISIT(entry.second.ptr());
  }
  for (const NotedTensor &noted : snapshot.tensors)
    Py_VISIT(noted.tensor.ptr());
  return 0;
}

void Snapshot::define(nb::module_ &module) {
  static PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void *>(traverse)}, {}};
  nb::class_<Snapshot>(module, "Snapshot", nb::type_slots(slots))
      .def(nb::init<const std::vector<nb::dict> &,
                    const std::vector<std::pair<nb::object, nb::object>> &>())
      .def("is_current", &Snapshot::isCurrent);
}

} // namespace opsmith::python
