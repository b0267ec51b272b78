#include "engine/GpuTensors.h"

#include "runtime/gpu/cuda/Device.h"

namespace opsmith {

static std::string placeOf(const DLTensor &tensor) {
  return isOnGpu(tensor) ? concat("cuda:", tensor.device.device_id)
                         : "the host";
}

/// Returns the first tensor that `counts`, and refuses one that lies elsewhere.
template <typename Counts>
static const DLTensor *findInOnePlace(const Signature &signature,
                                      Tensors inputs, Tensors outputs,
                                      const Counts &counts) {
  const Argument *firstArgument = nullptr;
  const DLTensor *first = nullptr;
  auto visit = [&](const Argument &argument, const DLTensor &tensor, bool) {
    if (!counts(tensor))
      return;
    if (!first)
      std::tie(firstArgument, first) = std::pair(&argument, &tensor);
    if (isOnGpu(tensor) != isOnGpu(*first) ||
        (isOnGpu(tensor) && tensor.device.device_id != first->device.device_id))
      refuseArray(argument, "is on ", placeOf(tensor), ", but ",
                  firstArgument->label(), " is on ", placeOf(*first),
                  ", and a kernel's arrays must be on one device");
  };
  forEachWithData(signature, inputs, outputs, visit);
  return first;
}

std::optional<int> findGpu(const Signature &signature, Tensors inputs,
                           Tensors outputs) {
  if (const DLTensor *first =
          findInOnePlace(signature, inputs, outputs, isOnGpu))
    return first->device.device_id;
  return std::nullopt;
}

void checkNotMixed(const Signature &signature, Tensors inputs,
                   Tensors outputs) {
  findInOnePlace(signature, inputs, outputs,
                 [](const DLTensor &) { return true; });
}

bool areAlignedForGpu(const Signature &signature, Tensors inputs,
                      Tensors outputs) {
  int64_t bits = 0;
  forEachWithData(signature, inputs, outputs,
                  [&](const Argument &, const DLTensor &tensor, bool) {
                    bits |= addressOf(tensor);
                  });
  return bits % gpuTensorAlignment == 0;
}

static std::shared_ptr<OwnedTensor> describeLike(const DLTensor &tensor) {
  return std::make_shared<OwnedTensor>(tensor.dtype, shapeOf(tensor),
                                       stridesOf(tensor));
}

std::shared_ptr<const OwnedTensor> allocateOnGpu(const DLTensor &tensor,
                                                 int device) {
  Footprint footprint = *measureFootprint(tensor);
  footprint.begin &= -gpuTensorAlignment;
  std::shared_ptr<OwnedTensor> result = describeLike(tensor);
  result->adopt(
      cuda::Device::get(device).allocate(footprint.end - footprint.begin),
      footprint, {kDLCUDA, device});
  return result;
}

/// Copies the gaps between the elements too.
static void copyFootprint(const DLTensor &from, const DLTensor &to, int device,
                          void *stream) {
  auto [begin, end] = *measureFootprint(from);
  cuda::Device::get(device).copy(addressOf(from) + begin, addressOf(to) + begin,
                                 end - begin, stream);
}

std::shared_ptr<const OwnedTensor> copyToGpu(const DLTensor &tensor, int device,
                                             void *stream) {
  std::shared_ptr<const OwnedTensor> copy = allocateOnGpu(tensor, device);
  copyFootprint(tensor, copy->get(), device, stream);
  return copy;
}

void copyToHost(const DLTensor &from, const DLTensor &to, void *stream) {
  std::shared_ptr<OwnedTensor> mirror = describeLike(from);
  mirror->allocate(*measureFootprint(from));
  copyFootprint(from, mirror->get(), from.device.device_id, stream);
  copyElements(mirror->get(), to);
}

} // namespace opsmith
