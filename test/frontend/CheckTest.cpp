// The checker passes a right result, and fails it once a few elements are
// changed in ways that the L2 error of the whole does not show.
#include "reference/Families.h"
#include "reference/Reference.h"
#include "test/frontend/Support.h"

#include <cmath>
#include <list>

namespace opsmith::test {
namespace {

using Changes = std::vector<std::pair<int64_t, double>>;
/// Gives an element of an input its value, from its flat index and a random
/// one.
using Fill = std::function<double(const std::string &, int64_t, double)>;

/// The inputs of a spec, and the exact value of its first output.
class Result {
public:
  Result(const std::string &json, std::string_view dtype, const Fill &fill = {})
      : spec(parseSpec(json)) {
    for (InputSpec &input : spec.inputs) {
      input.dtype = &findDType(dtype);
      std::string label = input.label();
      const reference::View &view = inputs[label] = allocate(input.shape);
      reference::fillRandom(spec, label, view, /*seed=*/1);
      std::vector<double> values = reference::readNumbers(view).values;
      for (int64_t flat = 0; fill && flat < std::ssize(values); ++flat)
        values[flat] = fill(label, flat, values[flat]);
      write(view, values);
    }
    spec.outputs.resize(1);
    auto all = spec.op->family == OpFamily::Inception
                   ? reference::runInception(spec, inputs)
                   : reference::convolve(spec, inputs);
    sums = all.at(spec.outputs[0].label());
    for (double sum : sums.exact.values)
      exact.push_back(sums.activation(sum));
    output = allocate(sums.exact.shape);
  }

  reference::Verdict verdictWith(const Changes &changes) const {
    std::vector<double> values = exact;
    for (auto [flat, value] : changes)
      values.at(flat) = value;
    write(output, values);
    return reference::check(spec, inputs, {{spec.outputs[0].label(), output}})
        .front();
  }
  bool passesWith(const Changes &changes) const {
    return verdictWith(changes).passed;
  }
  /// Whether the result fails, though its L2 error is within the bound.
  bool failsByElementWith(const Changes &changes) const {
    reference::Verdict verdict = verdictWith(changes);
    return !verdict.passed && verdict.error <= verdict.bound;
  }

  std::vector<double> exact;

private:
  reference::View allocate(const Integers &shape) {
    return {memory.emplace_back(reference::countElements(shape)).data(),
            spec.inputs[0].dtype, shape, denseStrides(shape)};
  }
  static void write(const reference::View &view,
                    const std::vector<double> &values) {
    reference::forEachElement(view, [&](int64_t flat, void *element) {
      reference::writeNumber(element, *view.dtype, values[flat]);
    });
  }

  Spec spec;
  std::list<std::vector<double>> memory;
  reference::Views inputs;
  reference::View output;
  reference::Sums sums;
};

/// Each output is `Input[i] * Filter[0] + Input[i + 1] * Filter[1]`.
Result pairs(std::string_view dtype, std::vector<double> input,
             std::vector<double> filter, std::string_view attrs = "",
             std::string_view more = "") {
  return {specOf("conv1d",
                 concat(tensor("Input", {1, 1, std::ssize(input)}), ", ",
                        tensor("Filter", {1, 1, 2})),
                 attrs, more),
          dtype, [&](const std::string &label, int64_t flat, double) {
            return (label == "Input" ? input : filter)[flat];
          }};
}

TEST(Check, ComparesTheClassAndSignOfWhatIsNotFinite) {
  for (const char *dtype : {"float32", "float64", "float16", "bfloat16"}) {
    Result result =
        pairs(dtype, {-INFINITY, 1, 2, INFINITY, -INFINITY, NAN}, {0.5, 0.5});
    EXPECT_TRUE(result.passesWith({})) << dtype;
    for (int64_t flat = 0; flat < std::ssize(result.exact); ++flat)
      for (double value : {-INFINITY, INFINITY, NAN, 0.F}) {
        double exact = result.exact[flat];
        EXPECT_EQ(result.passesWith({{flat, value}}),
                  value == exact || (std::isnan(value) && std::isnan(exact)))
            << value << " for " << exact << " in " << dtype;
      }
  }
}

TEST(Check, LetsAFilterSpreadOnlyNanAndOnlyIntoThePadding) {
  Result result =
      pairs("float32", {1, 2}, {-INFINITY, 1}, R"("paddings": [1, 0])");
  EXPECT_TRUE(result.passesWith({{0, NAN}}));
  EXPECT_FALSE(result.passesWith({{0, -INFINITY}}));
  EXPECT_FALSE(result.passesWith({{1, INFINITY}}));
  EXPECT_FALSE(result.passesWith({{1, NAN}}));
}

TEST(Check, FailsNanForTheInfiniteGradientOfATapThatMeetsNoPadding) {
  for (const char *op : {"conv1d_grad", "conv1d_transpose_grad"}) {
    Result result(specOf(op,
                         concat(tensor("Input", {1, 1, 5}), ", ",
                                tensor("Filter", {1, 1, 3}), ", ",
                                tensor("Output@GRAD", {1, 1, 5})),
                         R"("paddings": 1)", R"("outputs": ["Filter@GRAD"])"),
                  "float32",
                  [](const std::string &label, int64_t flat, double x) {
                    return label == "Input" && flat == 0 ? -INFINITY : x;
                  });
    EXPECT_TRUE(result.passesWith({{0, NAN}, {2, NAN}})) << op;
    EXPECT_FALSE(result.passesWith({{1, NAN}})) << op;
  }
}

TEST(Check, FailsZeroedCornersInHalfPrecision) {
  constexpr int64_t side = 400;
  Result result(specOf("conv2d",
                       concat(tensor("Input", {1, 1, side, side}), ", ",
                              tensor("Filter", {1, 1, 3, 3})),
                       R"("paddings": 1)"),
                "bfloat16");
  EXPECT_TRUE(result.passesWith({}));
  EXPECT_TRUE(result.failsByElementWith(
      {{0, 0}, {side - 1, 0}, {side * (side - 1), 0}, {side * side - 1, 0}}));
}

TEST(Check, HoldsAnElementToAShareOfItsOwnTerms) {
  // The last output is 0.5 - 1.5, beside a far larger one.
  for (auto [dtype, math, share] : {std::tuple("float32", "default", 1e-4),
                                    {"float32", "tf32", 1.1e-3},
                                    {"float64", "default", 1e-11},
                                    {"float64", "tf32", 1e-11}}) {
    Result result = pairs(dtype, {1e9, 0.5, 1.5}, {1, -1}, "",
                          concat(R"("options": {"math": ")", math, R"("})"));
    for (double error : {2 * share, -2 * share}) {
      EXPECT_TRUE(result.passesWith({{1, -1 + 0.99 * error}})) << share;
      EXPECT_TRUE(result.failsByElementWith({{1, -1 + 1.01 * error}})) << share;
    }
  }
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring,
      "; Output[0, 0, 1] is -1.5, but should be -1 to within 0.0002",
      pairs("float32", {1e9, 0.5, 1.5}, {1, -1})
          .verdictWith({{1, -1.5}})
          .summary);
}

TEST(Check, AllowsHalfPrecisionOnlyItsOwnRounding) {
  for (auto [dtype, step] :
       {std::pair("float16", 0x1p-10), {"bfloat16", 0x1p-7}}) {
    // The outputs near 1 lie on a value of the dtype, and midway between two.
    Result result = pairs(dtype, {1000, 0, 1, step / 2}, {1, 1});
    EXPECT_TRUE(result.failsByElementWith({{1, 1 + step}})) << dtype;
    EXPECT_TRUE(result.passesWith({{2, 1}})) << dtype;
    EXPECT_TRUE(result.passesWith({{2, 1 + step}})) << dtype;
  }
}

TEST(Check, KeepsZeroAndTheSignOfPositiveTerms) {
  Result result = pairs("float32", {0.5, 0, 0, 1e-20}, {1, 1});
  EXPECT_TRUE(result.failsByElementWith({{1, 1e-40}}));
  EXPECT_TRUE(result.failsByElementWith({{2, -1e-20}}));
}

TEST(Check, WantsExactSumsOfSmallIntegers) {
  EXPECT_TRUE(pairs("float32", {255, 3, 4}, {1, 1})
                  .failsByElementWith({{1, 6.9999995}}));
  EXPECT_TRUE(pairs("float32", {256, 3, 4}, {1, 1}).passesWith({{1, 6.9999}}));
}

TEST(Check, SetsUnderflowAsideAndNamesOverflow) {
  EXPECT_TRUE(pairs("float32", {1, 1e-30, 0}, {1e-10, 1}).passesWith({{1, 0}}));
  EXPECT_TRUE(pairs("float16", {6e4, 6e4}, {1, 1}).passesWith({{0, INFINITY}}));
  EXPECT_FALSE(pairs("float16", {6e4, 6e4}, {1, 1}).passesWith({{0, 65504}}));
  // Only the first term is beyond the range of float32.
  Result result = pairs("float32", {2e38, -1e38}, {2, 2});
  for (double value : {INFINITY, -INFINITY, NAN}) {
    reference::Verdict verdict = result.verdictWith({{0, value}});
    EXPECT_FALSE(verdict.passed);
    EXPECT_EQ(verdict.misses == 0, value == INFINITY);
    EXPECT_EQ(verdict.summary.ends_with("terms overflow"), value == INFINITY);
  }
}

std::string activation(std::string_view name) {
  return concat(R"("fuse_activation": ")", name, '"');
}

TEST(Check, CarriesTheBoundThroughAnActivation) {
  // The last sum is 0, but may be anywhere from -2 to 2.
  auto around = [](std::string_view name) {
    return pairs("float32", {1e12, 1e4, 1e4}, {1, -1}, activation(name));
  };
  EXPECT_TRUE(around("relu").passesWith({{1, 1.9}}));
  EXPECT_FALSE(around("relu").passesWith({{1, -0.1}}));
  EXPECT_TRUE(around("sqrt").passesWith({{1, NAN}}));
  EXPECT_FALSE(around("sqrt").passesWith({{1, 1.5}}));
  for (auto [name, least] : {std::pair("abs", 0.0),
                             {"gelu", -0.169971},
                             {"gelu_tanh", -0.170040},
                             {"swish", -0.278464},
                             {"mish", -0.308843},
                             {"hard_swish", -0.375}}) {
    EXPECT_TRUE(around(name).passesWith({{1, least}})) << name;
    EXPECT_FALSE(around(name).passesWith({{1, least - 1e-4}})) << name;
  }
  EXPECT_FALSE(pairs("float32", {1, 0, 0}, {0.5, 0.5}, activation("sqrt"))
                   .passesWith({{1, NAN}}));
}

TEST(Check, HoldsEachGradientToItsOwnTerms) {
  for (const char *op : {"conv1d_grad", "conv1d_transpose_grad"})
    for (const char *output : {"Input@GRAD", "Filter@GRAD", "Bias@GRAD"}) {
      // The first channel is a million times as loud as the last.
      Result result(specOf(op,
                           concat(tensor("Input", {1, 2, 8}), ", ",
                                  tensor("Filter", {2, 1, 3}), ", ",
                                  tensor("Output@GRAD", {1, 2, 8}), ", ",
                                  tensor("Bias", {2})),
                           R"("groups": 2, "paddings": 1)",
                           concat(R"("outputs": [")", output, R"("])")),
                    "float32",
                    [](const std::string &label, int64_t flat, double x) {
                      return label == "Output@GRAD" && flat < 8 ? 1e6 * x : x;
                    });
      int64_t last = std::ssize(result.exact) - 1;
      EXPECT_TRUE(result.passesWith({})) << op << ' ' << output;
      EXPECT_TRUE(
          result.failsByElementWith({{last, result.exact[last] + 0.01}}))
          << op << ' ' << output;
    }
}

TEST(Check, HoldsEachBranchOfAnInceptionBlockToItsOwnTerms) {
  constexpr int64_t length = 12, branches = 4;
  for (const char *pooling : {"max", "avg"}) {
    // The first pixel is loud, and each branch gives one channel.
    Result result(
        specOf(
            "conv2d_inception_fusion", tensor("Input", {1, 1, 1, length}) + R"(,
          "Filter": [{"shape": [1, 1, 1, 1]}, {"shape": [3, 1, 1, 1]},
                     {"shape": [2, 1, 3, 3]}, {"shape": [1, 1, 3, 3]}],
          "Bias": [{"shape": [1]}, {"shape": [3]}, {"shape": [2]},
                   {"shape": [1]}])",
            concat(R"("activation": "relu", "pooling_type": ")", pooling, '"')),
        "float32", [](const std::string &label, int64_t flat, double x) {
          return label == "Input" && flat == 0 ? 1e9 : std::abs(x);
        });
    for (int64_t branch = 0; branch < branches; ++branch) {
      int64_t quiet = branch * length + length - 1;
      double exact = result.exact[quiet];
      EXPECT_TRUE(result.passesWith({{quiet, exact * (1 + 9e-5)}}));
      EXPECT_TRUE(result.failsByElementWith({{quiet, exact * (1 + 4e-4)}}))
          << pooling << ", branch " << branch;
    }
    // The last branch has the errors of three layers.
    int64_t last = branches * length - 1;
    EXPECT_TRUE(result.passesWith({{last, result.exact[last] * (1 + 1.5e-4)}}));
  }
}

} // namespace
} // namespace opsmith::test
