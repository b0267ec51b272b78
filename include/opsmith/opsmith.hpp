// A header-only C++17 wrapper of opsmith.h that owns handles and throws. Copies
// of its classes share their handle, and any thread may use them.
#pragma once

#include "opsmith/opsmith.h"

#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opsmith {

class Error : public std::runtime_error {
public:
  Error(opsmith_status status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  opsmith_status status;
};

inline void throwOnError(opsmith_status status) {
  if (status != OPSMITH_OK)
    throw Error(status, opsmith_error_message());
}

/// Calls a C function whose last argument is its result, and returns that.
template <typename Result, typename Function, typename... Args>
Result resultOf(Function function, Args... args) {
  Result result{};
  throwOnError(function(args..., &result));
  return result;
}

/// The same for a function that makes text.
template <typename Function, typename... Args>
std::string textOf(Function function, Args... args) {
  auto text = resultOf<opsmith_text>(function, args...);
  std::unique_ptr<opsmith_text, void (*)(opsmith_text *)> owner(
      &text, opsmith_text_free);
  return {text.data, text.size};
}

/// By name: "Input", or "Filter.2" in a list slot.
using NamedTensors = std::vector<std::pair<std::string_view, const DLTensor *>>;

/// The inputs or the outputs of a spec, in the order that opsmith.h takes them.
class TensorList : public std::vector<const opsmith_tensor_info *> {
public:
  size_t positionOf(std::string_view name) const {
    for (size_t position = 0; position < size(); ++position)
      if ((*this)[position]->name == name)
        return position;
    std::string names;
    for (const opsmith_tensor_info *info : *this)
      names.append(names.empty() ? "" : ", ").append(info->name);
    throw Error(OPSMITH_REFUSED,
                "\"" + std::string(name) + "\" is not one of " + names);
  }

  /// Puts `tensors` in order, with null for each that is not among them.
  std::vector<const DLTensor *> arrange(const NamedTensors &tensors) const {
    std::vector<const DLTensor *> arranged(size());
    for (const auto &[name, tensor] : tensors)
      if (std::exchange(arranged[positionOf(name)], tensor))
        throw Error(OPSMITH_REFUSED, std::string(name) + " is given twice");
    return arranged;
  }
};

/// A parsed and checked op spec.
class OpSpec {
public:
  static OpSpec parse(const std::string &json) {
    return adopt(opsmith_spec_parse, json.c_str());
  }

  /// Takes one JSON object or an array of them.
  static std::vector<OpSpec> parseEach(const std::string &json) {
    struct Collected {
      std::vector<OpSpec> specs;
      std::exception_ptr error;
    } collected;
    auto take = [](void *context, opsmith_spec *spec) {
      auto &into = *static_cast<Collected *>(context);
      try {
        into.specs.push_back(OpSpec({spec, opsmith_spec_free}));
      } catch (...) {
        into.error = std::current_exception();
      }
    };
    throwOnError(opsmith_spec_parse_each(json.c_str(), take, &collected));
    if (collected.error)
      std::rethrow_exception(collected.error);
    return std::move(collected.specs);
  }

  /// Fills the -1 extents from the shapes of `tensors`.
  OpSpec withShapes(const NamedTensors &tensors) const {
    return adopt(opsmith_spec_with_shapes, get(),
                 inputs().arrange(tensors).data());
  }
  OpSpec withSchedule(const std::string &schedule) const {
    return adopt(opsmith_spec_with_schedule, get(), schedule.c_str());
  }

  std::string name() const { return opsmith_spec_name(get()); }
  std::string op() const { return opsmith_spec_op(get()); }
  const TensorList &inputs() const { return inputList; }
  const TensorList &outputs() const { return outputList; }

  std::string emit(const std::string &stage,
                   const std::string &target = "cpu") const {
    return textOf(opsmith_emit, get(), target.c_str(), stage.c_str(), nullptr,
                  nullptr);
  }
  std::string explain(const std::string &target = "cpu") const {
    return textOf(opsmith_explain, get(), target.c_str());
  }

  const opsmith_spec *get() const { return handle.get(); }

private:
  friend class Kernel;

  explicit OpSpec(std::shared_ptr<const opsmith_spec> spec)
      : handle(std::move(spec)) {
    for (size_t i = 0; i < opsmith_spec_input_count(get()); ++i)
      inputList.push_back(opsmith_spec_input(get(), i));
    for (size_t i = 0; i < opsmith_spec_output_count(get()); ++i)
      outputList.push_back(opsmith_spec_output(get(), i));
  }

  template <typename Function, typename... Args>
  static OpSpec adopt(Function function, Args... args) {
    return OpSpec(
        {resultOf<opsmith_spec *>(function, args...), opsmith_spec_free});
  }

  std::shared_ptr<const opsmith_spec> handle;
  TensorList inputList, outputList;
};

/// The bytes of the stage "obj", "lib" or "header", for all of `specs` at once.
inline std::string emitAheadOfTime(const std::vector<OpSpec> &specs,
                                   const std::string &stage,
                                   const std::string &target) {
  std::vector<const opsmith_spec *> handles(specs.size());
  for (size_t i = 0; i < specs.size(); ++i)
    handles[i] = specs[i].get();
  return textOf(opsmith_emit_ahead_of_time, handles.data(), handles.size(),
                target.c_str(), stage.c_str(), nullptr, nullptr);
}

/// Compiled code, and the inputs that were bound to it.
class Kernel {
public:
  /// `flags` is a sum of opsmith_compile_flag.
  explicit Kernel(const OpSpec &spec, const std::string &target = "cpu",
                  uint32_t flags = 0)
      : Kernel(resultOf<opsmith_kernel *>(opsmith_spec_compile_with, spec.get(),
                                          target.c_str(), flags)) {}

  /// Returns a kernel that owns a packed copy of each of `inputs`, as they are
  /// after the work on a CUDA `stream`.
  Kernel bind(const NamedTensors &inputs, void *stream = nullptr) const {
    return Kernel(resultOf<opsmith_kernel *>(
        opsmith_kernel_bind_after, get(),
        spec().inputs().arrange(inputs).data(), stream));
  }

  void operator()(const NamedTensors &inputs,
                  const NamedTensors &outputs) const {
    throwOnError(opsmith_kernel_call(get(),
                                     spec().inputs().arrange(inputs).data(),
                                     spec().outputs().arrange(outputs).data()));
  }

  /// The same, but on a GPU it only puts the work on `stream`.
  void launch(const NamedTensors &inputs, const NamedTensors &outputs,
              void *stream) const {
    throwOnError(opsmith_kernel_launch(
        get(), spec().inputs().arrange(inputs).data(),
        spec().outputs().arrange(outputs).data(), stream));
  }

  /// The shape of each output in a call with `inputs`.
  std::vector<std::vector<int64_t>>
  outputShapes(const NamedTensors &inputs) const {
    std::vector<std::vector<int64_t>> shapes;
    std::vector<int64_t *> pointers;
    for (const opsmith_tensor_info *output : spec().outputs())
      pointers.push_back(shapes.emplace_back(output->rank).data());
    throwOnError(opsmith_kernel_output_shapes(
        get(), spec().inputs().arrange(inputs).data(), pointers.data()));
    return shapes;
  }

  const OpSpec &spec() const { return ownSpec; }
  const opsmith_kernel *get() const { return handle.get(); }

private:
  explicit Kernel(opsmith_kernel *kernel)
      : handle(kernel, opsmith_kernel_free),
        ownSpec({handle, opsmith_kernel_spec(kernel)}) {}

  std::shared_ptr<const opsmith_kernel> handle;
  OpSpec ownSpec;
};

inline Kernel compile(const std::string &json,
                      const std::string &target = "cpu", uint32_t flags = 0) {
  return Kernel(OpSpec::parse(json), target, flags);
}

/// Returns once every kernel so far is optimised and on disk.
inline void wait() { throwOnError(opsmith_wait()); }

/// Waits for the GPUs, and throws the errors of their work.
inline void synchronize() { throwOnError(opsmith_synchronize()); }

} // namespace opsmith
