// The module `opsmith._core`. Its types are in _core.pyi.
#include "python/core/Dispatcher.h"
#include "python/core/Shutdown.h"
#include "python/core/Snapshot.h"
#include "python/core/Tune.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

namespace opsmith::python {

using namespace nb::literals;

/// `opsmith.Error`, which lives as long as the process.
static PyObject *refusalType = nullptr;

/// Sets Python's error to the exception that is being handled.
static void setPythonError() {
  try {
    throw;
  } catch (const Error &error) {
    // The message may quote a spec that is not UTF-8.
    nb::object message = nb::steal(PyUnicode_DecodeUTF8(
        error.what(), std::strlen(error.what()), "replace"));
    PyErr_SetObject(error.status == OPSMITH_REFUSED ? refusalType
                                                    : PyExc_RuntimeError,
                    message.ptr());
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

static void defineError(nb::module_ &module) {
  refusalType = PyErr_NewExceptionWithDoc(
      "opsmith.Error", "A spec, array or argument breaks a rule.",
      PyExc_ValueError, nullptr);
  module.attr("Error") = nb::handle(refusalType);
  // Translators serve every nanobind module, so this one takes only our own.
  nb::register_exception_translator(
      [](const std::exception_ptr &thrown, void *) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error &) {
          setPythonError();
        }
      });
}

static OpSpec parse(const nb::bytes &json) {
  std::string text(json.c_str(), json.size());
  if (size_t zero = text.find('\0'); zero != std::string::npos)
    refuse("byte " + std::to_string(zero) +
           " of the spec is zero, but a spec must be UTF-8 text");
  return withoutGil([&] { return OpSpec::parse(text); });
}

static nb::dict shapes(const nb::bytes &json) {
  OpSpec spec = parse(json);
  return Slots(spec.outputs(), Purpose::Output).toDict([&](size_t position) {
    const opsmith_tensor_info &info = *spec.outputs()[position];
    return nb::cast(std::vector(info.shape, info.shape + info.rank));
  });
}

static nb::dict cacheInfo() {
  auto info = resultOf<opsmith_cache_info>(opsmith_get_cache_info);
  nb::dict result;
  result["hits"] = info.hits;
  result["disk_hits"] = info.disk_hits;
  result["compiles"] = info.compiles;
  result["quick_compiles"] = info.quick_compiles;
  result["unoptimised"] = info.unoptimised;
  result["evictions"] = info.evictions;
  result["kernels"] = info.kernels;
  result["bytes"] = info.bytes;
  result["limit_bytes"] = info.limit_bytes;
  return result;
}

/// An interrupt ends the wait, but not the compiles.
static void waitForCompiles() {
  auto isUninterrupted = [](void *) {
    nb::gil_scoped_acquire gil;
    return PyErr_CheckSignals() == 0;
  };
  withoutGil(
      [&] { throwOnError(opsmith_wait_while(isUninterrupted, nullptr)); });
  if (PyErr_Occurred())
    throw nb::python_error();
}

static const char *targetOf(const ArrayKernel &kernel) {
  return opsmith_kernel_target(kernel.get().get());
}

static nb::object emit(const ArrayKernel &kernel, const std::string &stage) {
  std::string code = withoutGil(
      [&] { return kernel.get().spec().emit(stage, targetOf(kernel)); });
  if (code.starts_with("\177ELF"))
    return nb::bytes(code.data(), code.size());
  return nb::cast(code);
}

static std::string explain(const ArrayKernel &kernel) {
  return withoutGil(
      [&] { return kernel.get().spec().explain(targetOf(kernel)); });
}

static double measureFloor(const ArrayKernel &kernel) {
  return withoutGil([&] {
    return resultOf<opsmith_floor>(opsmith_measure_floor,
                                   kernel.get().spec().get(), targetOf(kernel))
        .seconds;
  });
}

static std::pair<double, double> countWork(const ArrayKernel &kernel) {
  auto work =
      resultOf<opsmith_work>(opsmith_count_work, kernel.get().spec().get());
  return {work.flops, work.bytes};
}

static std::string represent(const ArrayKernel &kernel) {
  return "<opsmith.Kernel " + kernel.get().spec().name() + " for " +
         targetOf(kernel) + ">";
}

/// A pickle holds no code, so it loads on any machine and in any build.
static nb::tuple reduce(const ArrayKernel &kernel) {
  return nb::make_tuple(
      nb::module_::import_("opsmith._specs").attr("unpickle_kernel"),
      nb::make_tuple(textOf(opsmith_spec_json, kernel.get().spec().get()),
                     kernel.hasFixedTarget() ? nb::cast(targetOf(kernel))
                                             : nb::none(),
                     kernel.copyBoundInputs(),
                     bool(kernel.getFlags() & OPSMITH_COMPILE_QUICK),
                     bool(kernel.getFlags() & OPSMITH_COMPILE_ANY_SHAPE)));
}

/// A type slot, since a bound `__call__` would copy the keywords twice, which
/// is a quarter of a tiny call.
static PyObject *callKernel(PyObject *self, PyObject *positional,
                            PyObject *keywords) {
  try {
    if (PyTuple_Size(positional) != 0)
      refuse("a kernel takes its inputs by slot name, as in kernel(Input=x), "
             "and none by position");
    const auto &kernel = nb::cast<const ArrayKernel &>(nb::handle(self));
    return (keywords ? kernel.call(keywords) : kernel.call(nb::dict()))
        .release()
        .ptr();
  } catch (...) {
    setPythonError();
    return nullptr;
  }
}

static void defineKernel(nb::module_ &module) {
  static PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void *>(callKernel)}, {}};
  nb::class_<ArrayKernel>(
      module, "Kernel", nb::type_slots(slots),
      "Compiled code, and the inputs that were bound to it.\n\n"
      "Call it with the inputs by slot name, from any number of threads. It "
      "returns a dict of the outputs: those in `out=` are written in place, "
      "and the others are made.")
      .def("bind", &ArrayKernel::bind,
           "Returns a new kernel that owns a packed copy of these inputs.")
      .def("emit", emit, "stage"_a,
           "Returns the kernel at a stage that the command's `--emit` takes: "
           "text, or bytes for an object file.")
      .def("explain", explain, "Says which algorithm and tiles each step uses.")
      .def("measure_floor", measureFloor,
           "Returns the seconds that this machine needs for the direct "
           "method's FLOPs, or for a copy of the bytes if that is longer.")
      .def("count_work", countWork,
           "Returns the direct method's FLOPs, and the bytes that must move.")
      .def_prop_ro("target", targetOf, "The target that it was compiled for.")
      .def("__repr__", represent)
      .def("__reduce__", reduce)
      .attr("__module__") = "opsmith";
}

} // namespace opsmith::python

NB_MODULE(_core, module) {
  using namespace opsmith;
  using namespace opsmith::python;
  // Other extensions often keep our objects alive past Python's exit.
  nb::set_leak_warnings(false);
  guardAgainstShutdown();
  defineError(module);
  defineKernel(module);
  Snapshot::define(module);
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def(nb::init<std::vector<Dispatcher::Slot>, nb::callable>())
      .def("call", &Dispatcher::call, nb::arg(), nb::arg(), nb::arg().none());
  module.attr("version") = opsmith_version();
  module.def(
      "compile",
      [](const nb::bytes &json, const std::optional<std::string> &target,
         bool isQuick, bool takesAnyShape) {
        return ArrayKernel(parse(json), target,
                           (isQuick ? OPSMITH_COMPILE_QUICK : 0) |
                               (takesAnyShape ? OPSMITH_COMPILE_ANY_SHAPE : 0));
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("wait", waitForCompiles,
             "Returns once every kernel so far, hot or not, is optimised and "
             "in the disk cache.");
  module.def("synchronize", synchronize,
             nb::call_guard<nb::gil_scoped_release>(),
             "Waits for the GPUs that kernels have used, and raises the errors "
             "of their work.");
  module.def("shapes", shapes);
  module.def(
      "tune",
      [](const nb::bytes &json, const std::string &target, double seconds,
         const Shapes &example, nb::handle progress) {
        return tune(parse(json), target, seconds, example, progress);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("cache_info", cacheInfo,
             "Counts the kernel cache's hits, disk hits, compiles and "
             "evictions, and the kernels and bytes that it holds.");
  module.def("ops_json", [] { return textOf(opsmith_ops_json); });
}
