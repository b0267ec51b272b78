// Doubles the length of a signal by linear interpolation, with one kernel that
// is compiled once and then serves signals of any length.
#include <opsmith/opsmith.hpp>

#include <array>
#include <iostream>

static constexpr const char *spec = R"({
  "op": "conv1d_transpose",
  "inputs": {"Input": {"shape": [1, 1, -1]},
             "Filter": {"shape": [1, 1, 3], "constant": true}},
  "attrs": {"strides": 2, "paddings": 1}})";

static DLTensor describe(float *data, int64_t *shape) {
  return {data, {kDLCPU, 0}, 3, {kDLFloat, 32, 1}, shape, nullptr, 0};
}

static opsmith::Kernel makeUpsampler() {
  std::array<float, 3> taps{0.5, 1, 0.5};
  std::array<int64_t, 3> shape{1, 1, 3};
  DLTensor filter = describe(taps.data(), shape.data());
  // The bound kernel has its own copy, so `taps` need not outlive it.
  return opsmith::compile(spec, "cpu").bind({{"Filter", &filter}});
}

static std::vector<float> upsample(const opsmith::Kernel &layer,
                                   std::vector<float> signal) {
  std::array<int64_t, 3> shape{1, 1, static_cast<int64_t>(signal.size())};
  DLTensor input = describe(signal.data(), shape.data());

  std::vector<int64_t> outputShape = layer.outputShapes({{"Input", &input}})[0];
  std::vector<float> result(outputShape[2]);
  DLTensor output = describe(result.data(), outputShape.data());
  layer({{"Input", &input}}, {{"Output", &output}});
  return result;
}

int main() {
  try {
    opsmith::Kernel layer = makeUpsampler();
    for (float value : upsample(layer, upsample(layer, {0, 8, 4})))
      std::cout << value << ' ';
    std::cout << '\n';
  } catch (const opsmith::Error &error) {
    std::cerr << error.what() << '\n';
    return error.status;
  }
}
