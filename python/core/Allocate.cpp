#include "python/core/Allocate.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

namespace opsmith::python {

static constexpr int64_t alignment = 64, pageBytes = 4096;
static constexpr int64_t hugePageThreshold = 4 << 20;

static char *alignUp(void *pointer, int64_t unit) {
  return static_cast<char *>(pointer) +
         -reinterpret_cast<uintptr_t>(pointer) % unit;
}

/// The bytes before a tensor's first element, and those from it on.
static std::pair<int64_t, int64_t> reachOf(const opsmith_tensor_info &info) {
  int64_t element = info.dtype.bits / 8, before = 0, after = element;
  if (std::count(info.shape, info.shape + info.rank, 0) == 0)
    forEachStride(info, [&](int axis, int64_t stride) {
      (stride < 0 ? before : after) +=
          std::abs(stride) * (info.shape[axis] - 1) * element;
    });
  return {before, after};
}

void adviseHugePages(void *data, const opsmith_tensor_info &info) {
  if (auto [before, after] = reachOf(info); before + after >= hugePageThreshold)
    madvise(alignUp(static_cast<char *>(data) - before, pageBytes),
            before + after - pageBytes, MADV_HUGEPAGE);
}

VersionedTensor *allocate(const opsmith_tensor_info &info) {
  auto [before, after] = reachOf(info);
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
  adviseHugePages(made->tensor.data, info);
  return made;
}

} // namespace opsmith::python
