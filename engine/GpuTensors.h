// Tensors in a GPU's memory.
#pragma once

#include "engine/Checks.h"

namespace opsmith {

/// Calls `visit(argument, tensor, isOutput)` for each of the tensors whose
/// data the kernel reads or writes.
template <typename Visit>
void forEachWithData(const Signature &signature, Tensors inputs,
                     Tensors outputs, const Visit &visit) {
  for (size_t i = 0; i < inputs.size(); ++i)
    if (inputs[i] && signature.inputs[i].position)
      visit(signature.inputs[i], *inputs[i], false);
  for (size_t i = 0; i < outputs.size(); ++i)
    if (signature.outputs[i].position)
      visit(signature.outputs[i], *outputs[i], true);
}

/// The GPU that holds any of the tensors. Refuses two.
std::optional<int> findGpu(const Signature &signature, Tensors inputs,
                           Tensors outputs);

/// Refuses a call that has arrays both on the host and on a GPU.
void checkNotMixed(const Signature &signature, Tensors inputs, Tensors outputs);

/// Whether a kernel that leans on `gpuTensorAlignment` may take the tensors.
bool areAlignedForGpu(const Signature &signature, Tensors inputs,
                      Tensors outputs);

/// Makes an aligned tensor on `device` with the shape and strides of `tensor`.
std::shared_ptr<const OwnedTensor> allocateOnGpu(const DLTensor &tensor,
                                                 int device);

/// The same with its values too, as they are after the work on `stream`.
std::shared_ptr<const OwnedTensor> copyToGpu(const DLTensor &tensor, int device,
                                             void *stream);

/// Writes only the elements of `to`, which has the layout of `from`.
void copyToHost(const DLTensor &from, const DLTensor &to, void *stream);

} // namespace opsmith
