#include "runtime/process/Memory.h"
#include "runtime/abi/KernelImage.h"

#include <algorithm>
#include <gtest/gtest.h>

namespace opsmith {
namespace {

constexpr int64_t tooMuch = int64_t{1} << 60;

TEST(Buffer, IsZeroedAndAligned) {
  for (int64_t bytes : {0, 1, 1000, 3 << 20}) {
    Buffer buffer(bytes);
    EXPECT_EQ(reinterpret_cast<int64_t>(buffer.data()) %
                  (bytes < hugePageBytes ? kernelAlignment : hugePageBytes),
              0);
    EXPECT_EQ(std::count(buffer.data(), buffer.data() + bytes, std::byte{0}),
              bytes);
  }
}

/// Whether a second lease of `bytes` sees what the first one wrote.
bool isKept(ReusedBuffer &buffer, int64_t bytes) {
  *ReusedBuffer::Lease(buffer, bytes).data() = std::byte{1};
  return *ReusedBuffer::Lease(buffer, bytes).data() == std::byte{1};
}

TEST(ReusedBuffer, KeepsALargeFilterButNotAHugeOne) {
  ReusedBuffer buffer;
  EXPECT_TRUE(isKept(buffer, 32 << 20));
  EXPECT_FALSE(isKept(buffer, ReusedBuffer::keptBytes + 1));
}

TEST(ReusedBuffer, OutlivesAFailedAllocation) {
  ReusedBuffer buffer;
  EXPECT_THROW(ReusedBuffer::Lease(buffer, tooMuch), std::runtime_error);
  EXPECT_TRUE(isKept(buffer, 100));
}

} // namespace
} // namespace opsmith
