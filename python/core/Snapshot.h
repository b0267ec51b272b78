#pragma once

#include "python/core/Arrays.h"
#include "python/core/Fingerprint.h"

#include <vector>

namespace opsmith::python {

/// Notes the state of some dicts and tensors, and later tells whether it has
/// changed. A frozen layer asks that at every call, so it is not in Python.
class Snapshot {
public:
  /// The tensors are PyTorch's or Paddle's, in the CPU's memory. Each comes
  /// with a function that gives its count of writes, or with None.
  Snapshot(const std::vector<nb::dict> &dicts,
           const std::vector<std::pair<nb::object, nb::object>> &tensors);

  /// Compares the dicts' entries by identity, and the tensors by their address,
  /// layout, count of writes and memory: all of it, or else a sample.
  bool isCurrent(bool readsAll) const;

  /// Adds this class to `module`.
  static void define(nb::module_ &module);

private:
  struct NotedDict {
    explicit NotedDict(const nb::dict &dict);
    bool isCurrent() const;

    nb::dict dict;
    std::vector<std::pair<nb::object, nb::object>> entries;
  };

  struct NotedTensor {
    NotedTensor(nb::object source, nb::object counter);
    int64_t countWrites() const;
    bool isCurrent(bool readsAll) const;

    nb::object tensor, writeCounter;
    const Exchange *exchange;
    int64_t writes;
    const void *data = nullptr;
    uint64_t byteOffset = 0;
    DLDataType dtype{};
    std::vector<int64_t> shape, strides;
    Sample sample;
    Fingerprint ofSample{}, ofWhole{};
  };

  /// Shows the garbage collector what a snapshot holds, since a module's dict
  /// may lead back to the layer that owns the snapshot.
  static int traverse(PyObject *self, visitproc visit, void *arg);

  std::vector<NotedDict> dicts;
  std::vector<NotedTensor> tensors;
};

} // namespace opsmith::python
