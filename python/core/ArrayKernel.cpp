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

/// Fills `strides` for a dense array with the shape and the order of `info`.
static const int64_t *stridesInOrder(const opsmith_tensor_info &info,
                                     int64_t *strides) {
  int64_t stride = 1;
  for (int place = info.rank; place-- > 0;) {
    strides[info.order[place]] = stride;
    stride *= std::max<int64_t>(info.shape[info.order[place]], 1);
  }
  return strides;
}

/// Keeps whatever the memory of a new, dense array held out of a pickle.
static void clear(const DLTensor &tensor) {
  int64_t bytes = tensor.dtype.bits / 8;
  for (int64_t extent : std::span(tensor.shape, tensor.ndim))
    bytes *= extent;
  std::fill_n(static_cast<char *>(tensor.data) + tensor.byte_offset, bytes, 0);
}

ArrayKernel::ArrayKernel(Kernel compiled, uint32_t flags, Home boundHome)
    : kernel(std::move(compiled)), flags(flags),
      inputSlots(kernel.spec().inputs(), Purpose::Input),
      outputSlots(kernel.spec().outputs(), Purpose::Output),
      boundHome(boundHome) {}

ArrayKernel::ArrayKernel(const OpSpec &spec,
                         const std::optional<std::string> &target,
                         uint32_t flags)
    : ArrayKernel(withoutGil([&] {
                    return Kernel(spec, target.value_or("cpu"), flags);
                  }),
                  flags, Home()) {
  followsArrays = !target;
}

const ArrayKernel &ArrayKernel::kernelFor(const Home &home) const {
  if (!followsArrays || !home.isOnGpu())
    return *this;
  if (!gpuTwin) {
    auto compiled = std::make_shared<ArrayKernel>(kernel.spec(), "cuda", flags);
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
  return {withoutGil([&] { return parent.bind(named, stream); }), flags, home};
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
                                 const DLTensor *const *inputs,
                                 std::span<Array> outputs) const {
  const TensorList &infos = kernel.spec().outputs();
  // With no input at all, the call will name the one that is missing.
  if (!home.library)
    return;
  bool takesAnyShape = flags & OPSMITH_COMPILE_ANY_SHAPE;
  bool isOpen = takesAnyShape || std::ranges::any_of(infos, hasOpenExtent);
  // Each output's shape, and then room for its strides.
  std::vector<int64_t> words;
  std::vector<int64_t *> shapes;
  if (isOpen) {
    int32_t rank =
        std::ranges::max(infos, {}, &opsmith_tensor_info::rank)->rank;
    words.resize(2 * rank * infos.size());
    for (size_t i = 0; i < infos.size(); ++i)
      shapes.push_back(words.data() + 2 * rank * i);
    throwOnError(
        opsmith_kernel_output_shapes(kernel.get(), inputs, shapes.data()));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].get())
      continue;
    opsmith_tensor_info info = *infos[i];
    if (isOpen)
      info.shape = shapes[i];
    if (isOpen && info.order)
      info.strides = stridesInOrder(info, shapes[i] + info.rank);
    else if (takesAnyShape)
      info.strides = nullptr;
    outputs[i] = Array(home, info);
  }
}

std::vector<Array> ArrayKernel::run(std::span<const Array> inputs,
                                    nb::handle out) const {
  std::vector<Array> outputs = outputSlots.viewOut(out);
  Home home = homeOf(inputs);
  const ArrayKernel &chosen = kernelFor(home);
  void *stream = home.currentStream();
  std::vector<const DLTensor *> tensors = tensorsOf(inputs);
  // Beforehand, since a call that fails may have written too.
  std::ranges::for_each(outputs, &Array::noteWrite);
  if (!std::ranges::all_of(outputs, &Array::get))
    chosen.allocateAbsent(home, tensors.data(), outputs);
  // Even a tiny call may compile, for a new layout.
  withoutGil([&] {
    throwOnError(opsmith_kernel_launch(chosen.kernel.get(), tensors.data(),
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
