// Compares a kernel's outputs with the reference's.
#include "compiler/frontend/Wording.h"
#include "reference/Families.h"
#include "reference/Reference.h"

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

static double errorBound(const Spec &spec, const DType &dtype) {
  if (dtype.bytes == 2)
    return dtype.kind == DType::Kind::Bfloat ? 1e-2 : 2e-3;
  if (dtype.bytes == 8)
    return 1e-12;
  return spec.options.math == Math::Tf32 ? 2e-3 : 1e-5;
}

/// Whether an Inf or NaN may reach elements whose plain sums are finite.
static bool maySpread(const std::string &label, const Views &inputs) {
  return std::ranges::any_of(inputs, [&](const auto &input) {
    return (label == "Filter@GRAD" || input.first.starts_with("Filter")) &&
           !std::ranges::all_of(readNumbers(input.second).values,
                                [](double x) { return std::isfinite(x); });
  });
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

static Verdict compareNumbers(const Spec &spec, const Views &inputs,
                              const std::string &label, const View &output,
                              const Numbers &expected) {
  Numbers actual = readNumbers(output);
  double bound = errorBound(spec, *output.dtype);
  bool spreads = maySpread(label, inputs);
  const auto *activation = spec.findAttr<std::string>("fuse_activation");
  bool isRoot = activation && *activation == "sqrt";

  double errors = 0, squares = 0, worst = 0;
  int64_t worstAt = 0;
  auto difference = [&](int64_t flat) {
    return concat(elementName(label, output, flat), " is ", actual.values[flat],
                  ", but should be ", expected.values[flat]);
  };
  for (int64_t flat = 0; flat < std::ssize(actual.values); ++flat) {
    double got = actual.values[flat], wanted = expected.values[flat];
    if (std::isfinite(got) && std::isfinite(wanted)) {
      double error = (got - wanted) * (got - wanted);
      errors += error;
      squares += wanted * wanted;
      if (error > worst)
        worst = error, worstAt = flat;
    } else if (std::isfinite(got) != std::isfinite(wanted)) {
      // Rounding decides whether the root of a sum near zero is NaN.
      bool isRootOfZero = isRoot && std::fmin(got, wanted) < std::sqrt(bound);
      if (!isRootOfZero && !(spreads && std::isfinite(wanted)))
        return {label, false, INFINITY, bound, difference(flat)};
    }
  }
  double scale = std::max(squares, meanSquare(spec, inputs));
  double error = errors == 0 ? 0 : std::sqrt(errors / scale);
  std::string summary =
      concat(std::setprecision(2), "relative error ", error, ", bound ", bound);
  if (error <= bound)
    return {label, true, error, bound, summary};
  return {label, false, error, bound, summary + "; " + difference(worstAt)};
}

template <typename T, typename Compare>
static std::vector<Verdict> judge(const Spec &spec, const Views &outputs,
                                  const Arrays<T> &expected,
                                  const Compare &compare) {
  std::vector<Verdict> verdicts;
  for (const OutputSpec &wanted : spec.outputs) {
    std::string label = wanted.label();
    const View &output = outputs.at(label);
    const Array<T> &values = expected.at(label);
    Integers shape = values.shape;
    if constexpr (std::is_same_v<Array<T>, Bits>)
      shape.pop_back();
    if (output.shape == shape)
      verdicts.push_back(compare(label, output, values));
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
