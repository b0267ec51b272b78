// Compares a kernel's outputs with the reference's.
#include "reference/Families.h"
#include "reference/Reference.h"
#include "spec/Wording.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>

namespace opsmith::reference {

static std::string elementName(const std::string &label, const View &view,
                               int64_t flat) {
  return label + formatList(positionOf(flat, view.shape));
}

static std::string inHex(const std::byte *bits, int64_t bytes) {
  std::string text = "0x";
  while (bytes-- > 0)
    text += concat(std::hex, std::setfill('0'), std::setw(2), int(bits[bytes]));
  return text;
}

static Verdict compareBits(const std::string &label, const View &output,
                           const Bits &expected) {
  Bits actual = readBits(output);
  auto got = std::ranges::mismatch(actual.values, expected.values).in1;
  if (got == actual.values.end())
    return {label, true, 0, 0, "the same bits as the reference"};
  int64_t bytes = output.dtype->bytes,
          flat = (got - actual.values.begin()) / bytes;
  return {label, false, 1, 0,
          concat(elementName(label, output, flat), " is ",
                 inHex(&actual.values[flat * bytes], bytes), ", but should be ",
                 inHex(&expected.values[flat * bytes], bytes))};
}

/// The square of a typical value of the data that the op sums. An output of a
/// few elements can cancel to almost nothing, so errors are taken relative to
/// at least this much.
static double meanSquare(const Spec &spec, const Views &inputs) {
  Numbers data =
      readNumbers(inputs.at(spec.op->isGradient ? "Output@GRAD" : "Input"));
  double mean = 0;
  for (double value : data.values)
    if (std::isfinite(value))
      mean += value * value / double(data.values.size());
  return mean;
}

/// The relative L2 error of the finite elements.
static double relativeError(const Numbers &actual, const Sums &sums,
                            double leastSquares) {
  double errors = 0, squares = 0;
  for (size_t flat = 0; flat < actual.values.size(); ++flat) {
    double got = actual.values[flat];
    double wanted = sums.activation(sums.exact.values[flat]);
    if (std::isfinite(got) && std::isfinite(wanted)) {
      errors += (got - wanted) * (got - wanted);
      squares += wanted * wanted;
    }
  }
  return errors == 0 ? 0 : std::sqrt(errors / std::max(squares, leastSquares));
}

static std::string describeMiss(double got, const Range &range) {
  constexpr int float32Digits = 9;
  std::string text = concat(std::setprecision(float32Digits), " is ", got,
                            ", but should be ", range.exact);
  if (range.low < range.high)
    text += concat(std::setprecision(2), " to within ", range.radius());
  return text;
}

static Verdict compareNumbers(const Spec &spec, const Views &inputs,
                              const std::string &label, const View &output,
                              const Sums &sums) {
  Numbers actual = readNumbers(output);
  Bounds bounds(spec);
  Verdict verdict{.label = label,
                  .error =
                      relativeError(actual, sums, meanSquare(spec, inputs)),
                  .bound = bounds.relativeError()};
  std::string first;
  for (int64_t flat = 0; flat < std::ssize(actual.values); ++flat) {
    double got = actual.values[flat];
    Range range = bounds.rangeOf(sums, flat);
    if (range.holds(got))
      continue;
    bool overflows = bounds.mayOverflowTo(sums, flat, got);
    if (!overflows && !(std::isfinite(got) && std::isfinite(range.exact)))
      verdict.error = INFINITY;
    if (first.empty() || (!overflows && verdict.misses == 0))
      first = concat("; ", elementName(label, output, flat),
                     describeMiss(got, range),
                     overflows ? ", as its terms overflow" : "");
    verdict.misses += !overflows;
  }
  verdict.passed = first.empty() && verdict.error <= verdict.bound;
  verdict.summary = concat(std::setprecision(2), "relative error ",
                           verdict.error, ", bound ", verdict.bound, first);
  if (verdict.misses > 1)
    verdict.summary +=
        concat(", and ", verdict.misses - 1, " more miss their own bounds");
  return verdict;
}

static Integers shapeOf(const Sums &sums) { return sums.exact.shape; }
static Integers shapeOf(const Bits &bits) {
  return {bits.shape.begin(), bits.shape.end() - 1};
}

template <typename Expected, typename Compare>
static std::vector<Verdict> judge(const Spec &spec, const Views &outputs,
                                  const Expected &expected,
                                  const Compare &compare) {
  std::vector<Verdict> verdicts;
  for (const OutputSpec &wanted : spec.outputs) {
    std::string label = wanted.label();
    const View &output = outputs.at(label);
    Integers shape = shapeOf(expected.at(label));
    if (output.shape == shape)
      verdicts.push_back(compare(label, output, expected.at(label)));
    else
      verdicts.push_back({label, false, INFINITY, 0,
                          concat("the shape is ", formatList(output.shape),
                                 ", but should be ", formatList(shape))});
  }
  return verdicts;
}

Check prepareCheck(const Spec &spec, const Views &inputs) {
  auto against = [&](auto expected, const auto &compare) -> Check {
    return
        [&spec, expected = std::move(expected), compare](const Views &outputs) {
          return judge(spec, outputs, expected, compare);
        };
  };
  auto withinBound = std::bind_front(compareNumbers, spec, inputs);
  switch (spec.op->family) {
  case OpFamily::Conv:
  case OpFamily::ConvTranspose:
    return against(convolve(spec, inputs), withinBound);
  case OpFamily::Inception:
    return against(runInception(spec, inputs), withinBound);
  default:
    return against(moveData(spec, inputs), &compareBits);
  }
}

std::vector<Verdict> check(const Spec &spec, const Views &inputs,
                           const Views &outputs) {
  return prepareCheck(spec, inputs)(outputs);
}

} // namespace opsmith::reference
