// Holds our declarations of the driver to the toolkit's header.
#include "runtime/gpu/cuda/Driver.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>

#include <bit>

namespace opsmith::cuda {

/// The bytes of a parameter, and of what it points to if that is a number.
template <typename T>
static std::pair<size_t, size_t> sizesOf() {
  using Pointee = std::remove_pointer_t<T>;
  if constexpr (std::is_pointer_v<T> && std::is_scalar_v<Pointee>)
    return {sizeof(void *), sizeof(std::array<Pointee, 1>)};
  return {sizeof(std::array<T, 1>), 0};
}

template <typename Result, typename... Parameters>
static std::vector<std::pair<size_t, size_t>>
sizesOf(Result (*)(Parameters...)) {
  return {sizesOf<Parameters>()...};
}

// cuda.h defines each name as a macro of its symbol, if the two differ.
#define OPSMITH_QUOTE(symbol) #symbol
#define OPSMITH_COMPARE(name, suffix, ...)                                     \
  EXPECT_STREQ(OPSMITH_QUOTE(name), #name suffix);                             \
  EXPECT_EQ(sizesOf(decltype(&(name)){}),                                      \
            sizesOf(static_cast<int (*)(__VA_ARGS__)>(nullptr)))               \
      << #name;

TEST(Declarations,
     OfFunctionsMatchTheHeader){OPSMITH_DRIVER_FUNCTIONS(OPSMITH_COMPARE)}

TEST(Declarations, OfConstantsMatchTheHeader) {
  using Pair = std::pair<int, int>;
  for (auto [ours, theirs] :
       {Pair{MaxGridBlocks, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X},
        {CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {MaxSharedBytesOptIn,
         CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {functionMaxSharedBytes,
         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
        {jitErrorLog, CU_JIT_ERROR_LOG_BUFFER},
        {jitErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
        {captureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
        {streamNonBlocking, CU_STREAM_NON_BLOCKING},
        {hostMemoryMapped, CU_MEMHOSTALLOC_DEVICEMAP},
        {poolReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD}})
    EXPECT_EQ(ours, theirs);

  auto pool = std::bit_cast<CUmemPoolProps>(PoolProperties{.device = 3});
  EXPECT_EQ(pool.allocType, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(pool.handleTypes, CU_MEM_HANDLE_TYPE_NONE);
  EXPECT_EQ(pool.location.type, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(pool.location.id, 3);
}

} // namespace opsmith::cuda

#else

TEST(Declarations, MatchTheHeader) {
  GTEST_SKIP() << "the CUDA toolkit's cuda.h is not installed";
}

#endif
