#include "engine/Checks.h"

#include "llvm/ADT/SmallVector.h"

#include <algorithm>

namespace opsmith {

DLDataType toDlpack(const DType &dtype) {
  return {static_cast<uint8_t>(dtype.kind),
          static_cast<uint8_t>(dtype.bytes * 8), 1};
}

static bool isSame(DLDataType actual, const DType &dtype) {
  DLDataType wanted = toDlpack(dtype);
  return actual.code == wanted.code && actual.bits == wanted.bits &&
         actual.lanes == wanted.lanes;
}

const DType *fromDlpack(DLDataType dtype) {
  for (const DType &known : allDTypes())
    if (isSame(dtype, known))
      return &known;
  return nullptr;
}

const DLTensor &checkPresent(const TensorName &name, const DLTensor *tensor) {
  if (!tensor)
    refuseArray(name, "is missing");
  if (tensor->ndim < 0 || (tensor->ndim > 0 && !tensor->shape))
    refuseArray(name, "is no valid DLTensor: ndim is ", tensor->ndim,
                ", and shape must point to that many extents");
  return *tensor;
}

static void checkDType(const Argument &argument, DLDataType dtype) {
  if (isSame(dtype, *argument.dtype))
    return;
  const DType *known = fromDlpack(dtype);
  refuseArray(argument, "has the dtype ",
              known ? concat(known->name)
                    : concat("of DLPack code ", +dtype.code, ", bits ",
                             +dtype.bits, " and lanes ", dtype.lanes),
              ", but the spec says ", argument.dtype->name);
}

/// Whether the rank is right and `fits(extent, actual)` holds on every axis.
template <typename Fits>
static bool hasExtents(const Argument &argument, const DLTensor &tensor,
                       const Fits &fits) {
  return std::ranges::equal(argument.extents, shapeOf(tensor), fits);
}

[[noreturn]] static void refuseShape(const Argument &argument,
                                     const DLTensor &tensor,
                                     const Integers &wanted) {
  refuseArray(argument, "has the shape ", formatList(shapeOf(tensor)),
              ", but the spec says ", formatList(wanted));
}

bool hasFixedExtents(const Argument &input, const DLTensor &tensor) {
  return hasExtents(input, tensor, [](const Extent &extent, int64_t actual) {
    return extent.kind == Extent::Kind::Constant ? actual == extent.value
                                                 : actual >= 0;
  });
}

bool isLaidOutAs(const Argument &argument, const DLTensor &tensor,
                 Purpose purpose, Gaps gaps) {
  if (!argument.position)
    return true;
  const Nesting &nesting = argument.nesting;
  if (nesting.order.empty() && nesting.gaps.empty())
    return hasLayout(tensor, argument.strides);
  std::optional<GapSizes> sizes = findGaps(tensor, nesting);
  if (!sizes || (purpose == Purpose::Output && anyIsNegative(*sizes)))
    return false;
  if (gaps == Gaps::MayBeZero || isEmpty(tensor))
    return true;
  // The gap of the fastest axis is the one that costs.
  for (int64_t place = tensor.ndim; place-- > 0;)
    if (auto gap = std::ranges::find(nesting.gaps, nesting.axisAt(place));
        gap != nesting.gaps.end())
      return (*sizes)[gap - nesting.gaps.begin()] != 0;
  return true;
}

const DLTensor &checkInput(const Argument &input, const DLTensor *tensor) {
  checkDType(input, checkPresent(input, tensor).dtype);
  if (!hasFixedExtents(input, *tensor))
    refuseShape(input, *tensor, input.staticShape());
  return *tensor;
}

void checkInputOfAnyShape(const Argument &input, const DLTensor *tensor) {
  checkDType(input, checkPresent(input, tensor).dtype);
  if (!hasExtents(input, *tensor,
                  [](const Extent &, int64_t actual) { return actual >= 0; }))
    refuseShape(input, *tensor, Integers(input.extents.size(), openExtent));
}

const DLTensor &checkOutput(const Argument &output, const DLTensor *tensor,
                            const int64_t *plan) {
  checkDType(output, checkPresent(output, tensor).dtype);
  auto fits = [&](const Extent &extent, int64_t actual) {
    return actual == extent.resolve(plan);
  };
  if (!hasExtents(output, *tensor, fits))
    refuseShape(output, *tensor, output.shape(plan));
  return *tensor;
}

Footprint checkSize(const TensorName &name, const DLTensor &tensor) {
  std::optional<Footprint> footprint = measureFootprint(tensor);
  if (!footprint)
    refuseArray(name, "has the shape ", formatList(shapeOf(tensor)),
                ", but no extent may be negative, and a tensor must "
                "span less than 2^63 bytes");
  return *footprint;
}

Footprint checkData(const TensorName &name, const DLTensor &tensor,
                    bool takesGpu) {
  DLDeviceType device = tensor.device.device_type;
  if (isOnGpu(tensor) ? !takesGpu : device != kDLCPU && device != kDLCUDAHost)
    refuseArray(name, "is on DLPack device type ", +device,
                ", but must be in the CPU's memory",
                takesGpu          ? " or a CUDA device's"
                : isOnGpu(tensor) ? "; a kernel for \"cuda\" takes a GPU's"
                                  : "");
  Footprint footprint = checkSize(name, tensor);
  if (footprint.isEmpty())
    return footprint;
  if (!tensor.data)
    refuseArray(name, "has elements, but its data pointer is null");
  // A complex number is aligned as its parts are.
  int64_t alignment =
      elementBytes(tensor) / (tensor.dtype.code == kDLComplex ? 2 : 1);
  if ((addressOf(tensor) & (alignment - 1)) != 0)
    refuseArray(name,
                "is misaligned: the address of its data must be a "
                "multiple of ",
                alignment);
  return footprint;
}

void checkMemory(const Signature &signature, Tensors inputs, Tensors outputs,
                 bool takesGpu) {
  struct Region {
    const Argument &argument;
    const DLTensor &tensor;
    int64_t begin, end;
  };
  llvm::SmallVector<Region, 12> regions;
  auto add = [&](const Argument &argument, const DLTensor *tensor) {
    if (!tensor || !argument.position)
      return false;
    Footprint footprint = checkData(argument, *tensor, takesGpu);
    if (footprint.isEmpty())
      return false;
    int64_t address = addressOf(*tensor);
    regions.push_back({argument, *tensor, address + footprint.begin,
                       address + footprint.end});
    return true;
  };

  for (size_t i = 0; i < inputs.size(); ++i)
    add(signature.inputs[i], inputs[i]);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!add(signature.outputs[i], outputs[i]))
      continue;
    const Region &output = regions.back();
    for (const Region &other : std::span(regions).first(regions.size() - 1))
      if (output.begin < other.end && other.begin < output.end &&
          !areInterleaved(output.tensor, other.tensor))
        refuseArray(output.argument, "overlaps ", other.argument.label(),
                    ", but an output needs memory of its own");
  }
}

} // namespace opsmith
