#include "test/api/Support.h"

#include <sys/mman.h>

namespace opsmith::test {
namespace {

/// A view of two batches that lie more than 2^32 elements apart. Only the pages
/// that it touches take memory.
class FarApart {
public:
  explicit FarApart(Array &source)
      : tensor(*source.get()), strides(tensor.ndim, 1) {
    for (int axis = tensor.ndim - 2; axis > 0; --axis)
      strides[axis] = strides[axis + 1] * tensor.shape[axis + 1];
    strides[0] = distance;
    tensor.strides = strides.data();
    tensor.data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tensor.data == MAP_FAILED)
      throw std::bad_alloc();
    throwOnError(opsmith_tensor_copy(source.get(), &tensor));
  }
  FarApart(const FarApart &) = delete;
  FarApart &operator=(const FarApart &) = delete;
  ~FarApart() { munmap(tensor.data, bytes); }

  const DLTensor *get() const { return &tensor; }

private:
  static constexpr int64_t distance = (int64_t(1) << 32) + 4096;
  static constexpr int64_t bytes = (distance + 4096) * sizeof(float);

  DLTensor tensor;
  Extents strides;
};

using Simulator = Conv;

TEST_F(Simulator, ConvolvesAtOffsetsPast32Bits) {
  FarApart input(x), output(y);
  compile(convSpec(),
          "sim:sm_80")({{"Input", input.get()}, {"Filter", w.get()}},
                       {{"Output", output.get()}});
  Array result({2, 6, 6, 10});
  throwOnError(opsmith_tensor_copy(output.get(), result.get()));
  kernel({{"Input", x.get()}, {"Filter", w.get()}}, {{"Output", y.get()}});
  EXPECT_EQ(result.values(), y.values());
}

TEST_F(Simulator, TransposesAtOffsetsPast32Bits) {
  const char *spec = R"({"op": "transpose", "attrs": {"axis": [0, 2, 1]},
                         "inputs": {"X": {"shape": [2, 40, 40]}}})";
  Array source({2, 40, 40}), result({2, 40, 40}), expected({2, 40, 40});
  FarApart input(source), output(result);
  compile(spec, "sim:sm_80")({{"X", input.get()}}, {{"Out", output.get()}});
  throwOnError(opsmith_tensor_copy(output.get(), result.get()));
  compile(spec)({{"X", source.get()}}, {{"Out", expected.get()}});
  EXPECT_EQ(result.values(), expected.values());
}

} // namespace
} // namespace opsmith::test
