#pragma once

#include "opsmith/opsmith.hpp"

#include <gtest/gtest.h>
#include <numeric>

namespace opsmith::test {

using Extents = std::vector<int64_t>;

/// A float32 tensor of small whole numbers, whose sums are exact in any order.
class Array {
public:
  explicit Array(Extents extents, Extents layout = {}, int seed = 0)
      : shape(std::move(extents)), strides(std::move(layout)),
        memory(allocate(shape, strides)), tensor(memory->dl_tensor) {
    Memory dense = allocate(shape, {});
    auto *data = static_cast<float *>(dense->dl_tensor.data);
    for (int64_t i = 0; i < size(); ++i)
      data[i] = static_cast<float>((i * i + seed) % 11 - 5);
    throwOnError(opsmith_tensor_copy(&dense->dl_tensor, &tensor));
  }

  /// In row-major order.
  std::vector<float> values() const {
    std::vector<float> result(size());
    DLTensor dense = tensor;
    dense.data = result.data();
    dense.strides = nullptr;
    throwOnError(opsmith_tensor_copy(&tensor, &dense));
    return result;
  }

  DLTensor *get() { return &tensor; }

private:
  using Memory = std::shared_ptr<DLManagedTensor>;

  static Memory allocate(const Extents &shape, const Extents &strides) {
    opsmith_tensor_info info{.dtype = {kDLFloat, 32, 1},
                             .rank = static_cast<int32_t>(shape.size()),
                             .shape = shape.data(),
                             .strides =
                                 strides.empty() ? nullptr : strides.data()};
    auto *managed = resultOf<DLManagedTensor *>(opsmith_tensor_allocate, &info);
    return {managed, managed->deleter};
  }

  int64_t size() const {
    return std::reduce(shape.begin(), shape.end(), int64_t{1},
                       std::multiplies());
  }

  Extents shape, strides;
  Memory memory;
  DLTensor tensor;
};

/// With `inputShape` [2, 4, 3, 5], Output is [2, 6, 6, 10].
inline std::string convSpec(const std::string &inputShape = "[2, 4, 3, 5]",
                            const std::string &more = "") {
  return R"({"op": "conv2d_transpose", "attrs": {"strides": 2, "paddings": 1},
             "inputs": {"Input": {"shape": )" +
         inputShape + R"(},
                        "Filter": {"shape": [4, 6, 4, 4], "constant": true}})" +
         more + "}";
}

template <typename Action>
testing::AssertionResult isRefused(const Action &action,
                                   std::string_view words) {
  try {
    action();
  } catch (const Error &error) {
    if (error.status == OPSMITH_REFUSED &&
        std::string_view(error.what()).find(words) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "status " << error.status << ": " << error.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

#define EXPECT_REFUSED(statement, words)                                       \
  EXPECT_TRUE(isRefused([&] { statement; }, words))

/// The kernel of convSpec, and tensors that fit it.
struct Conv : testing::Test {
  Kernel kernel = compile(convSpec());
  Array x{{2, 4, 3, 5}}, w{{4, 6, 4, 4}}, y{{2, 6, 6, 10}};
};

} // namespace opsmith::test
