// Python's arrays as DLTensors, and back.
#pragma once

#include "python/core/Exchange.h"

#include <opsmith/opsmith.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

namespace opsmith::python {

namespace nb = nanobind;

[[noreturn]] inline void refuse(const std::string &message) {
  throw Error(OPSMITH_REFUSED, message);
}

inline std::string typeNameOf(nb::handle object) {
  return nb::inst_name(object).c_str();
}

template <typename Function>
auto withoutGil(Function function) {
  nb::gil_scoped_release release;
  return function();
}

/// Returns the table of C functions that an array type offers, or null.
const Exchange *findExchange(nb::handle type);

/// How the arrays of one Python type are read and made.
struct Library;

/// Where the results of a call are made.
struct Home {
  bool isOnGpu() const {
    return device.device_type != kDLCPU && device.device_type != kDLCUDAHost;
  }
  /// The stream that the library now uses on that GPU. Null for the host.
  void *currentStream() const;

  const Library *library = nullptr;
  DLDevice device{kDLCPU, 0};
};

/// Whether a kernel reads an array or writes it.
enum class Purpose : bool { Input, Output };

/// A view of an array, which keeps its memory alive. It may also be absent.
class Array {
public:
  Array() = default;

  /// Views `source` without a copy. `name` is for the refusal.
  Array(nb::handle source, const char *name, Purpose purpose);

  /// Makes an uninitialised, 64-byte aligned array at `home`. It is
  /// dense if that library cannot have the strides of `info`.
  Array(const Home &home, opsmith_tensor_info info);

  /// Null if the array is absent.
  const DLTensor *get() const { return library ? &tensor : nullptr; }
  Home getHome() const { return {library, tensor.device}; }

  /// Tells the array's library of a write in place, so that its autograd does
  /// not go on trusting what it saved of the array.
  void noteWrite() const;

  /// Call this once the data is written, since an immutable kind may copy it.
  nb::object toPython() const;

private:
  bool tryToView(nb::handle source, Purpose purpose);

  const Library *library = nullptr;
  DLTensor tensor{.device = {kDLCPU, 0}};
  nb::object object;
  nb::ndarray<nb::ro> imported;
};

} // namespace opsmith::python
