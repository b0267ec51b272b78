#include "python/core/ArrayKernel.h"

#include <algorithm>

namespace opsmith::python {

static std::vector<const DLTensor *> tensorsOf(std::span<const Array> arrays) {
  std::vector<const DLTensor *> tensors(arrays.size());
  std::ranges::transform(arrays, tensors.begin(), &Array::get);
  return tensors;
}

static NamedTensors nameTensors(const TensorList &infos,
                                std::span<const Array> arrays) {
  NamedTensors named;
  for (size_t i = 0; i < arrays.size(); ++i)
    named.emplace_back(infos[i]->name, arrays[i].get());
  return named;
}

static bool hasOpenExtent(const opsmith_tensor_info *info) {
  return std::ranges::count(std::span(info->shape, info->rank), -1) != 0;
}

/// Keeps whatever the memory of a new, dense array held out of a pickle.
static void clear(const DLTensor &tensor) {
  int64_t bytes = tensor.dtype.bits / 8;
  for (int64_t extent : std::span(tensor.shape, tensor.ndim))
    bytes *= extent;
  std::fill_n(static_cast<char *>(tensor.data) + tensor.byte_offset, bytes, 0);
}

ArrayKernel::ArrayKernel(Kernel compiled, Home boundHome)
    : kernel(std::move(compiled)),
      inputSlots(kernel.spec().inputs(), Access::Read),
      outputSlots(kernel.spec().outputs(), Access::Write),
      boundHome(boundHome) {}

ArrayKernel::ArrayKernel(const OpSpec &spec,
                         const std::optional<std::string> &target)
    : ArrayKernel(
          withoutGil([&] { return Kernel(spec, target.value_or("cpu")); }),
          Home()) {
  followsArrays = !target;
}

const ArrayKernel &ArrayKernel::kernelFor(const Home &home) const {
  if (!followsArrays || !home.isOnGpu())
    return *this;
  if (!gpuTwin) {
    auto compiled = std::make_shared<ArrayKernel>(kernel.spec(), "cuda");
    // Another thread may have got there first, and be using its own.
    if (!gpuTwin)
      gpuTwin = std::move(compiled);
  }
  return *gpuTwin;
}

ArrayKernel ArrayKernel::bind(const nb::kwargs &inputs) const {
  std::vector<Array> arrays = inputSlots.viewNamed(inputs);
  NamedTensors named = nameTensors(kernel.spec().inputs(), arrays);
  Home home = homeOf(arrays);
  const Kernel &parent = kernelFor(home).kernel;
  void *stream = home.currentStream();
  return {withoutGil([&] { return parent.bind(named, stream); }), home};
}

nb::dict ArrayKernel::copyBoundInputs() const {
  if (boundHome.isOnGpu())
    refuse("the kernel has inputs bound on a GPU, which cannot be pickled; "
           "pickle it unbound");
  return inputSlots.toDict([&](size_t position) -> nb::object {
    const DLTensor *bound = opsmith_kernel_bound_input(kernel.get(), position);
    if (!bound)
      return nb::none();
    Array copy(
        boundHome,
        {.dtype = bound->dtype, .rank = bound->ndim, .shape = bound->shape});
    if (bound->data)
      throwOnError(opsmith_tensor_copy(bound, copy.get()));
    else
      clear(*copy.get());
    return copy.toPython();
  });
}

Home ArrayKernel::homeOf(std::span<const Array> inputs) const {
  Home home = boundHome;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].get() && kernel.spec().inputs()[i]->has_data)
      return inputs[i].getHome();
    if (inputs[i].get() && !home.library)
      home = inputs[i].getHome();
  }
  return home;
}

void ArrayKernel::allocateAbsent(const Home &home,
                                 std::span<const Array> inputs,
                                 std::span<Array> outputs) const {
  const TensorList &infos = kernel.spec().outputs();
  // With no input at all, the call will name the one that is missing.
  if (!home.library)
    return;
  std::vector<std::vector<int64_t>> shapes;
  if (std::ranges::any_of(infos, hasOpenExtent))
    shapes = kernel.outputShapes(nameTensors(kernel.spec().inputs(), inputs));
  for (size_t i = 0; i < outputs.size(); ++i) {
    opsmith_tensor_info info = *infos[i];
    if (!shapes.empty())
      info.shape = shapes[i].data();
    if (!outputs[i].get())
      outputs[i] = Array(home, info);
  }
}

std::vector<Array> ArrayKernel::run(std::span<const Array> inputs,
                                    nb::handle out) const {
  std::vector<Array> outputs = outputSlots.viewOut(out);
  Home home = homeOf(inputs);
  const Kernel &chosen = kernelFor(home).kernel;
  void *stream = home.currentStream();
  if (!std::ranges::all_of(outputs, &Array::get))
    allocateAbsent(home, inputs, outputs);
  // Even a tiny call may compile, for a new layout.
  withoutGil([&] {
    throwOnError(opsmith_kernel_launch(chosen.get(), tensorsOf(inputs).data(),
                                       tensorsOf(outputs).data(), stream));
  });
  return outputs;
}

nb::dict ArrayKernel::call(nb::handle keywords) const {
  nb::handle out = nb::none();
  std::vector<Array> inputs = inputSlots.viewNamed(keywords, &out);
  std::vector<Array> outputs = run(inputs, out);
  return outputSlots.toDict([&](size_t i) { return outputs[i].toPython(); });
}

nb::object ArrayKernel::callInOrder(std::span<const Array> inputs,
                                    nb::handle out) const {
  std::vector<Array> outputs = run(inputs, out);
  return outputSlots.toValues([&](size_t i) { return outputs[i].toPython(); });
}

} // namespace opsmith::python
