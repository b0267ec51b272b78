// The table of C functions that DLPack 1.2 lets an array type offer, which
// saves the microseconds of `__dlpack__`. Debian's dlpack.h predates it.
#pragma once

#include <Python.h>
#include <dlpack/dlpack.h>

namespace opsmith::python {

/// DLPack's `DLManagedTensorVersioned`.
struct VersionedTensor {
  uint32_t major, minor;
  void *context;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  DLTensor tensor;
};

/// The start of DLPack's `DLPackExchangeAPI`. Each function returns 0, or else
/// sets a Python error.
struct Exchange {
  static constexpr const char *attribute = "__dlpack_c_exchange_api__";
  static constexpr const char *capsuleName = "dlpack_exchange_api";
  static constexpr uint32_t knownMajor = 1;

  uint32_t major, minor;
  const Exchange *previous;
  const void *allocator, *exporter;
  /// Takes over `tensor`.
  int (*wrap)(VersionedTensor *tensor, PyObject **result);
  /// The result points into `array`. This function alone may be null.
  int (*view)(PyObject *array, DLTensor *result);
};

} // namespace opsmith::python
