#include "engine/Layout.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace opsmith {

Integers stridesOf(const DLTensor &tensor) {
  if (!tensor.strides)
    return denseStrides(shapeOf(tensor));
  return {tensor.strides, tensor.strides + tensor.ndim};
}

std::optional<Footprint> measureFootprint(const DLTensor &tensor) {
  int64_t bytes = elementBytes(tensor), denseBytes = bytes;
  Footprint footprint{0, bytes};
  bool overflows = false, empty = false;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    int64_t extent = tensor.shape[axis];
    if (extent < 0)
      return std::nullopt;
    empty |= extent == 0;
    overflows |= __builtin_mul_overflow(denseBytes, extent, &denseBytes);
    if (!tensor.strides)
      continue;
    int64_t reach = 0;
    overflows |=
        __builtin_mul_overflow(tensor.strides[axis], extent - 1, &reach);
    overflows |= __builtin_mul_overflow(reach, bytes, &reach);
    int64_t &edge = reach < 0 ? footprint.begin : footprint.end;
    overflows |= __builtin_add_overflow(edge, reach, &edge);
  }
  if (empty)
    return Footprint{};
  if (overflows || footprint.end > INT64_MAX + footprint.begin)
    return std::nullopt;
  return tensor.strides ? footprint : Footprint{0, denseBytes};
}

bool hasLayout(const DLTensor &tensor, const std::optional<Integers> &strides) {
  uint64_t dense = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    uint64_t actual = tensor.strides ? tensor.strides[axis] : dense;
    uint64_t wanted = strides ? (*strides)[axis] : dense;
    if (actual != wanted && tensor.shape[axis] != 1)
      return isEmpty(tensor);
    dense *= tensor.shape[axis];
  }
  return true;
}

std::optional<Integers> canonicalStrides(const DLTensor &tensor) {
  if (hasLayout(tensor, std::nullopt))
    return std::nullopt;
  // Unit axes go outermost, which stays right when a batch of -1 grows.
  Integers strides = stridesOf(tensor);
  int64_t outermost = 1;
  for (int axis = 0; axis < tensor.ndim; ++axis)
    if (tensor.shape[axis] != 1)
      outermost =
          std::max(outermost, std::abs(strides[axis]) * tensor.shape[axis]);
  for (int axis = 0; axis < tensor.ndim; ++axis)
    if (tensor.shape[axis] == 1)
      strides[axis] = outermost;
  return strides;
}

std::optional<GapSizes> findGaps(const DLTensor &tensor,
                                 const Nesting &nesting) {
  GapSizes gaps(nesting.gaps.size());
  if (isEmpty(tensor))
    return gaps;
  auto strideOf = [&](int64_t axis) {
    return tensor.strides ? tensor.strides[axis]
                          : std::reduce(tensor.shape + axis + 1,
                                        tensor.shape + tensor.ndim, int64_t(1),
                                        std::multiplies());
  };
  int64_t span = 1;
  for (int64_t place = tensor.ndim; place-- > 0;) {
    int64_t axis = nesting.axisAt(place);
    if (tensor.shape[axis] == 1)
      continue;
    int64_t stride = strideOf(axis);
    if (auto gap = std::ranges::find(nesting.gaps, axis);
        gap != nesting.gaps.end())
      gaps[gap - nesting.gaps.begin()] = stride - span;
    else if (stride != span)
      return std::nullopt;
    span += (tensor.shape[axis] - 1) * stride;
  }
  return gaps;
}

std::optional<Nesting> findNesting(const DLTensor &tensor,
                                   const Integers &shape, Purpose purpose) {
  if (hasLayout(tensor, std::nullopt))
    return Nesting();
  Integers strides = stridesOf(tensor), axes(tensor.ndim);
  std::iota(axes.begin(), axes.end(), 0);
  Integers order = axes;
  // A stride of zero wraps around, and so comes first.
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    auto bits = uint64_t(strides[axis]);
    return (strides[axis] < 0 ? -bits : bits) - 1;
  });
  auto stepping = std::ranges::find_if(
      order, [&](int64_t axis) { return strides[axis] != 0; });
  if (stepping == order.end() ||
      std::none_of(stepping + 1, order.end(),
                   [&](int64_t axis) { return shape[axis] == openExtent; }))
    return std::nullopt;

  GapSizes gaps = *findGaps(tensor, {order, axes});
  if (purpose == Purpose::Output && anyIsNegative(gaps))
    return std::nullopt;
  // A gap of zero outside another is chance.
  Integers gapped = order;
  while (!gapped.empty() && gaps[gapped.back()] == 0)
    gapped.pop_back();
  std::ranges::sort(gapped);
  return Nesting{order == axes ? Integers() : order, gapped};
}

/// The footprint of the axes whose stride is no multiple of `period` bytes.
/// Every byte of `tensor` lies a whole number of periods from it.
static Footprint footprintModulo(const DLTensor &tensor, int64_t period) {
  Integers strides = stridesOf(tensor);
  for (int axis = 0; axis < tensor.ndim; ++axis)
    if (tensor.shape[axis] == 1 ||
        strides[axis] * elementBytes(tensor) % period == 0)
      strides[axis] = 0;
  DLTensor rest = tensor;
  rest.strides = strides.data();
  return *measureFootprint(rest);
}

static bool areApartModulo(const DLTensor &a, const DLTensor &b,
                           int64_t period) {
  Footprint first = footprintModulo(a, period);
  Footprint second = footprintModulo(b, period);
  int64_t gap =
      ((addressOf(b) + second.begin) - (addressOf(a) + first.begin)) % period;
  if (gap < 0)
    gap += period;
  return first.end - first.begin <= gap &&
         second.end - second.begin <= period - gap;
}

bool areInterleaved(const DLTensor &a, const DLTensor &b) {
  for (const DLTensor *tensor : {&a, &b}) {
    Integers strides = stridesOf(*tensor);
    for (int axis = 0; axis < tensor->ndim; ++axis)
      if (tensor->shape[axis] > 1 && strides[axis] != 0 &&
          areApartModulo(a, b, std::abs(strides[axis]) * elementBytes(*tensor)))
        return true;
  }
  return false;
}

void copyElements(const DLTensor &from, const DLTensor &to) {
  if (isEmpty(from))
    return;
  Integers fromStrides = stridesOf(from), toStrides = stridesOf(to);
  int64_t bytes = elementBytes(from);

  // The trailing axes that are dense in both make one run.
  int outerAxes = from.ndim;
  int64_t run = 1;
  while (outerAxes > 0 && (from.shape[outerAxes - 1] == 1 ||
                           (fromStrides[outerAxes - 1] == run &&
                            toStrides[outerAxes - 1] == run)))
    run *= from.shape[--outerAxes];

  auto copyFrom = [&](auto &self, int axis, int64_t source,
                      int64_t target) -> void {
    if (axis == outerAxes) {
      std::memcpy(reinterpret_cast<void *>(target),
                  reinterpret_cast<const void *>(source), run * bytes);
      return;
    }
    for (int64_t i = 0; i < from.shape[axis]; ++i)
      self(self, axis + 1, source + i * fromStrides[axis] * bytes,
           target + i * toStrides[axis] * bytes);
  };
  copyFrom(copyFrom, 0, addressOf(from), addressOf(to));
}

OwnedTensor::OwnedTensor(DLDataType dtype, std::span<const int64_t> extents,
                         std::optional<Integers> layout)
    : shape(extents.begin(), extents.end()), strides(std::move(layout)),
      tensor{.device = {kDLCPU, 0},
             .ndim = static_cast<int>(shape.size()),
             .dtype = dtype,
             .shape = shape.data(),
             .strides = strides ? strides->data() : nullptr} {}

void OwnedTensor::allocate(Footprint footprint) {
  adopt(Buffer(footprint.end - footprint.begin), footprint, {kDLCPU, 0});
}

void OwnedTensor::adopt(Buffer memory, Footprint footprint, DLDevice device) {
  buffer = std::move(memory);
  tensor.device = device;
  tensor.data = buffer.data() - footprint.begin;
}

} // namespace opsmith
