#include "test/numerics/Layers.h"

#include "test/numerics/RandomSpec.h"

namespace opsmith::test {

Spec specOf(const Layer &layer) {
  Spec spec = parseSpec(concat(
      R"({"op": "conv)", layer.pixels.size(), "d", layer.kind,
      R"(", "inputs": {"Input": {"shape": [1]}, "Filter": {"shape": [1]}})",
      R"(, "attrs": {"strides": )", layer.stride, R"(, "dilations": )",
      layer.dilation, R"(, "paddings": )", layer.pad, R"(, "groups": )",
      layer.groups, R"(, "data_format": ")",
      layer.channelsLast ? "NHWC" : "NCHW", R"("}})"));
  Integers input = layer.pixels, filter(layer.pixels.size(), layer.taps);
  input.insert(layer.channelsLast ? input.end() : input.begin(),
               layer.groups * layer.in);
  input.insert(input.begin(), layer.batch);
  auto [first, second] = layer.kind.empty() ? std::pair(layer.out, layer.in)
                                            : std::pair(layer.in, layer.out);
  filter.insert(filter.begin(), {layer.groups * first, second});
  const DType *dtype = &findDType(layer.dtype);
  spec.inputs = {{{"Input"}, input, dtype},
                 {{"Filter"}, filter, dtype, std::nullopt, /*constant=*/true}};
  if (layer.hasBias)
    spec.inputs.push_back({{"Bias"}, {layer.groups * layer.out}, dtype});
  return spec;
}

Layer randomLayer(int64_t axes, int64_t taps, Dice &dice) {
  Layer layer{.in = dice.between(2, 19), .out = dice.between(2, 19)};
  (dice.oneIn(2) ? layer.stride : layer.dilation) =
      dice.between(1, axes == 1 ? 4 : 2);
  layer.taps = taps * layer.stride - dice.between(0, layer.stride - 1);
  // Fewer or more taps than a transform takes make several, or a partial one.
  if (dice.oneIn(3) && axes == 1)
    layer.taps = dice.between(layer.stride + 1, 3 * layer.taps);
  layer.pad = dice.pick({layer.stride / 2, dice.between(0, layer.taps / 2)});
  layer.groups = dice.pick({1, 1, 3});
  layer.batch = dice.between(1, axes == 3 ? 1 : 3);
  if (axes > 1)
    layer.in = 2 + layer.in / axes / axes;
  for (int64_t axis = 0; axis < axes; ++axis)
    layer.pixels.push_back(layer.taps * layer.dilation + layer.stride +
                           dice.between(0, 40 / axes / axes / axes));
  layer.dtype = dice.pick({"float32", "float64"});
  layer.channelsLast = dice.oneIn(2);
  layer.hasBias = dice.oneIn(2);
  return layer;
}

std::string transformsIn(const std::string &schedule) {
  std::string found;
  for (size_t at = 0;
       (at = schedule.find("toom_cook", at + 1)) != std::string::npos;)
    found += schedule.substr(at, schedule.find('}', at) - at);
  return found;
}

Spec LayerTest::specFor(Layer layer) const {
  layer.kind = subject().starts_with("transpose") ? "_transpose" : "";
  return subject().ends_with("grad") ? gradientOf(specOf(layer))
                                     : specOf(layer);
}

Trial LayerTest::forced(const Layer &layer,
                        std::span<const Transform> transforms,
                        Dice &dice) const {
  Spec spec = specFor(layer);
  Spec compiled = dice.oneIn(3) ? withOpenExtents(spec, dice) : spec;
  compiled.options.schedule =
      forceToomCook(compiled, target(), transforms, dice);
  EXPECT_NE(transformsIn(compiled.options.schedule), "") << toJson(compiled);
  return {spec, compiled, target()};
}

Layer LayerTest::usualLayer() const {
  if (subject().starts_with("transpose"))
    return {.pixels = {13, 12}, .taps = 4, .stride = 2};
  return {.pixels = {13, 12}};
}

} // namespace opsmith::test
