// What must hold between calls, and for calls that break a rule.
#include "opsmith/opsmith.hpp"
#include "test/numerics/RandomSpec.h"
#include "test/numerics/Trial.h"

#include <gtest/gtest.h>

#include <cmath>

// From libgomp, whose pool the library borrows.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void omp_set_num_threads(int count);

namespace opsmith::test {

static int32_t threadCount() {
  return resultOf<int32_t>(opsmith_get_thread_count);
}

// The examples are large enough to be shared among threads.
TEST(Threads, DoNotChangeTheBits) {
  int32_t usual = threadCount();
  for (const char *op : {"conv2d_transpose", "conv1d_transpose_grad",
                         "conv2d_grad", "conv2d_inception_fusion", "unpool"}) {
    Trial trial{parseSpec(findOp(op).example)};
    omp_set_num_threads(1);
    std::optional<Outcome> alone = runTrial(trial);
    omp_set_num_threads(5);
    EXPECT_EQ(threadCount(), 5);
    std::optional<Outcome> shared = runTrial(trial);
    EXPECT_TRUE(alone && shared && alone->outputBits == shared->outputBits)
        << op;
  }
  omp_set_num_threads(usual);
}

static double dot(const reference::Numbers &a, const reference::Numbers &b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(),
                            0.0);
}

// The output is linear in Input and in Filter, so <Output - Bias, Output@GRAD>
// equals both <Input, Input@GRAD> and <Filter, Filter@GRAD>.
TEST(Gradients, SatisfyTheAdjointIdentity) {
  Dice dice(1);
  for (const OpInfo &op : allOps()) {
    if (op.isGradient ||
        (op.family != OpFamily::Conv && op.family != OpFamily::ConvTranspose))
      continue;
    Spec spec = randomSpec(op, dice);
    spec.attrs.erase("fuse_activation");
    for (InputSpec &input : spec.inputs)
      input.dtype = &findDType("float64");
    SCOPED_TRACE(toJson(spec));
    std::optional<Outcome> forward = runTrial({spec});
    std::optional<Outcome> backward = runTrial({gradientOf(spec)});
    ASSERT_TRUE(forward && backward);

    auto pairing = [&](const std::string &slot) {
      return dot(forward->numbers[slot], backward->numbers[slot + "@GRAD"]);
    };
    double linear = pairing("Output") - pairing("Bias");
    double tolerance =
        1e-11 * std::sqrt(forward->numbers["Output"].values.size());
    EXPECT_NEAR(pairing("Input"), linear, tolerance);
    EXPECT_NEAR(pairing("Filter"), linear, tolerance);
  }
}

/// The error of a call whose first input has `shape`.
static std::string refusalAtCall(const char *json, Integers shape) {
  try {
    Kernel kernel = compile(json);
    const opsmith_tensor_info &first = *kernel.spec().inputs().front();
    float data = 0;
    DLTensor input{&data, {kDLCPU, 0}, first.rank, first.dtype, shape.data()};
    Integers filterShape = {1, 1, 3};
    DLTensor filter = input;
    filter.shape = filterShape.data();
    kernel.outputShapes({{first.name, &input}, {"Filter", &filter}});
  } catch (const Error &error) {
    return error.what();
  }
  return "accepted";
}

TEST(OpenExtents, AreCheckedAtTheCall) {
  const char *json = R"({"op": "conv1d_transpose", "inputs": {
      "Input": {"shape": [-1, 1, -1]}, "Filter": {"shape": [1, 1, 3]}},
      "attrs": {"strides": 4, "paddings": 6}})";
  for (const auto &[shape, words] :
       {std::pair{Integers{0, 1, 4}, "accepted"},
        {{1, 1, 3},
         "crop 12 positions from spatial axis 0, but the output has only 11"},
        {{1, 1, 0}, "Input has the extent 0 on axis 2"},
        {{int64_t(1) << 30, 1, int64_t(1) << 30}, "Output is too large"}})
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words,
                        refusalAtCall(json, shape));
}

} // namespace opsmith::test
