#include "python/core/Dispatcher.h"

#include <nanobind/stl/vector.h>

namespace opsmith::python {

/// Each entry keeps its code from being evicted, so there are not too many.
static constexpr size_t maxKernels = 256;

namespace {

/// Bytes that are equal only for equal calls: every part is tagged or counted.
class Key {
public:
  Key() { bytes.reserve(256); }

  template <typename Value>
  void add(char tag, Value value) {
    bytes += tag;
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  }

  template <typename Value>
  void addMany(char tag, const Value *values, size_t count) {
    add(tag, count);
    bytes.append(reinterpret_cast<const char *>(values), count * sizeof(Value));
  }

  void addTensor(const DLTensor &tensor, bool isWeights) {
    add('t', tensor.dtype);
    if (isWeights)
      addMany('e', tensor.shape, tensor.ndim);
    else
      add('n', tensor.ndim);
  }

  /// A setting is a scalar, or one flat sequence of them.
  void addSetting(nb::handle value) {
    if (addScalar(value))
      return;
    nb::object plain = toPlain(value);
    if (!isSequence(plain)) {
      addElement(plain);
      return;
    }
    add('[', nb::len(plain));
    for (nb::handle element : plain)
      addElement(element);
  }

  std::string bytes;

private:
  /// Turns NumPy's and PyTorch's numbers and arrays into Python's own.
  static nb::object toPlain(nb::handle value) {
    return !isSequence(value) && nb::hasattr(value, "tolist")
               ? value.attr("tolist")()
               : nb::borrow(value);
  }

  bool addScalar(nb::handle value) {
    PyObject *object = value.ptr();
    if (value.is_none() || PyBool_Check(object))
      bytes += value.is_none() ? 'N' : object == Py_True ? 'T' : 'F';
    else if (int64_t integer;
             PyLong_Check(object) && nb::try_cast(value, integer, false))
      add('i', integer);
    else if (PyFloat_Check(object))
      add('f', PyFloat_AsDouble(object));
    else if (PyUnicode_Check(object))
      addText('u', value);
    else
      return false;
    return true;
  }

  /// Of the values that a spec accepts, only huge integers need `repr`.
  void addElement(nb::handle value) {
    if (!addScalar(value))
      if (nb::object plain = toPlain(value); !addScalar(plain))
        addText('r', nb::repr(plain));
  }

  void addText(char tag, nb::handle text) {
    Py_ssize_t size = 0;
    const char *characters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (!characters)
      throw nb::python_error();
    addMany(tag, characters, size);
  }
};

} // namespace

static nb::dict describeTensor(const DLTensor &tensor, const char *slot) {
  const char *dtype = opsmith_dtype_name(tensor.dtype);
  if (!dtype)
    refuse(
        slot +
        (" has a dtype of DLPack code " + std::to_string(tensor.dtype.code)) +
        ", which no op takes");
  nb::dict result;
  result["dtype"] = dtype;
  result["shape"] = std::vector(tensor.shape, tensor.shape + tensor.ndim);
  if (tensor.strides)
    result["strides"] =
        std::vector(tensor.strides, tensor.strides + tensor.ndim);
  return result;
}

nb::dict Dispatcher::describe(const nb::tuple &inputs,
                              std::span<const Array> arrays) const {
  nb::dict result;
  auto next = arrays.begin();
  for (size_t i = 0; i < slots.size(); ++i) {
    const char *slot = slots[i].first.c_str();
    if (nb::handle given = inputs[i]; isSequence(given)) {
      nb::list tensors;
      for (size_t left = nb::len(given); left > 0; --left)
        tensors.append(describeTensor(*next++->get(), slot));
      result[slot] = tensors;
    } else if (!given.is_none()) {
      result[slot] = describeTensor(*next++->get(), slot);
    }
  }
  return result;
}

nb::object Dispatcher::call(const nb::tuple &inputs, const nb::tuple &settings,
                            nb::handle out) {
  Key key;
  std::vector<Array> arrays;
  arrays.reserve(slots.size());
  bool isOnGpu = false;
  for (size_t i = 0; i < slots.size(); ++i) {
    const auto &[slot, isWeights] = slots[i];
    auto take = [&](nb::handle given) {
      const Array &array =
          arrays.emplace_back(given, slot.c_str(), Purpose::Input);
      key.addTensor(*array.get(), isWeights);
      isOnGpu |= array.getHome().isOnGpu();
    };
    nb::handle given = inputs[i];
    key.bytes += isSequence(given) ? '[' : ',';
    if (isSequence(given))
      for (nb::handle array : given)
        take(array);
    else if (!given.is_none())
      take(given);
  }
  for (nb::handle setting : settings)
    key.addSetting(setting);
  key.add('g', isOnGpu);

  // Our own reference, since another thread may evict it during the call.
  nb::object kernel;
  if (auto found = kernels.find(key.bytes); found != kernels.end()) {
    kernel = found->second;
  } else {
    kernel =
        compile(describe(inputs, arrays), settings, isOnGpu ? "cuda" : "cpu");
    if (kernels.size() >= maxKernels)
      kernels.clear();
    kernels.emplace(std::move(key.bytes), kernel);
  }
  return nb::cast<const ArrayKernel &>(kernel).callInOrder(arrays, out);
}

} // namespace opsmith::python
