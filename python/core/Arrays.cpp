#include "python/core/Arrays.h"

#include "python/core/Allocate.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <span>
#include <unordered_map>

namespace opsmith::python {

/// What `opsmith._libraries` says of a type, read once.
struct Library {
  nb::object hooks;
  std::vector<std::pair<nb::object, nb::object>> usualFlags;
  bool isMutable, givesNumpy, takesGpu;
  /// Either may be None.
  nb::object noteWrite, emptyOnCpu;
  const Exchange *exchange;
  /// The library's objects for the dtypes that results have had, by name.
  mutable std::unordered_map<std::string_view, nb::object> dtypes;
};

const Exchange *findExchange(nb::handle type) {
  nb::object capsule = nb::getattr(type, Exchange::attribute, nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), Exchange::capsuleName))
    return nullptr;
  const auto *exchange = static_cast<const Exchange *>(
      PyCapsule_GetPointer(capsule.ptr(), Exchange::capsuleName));
  return exchange->major == Exchange::knownMajor && exchange->view ? exchange
                                                                   : nullptr;
}

static const Library &libraryOf(nb::handle type) {
  // Never destroyed, since its objects must not be released after Python ends.
  static auto &known = *new std::unordered_map<PyObject *, Library>;
  if (auto found = known.find(type.ptr()); found != known.end())
    return found->second;
  nb::object hooks =
      nb::module_::import_("opsmith._libraries").attr("library_of")(type);
  Library library{
      hooks,
      nb::cast<decltype(library.usualFlags)>(hooks.attr("usual_flags")),
      nb::cast<bool>(hooks.attr("is_mutable")),
      nb::cast<bool>(hooks.attr("gives_numpy")),
      nb::cast<bool>(hooks.attr("takes_gpu")),
      hooks.attr("note_write"),
      hooks.attr("empty_on_cpu"),
      findExchange(type)};
  // The reference keeps another type from taking this address.
  return known.emplace(type.inc_ref().ptr(), std::move(library)).first->second;
}

/// The dtypes that NumPy has only through the ml_dtypes package.
static bool isBeyondNumpy(DLDataType dtype) {
  return dtype.code == kDLBfloat ||
         dtype.code > static_cast<uint8_t>(nb::dlpack::dtype_code::Bool);
}

static std::optional<DLDataType> findDType(std::string_view name,
                                           uint8_t bits) {
  for (uint8_t code = 0; code < UINT8_MAX; ++code)
    if (const char *known = opsmith_dtype_name({code, bits, 1});
        known && known == name)
      return DLDataType{code, bits, 1};
  return std::nullopt;
}

static DLTensor describe(const nb::ndarray<nb::ro> &array) {
  return {const_cast<void *>(array.data_handle()),
          {static_cast<DLDeviceType>(array.device_type()), array.device_id()},
          static_cast<int>(array.ndim()),
          std::bit_cast<DLDataType>(array.dtype()),
          const_cast<int64_t *>(array.shape_ptr()),
          const_cast<int64_t *>(array.stride_ptr()),
          array.byte_offset()};
}

bool Array::tryToView(nb::handle source, Purpose purpose) {
  if (library->exchange) {
    if (library->exchange->view(source.ptr(), &tensor) == 0)
      return true;
    PyErr_Clear();
    return false;
  }
  nb::object lent;
  if (library->takesGpu)
    source = lent = library->hooks.attr("lend")(source);
  if (nb::ndarray<> writable; purpose == Purpose::Input)
    nb::try_cast(source, imported, /*convert=*/false);
  else if (nb::try_cast(source, writable, /*convert=*/false))
    imported = nb::ndarray<nb::ro>(writable);
  if (imported.is_valid())
    tensor = describe(imported);
  return imported.is_valid();
}

Array::Array(nb::handle source, const char *name, Purpose purpose)
    : library(&libraryOf(source.type())), object(nb::borrow(source)) {
  if (purpose == Purpose::Output && !library->isMutable)
    refuse(name + (" is a " + typeNameOf(source)) +
           ", which is immutable, but an output must be writable");

  if (!tryToView(source, purpose)) {
    auto [plain, dtypeName] =
        nb::cast<std::pair<nb::object, std::optional<std::string>>>(
            library->hooks.attr("expose")(source, name,
                                          purpose == Purpose::Output));
    // What `plain` lends through an Exchange would die with it.
    if (library->exchange || !tryToView(plain, purpose))
      refuse(name + (" is a " + typeNameOf(source)) + ", but must be a " +
             (purpose == Purpose::Output ? "writable " : "") +
             "strided array that offers DLPack or the buffer protocol");
    if (dtypeName) {
      std::optional<DLDataType> dtype =
          findDType(*dtypeName, tensor.dtype.bits);
      if (!dtype)
        refuse(name + (" has the dtype " + *dtypeName) + ", which no op takes");
      tensor.dtype = *dtype;
    }
  }

  auto isUsual = [&](const auto &flag) {
    return flag.first(source).is(flag.second);
  };
  if (tensor.dtype.code == kDLComplex ||
      !std::ranges::all_of(library->usualFlags, isUsual))
    library->hooks.attr("check")(source, name);
}

/// Only NumPy has negative strides, and immutable arrays have none at all.
static bool canHaveStrides(const Library &library,
                           const opsmith_tensor_info &info) {
  auto isPositive = [](int64_t stride) { return stride > 0; };
  return library.givesNumpy ||
         (library.isMutable &&
          std::ranges::all_of(std::span(info.strides, info.rank), isPositive));
}

void *Home::currentStream() const {
  if (!library || !isOnGpu())
    return nullptr;
  return reinterpret_cast<void *>(
      nb::cast<uintptr_t>(library->hooks.attr("stream")(device.device_id)));
}

/// From the library's own allocator, which knows its streams and graphs.
static nb::object allocateOnGpu(const Home &home,
                                const opsmith_tensor_info &info) {
  std::optional<std::vector<int64_t>> strides;
  if (info.strides)
    strides.emplace(info.strides, info.strides + info.rank);
  return home.library->hooks.attr("empty")(
      home.device.device_id, std::vector(info.shape, info.shape + info.rank),
      strides, opsmith_dtype_name(info.dtype));
}

/// From the library's own allocator, so that the library can resize it.
static nb::object allocateOnCpu(const Library &library,
                                const opsmith_tensor_info &info) {
  nb::object shape = nb::steal(PyTuple_New(info.rank)),
             strides = nb::steal(PyTuple_New(info.rank));
  if (!shape || !strides)
    throw nb::python_error();
  forEachStride(info, [&](int axis, int64_t stride) {
    PyTuple_SetItem(shape.ptr(), axis,
                    nb::int_(info.shape[axis]).release().ptr());
    PyTuple_SetItem(strides.ptr(), axis, nb::int_(stride).release().ptr());
  });
  const char *name = opsmith_dtype_name(info.dtype);
  nb::object &dtype = library.dtypes[name];
  if (!dtype)
    dtype = library.hooks.attr("module").attr(name);
  return library.emptyOnCpu(shape, strides, dtype);
}

Array::Array(const Home &home, opsmith_tensor_info info)
    : library(home.library) {
  if (info.strides && !canHaveStrides(*library, info))
    info.strides = nullptr;
  if (home.isOnGpu()) {
    *this = Array(allocateOnGpu(home, info), info.name, Purpose::Output);
    return;
  }
  if (!library->emptyOnCpu.is_none()) {
    object = allocateOnCpu(*library, info);
    if (!tryToView(object, Purpose::Output))
      refuse(info.name + (" would be a " + typeNameOf(object)) + " of " +
             opsmith_dtype_name(info.dtype) + ", which offers no DLPack");
    adviseHugePages(tensor.data, info);
    return;
  }
  VersionedTensor *made = allocate(info);
  tensor = made->tensor;
  if (library->exchange) {
    PyObject *result = nullptr;
    if (library->exchange->wrap(made, &result) != 0)
      throw nb::python_error();
    object = nb::steal(result);
    return;
  }
  nb::capsule owner(made, [](void *pointer) noexcept {
    auto *owned = static_cast<VersionedTensor *>(pointer);
    owned->deleter(owned);
  });
  if (library->givesNumpy && isBeyondNumpy(info.dtype))
    info.dtype.code = kDLUInt;
  imported = nb::ndarray<nb::ro>(nb::ndarray<>(
      tensor.data, tensor.ndim, reinterpret_cast<const size_t *>(tensor.shape),
      owner, tensor.strides, std::bit_cast<nb::dlpack::dtype>(info.dtype)));
}

void Array::noteWrite() const {
  if (library && !library->noteWrite.is_none())
    library->noteWrite(object);
}

nb::object Array::toPython() const {
  if (object.is_valid())
    return object;
  nb::object made;
  if (library->givesNumpy)
    made = nb::ndarray<nb::numpy>(imported).cast(nb::rv_policy::reference);
  else
    made = nb::ndarray<nb::array_api>(imported).cast(nb::rv_policy::reference);
  if (library->givesNumpy && !isBeyondNumpy(tensor.dtype))
    return made;
  return library->hooks.attr("wrap")(made, opsmith_dtype_name(tensor.dtype));
}

} // namespace opsmith::python
