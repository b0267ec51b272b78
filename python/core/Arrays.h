// Python's arrays as DLTensors, and back.
#pragma once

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

/// How the arrays of one Python type are read and made.
struct Library;

enum class Access : bool { Read, Write };

/// A view of an array, which keeps its memory alive. It may also be absent.
class Array {
public:
  Array() = default;

  /// Views `source` without a copy. `name` is for the refusal.
  Array(nb::handle source, const char *name, Access access);

  /// Makes an uninitialised, 64-byte aligned array of `library`'s kind. It is
  /// dense if that kind cannot have the strides of `info`.
  Array(const Library &library, opsmith_tensor_info info);

  /// Null if the array is absent.
  const DLTensor *get() const { return library ? &tensor : nullptr; }
  const Library &getLibrary() const { return *library; }

  /// Call this once the data is written, since an immutable kind may copy it.
  nb::object toPython() const;

private:
  bool tryToView(nb::handle source, Access access);

  const Library *library = nullptr;
  DLTensor tensor{.device = {kDLCPU, 0}};
  nb::object object;
  nb::ndarray<nb::ro> imported;
};

} // namespace opsmith::python
