#include "runtime/process/Memory.h"

#include "runtime/abi/KernelImage.h"

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <sys/mman.h>

namespace opsmith {

static size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

static std::shared_ptr<std::byte> allocateSmall(size_t bytes) {
  size_t size = roundUp(bytes ? bytes : 1, kernelAlignment);
  void *memory = std::aligned_alloc(kernelAlignment, size);
  if (!memory)
    return nullptr;
  return {static_cast<std::byte *>(std::memset(memory, 0, size)), std::free};
}

static std::shared_ptr<std::byte> allocateHuge(size_t bytes) {
  size_t size = roundUp(bytes, hugePageBytes);
  // The slack for alignment is never touched, so it costs no memory.
  size_t mapped = size + hugePageBytes;
  void *memory = mmap(nullptr, mapped, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return nullptr;
  void *start = memory;
  size_t room = mapped;
  std::align(hugePageBytes, size, start, room);
  // Advice for only a part would split the mapping in three.
  madvise(memory, mapped, MADV_HUGEPAGE);
  return {static_cast<std::byte *>(start),
          [memory, mapped](std::byte *) { munmap(memory, mapped); }};
}

Buffer::Buffer(int64_t bytes)
    : start(bytes < hugePageBytes / 2 ? allocateSmall(bytes)
                                      : allocateHuge(bytes)) {
  if (!start)
    throw std::runtime_error("out of memory: cannot allocate " +
                             std::to_string(bytes) + " bytes");
}

void ReusedBuffer::reallocate(int64_t bytes) {
  // The old memory goes first, so that both are never held at once.
  *this = ReusedBuffer();
  buffer = Buffer(bytes);
  capacity = bytes;
}

} // namespace opsmith
