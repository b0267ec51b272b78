#include "test/numerics/RandomSpec.h"

#include "reference/Families.h"
#include "test/numerics/Trial.h"

namespace opsmith::test {

/// The most multiply-adds, or moved elements, of a spec.
static constexpr int64_t maxProducts = 4'000'000, maxElements = 60'000;

/// The op's example without its tensors. The caller redraws its attributes.
static Spec blankSpec(const OpInfo &op) {
  Spec spec = parseSpec(op.example);
  spec.inputs.clear();
  spec.outputs.clear();
  return spec;
}

static void addInput(Spec &spec, TensorName name, Integers shape,
                     const DType &dtype) {
  spec.inputs.push_back({std::move(name), std::move(shape), &dtype});
}

static const DType &arithmeticDType(Dice &dice) {
  return findDType(dice.pick(
      {"float32", "float32", "float32", "float64", "float16", "bfloat16"}));
}

static const DType &anyDType(Dice &dice) {
  return findDType(dice.oneIn(4) ? "float32" : dice.pick(allDTypes()).name);
}

/// Mostly small, often near a multiple of the vector width, and rarely zero.
static int64_t randomCount(Dice &dice) {
  if (dice.oneIn(60))
    return 0;
  return dice.pick({dice.between(1, 4), dice.between(1, 20),
                    dice.between(1, 80),
                    dice.pick({8, 16, 32, 64}) + dice.between(-1, 1)});
}

static int64_t randomExtent(Dice &dice) {
  return std::max<int64_t>(randomCount(dice), 1);
}

/// Halves random extents until the product is at most `limit`.
static void shrink(std::span<int64_t> extents, int64_t limit, Dice &dice) {
  auto product = [&] {
    return std::accumulate(extents.begin(), extents.end(), 1.0,
                           std::multiplies());
  };
  while (product() > double(std::max<int64_t>(limit, 1))) {
    int64_t &extent = extents[dice.between(0, std::ssize(extents) - 1)];
    extent = (extent + 1) / 2;
  }
}

/// [batch, spatial...], with at most `limit` pixels.
static Integers randomPixels(int64_t axes, int64_t limit, Dice &dice) {
  Integers pixels = {dice.oneIn(8) ? randomCount(dice) : dice.between(1, 3)};
  while (std::ssize(pixels) <= axes)
    pixels.push_back(randomExtent(dice) * (dice.oneIn(8) ? 5 : 1));
  shrink(pixels, limit, dice);
  return pixels;
}

static Integers withChannels(Integers pixels, int64_t channels,
                             bool areLast = false) {
  pixels.insert(areLast ? pixels.end() : pixels.begin() + 1, channels);
  return pixels;
}

static std::string randomWord(const Spec &spec, std::string_view key,
                              Dice &dice) {
  const auto &info = *std::ranges::find(spec.op->attrs, key, &AttrInfo::name);
  return std::string(dice.pick(std::span(info.words)));
}

static void pickActivation(Spec &spec, Dice &dice) {
  std::string name = randomWord(spec, "fuse_activation", dice);
  spec.attrs["fuse_activation"] = name;
  if (name == "clip" || dice.oneIn(2)) {
    spec.attrs["fuse_alpha"] = name == "clip" ? -0.5 : dice.pick({0.2, 1.5});
    spec.attrs["fuse_beta"] = 0.75;
  }
}

/// Draws the window's attributes, and returns its taps.
static Integers pickWindow(Spec &spec, Dice &dice) {
  int64_t axes = spec.op->spatialAxes;
  Integers taps, strides, dilations, paddings;
  // Real layers are mostly square, so the tuned paths are drawn often too.
  bool isSquare = dice.oneIn(2);
  Dice first = dice;
  for (int64_t axis = 0; axis < axes; ++axis) {
    if (isSquare)
      dice = first;
    int64_t longest = dice.oneIn(5) ? 40 / (axes * axes) : 4;
    int64_t stride = dice.oneIn(2) ? 2 : dice.between(1, longest);
    int64_t k = dice.pick({stride, stride + dice.between(1, 2), int64_t(3),
                           dice.between(1, longest)});
    int64_t pad = dice.between(0, dice.oneIn(6) ? k + 1 : k / 2);
    taps.push_back(k);
    strides.push_back(dice.oneIn(5) ? 1 : stride);
    dilations.push_back(dice.oneIn(4) ? dice.between(2, 4) : 1);
    paddings.insert(paddings.end(),
                    {pad, dice.oneIn(3) ? dice.between(0, k) : pad});
  }
  spec.attrs["strides"] = strides;
  spec.attrs["dilations"] = dilations;
  spec.attrs["paddings"] = paddings;
  spec.attrs["padding_algorithm"] =
      dice.oneIn(3) ? randomWord(spec, "padding_algorithm", dice) : "EXPLICIT";
  spec.attrs["data_format"] = randomWord(spec, "data_format", dice);
  return taps;
}

/// Grows the input until the window fits, or the pads leave an output.
static void fitWindow(Spec &spec) {
  Integers &shape = spec.inputs[0].shape;
  bool isPlain = spec.op->family == OpFamily::Conv;
  for (int64_t axis = 0; axis < spec.op->spatialAxes; ++axis) {
    int64_t &extent = shape[axis + (spec.isChannelsLast() ? 1 : 2)];
    while (reference::convolvedShape(spec)[axis + 1] < (isPlain ? 1 : 0))
      ++extent;
  }
}

static void extendOutput(Spec &spec, Dice &dice) {
  const auto &strides = spec.attr<Integers>("strides");
  bool isSame = spec.attr<std::string>("padding_algorithm") == "SAME";
  Integers base = reference::convolvedShape(spec), sizes, added;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    int64_t dilation = isSame ? 1 : spec.attr<Integers>("dilations")[axis];
    sizes.push_back(base[axis + 1] + dice.between(0, strides[axis] - 1));
    added.push_back(dice.between(0, std::max(strides[axis], dilation) - 1));
  }
  if (dice.oneIn(3))
    spec.attrs["output_padding"] = added;
  if (dice.oneIn(5))
    spec.attrs["output_size"] = sizes;
}

static Spec randomConvolution(const OpInfo &op, Dice &dice) {
  Spec spec = blankSpec(op);
  spec.attrs.erase("fuse_activation");
  spec.attrs.erase("fuse_alpha");
  bool isTransposed = op.family == OpFamily::ConvTranspose;
  if (isTransposed)
    spec.attrs["output_padding"] = Integers(op.spatialAxes);
  Integers filter = pickWindow(spec, dice);

  // The groups, and the channels in and out of each.
  Integers counts = {1, randomCount(dice), randomCount(dice)};
  if (op.name.starts_with("depthwise") || dice.oneIn(6))
    counts = {randomExtent(dice), 1, dice.pick({1, 1, 1, 2, 3})};
  else if (dice.oneIn(4))
    counts[0] = dice.between(2, 5);
  int64_t taps = reference::countElements(filter);
  shrink(counts, maxProducts / 16 / taps, dice);
  int64_t groups = counts[0], in = counts[1], out = counts[2];
  spec.attrs["groups"] = groups;
  filter.insert(filter.begin(),
                {groups * (isTransposed ? in : out), isTransposed ? out : in});

  int64_t phases = reference::countElements(spec.attr<Integers>("strides"));
  int64_t narrowPixels =
      std::min(maxProducts / (reference::countElements(filter) + 50 * taps),
               4 * maxElements / (phases * groups * std::max({in, out, 1L})));
  Integers pixels = randomPixels(
      op.spatialAxes, narrowPixels * (isTransposed ? 1 : phases), dice);
  const DType &dtype = arithmeticDType(dice);
  addInput(spec, {"Input"},
           withChannels(pixels, groups * in, spec.isChannelsLast()), dtype);
  addInput(spec, {"Filter"}, filter, dtype);
  if (dice.oneIn(2))
    addInput(spec, {"Bias"}, {groups * out}, dtype);
  spec.outputs = {{{"Output"}}};
  fitWindow(spec);
  if (isTransposed)
    extendOutput(spec, dice);
  return spec;
}

Spec gradientOf(const Spec &forward) {
  Spec spec = forward;
  spec.name = std::string(forward.op->name) + "_grad";
  spec.op = &findOp(spec.name);
  spec.inputs.insert(
      spec.inputs.begin() + 2,
      {{"Output@GRAD"}, outputShapeOf(forward), forward.inputs[0].dtype});
  spec.outputs.clear();
  for (const InputSpec &input : forward.inputs)
    spec.outputs.push_back({{input.slot + "@GRAD"}});
  return spec;
}

Spec withOpenExtents(Spec spec, Dice &dice) {
  bool isArithmetic = spec.findInput("Input");
  for (InputSpec &input : spec.inputs) {
    size_t channelAxis = spec.isChannelsLast() ? input.shape.size() - 1 : 1;
    for (size_t axis = 0; axis < input.shape.size(); ++axis)
      if (!spec.isWeights(input) && !(isArithmetic && axis == channelAxis) &&
          dice.oneIn(2))
        input.shape[axis] = openExtent;
  }
  return spec;
}

static Spec randomInception(const OpInfo &op, Dice &dice) {
  Spec spec = blankSpec(op);
  spec.attrs["pooling_type"] = randomWord(spec, "pooling_type", dice);
  spec.attrs["activation"] = randomWord(spec, "activation", dice);
  spec.attrs["exclusive"] = dice.oneIn(2);
  spec.attrs["ceiling"] = 1.25;

  int64_t in = randomCount(dice), passed = randomCount(dice) / 2;
  int64_t kept = dice.oneIn(8) ? 0 : randomCount(dice);
  int64_t third = 2 * ((randomCount(dice) + 1) / 2);
  std::vector<Integers> filters = {
      {randomCount(dice), in, 1, 1},
      {kept + 2 * passed, in, 1, 1},
      {third, passed, 3, 3},
      {randomCount(dice), dice.between(0, third), 3, 3}};
  int64_t weights = 1000;
  for (const Integers &filter : filters)
    weights += reference::countElements(filter);

  const DType &dtype = arithmeticDType(dice);
  Integers pixels = randomPixels(2, 4 * maxProducts / weights, dice);
  addInput(spec, {"Input"}, withChannels(pixels, in), dtype);
  for (int64_t i = 0; i < 4; ++i)
    addInput(spec, {"Filter", i}, filters[i], dtype);
  for (int64_t i = 0; i < 4; ++i)
    addInput(spec, {"Bias", i}, {filters[i][0]}, dtype);
  if (!dice.oneIn(10))
    spec.outputs.push_back({{"Output"}});
  if (spec.outputs.empty() || dice.oneIn(4))
    spec.outputs.insert(spec.outputs.end(),
                        {{{"TempOutput", 0}}, {{"TempOutput", 1}}});
  return spec;
}

static Spec randomUnpool(const OpInfo &op, Dice &dice) {
  Spec spec = blankSpec(op);
  bool isUsual = dice.oneIn(2);
  Integers sizes, strides, pads;
  for (int64_t axis = 0; axis < op.spatialAxes; ++axis) {
    sizes.push_back(isUsual ? 2 : dice.between(1, 4));
    strides.push_back(isUsual || dice.oneIn(2) ? sizes.back()
                                               : dice.between(1, 4));
    pads.push_back(dice.between(0, (sizes.back() - 1) / 2));
  }
  spec.attrs["ksize"] = sizes;
  spec.attrs["strides"] = strides;
  spec.attrs["paddings"] = pads;

  int64_t channels = dice.oneIn(8) ? randomCount(dice) : dice.between(1, 4);
  int64_t growth = reference::countElements(strides) * (channels + 1);
  Integers shape = withChannels(
      randomPixels(op.spatialAxes, maxElements / growth, dice), channels);
  const DType &dtype = anyDType(dice);
  addInput(spec, {"X"}, shape, dtype);
  addInput(spec, {"Indices"}, shape, findDType(dice.pick({"int32", "int64"})));
  if (dice.oneIn(3)) {
    Integers unpooled = reference::unpooledShape(spec), given;
    for (int64_t extent : std::span(unpooled).subspan(2))
      given.push_back(std::max<int64_t>(extent + dice.between(-3, 3), 1));
    spec.attrs["output_size"] = given;
  }
  if (op.isGradient)
    addInput(spec, {"Out@GRAD"}, reference::unpooledShape(spec), dtype);
  if (op.isGradient && dice.oneIn(4))
    addInput(spec, {"Out"}, reference::unpooledShape(spec), dtype);
  spec.outputs = {{{op.isGradient ? "X@GRAD" : "Out"}}};
  return spec;
}

static Integers randomShape(int64_t leastRank, Dice &dice) {
  Integers shape(dice.between(leastRank, dice.pick({3, 4, 6, 6, 32})));
  for (int64_t &extent : shape)
    extent = shape.size() > 6 ? dice.between(1, 3)
                              : randomCount(dice) * (dice.oneIn(6) ? 4 : 1);
  if (!shape.empty())
    shrink(shape, maxElements, dice);
  return shape;
}

static Spec randomTranspose(const OpInfo &op, Dice &dice) {
  Spec spec = blankSpec(op);
  Integers shape = randomShape(0, dice), permuted;
  Integers axes = dice.permutation(std::ssize(shape));
  for (int64_t &axis : axes) {
    permuted.push_back(shape[axis]);
    axis -= dice.oneIn(4) ? std::ssize(shape) : 0;
  }
  spec.attrs["axis"] = axes;
  const DType &dtype = anyDType(dice);
  if (!op.isGradient) {
    addInput(spec, {"X"}, shape, dtype);
    spec.outputs = {{{"Out"}}};
    if (op.outputs.size() > 1 && dice.oneIn(2))
      spec.outputs.push_back({{"XShape"}});
    return spec;
  }
  addInput(spec, {"Out@GRAD"}, permuted, dtype);
  if (dice.oneIn(3))
    addInput(spec, {"X"}, shape, dtype);
  spec.outputs = {{{"X@GRAD"}}};
  return spec;
}

static Spec randomPad(const OpInfo &op, Dice &dice) {
  Spec spec = blankSpec(op);
  Integers whole = randomShape(1, dice), corner = whole;
  for (int64_t &extent : corner)
    if (extent > 0 && dice.oneIn(2))
      extent = dice.oneIn(30) ? 0 : dice.between(1, extent);
  const DType &dtype = anyDType(dice);
  bool isSigned =
      dtype.kind != DType::Kind::UInt && dtype.kind != DType::Kind::Bool;
  spec.attrs["pad_value"] = std::string(
      dice.pick({"0", "1.5", isSigned ? "-100.25" : "1",
                 dtype.isArithmetic() ? dice.pick({"nan", "-inf"}) : "0"}));
  if (!op.isGradient)
    addInput(spec, {"X"}, whole, anyDType(dice));
  addInput(spec, {"Y"}, corner, dtype);
  if (op.isGradient)
    addInput(spec, {"Out@GRAD"}, whole, dtype);
  spec.outputs = {{{op.isGradient ? "Y@GRAD" : "Out"}}};
  return spec;
}

Spec randomSpec(const OpInfo &op, Dice &dice) {
  switch (op.family) {
  case OpFamily::Inception:
    return randomInception(op, dice);
  case OpFamily::Unpool:
    return randomUnpool(op, dice);
  case OpFamily::Transpose:
    return randomTranspose(op, dice);
  case OpFamily::Pad:
    return randomPad(op, dice);
  default:
    break;
  }
  if (!op.isGradient) {
    Spec spec = randomConvolution(op, dice);
    if (dice.oneIn(2))
      pickActivation(spec, dice);
    return spec;
  }
  Spec spec = gradientOf(
      randomConvolution(findOp(op.name.substr(0, op.name.rfind('_'))), dice));
  while (spec.outputs.size() > 1 && dice.oneIn(3))
    spec.outputs.erase(spec.outputs.begin() +
                       dice.between(0, std::ssize(spec.outputs) - 1));
  return spec;
}

} // namespace opsmith::test
