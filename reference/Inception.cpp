// The inception block. Its images have their channels last until the end.
#include "reference/Families.h"
#include "reference/Window.h"

#include <algorithm>
#include <cmath>

namespace opsmith::reference {
namespace {

/// Channels [first, last) of an image.
struct Channels {
  const Sums &image;
  int64_t first, last;
};

} // namespace

static Channels from(const Sums &image, int64_t first) {
  return {image, first, image.exact.shape.back()};
}

/// The parts must have the same activation.
static Sums join(std::initializer_list<Channels> parts) {
  Sums result{.activation = parts.begin()->image.activation};
  for (Numbers Sums::*member : {&Sums::exact, &Sums::magnitudes}) {
    auto &[shape, values] = result.*member;
    shape = parts.begin()->image.exact.shape;
    shape.pop_back();
    for (int64_t pixel = 0; pixel < countElements(shape); ++pixel)
      for (const auto &[image, first, last] : parts) {
        const Numbers &source = image.*member;
        auto row = source.values.begin() + pixel * source.shape.back();
        values.insert(values.end(), row + first, row + last);
      }
    int64_t &channels = shape.emplace_back();
    for (const Channels &part : parts)
      channels += part.last - part.first;
  }
  return result;
}

static Sums withChannelsFirst(Sums image) {
  return {moveAxis(std::move(image.exact), -1, 1),
          moveAxis(std::move(image.magnitudes), -1, 1), image.activation};
}

static Window centred(int64_t size, int64_t groups) {
  return {{size, size}, {1, 1}, {1, 1}, {size / 2, size / 2}, groups};
}

static Sums pool(const Spec &spec, const Sums &image) {
  Window window = centred(3, 1);
  const Integers &shape = image.exact.shape;
  // A maximum has no error, as if it had no terms.
  if (spec.attr<std::string>("pooling_type") == "max")
    return {poolMax(window, image.exact), Numbers(shape)};
  Numbers counts = spec.attr<bool>("exclusive")
                       ? poolSum(window, Numbers(shape, 1))
                       : Numbers(shape, 9);
  auto average = [&](const Numbers &values) {
    Numbers sums = poolSum(window, values);
    std::ranges::transform(sums.values, counts.values, sums.values.begin(),
                           std::divides());
    return sums;
  };
  return {average(image.exact), average(image.magnitudes)};
}

SumsByLabel runInception(const Spec &spec, const Views &inputs) {
  Bounds bounds(spec);
  auto filterShape = [&](const std::string &number) {
    return spec.findInput("Filter." + number)->shape;
  };
  auto layer = [&](const std::string &number, const Sums &image,
                   int64_t groups) -> Sums {
    Integers shape = image.exact.shape;
    shape.back() = filterShape(number)[0];
    auto addTerms = [&](const Numbers &values, const Numbers &filter,
                        const Numbers &bias) {
      Numbers sums = applyFilter(centred(filter.shape[2], groups), values,
                                 filter, /*toWide=*/false, shape);
      addBias(sums, bias);
      return sums;
    };
    Numbers filter = readNumbers(inputs.at("Filter." + number));
    Numbers bias = readNumbers(inputs.at("Bias." + number));
    Sums sums{
        addTerms(image.exact, filter, bias),
        addTerms(image.magnitudes, magnitudesOf(filter), magnitudesOf(bias)),
        activationOf(spec)};
    if (std::ranges::none_of(filter.values,
                             [](double x) { return std::isinf(x); }))
      return sums;
    // An infinite weight makes anything of a factor that may be zero or not.
    for (double &weight : filter.values)
      weight = std::isinf(weight);
    Numbers doubts =
        addTerms(bounds.markUncertainSigns(image), filter, Numbers(bias.shape));
    for (size_t flat = 0; flat < doubts.values.size(); ++flat)
      if (doubts.values[flat] > 0)
        sums.magnitudes.values[flat] = INFINITY;
    return sums;
  };
  int64_t c1 = filterShape("1")[0] - 2 * filterShape("2")[1];
  int64_t c2 = filterShape("2")[0] - filterShape("3")[1];

  Sums input{moveAxis(readNumbers(inputs.at("Input")), 1, -1)};
  input.magnitudes = magnitudesOf(input.exact);
  Sums p = pool(spec, input);
  Sums b = layer("1", input, 1);
  Sums t = layer("2", bounds.activate(join({from(b, c1)})), 2);
  SumsByLabel outputs = {{"TempOutput.0", withChannelsFirst(p)},
                         {"TempOutput.1", withChannelsFirst(t)}};
  if (spec.findOutput("Output")) {
    Sums a = layer("0", bounds.activate(p), 1);
    Sums d = layer("3", bounds.activate(join({from(t, c2)})), 1);
    outputs["Output"] = withChannelsFirst(
        join({from(a, 0), {b, 0, c1}, {t, 0, c2}, from(d, 0)}));
  }
  // Later layers pass a NaN on, so it may reach any element.
  if (std::ranges::any_of(inputs, [](const auto &input) {
        return input.first.starts_with("Filter") && !isFinite(input.second);
      }))
    for (auto &[label, sums] : outputs)
      sums.mayBeSpoilt.assign(sums.exact.values.size(), true);
  return outputs;
}

} // namespace opsmith::reference
