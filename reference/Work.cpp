// Counts the FLOPs and bytes of a spec.
#include "reference/Families.h"
#include "reference/Reference.h"

namespace opsmith::reference {

static double elementsOf(const Spec &spec, std::string_view label) {
  const InputSpec *input = spec.findInput(label);
  return input ? double(countElements(input->shape)) : 0;
}

static double bytesOf(const Spec &spec, std::string_view label) {
  return elementsOf(spec, label) * double(spec.findInput(label)->dtype->bytes);
}

static Work convolutionWork(const Spec &spec) {
  double input = elementsOf(spec, "Input"), filter = elementsOf(spec, "Filter");
  double bias = elementsOf(spec, "Bias");
  auto output = double(countElements(convolvedShape(spec)));
  double narrow = spec.op->family == OpFamily::Conv ? output : input;
  // Each narrow element meets one row of the filter.
  auto rows = double(spec.findInput("Filter")->shape[0]);
  double flopsOfPass = rows == 0 ? 0 : 2 * narrow * filter / rows;

  // Each pass reads or writes Input and Filter, or their gradients, once.
  double passes = 0, elements = output;
  for (const char *label : {"Output", "Input@GRAD", "Filter@GRAD"})
    passes += spec.findOutput(label) ? 1 : 0;
  elements += passes * (input + filter);
  if (spec.findOutput("Output") || spec.findOutput("Bias@GRAD"))
    elements += bias;
  return {passes * flopsOfPass, elements * double(spec.inputs[0].dtype->bytes)};
}

static Work inceptionWork(const Spec &spec) {
  const Integers &image = spec.findInput("Input")->shape;
  auto pixels = double(image[0] * image[2] * image[3]);
  auto filter = [&](int number) {
    return spec.findInput("Filter." + std::to_string(number))->shape;
  };
  bool wantsOutput = spec.findOutput("Output");
  double weights = 0;
  int64_t biases = 0, channels = image[1];
  for (int number = 0; number < 4; ++number)
    if (wantsOutput || number == 1 || number == 2) {
      weights += double(countElements(filter(number)));
      biases += filter(number)[0];
    }
  if (wantsOutput)
    channels += biases - 2 * filter(2)[1] - filter(3)[1];
  if (spec.findOutput("TempOutput.0"))
    channels += image[1] + filter(2)[0];
  double elements = pixels * double(channels) + weights + double(biases);
  return {2 * pixels * weights, elements * double(spec.inputs[0].dtype->bytes)};
}

static double bytesMoved(const Spec &spec) {
  OpFamily family = spec.op->family;
  const char *forwardData = family == OpFamily::Pad ? "Y" : "X";
  const char *data = spec.op->isGradient ? "Out@GRAD" : forwardData;
  auto width = double(spec.findInput(data)->dtype->bytes);
  if (family == OpFamily::Unpool)
    return bytesOf(spec, "Indices") +
           width * (elementsOf(spec, "X") +
                    double(countElements(unpooledShape(spec))));
  if (family == OpFamily::Pad)
    return width * (elementsOf(spec, "Y") +
                    elementsOf(spec, spec.op->isGradient ? "Y" : "X"));
  return spec.outputs[0].slot == "XShape" ? 0 : 2 * bytesOf(spec, data);
}

Work countWork(const Spec &spec) {
  switch (spec.op->family) {
  case OpFamily::Conv:
  case OpFamily::ConvTranspose:
    return convolutionWork(spec);
  case OpFamily::Inception:
    return inceptionWork(spec);
  default:
    return {0, bytesMoved(spec)};
  }
}

} // namespace opsmith::reference
