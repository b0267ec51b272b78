#include "python/core/Allocate.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace opsmith::python {

static constexpr int64_t alignment = 64, pageBytes = 4096;
static constexpr int64_t hugePageThreshold = 4 << 20;

static char *alignUp(void *pointer, int64_t unit) {
  return static_cast<char *>(pointer) +
         -reinterpret_cast<uintptr_t>(pointer) % unit;
}

/// Calls `visit(axis, stride)` for each axis, with the stride in elements.
template <typename Visit>
static void forEachStride(const opsmith_tensor_info &info, Visit visit) {
  uint64_t dense = 1; // It may wrap in an empty tensor, where it is unused.
  for (int axis = info.rank - 1; axis >= 0; --axis) {
    visit(axis, info.strides ? info.strides[axis] : int64_t(dense));
    dense *= std::max<int64_t>(info.shape[axis], 1);
  }
}

VersionedTensor *allocate(const opsmith_tensor_info &info) {
  // The bytes before the first element, and those from it on.
  int64_t element = info.dtype.bits / 8, before = 0, after = element;
  if (std::count(info.shape, info.shape + info.rank, 0) == 0)
    forEachStride(info, [&](int axis, int64_t stride) {
      (stride < 0 ? before : after) +=
          std::abs(stride) * (info.shape[axis] - 1) * element;
    });

  // Unlike aligned_alloc, malloc reuses the block that the last result freed.
  size_t header = sizeof(VersionedTensor) + 2 * info.rank * sizeof(int64_t);
  auto *made = static_cast<VersionedTensor *>(
      std::malloc(header + alignment + before + after));
  if (!made)
    throw std::bad_alloc();
  auto *shape = reinterpret_cast<int64_t *>(made + 1);
  int64_t *strides = std::copy_n(info.shape, info.rank, shape);
  forEachStride(info,
                [&](int axis, int64_t stride) { strides[axis] = stride; });
  char *memory = reinterpret_cast<char *>(strides + info.rank);

  // As NumPy does: faulting small pages in takes longer than most kernels.
  if (before + after >= hugePageThreshold)
    madvise(alignUp(memory, pageBytes), before + after - pageBytes,
            MADV_HUGEPAGE);
  *made = {.major = Exchange::knownMajor,
           // Paddle calls no deleter if this is null.
           .context = made,
           .deleter = [](VersionedTensor *self) { std::free(self); },
           .tensor = {.data = alignUp(memory + before, alignment),
                      .device = {kDLCPU, 0},
                      .ndim = info.rank,
                      .dtype = info.dtype,
                      .shape = shape,
                      .strides = strides}};
  return made;
}

} // namespace opsmith::python
