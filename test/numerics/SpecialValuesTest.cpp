// Inputs that random numbers never give: Inf and NaN, the far ends of each
// activation, and bad indices.
#include "test/numerics/RandomSpec.h"
#include "test/numerics/TargetTest.h"

#include "reference/Activation.h"

#include <cmath>
#include <cstring>

namespace opsmith::test {

/// Makes two elements of the input `poisoned`, one at a corner, non-finite.
static void poison(Trial &trial, const std::string &poisoned) {
  trial.edit = [=, seed = trial.seed](const std::string &label,
                                      const reference::View &view) {
    int64_t count = reference::countElements(view.shape);
    if (label != poisoned || count == 0)
      return;
    Dice dice(seed);
    int64_t corner = dice.pick({int64_t(0), count - 1});
    int64_t inner = dice.between(0, count - 1);
    reference::forEachElement(view, [&](int64_t flat, void *element) {
      if (flat == corner || flat == inner)
        reference::writeNumber(element, *view.dtype,
                               dice.pick({INFINITY, -INFINITY, NAN}));
    });
  };
}

using NonFinite = TargetTest;

TEST_P(NonFinite, ValuesGoWhereThePlainSumsPutThem) {
  Dice dice(subject().size() + target().back());
  for (uint64_t seed : listSeeds(target() == "cpu" ? 4 : 1)) {
    Trial trial{randomSpec(findOp(subject()), dice), {}, target(), {}, seed};
    // Most activations have no agreed value at an infinity.
    trial.spec.attrs.erase("fuse_activation");
    for (const InputSpec &input : trial.spec.inputs) {
      SCOPED_TRACE("with an Inf or NaN in " + input.label());
      poison(trial, input.label());
      runTrial(trial);
    }
  }
}

OPSMITH_ON_EVERY_TARGET(NonFinite,
                        (Names{"conv1d_transpose", "conv2d_transpose",
                               "depthwise_conv2d_transpose", "conv2d",
                               "conv2d_transpose_grad", "conv2d_grad",
                               "conv2d_inception_fusion"}));

static std::vector<double> wideRange() {
  std::vector<double> values = {0, NAN};
  for (int step = -640; step <= 640; ++step)
    values.push_back(step / 32.0);
  for (int step = -240; step <= 240; ++step)
    for (double sign : {-1, 1})
      values.push_back(sign * std::pow(10, step / 8.0));
  return values;
}

using Activation = TargetTest;

// One huge value would hide every other from the L2 error, so each element is
// held to the bound on its own.
TEST_P(Activation, IsAccurateOverAWideRange) {
  std::vector<double> values = wideRange();
  for (auto [dtype, bound] : {std::pair{"float32", 1e-5}, {"float64", 1e-12}}) {
    Spec spec = parseSpec(concat(
        R"({"op": "conv1d", "inputs": {"Input": {"shape": [1, 1, )",
        values.size(), R"(]}, "Filter": {"shape": [1, 1, 1]}},
           "attrs": {"fuse_activation": ")",
        subject(), subject() == "clip" ? R"(", "fuse_beta": 2}})" : R"("}})"));
    for (InputSpec &input : spec.inputs)
      input.dtype = &findDType(dtype);
    Trial trial{.spec = spec, .target = target()};
    trial.edit = [&](const std::string &label, const reference::View &view) {
      reference::forEachElement(view, [&](int64_t flat, void *element) {
        reference::writeNumber(element, *view.dtype,
                               label == "Filter" ? 1 : values[flat]);
      });
    };
    std::optional<Outcome> outcome = runTrial(trial);
    ASSERT_TRUE(outcome);
    auto exact = reference::activationOf(spec);
    for (size_t i = 0; i < values.size(); ++i) {
      double x = outcome->numbers["Input"].values[i], wanted = exact(x);
      // The tails of gelu and swish vanish, but their terms are as large as x.
      double scale = std::max(std::abs(wanted), std::min(std::abs(x), 1.0) / 8);
      if (!std::isnan(wanted))
        ASSERT_NEAR(outcome->numbers["Output"].values[i], wanted, bound * scale)
            << dtype << " at " << x;
    }
  }
}

static Names activationNames() {
  const auto &attrs = findOp("conv1d").attrs;
  return std::ranges::find(attrs, "fuse_activation", &AttrInfo::name)->words;
}

OPSMITH_ON_EVERY_TARGET(Activation, activationNames());

using BadIndex = TargetTest;

TEST_P(BadIndex, IsNamedAndTouchesNothingOutOfBounds) {
  for (std::string_view dtype : {"int32", "int64"}) {
    Trial trial{.spec = parseSpec(findOp(subject()).example),
                .target = target()};
    trial.spec.inputs[1].dtype = &findDType(dtype);
    const Integers shape = trial.spec.inputs[1].shape;
    int64_t count = reference::countElements(shape);
    // Each example doubles every spatial extent.
    int64_t plane = count / shape[0] / shape[1] << (shape.size() - 2);
    // The last is valid in its low half.
    int64_t huge = dtype == "int32" ? INT32_MAX : int64_t(1) << 32;
    for (auto [at, index] : {std::pair{int64_t(0), int64_t(-1)},
                             {count - 1, plane},
                             {count / 2 + 3, huge}}) {
      trial.edit = [=](const std::string &label, const reference::View &view) {
        if (label == "Indices")
          std::memcpy(static_cast<char *>(view.data) + at * view.dtype->bytes,
                      &index, view.dtype->bytes);
      };
      EXPECT_PRED_FORMAT2(testing::IsSubstring,
                          concat("Indices",
                                 formatList(reference::positionOf(at, shape)),
                                 " is ", index),
                          refusalOf(trial));
    }
  }
}

OPSMITH_ON_EVERY_TARGET(BadIndex, (Names{"unpool", "unpool_grad", "unpool3d"}));

} // namespace opsmith::test
