// Plain and transposed convolutions, and their gradients. One is the other with
// the narrow and the wide tensor swapped.
#include "compiler/import/Activation.h"
#include "compiler/import/Builders.h"
#include "spec/Limits.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;
using opsmith::ops::Index;
using opsmith::ops::Indices;

namespace opsmith {
namespace {

/// The forward convolution of a spec, with its rules stated. All sizes are
/// channels-first.
class Convolution {
public:
  explicit Convolution(KernelBuilder &builder);

  /// These two convert from and to the user's layout.
  Value read(Input &image);
  void write(std::string_view label, Value image);

  /// Convolves `image` with the filter, into the wide tensor or the narrow one.
  Value convolve(Value image, bool toWide, const Indices &sizes);

  KernelBuilder &builder;
  const Spec &spec;
  Input &input, &filter;
  const bool isTransposed;
  /// The user's axis for each channels-first one, and the reverse.
  SmallVector<int64_t> fromUser, toUser;
  ops::Window window;
  Indices inputSizes, outputSizes;

private:
  void requireFilter();
  void requireShortPeriod();
  Index outputChannels();
  Index outputExtent(size_t axis);
  Index narrowExtent(size_t axis, Index padding, Index reach);
  Index wideExtent(size_t axis, Index padding, Index reach);
};

} // namespace

Convolution::Convolution(KernelBuilder &builder)
    : builder(builder), spec(builder.spec), input(builder.input("Input")),
      filter(builder.input("Filter")),
      isTransposed(spec.op->family == OpFamily::ConvTranspose) {
  builder.requireArithmetic();
  builder.requireImage(input, spec.isChannelsLast());
  requireFilter();

  fromUser = llvm::to_vector(llvm::seq<int64_t>(std::ssize(input.shape)));
  if (spec.isChannelsLast())
    std::rotate(fromUser.begin() + 1, fromUser.end() - 1, fromUser.end());
  toUser = invertPermutationVector(fromUser);
  inputSizes = permuted(input.sizes, fromUser);

  window.groups = spec.attr<int64_t>("groups");
  outputSizes = {inputSizes[0], outputChannels()};
  for (int64_t axis = 0; axis < spec.op->spatialAxes; ++axis)
    outputSizes.push_back(outputExtent(axis));
  if (Input *bias = builder.findInput("Bias")) {
    builder.requireStatic(*bias);
    builder.requireShape(*bias, {outputSizes[1]},
                         "one for each output channel");
  }
}

void Convolution::requireFilter() {
  builder.requireRank(filter, std::ssize(input.shape), std::ssize(input.shape));
  builder.requireStatic(filter);
  Index taps = 1;
  for (Index size : llvm::drop_begin(filter.sizes, 2))
    taps *= size;
  builder.require(min(taps - 1, limits::taps - taps), filter.describe(),
                  ", but its kernel must have from 1 to ", limits::taps,
                  " taps");
}

void Convolution::requireShortPeriod() {
  Index period = 1;
  for (auto [stride, dilation, taps] : llvm::zip(
           window.strides, window.dilations, llvm::drop_begin(filter.shape, 2)))
    if (int64_t multiple = std::lcm(stride, dilation);
        taps > 1 && multiple > std::max(stride, dilation))
      period *= multiple;
  builder.require(limits::period - period, "strides is ",
                  formatList(window.strides), " and dilations is ",
                  formatList(window.dilations),
                  ", but where neither divides the other, their least common "
                  "multiples must have a product of at most ",
                  limits::period);
}

Index Convolution::outputChannels() {
  Index narrow = filter.sizes[0], wide = filter.sizes[1] * window.groups;
  int64_t given = inputSizes[1].constant();
  int64_t expected = (isTransposed ? narrow : wide).constant();
  if (given != expected) {
    bool isLast = spec.isChannelsLast();
    refuse("Input has ", given, " channels, but Filter expects ", expected,
           "\n  ", input.describe(), " with data_format \"",
           spec.attr<std::string>("data_format"), "\", and ", filter.describe(),
           isTransposed ? ", as [in, out / groups, ...]"
                        : ", as [out, in / groups, ...]",
           " with groups ", window.groups, ".\n  If the channels are ",
           isLast ? "first" : "last", ", set data_format to \"",
           isLast ? "NCHW" : "NHWC", "\".");
  }
  if (narrow.constant() % window.groups != 0)
    refuse("groups is ", window.groups, ", but must divide the ",
           narrow.constant(), isTransposed ? " input" : " output",
           " channels\n  ", filter.describe(), ".");
  return isTransposed ? wide : narrow;
}

/// Also adds the axis to `window`.
Index Convolution::outputExtent(size_t axis) {
  const auto &algorithm = spec.attr<std::string>("padding_algorithm");
  const auto &paddings = spec.attr<Integers>("paddings");
  int64_t stride = spec.attr<Integers>("strides")[axis];
  int64_t dilation = spec.attr<Integers>("dilations")[axis];
  Index extent = inputSizes[axis + 2], taps = filter.sizes[axis + 2];

  Index leading = 0, padding = 0;
  if (algorithm == "EXPLICIT") {
    leading = paddings[2 * axis];
    padding = leading + paddings[2 * axis + 1];
  } else if (algorithm == "SAME") {
    dilation = 1;
    padding =
        max((ops::ceilDiv(extent, stride) - 1) * stride + taps - extent, 0);
    leading = floorDiv(padding, 2);
  }
  window.pads.push_back(leading);
  window.strides.push_back(stride);
  window.dilations.push_back(dilation);
  Index reach = (taps - 1) * dilation + 1;
  return isTransposed ? wideExtent(axis, padding, reach)
                      : narrowExtent(axis, padding, reach);
}

Index Convolution::narrowExtent(size_t axis, Index padding, Index reach) {
  Index padded = inputSizes[axis + 2] + padding;
  builder.require(padded - reach, "Filter spans ", reach,
                  " positions on spatial axis ", axis, ", but Input has only ",
                  padded, " with its paddings\n  ", input.describe(), ", and ",
                  filter.describe(), ".");
  return floorDiv(padded - reach, window.strides[axis]) + 1;
}

Index Convolution::wideExtent(size_t axis, Index padding, Index reach) {
  int64_t stride = window.strides[axis];
  Index uncropped = (inputSizes[axis + 2] - 1) * stride + reach;
  Index base = uncropped - padding;
  if (const auto *sizes = spec.findAttr<Integers>("output_size")) {
    Index size = (*sizes)[axis], most = base + stride - 1;
    builder.require(min(size - base, most - size), "output_size is ",
                    formatList(*sizes), ", but on spatial axis ", axis,
                    " it must be from ", base, " to ", most);
    return size;
  }
  const auto &added = spec.attr<Integers>("output_padding");
  int64_t bound = std::max(stride, window.dilations[axis]);
  if (added[axis] >= bound)
    refuse("output_padding is ", formatList(added), ", but on spatial axis ",
           axis, " it must be below ", bound,
           ", the larger of the stride and the dilation");
  builder.require(base + added[axis], "paddings crop ", padding,
                  " positions from spatial axis ", axis,
                  ", but the output has only ", uncropped + added[axis]);
  return base + added[axis];
}

Value Convolution::read(Input &image) {
  Value value = builder.read(image);
  if (!spec.isChannelsLast())
    return value;
  return ops::PermuteOp::create(builder, value, fromUser);
}

void Convolution::write(std::string_view label, Value image) {
  if (spec.isChannelsLast())
    image = ops::PermuteOp::create(builder, image, toUser);
  builder.write(label, *input.dtype, image);
}

Value Convolution::convolve(Value image, bool toWide, const Indices &sizes) {
  Value weights = builder.read(filter);
  if (!toWide)
    return ops::ConvOp::create(builder, image, weights, window, sizes);
  requireShortPeriod();
  return ops::ConvTransposeOp::create(builder, image, weights, window, sizes);
}

void buildConvolution(KernelBuilder &builder) {
  Convolution conv(builder);
  Activation activation = fusedActivation(builder.spec);
  Value sums =
      conv.convolve(conv.read(conv.input), conv.isTransposed, conv.outputSizes);
  if (Input *bias = builder.findInput("Bias"))
    sums = ops::BiasOp::create(builder, sums, builder.read(*bias));
  conv.write("Output", activation.apply(builder, sums));
}

void buildConvolutionGrad(KernelBuilder &builder) {
  Convolution conv(builder);
  if (fusedActivation(builder.spec).kind)
    refuse(builder.spec.attr<bool>("fuse_relu") ? "fuse_relu"
                                                : "fuse_activation",
           " is set, but a gradient cannot have a fused activation\n  Apply "
           "the activation's gradient to Output@GRAD first.");
  Input &incoming = builder.input("Output@GRAD");
  builder.requireShape(incoming, permuted(conv.outputSizes, conv.toUser),
                       "the forward op's Output");
  Value gradient = conv.read(incoming);

  if (builder.wants("Input@GRAD"))
    conv.write("Input@GRAD",
               conv.convolve(gradient, !conv.isTransposed, conv.inputSizes));
  if (builder.wants("Filter@GRAD")) {
    Value narrow = conv.read(conv.input), wide = gradient;
    if (!conv.isTransposed)
      std::swap(narrow, wide);
    builder.write("Filter@GRAD", *incoming.dtype,
                  ops::ConvFilterGradOp::create(
                      builder, narrow, wide, conv.window, conv.filter.sizes));
  }
  if (builder.wants("Bias@GRAD"))
    builder.write("Bias@GRAD", *incoming.dtype,
                  ops::SumOp::create(builder, gradient));
}

} // namespace opsmith
