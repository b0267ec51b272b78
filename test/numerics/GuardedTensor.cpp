#include "test/numerics/GuardedTensor.h"

#include <algorithm>
#include <sys/mman.h>
#include <unistd.h>

namespace opsmith::test {

static constexpr std::byte poison{0xfe};
/// Wide, so that a stray access some rows away faults too.
static constexpr int64_t guardBytes = 1 << 20;

GuardedTensor::GuardedTensor(const DType &dtype, const Integers &shape,
                             const std::optional<Integers> &strides, Edge edge)
    : elements{nullptr, &dtype, shape, strides.value_or(denseStrides(shape))} {
  int64_t below = 0, above = 0;
  if (reference::countElements(shape) > 0) {
    above = dtype.bytes;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t reach = (shape[axis] - 1) * elements.strides[axis] * dtype.bytes;
      (reach < 0 ? below : above) += std::abs(reach);
    }
  }
  int64_t page = getpagesize();
  size_t bytes = (below + above + page - 1) / page * page;
  void *mapping = mmap(nullptr, bytes + 2 * guardBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    throw std::bad_alloc();
  pages = {static_cast<std::byte *>(mapping) + guardBytes, bytes};
  protect(PROT_READ | PROT_WRITE);
  std::ranges::fill(pages, poison);

  elements.data = pages.data() + (edge == Edge::Start ? below : bytes - above);
  tensor = {.data = elements.data,
            .device = {kDLCPU, 0},
            .ndim = int(shape.size()),
            .dtype = {uint8_t(dtype.kind), uint8_t(8 * dtype.bytes), 1},
            .shape = elements.shape.data(),
            .strides = elements.strides.data()};
}

GuardedTensor::~GuardedTensor() {
  munmap(pages.data() - guardBytes, pages.size() + 2 * guardBytes);
}

void GuardedTensor::protect(int protection) {
  mprotect(pages.data(), pages.size(), protection);
}

bool GuardedTensor::hasCleanGaps() const {
  std::vector<std::byte> copy(pages.begin(), pages.end());
  reference::forEachElement(elements, [&](int64_t, const std::byte *element) {
    std::fill_n(&copy[element - pages.data()], elements.dtype->bytes, poison);
  });
  return std::ranges::count(copy, poison) == std::ssize(copy);
}

} // namespace opsmith::test
