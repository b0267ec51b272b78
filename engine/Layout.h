// Where the elements of a DLTensor lie. Nothing here knows of specs.
#pragma once

#include "runtime/process/Memory.h"
#include "spec/Spec.h"

#include "llvm/ADT/SmallVector.h"

#include <dlpack/dlpack.h>

namespace opsmith {

inline std::span<const int64_t> shapeOf(const DLTensor &tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.ndim)};
}

inline int64_t elementBytes(const DLTensor &tensor) {
  return tensor.dtype.bits / 8;
}

/// The address of the element whose indices are all zero.
inline int64_t addressOf(const DLTensor &tensor) {
  return static_cast<int64_t>(reinterpret_cast<uint64_t>(tensor.data) +
                              tensor.byte_offset);
}

inline bool isOnGpu(const DLTensor &tensor) {
  // DLPack 0.6 has no name for CUDA's managed memory.
  constexpr int cudaManaged = 13;
  return tensor.device.device_type == kDLCUDA ||
         tensor.device.device_type == cudaManaged;
}

inline bool isEmpty(const DLTensor &tensor) {
  return std::ranges::count(shapeOf(tensor), 0) != 0;
}

/// Also for a dense tensor, which need not list them.
Integers stridesOf(const DLTensor &tensor);

/// Bytes [begin, end), counted from addressOf. Both are 0 for an empty tensor.
struct Footprint {
  int64_t begin = 0, end = 0;

  bool isEmpty() const { return begin == end; }
};

/// Returns nothing for a negative extent, or for 2^63 bytes or more.
std::optional<Footprint> measureFootprint(const DLTensor &tensor);

/// Whether `tensor`, which has a footprint, is laid out by `strides`, or
/// densely if they are absent. The stride of an axis of extent 1 does not
/// count, nor does any stride of an empty tensor.
bool hasLayout(const DLTensor &tensor, const std::optional<Integers> &strides);

/// The strides that a spec for `tensor` should have: one choice for all arrays
/// that hasLayout cannot tell apart, so that they share a kernel.
std::optional<Integers> canonicalStrides(const DLTensor &tensor);

/// Whether a kernel reads a tensor or writes it.
enum class Purpose : bool { Input, Output };

using GapSizes = llvm::SmallVector<int64_t, 6>;

/// The size of each gap of `nesting`, if `tensor` is laid out so.
std::optional<GapSizes> findGaps(const DLTensor &tensor,
                                 const Nesting &nesting);

/// Whether such a tensor could overlap itself, as no output may.
inline bool anyIsNegative(const GapSizes &gaps) {
  return std::ranges::any_of(gaps, [](int64_t gap) { return gap < 0; });
}

/// The layout that `tensor` shares with its like of other extents, where
/// `shape` is open. Returns nothing if its strides serve as well, or alone do.
std::optional<Nesting> findNesting(const DLTensor &tensor,
                                   const Integers &shape, Purpose purpose);

/// For tensors whose footprints meet: whether they still share no byte, as two
/// slices of the channels of one array do. May miss a stranger interleaving.
bool areInterleaved(const DLTensor &a, const DLTensor &b);

/// `from` and `to` must have one shape and element size.
void copyElements(const DLTensor &from, const DLTensor &to);

/// A tensor that owns its shape, its strides and its memory.
class OwnedTensor {
public:
  /// It has no data at first.
  OwnedTensor(DLDataType dtype, std::span<const int64_t> shape,
              std::optional<Integers> strides);
  OwnedTensor(const OwnedTensor &) = delete;
  OwnedTensor &operator=(const OwnedTensor &) = delete;

  /// On the CPU.
  void allocate(Footprint footprint);
  void adopt(Buffer memory, Footprint footprint, DLDevice device);
  const DLTensor &get() const { return tensor; }

private:
  Integers shape;
  std::optional<Integers> strides;
  Buffer buffer;
  DLTensor tensor;
};

} // namespace opsmith
