// The inception block, as a function of the dialect's other ops.
#include "compiler/import/Activation.h"
#include "compiler/import/Builders.h"

using namespace mlir;
using opsmith::ops::Indices;

namespace opsmith {
namespace {

ops::Pooling poolingOf(const Spec &spec) {
  if (spec.attr<std::string>("pooling_type") == "max")
    return ops::Pooling::Max;
  return spec.attr<bool>("exclusive") ? ops::Pooling::AverageInside
                                      : ops::Pooling::Average;
}

/// Builds each layer when it is first used, so that none is dead.
class InceptionBlock {
public:
  explicit InceptionBlock(KernelBuilder &builder);

  Value pooled();
  Value layer(int64_t number);
  Value output();

private:
  Input &filter(int64_t number) {
    return builder.input(concat("Filter.", number));
  }
  Input &bias(int64_t number) { return builder.input(concat("Bias.", number)); }
  int64_t width(int64_t number) { return filter(number).shape[0]; }
  void requireLayer(int64_t number);
  bool poolsAfterLayer();
  Value layerInput(int64_t number);
  Value channels(int64_t number, int64_t first, int64_t last);

  static constexpr int64_t layerCount = 4;
  static constexpr int64_t kernelSize[layerCount] = {1, 1, 3, 3};
  static constexpr int64_t groups[layerCount] = {1, 1, 2, 1};

  KernelBuilder &builder;
  Input &input;
  Activation activation;
  ops::Pooling pooling;
  /// The leading channels of each layer, which go to the output. The rest feed
  /// the next layer.
  int64_t kept[layerCount] = {};
  Value pool, layers[layerCount];
};

} // namespace

InceptionBlock::InceptionBlock(KernelBuilder &builder)
    : builder(builder), input(builder.input("Input")),
      activation(inceptionActivation(builder.spec)),
      pooling(poolingOf(builder.spec)) {
  builder.requireArithmetic();
  builder.requireImage(input, /*channelsLast=*/false);
  for (int64_t number = 0; number < layerCount; ++number)
    requireLayer(number);
}

void InceptionBlock::requireLayer(int64_t number) {
  Input &weights = filter(number);
  builder.requireRank(weights, 4, 4);
  builder.requireStatic(weights);
  int64_t size = kernelSize[number];
  if (weights.shape[2] != size || weights.shape[3] != size)
    refuse(weights.describe(), ", but its kernel must be ", size, " x ", size);
  if (width(number) % groups[number] != 0)
    refuse(weights.describe(), ", but its ", groups[number],
           " groups must divide its output channels");

  int64_t consumed = weights.shape[1] * groups[number];
  if (number < 2 && consumed != input.shape[1])
    refuse("Input has ", input.shape[1], " channels, but ", weights.label(),
           " expects ", consumed, "\n  ", input.describe(),
           ", with its channels first, and ", weights.describe(), ".");
  if (number >= 2) {
    if (consumed > width(number - 1))
      refuse(weights.label(), " takes ", consumed, " channels, but ",
             filter(number - 1).label(), " makes only ", width(number - 1),
             "\n  ", weights.describe(), " with groups ", groups[number],
             ", and ", filter(number - 1).describe(), ".");
    kept[number - 1] -= consumed;
  }
  kept[number] = width(number);

  builder.requireStatic(bias(number));
  builder.requireShape(bias(number), {width(number)},
                       "one for each output channel of " + weights.label());
}

Value InceptionBlock::pooled() {
  if (!pool)
    pool = ops::PoolOp::create(builder, builder.read(input), pooling, 3);
  return pool;
}

/// A mean commutes with a 1 x 1 layer and its bias, so it can take the side
/// with fewer channels. In 16 bits, the layer's results might overflow without
/// it.
bool InceptionBlock::poolsAfterLayer() {
  return pooling == ops::Pooling::AverageInside && input.dtype->bytes > 2 &&
         width(0) < input.shape[1];
}

Value InceptionBlock::channels(int64_t number, int64_t first, int64_t last) {
  Value whole = layer(number);
  if (last - first == width(number))
    return whole;
  Indices sizes = input.sizes;
  sizes[1] = last - first;
  return ops::SliceOp::create(builder, whole, ArrayRef<int64_t>{0, first, 0, 0},
                              sizes);
}

Value InceptionBlock::layerInput(int64_t number) {
  if (number < 2)
    return number == 0 && !poolsAfterLayer() ? pooled() : builder.read(input);
  return channels(number - 1, kept[number - 1], width(number - 1));
}

Value InceptionBlock::layer(int64_t number) {
  if (!layers[number]) {
    int64_t pad = kernelSize[number] / 2;
    ops::Window window{{pad, pad}, {1, 1}, {1, 1}, groups[number]};
    Indices sizes = input.sizes;
    sizes[1] = width(number);
    Value image = layerInput(number);
    Value sums = ops::ConvOp::create(
        builder, image, builder.read(filter(number)), window, sizes);
    sums = ops::BiasOp::create(builder, sums, builder.read(bias(number)));
    if (number == 0 && poolsAfterLayer())
      sums = ops::PoolOp::create(builder, sums, pooling, 3);
    layers[number] = activation.apply(builder, sums);
  }
  return layers[number];
}

Value InceptionBlock::output() {
  SmallVector<Value> parts;
  for (int64_t number = 0; number < layerCount; ++number)
    if (kept[number] > 0)
      parts.push_back(channels(number, 0, kept[number]));
  if (parts.size() > 1)
    return ops::ConcatOp::create(builder, parts);
  return parts.empty() ? layer(0) : parts.front();
}

void buildInception(KernelBuilder &builder) {
  InceptionBlock block(builder);
  const DType &dtype = *builder.input("Input").dtype;
  if (builder.wants("Output"))
    builder.write("Output", dtype, block.output());
  if (builder.wants("TempOutput.0")) {
    builder.write("TempOutput.0", dtype, block.pooled());
    builder.write("TempOutput.1", dtype, block.layer(2));
  }
}

} // namespace opsmith
