// Convolutions and their gradients.
#include "reference/Families.h"
#include "reference/Window.h"

#include <algorithm>

namespace opsmith::reference {
namespace {

struct Geometry {
  Window window;
  /// Both are [batch, spatial..., channels].
  Integers input, output;
};

} // namespace

static Geometry geometryOf(const Spec &spec) {
  bool isTransposed = spec.op->family == OpFamily::ConvTranspose;
  const Integers &filter = spec.findInput("Filter")->shape;
  Integers input = spec.findInput("Input")->shape;
  if (!spec.isChannelsLast())
    std::rotate(input.begin() + 1, input.begin() + 2, input.end());
  Window window = {.taps = {filter.begin() + 2, filter.end()},
                   .strides = spec.attr<Integers>("strides"),
                   .dilations = spec.attr<Integers>("dilations"),
                   .groups = spec.attr<int64_t>("groups")};
  const auto &algorithm = spec.attr<std::string>("padding_algorithm");

  Integers output = {input[0]};
  for (size_t axis = 0; axis < window.taps.size(); ++axis) {
    int64_t in = input[axis + 1], k = window.taps[axis];
    int64_t stride = window.strides[axis];
    int64_t begin = spec.attr<Integers>("paddings")[2 * axis];
    int64_t end = spec.attr<Integers>("paddings")[2 * axis + 1];
    if (algorithm == "VALID")
      begin = end = 0;
    if (algorithm == "SAME") {
      window.dilations[axis] = 1;
      int64_t steps = (in + stride - 1) / stride;
      int64_t total = std::max<int64_t>((steps - 1) * stride + k - in, 0);
      begin = total / 2;
      end = total - begin;
    }
    window.pads.push_back(begin);

    int64_t reach = window.dilations[axis] * (k - 1) + 1;
    if (!isTransposed)
      output.push_back((in + begin + end - reach + stride) / stride);
    else if (const auto *size = spec.findAttr<Integers>("output_size"))
      output.push_back((*size)[axis]);
    else
      output.push_back((in - 1) * stride + reach - begin - end +
                       spec.attr<Integers>("output_padding")[axis]);
  }
  output.push_back(isTransposed ? filter[1] * window.groups : filter[0]);
  return {window, input, output};
}

Integers convolvedShape(const Spec &spec) { return geometryOf(spec).output; }

/// Adds up the terms of the wanted outputs, in the user's layout. `read` gives
/// the values of an input.
static Arrays<double>
addTerms(const Spec &spec, const std::function<Numbers(const char *)> &read) {
  auto readImage = [&](const char *label) {
    return spec.isChannelsLast() ? read(label) : moveAxis(read(label), 1, -1);
  };
  auto inUserLayout = [&](Numbers image) {
    return spec.isChannelsLast() ? image : moveAxis(std::move(image), -1, 1);
  };
  auto [window, inputShape, outputShape] = geometryOf(spec);
  bool isTransposed = spec.op->family == OpFamily::ConvTranspose;
  Arrays<double> outputs;
  if (!spec.op->isGradient) {
    Numbers output = applyFilter(window, readImage("Input"), read("Filter"),
                                 isTransposed, outputShape);
    if (spec.findInput("Bias"))
      addBias(output, read("Bias"));
    outputs["Output"] = inUserLayout(std::move(output));
    return outputs;
  }

  Numbers incoming = readImage("Output@GRAD");
  if (spec.findOutput("Input@GRAD"))
    outputs["Input@GRAD"] = inUserLayout(applyFilter(
        window, incoming, read("Filter"), !isTransposed, inputShape));
  if (spec.findOutput("Filter@GRAD")) {
    Numbers input = readImage("Input");
    Numbers sums = tapsFirst(Numbers(spec.findInput("Filter")->shape));
    addToFilter(window, isTransposed ? input : incoming, sums,
                isTransposed ? incoming : input);
    outputs["Filter@GRAD"] = tapsLast(sums);
  }
  if (spec.findOutput("Bias@GRAD")) {
    Numbers &sums = outputs["Bias@GRAD"] = Numbers({outputShape.back()});
    for (size_t i = 0; i < incoming.values.size(); ++i)
      sums.values[i % sums.values.size()] += incoming.values[i];
  }
  return outputs;
}

/// The most terms that an element of an output can have. One with so many meets
/// no padding.
static int64_t mostTerms(const Spec &spec, std::string_view label) {
  auto [window, input, output] = geometryOf(spec);
  bool isTransposed = spec.op->family == OpFamily::ConvTranspose;
  if (label == "Filter@GRAD") {
    const Integers &narrow = isTransposed ? input : output;
    return countElements(std::span(narrow).first(narrow.size() - 1));
  }
  const Integers &filter = spec.findInput("Filter")->shape;
  if ((label == "Output") != isTransposed)
    return filter[1] * countElements(window.taps);
  int64_t terms = filter[0] / window.groups;
  for (size_t axis = 0; axis < window.taps.size(); ++axis) {
    int64_t stride = window.strides[axis];
    int64_t phases = stride / std::gcd(stride, window.dilations[axis]);
    terms *= (window.taps[axis] + phases - 1) / phases;
  }
  return terms;
}

/// A kernel may pad an image with zeros. Those meet the filter, or in the
/// filter's gradient the other image.
static std::vector<bool> findSpoilt(const Spec &spec, const Views &inputs,
                                    const std::string &label) {
  if (label == "Bias@GRAD" ||
      (label == "Filter@GRAD"
           ? isFinite(inputs.at("Input")) && isFinite(inputs.at("Output@GRAD"))
           : isFinite(inputs.at("Filter"))))
    return {};
  Arrays<double> counts = addTerms(spec, [&](std::string_view input) {
    return Numbers(spec.findInput(input)->shape, input == "Bias" ? 0 : 1);
  });
  auto most = double(mostTerms(spec, label));
  std::vector<bool> spoilt;
  for (double count : counts.at(label).values)
    spoilt.push_back(count < most);
  return spoilt;
}

SumsByLabel convolve(const Spec &spec, const Views &inputs) {
  bool hasSmallIntegers = true;
  Arrays<double> exact = addTerms(spec, [&](const char *label) {
    Numbers numbers = readNumbers(inputs.at(label));
    hasSmallIntegers &= std::ranges::all_of(numbers.values, isSmallInteger);
    return numbers;
  });
  Arrays<double> magnitudes = addTerms(spec, [&](const char *label) {
    return magnitudesOf(readNumbers(inputs.at(label)));
  });
  SumsByLabel outputs;
  for (auto &[label, values] : exact)
    outputs[label] = {std::move(values), std::move(magnitudes.at(label)),
                      spec.op->isGradient ? Activation() : activationOf(spec),
                      hasSmallIntegers, findSpoilt(spec, inputs, label)};
  return outputs;
}

} // namespace opsmith::reference
