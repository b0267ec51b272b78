// What a caller's array must satisfy. Each check throws a Refusal, and does no
// work with strings unless it does.
#pragma once

#include "engine/Layout.h"
#include "spec/Signature.h"
#include "spec/Wording.h"

namespace opsmith {

/// One for each input or output of a signature, or null where there is none.
using Tensors = std::span<const DLTensor *const>;

DLDataType toDlpack(const DType &dtype);
/// Returns null for a type that specs have no name for.
const DType *fromDlpack(DLDataType dtype);

/// Kept out of line, so that the checks around it stay small.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuseArray(const TensorName &name,
                                                        const Parts &...parts) {
  refuse(name.label(), " ", parts...);
}

/// Returns `*tensor` if it is there and has a shape that can be read.
const DLTensor &checkPresent(const TensorName &name, const DLTensor *tensor);

/// Whether the rank is right, and each extent that is not open.
bool hasFixedExtents(const Argument &input, const DLTensor &tensor);

/// Code with gaps also takes tensors without, but is slower than their own.
enum class Gaps : bool { MayBeZero, AreNeeded };

/// Whether the code that was compiled for `argument` takes the strides of
/// `tensor`, whose dtype and shape have been checked.
bool isLaidOutAs(const Argument &argument, const DLTensor &tensor,
                 Purpose purpose, Gaps gaps);

/// Checks the dtype and shape of an input.
const DLTensor &checkInput(const Argument &input, const DLTensor *tensor);

/// The same, but any extents will do.
void checkInputOfAnyShape(const Argument &input, const DLTensor *tensor);

/// Checks the dtype and shape of an output, given the call's plan.
const DLTensor &checkOutput(const Argument &output, const DLTensor *tensor,
                            const int64_t *plan);

/// Checks that no extent is negative, and that the size fits 63 bits.
Footprint checkSize(const TensorName &name, const DLTensor &tensor);

/// Checks the size, and that the CPU, or else a GPU, can reach each element.
Footprint checkData(const TensorName &name, const DLTensor &tensor,
                    bool takesGpu = false);

/// Checks the data of each tensor that the kernel touches, and that no output
/// shares memory with an input or another output. That none overlaps itself is
/// one of the kernel's shape rules.
void checkMemory(const Signature &signature, Tensors inputs, Tensors outputs,
                 bool takesGpu);

} // namespace opsmith
