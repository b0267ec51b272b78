// On a GPU, tensor cores split, align and truncate their terms. Each result
// must still be as accurate as its own terms allow, whatever lies beside them.
#include "test/numerics/RandomSpec.h"
#include "test/numerics/TargetTest.h"

#include "opsmith/opsmith.hpp"

#include <cmath>

namespace opsmith::test {
namespace {

/// An element of an image or a filter, with its random value.
struct Element {
  bool isFilter() const { return label == "Filter"; }
  bool isImage() const { return label == "Input" || label == "Output@GRAD"; }
  /// Whether it lies in the first rows and columns of an image.
  bool isInCorner() const { return isImage() && at[2] < 5 && at[3] < 5; }

  const std::string &label;
  Integers at;
  double x;
  bool isFloat16;
};

struct Pattern {
  const char *name;
  double (*value)(const Element &);
};

const Pattern patterns[] = {
    {"a fill value",
     [](const Element &e) {
       double fill = e.isFloat16 ? 1e3 : 9.97e36;
       return e.label == "Input" && e.at[1] == 1 && e.isInCorner() ? fill : e.x;
     }},
    {"a hole in positive data",
     [](const Element &e) {
       return e.isInCorner() || e.label == "Bias" ? 0 : std::abs(e.x);
     }},
    {"a spike",
     [](const Element &e) {
       bool isSpike = e.isImage() && e.at[2] == 3 && e.at[3] == 3;
       return isSpike ? 6e4 : e.isImage() ? 0.02 : e.x;
     }},
    {"masked taps",
     [](const Element &e) {
       if (e.isFilter())
         return e.at[2] * 3 + e.at[3] < 4 ? e.x : 0;
       return e.isInCorner() ? e.x : 0;
     }},
    {"a masked region",
     [](const Element &e) {
       double masked = e.label != "Input" ? 0 : e.isFloat16 ? -1e3 : -1e9;
       return e.isInCorner() ? masked : e.x;
     }},
    {"pruned channels",
     [](const Element &e) {
       return e.at[0] % 3 == 1 && !e.isImage() ? 0 : e.x;
     }},
    {"channels a million apart",
     [](const Element &e) {
       double scale = e.at[e.isImage() ? 1 : 0] % 2 == 0 ? 1e3 : 1e-3;
       return e.x * (e.isImage() ? scale : 1 / scale);
     }},
    {"integers",
     [](const Element &e) { return std::fmod(std::trunc(e.x * 1e4), 256); }},
};

/// The subject is the op.
class GpuTerms : public TargetTest {
protected:
  Spec specFor(int64_t groups, std::string_view dtype) const {
    bool isTransposed = subject().find("transpose") != std::string_view::npos;
    Spec spec = parseSpec(
        concat(R"({"op": "conv2d)", isTransposed ? "_transpose" : "",
               R"(", "inputs": {"Input": {"shape": [1, 12, 7, 8]},
            "Filter": {"shape": [12, )",
               12 / groups, R"(, 3, 3]}, "Bias": {"shape": [12]}},
            "attrs": {"paddings": 1, "groups": )",
               groups, R"(, "strides": )", isTransposed ? 2 : 1, "}}"));
    for (InputSpec &input : spec.inputs)
      input.dtype = &findDType(dtype);
    return subject().ends_with("grad") ? gradientOf(spec) : spec;
  }
};

void fill(const Pattern &pattern, const std::string &label,
          const reference::View &view) {
  std::vector<double> values = reference::readNumbers(view).values;
  reference::forEachElement(view, [&](int64_t flat, void *element) {
    reference::writeNumber(
        element, *view.dtype,
        pattern.value({label, reference::positionOf(flat, view.shape),
                       values[flat], view.dtype->name == "float16"}));
  });
}

TEST_P(GpuTerms, BoundEachResult) {
  for (const char *dtype : {"float32", "float16", "bfloat16"})
    for (int64_t groups : {1, 12}) {
      Trial trial{.spec = specFor(groups, dtype), .target = target()};
      std::string steps = OpSpec::parse(toJson(trial.spec)).explain(target());
      EXPECT_EQ(steps.find("tensor-core") != std::string::npos, groups == 1);
      for (const Pattern &pattern : patterns) {
        SCOPED_TRACE(pattern.name);
        trial.edit = std::bind_front(fill, pattern);
        runTrial(trial);
      }
    }
}

OPSMITH_ON_TARGETS(GpuTerms,
                   (Names{"conv2d", "conv2d_transpose", "conv2d_grad",
                          "conv2d_transpose_grad"}),
                   std::vector<std::string>{"sim:sm_80"});

// The magnitudes come close to 2^24, where float32 has no bit to spare.
TEST(GpuIntegers, AreExactUpToTheLimit) {
  Trial trial{.spec = parseSpec(R"({"op": "conv1d", "inputs": {
      "Input": {"shape": [1, 258, 16]}, "Filter": {"shape": [8, 258, 1]}}})"),
              .target = "sim:sm_80"};
  trial.edit = std::bind_front(fill, Pattern{"", [](const Element &e) {
                                               return e.x > 1 ? 254. : 255.;
                                             }});
  for (Math math : {Math::Default, Math::Tf32}) {
    trial.spec.options.math = math;
    runTrial(trial);
  }
}

} // namespace
} // namespace opsmith::test
