// Convolutions, their gradients and the inception block.
#include "reference/Activation.h"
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

static Numbers readImage(const Spec &spec, const View &image) {
  Numbers numbers = readNumbers(image);
  return spec.isChannelsLast() ? numbers : moveAxis(numbers, 1, -1);
}

static Numbers inUserLayout(const Spec &spec, const Numbers &image) {
  return spec.isChannelsLast() ? image : moveAxis(image, -1, 1);
}

static void addBias(Numbers &image, const View &bias) {
  std::vector<double> values = readNumbers(bias).values;
  for (size_t i = 0; i < image.values.size(); ++i)
    image.values[i] += values[i % values.size()];
}

static void activate(const Spec &spec, Numbers &image) {
  std::ranges::transform(image.values, image.values.begin(),
                         activationOf(spec));
}

static Numbers applyFilter(const Window &window, const Numbers &image,
                           const View &filter, bool toWide,
                           const Integers &shape) {
  Numbers result(shape), weights = tapsFirst(readNumbers(filter));
  if (toWide)
    addToWide(window, image, weights, result);
  else
    addToNarrow(window, result, weights, image);
  return result;
}

Arrays<double> convolve(const Spec &spec, const Views &inputs) {
  auto [window, inputShape, outputShape] = geometryOf(spec);
  bool isTransposed = spec.op->family == OpFamily::ConvTranspose;
  if (!spec.op->isGradient) {
    Numbers output =
        applyFilter(window, readImage(spec, inputs.at("Input")),
                    inputs.at("Filter"), isTransposed, outputShape);
    if (spec.findInput("Bias"))
      addBias(output, inputs.at("Bias"));
    activate(spec, output);
    return {{"Output", inUserLayout(spec, output)}};
  }

  Arrays<double> outputs;
  Numbers incoming = readImage(spec, inputs.at("Output@GRAD"));
  if (spec.findOutput("Input@GRAD"))
    outputs["Input@GRAD"] =
        inUserLayout(spec, applyFilter(window, incoming, inputs.at("Filter"),
                                       !isTransposed, inputShape));
  if (spec.findOutput("Filter@GRAD")) {
    Numbers input = readImage(spec, inputs.at("Input"));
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

namespace {

/// Channels [first, last) of an image.
struct Channels {
  const Numbers &image;
  int64_t first, last;
};

} // namespace

static Numbers join(std::initializer_list<Channels> parts) {
  Numbers result;
  result.shape = parts.begin()->image.shape;
  result.shape.pop_back();
  for (int64_t pixel = 0; pixel < countElements(result.shape); ++pixel)
    for (const auto &[image, first, last] : parts) {
      auto row = image.values.begin() + pixel * image.shape.back();
      result.values.insert(result.values.end(), row + first, row + last);
    }
  int64_t &channels = result.shape.emplace_back();
  for (const Channels &part : parts)
    channels += part.last - part.first;
  return result;
}

static Window centred(int64_t size, int64_t groups) {
  return {{size, size}, {1, 1}, {1, 1}, {size / 2, size / 2}, groups};
}

static Numbers pool(const Spec &spec, const Numbers &image) {
  Window window = centred(3, 1);
  if (spec.attr<std::string>("pooling_type") == "max")
    return poolMax(window, image);
  Numbers sums = poolSum(window, image);
  Numbers counts = spec.attr<bool>("exclusive")
                       ? poolSum(window, Numbers(image.shape, 1))
                       : Numbers(image.shape, 9);
  std::ranges::transform(sums.values, counts.values, sums.values.begin(),
                         std::divides());
  return sums;
}

Arrays<double> runInception(const Spec &spec, const Views &inputs) {
  auto filterShape = [&](const std::string &number) {
    return spec.findInput("Filter." + number)->shape;
  };
  auto layer = [&](const std::string &number, const Numbers &image,
                   int64_t groups) {
    Integers shape = image.shape;
    shape.back() = filterShape(number)[0];
    Numbers result =
        applyFilter(centred(filterShape(number)[2], groups), image,
                    inputs.at("Filter." + number), /*toWide=*/false, shape);
    addBias(result, inputs.at("Bias." + number));
    activate(spec, result);
    return result;
  };
  auto from = [](const Numbers &image, int64_t first) {
    return Channels{image, first, image.shape.back()};
  };
  int64_t c1 = filterShape("1")[0] - 2 * filterShape("2")[1];
  int64_t c2 = filterShape("2")[0] - filterShape("3")[1];

  Numbers input = readImage(spec, inputs.at("Input"));
  Numbers p = pool(spec, input);
  Numbers b = layer("1", input, 1);
  Numbers t = layer("2", join({from(b, c1)}), 2);
  Arrays<double> outputs = {{"TempOutput.0", inUserLayout(spec, p)},
                            {"TempOutput.1", inUserLayout(spec, t)}};
  if (spec.findOutput("Output")) {
    Numbers a = layer("0", p, 1);
    Numbers d = layer("3", join({from(t, c2)}), 1);
    outputs["Output"] = inUserLayout(
        spec, join({from(a, 0), {b, 0, c1}, {t, 0, c2}, from(d, 0)}));
  }
  return outputs;
}

} // namespace opsmith::reference
