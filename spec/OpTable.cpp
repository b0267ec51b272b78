#include "spec/OpTable.h"

#include "spec/Limits.h"
#include "spec/Wording.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <map>

namespace opsmith {

using Attrs = std::vector<AttrInfo>;
using Slots = std::vector<SlotInfo>;
using enum AttrInfo::Kind;

static AttrInfo integers(std::string_view name, AttrInfo::Kind kind,
                         std::string_view defaultValue, int64_t least,
                         int64_t most, std::string_view meaning) {
  return {name, kind, defaultValue, meaning, false, least, most};
}

static AttrInfo word(std::string_view name, std::string_view defaultValue,
                     Names words, std::string_view meaning) {
  return {name, Word, defaultValue, meaning, false, 0, 0, std::move(words)};
}

static AttrInfo required(AttrInfo attr) {
  attr.required = true;
  return attr;
}

static SlotInfo optional(SlotInfo slot) {
  slot.optional = true;
  return slot;
}

static SlotInfo shapeOnly(SlotInfo slot) {
  slot.shapeOnly = true;
  return slot;
}

static SlotInfo weights(SlotInfo slot) {
  slot.isWeights = true;
  return slot;
}

static SlotInfo listOf(int64_t length, SlotInfo slot) {
  slot.listLength = length;
  return slot;
}

static Names layoutNames(int64_t spatialAxes) {
  Names names = {"NCHW", "NHWC", "AnyLayout"};
  if (spatialAxes == 0 || spatialAxes == 1)
    names.insert(names.end(), {"NCL", "NLC"});
  if (spatialAxes == 0 || spatialAxes == 3)
    names.insert(names.end(), {"NCDHW", "NDHWC"});
  return names;
}

static AttrInfo stridesAttr() {
  return integers("strides", PerAxis, "1", 1, limits::windowStep,
                  "The step from one window to the next.");
}

static Attrs convolutionAttrs(OpFamily family, int64_t spatialAxes) {
  Attrs attrs = {
      stridesAttr(),
      integers("paddings", Pads, "0", 0, limits::count,
               "One for each axis, or a begin and an end for each in turn: "
               "top, bottom, left, right."),
      integers("dilations", PerAxis, "1", 1, limits::windowStep,
               "The step from one tap to the next."),
      integers("groups", Integer, "1", 1, limits::count,
               "Block g of the input channels feeds block g of the output's."),
      word("padding_algorithm", R"("EXPLICIT")", {"EXPLICIT", "VALID", "SAME"},
           "VALID pads nothing. SAME sets dilations to 1 and pads "
           "max((ceil(in / stride) - 1) * stride + k - in, 0) in all, the "
           "smaller half first."),
      word("data_format", R"("NCHW")", layoutNames(spatialAxes),
           "Channels first or last. NCHW and NHWC serve at any rank; AnyLayout "
           "is first."),
      word("fuse_activation", "",
           {"identity", "relu", "leaky_relu", "relu6", "clip", "abs", "sqrt",
            "sigmoid", "hard_sigmoid", "swish", "hard_swish", "tanh", "mish",
            "gelu", "gelu_erf", "gelu_tanh"},
           "Applied after the bias. Gradients refuse it."),
      {"fuse_alpha", Number, "",
       "The slope of leaky_relu (0.01 if absent), the ceiling of relu6 (0 "
       "means 6), the factor of swish (0 means 1) or of hard_sigmoid, or the "
       "floor of clip."},
      {"fuse_beta", Number, "0",
       "The ceiling of clip, or the offset of hard_sigmoid. If this and "
       "fuse_alpha are both 0, hard_sigmoid uses 1/6 and 1/2."},
      {"fuse_relu", Bool, "false", "The same as fuse_activation relu."}};
  if (family == OpFamily::ConvTranspose)
    attrs.insert(
        attrs.begin() + 4,
        {integers("output_padding", PerAxis, "0", 0, limits::windowStep,
                  "Added to the output's extents; below max(stride, dilation). "
                  "Ignored beside output_size."),
         integers("output_size", PerAxis, "", 0, INT64_MAX,
                  "The output's extents: from what they would be without it, "
                  "to stride - 1 more.")});
  return attrs;
}

static OpInfo convolution(std::string_view name, OpFamily family,
                          int64_t spatialAxes, std::string_view summary) {
  return {
      .name = name,
      .summary = summary,
      .family = family,
      .spatialAxes = spatialAxes,
      .inputs = {{"Input", "[batch, in, spatial...], or channels last."},
                 weights({"Filter", family == OpFamily::Conv
                                        ? "[out, in / groups, taps...]."
                                        : "[in, out / groups, taps...]."}),
                 optional(weights({"Bias", "[out]."}))},
      .outputs = {{"Output", "[batch, out, spatial...], or channels last."}},
      .attrs = convolutionAttrs(family, spatialAxes)};
}

static OpInfo gradientOf(OpInfo forward, std::string_view name, Slots inputs,
                         Slots outputs) {
  forward.name = name;
  forward.summary = "The gradients of the op of the same name less _grad.";
  forward.isGradient = true;
  forward.inputs = std::move(inputs);
  forward.outputs = std::move(outputs);
  return forward;
}

static OpInfo convolutionGrad(const OpInfo &forward, std::string_view name) {
  return gradientOf(
      forward, name,
      {{"Input", "The forward input. Only Filter@GRAD reads its data."},
       weights(
           {"Filter", "The forward filter. Only Input@GRAD reads its data."}),
       {"Output@GRAD", "Shaped as the forward Output."},
       optional(shapeOnly(weights({"Bias", "The forward bias."})))},
      {{"Input@GRAD", "Shaped as Input."},
       {"Filter@GRAD", "Shaped as Filter."},
       {.name = "Bias@GRAD", .meaning = "Shaped as Bias.", .needs = "Bias"}});
}

static OpInfo inception() {
  constexpr std::string_view filters =
      "Each [out, in / groups, k, k]: 1x1 on the pooled Input, 1x1 on Input, "
      "3x3 in two groups on the last channels of the second, and 3x3 on the "
      "last channels of the third.";
  return {
      .name = "conv2d_inception_fusion",
      .summary = "An inception block: a 3x3 pooling and four convolutions, "
                 "joined along the channels.",
      .family = OpFamily::Inception,
      .spatialAxes = 2,
      .inputs = {{"Input", "[batch, in, height, width]."},
                 listOf(4, weights({"Filter", filters})),
                 listOf(4, weights({"Bias", "Each [out] of its filter."}))},
      .outputs = {{"Output", "The channels that no later layer takes."},
                  optional(listOf(2, {"TempOutput",
                                      "The pooled Input, and the whole result "
                                      "of the third layer."}))},
      .attrs = {required(word("pooling_type", "", {"max", "avg"},
                              "The 3x3 pooling: max or avg.")),
                {"exclusive", Bool, "true",
                 "Whether avg leaves the padding out, or divides by 9."},
                word("activation", R"("relu")",
                     {"relu", "identity", "sigmoid", "tanh", "relu6", "relux",
                      "band_pass"},
                     "Applied after each layer's bias."),
                {"ceiling", Number, "",
                 "relux clamps to [0, ceiling], and band_pass to [-ceiling, "
                 "ceiling]. Both need it."}}};
}

static constexpr SlotInfo indicesSlot = {
    "Indices", "int32 or int64, shaped as X. Each is a flat position in its "
               "own (batch, channel) plane of Out."};

static OpInfo unpool(std::string_view name, int64_t spatialAxes) {
  Names layouts = layoutNames(spatialAxes);
  std::erase_if(layouts, [](auto layout) { return layout.ends_with('C'); });
  return {
      .name = name,
      .summary = "Undoes max pooling: zeros, but Out[Indices[i]] = X[i]. Of "
                 "duplicate indices the last wins.",
      .family = OpFamily::Unpool,
      .spatialAxes = spatialAxes,
      .inputs = {{"X", "[batch, channels, spatial...], of any dtype."},
                 indicesSlot},
      .outputs = {{"Out", "Each spatial extent is (in - 1) * stride - 2 * "
                          "padding + ksize, or output_size."}},
      .attrs = {
          required(integers("ksize", PerAxis, "", 1, limits::windowStep,
                            "The size of the pooling window.")),
          stridesAttr(),
          integers("paddings", PerAxis, "0", 0, limits::count,
                   "The pooling's padding, at both ends."),
          integers("output_size", PerAxis, "", 0, INT64_MAX,
                   "The output's spatial extents, of any size."),
          word("unpooling_type", R"("max")", {"max"}, "The only kind."),
          word("data_format", R"("NCHW")", layouts, "Channels first only.")}};
}

static OpInfo unpoolGrad(const OpInfo &forward, std::string_view name) {
  return gradientOf(forward, name,
                    {shapeOnly({"X", "The forward input."}),
                     indicesSlot,
                     {"Out@GRAD", "Shaped as the forward Out."},
                     optional(shapeOnly({"Out", "The forward output."}))},
                    {{"X@GRAD", "X@GRAD[i] = Out@GRAD[Indices[i]]."}});
}

static OpInfo transpose(std::string_view name, bool hasXShape) {
  Slots outputs = {{"Out", "Its axis i is axis[i] of X."}};
  if (hasXShape)
    outputs.push_back(optional(shapeOnly({"XShape", "[0, *X.shape]."})));
  return {.name = name,
          .summary = "Reorders the axes of a tensor, as numpy.transpose does.",
          .family = OpFamily::Transpose,
          .inputs = {{"X", "Of any dtype, and of rank 0 to 32."}},
          .outputs = outputs,
          .attrs = {required(integers("axis", Axes, "", -limits::rank,
                                      limits::rank - 1,
                                      "A permutation of X's axes. Negative "
                                      "values count from the end.")),
                    word("data_format", "", layoutNames(0), "No effect."),
                    word("mkldnn_data_type", "",
                         {"float32", "int8", "bfloat16"}, "No effect.")}};
}

static OpInfo transposeGrad(const OpInfo &forward, std::string_view name) {
  return gradientOf(forward, name,
                    {{"Out@GRAD", "Shaped as the forward Out."},
                     optional(shapeOnly({"XShape", "[0, *X.shape]."})),
                     optional(shapeOnly({"X", "The forward input."})),
                     optional(shapeOnly({"Out", "The forward output."}))},
                    {{"X@GRAD", "Out@GRAD, by the inverse permutation."}});
}

static OpInfo pad() {
  return {.name = "pad_constant_like",
          .summary = "Pads Y at the end of each axis, to the shape of X.",
          .family = OpFamily::Pad,
          .inputs = {shapeOnly({"X", "Of any dtype, and of rank 1 to 32."}),
                     {"Y", "Of X's rank, with no extent above X's."}},
          .outputs = {{"Out", "With X's shape and Y's dtype."}},
          .attrs = {{"pad_value", Element, "0",
                     "The fill, truncated toward zero for integers. Floats "
                     "also take \"inf\", \"-inf\" and \"nan\"."}}};
}

static OpInfo padGrad(const OpInfo &forward, std::string_view name) {
  return gradientOf(forward, name,
                    {shapeOnly({"Y", "The forward input."}),
                     {"Out@GRAD", "Of Y's rank, with no extent below Y's."}},
                    {{"Y@GRAD", "The leading corner of Out@GRAD."}});
}

std::span<const AttrInfo> commonAttrs() {
  static const Attrs attrs = {integers("workspace_size_MB", Integer, "", 0,
                                       limits::count,
                                       "A cap on scratch memory, in MiB."),
                              {"is_test", Bool, "", "No effect."},
                              {"use_cudnn", Bool, "", "No effect."},
                              {"use_mkldnn", Bool, "", "No effect."},
                              {"use_onednn", Bool, "", "No effect."}};
  return attrs;
}

static std::vector<OpInfo> makeTable() {
  std::vector<OpInfo> table;
  auto add = [&](const OpInfo &forward, auto makeGradient,
                 std::string_view gradientName) {
    table.push_back(forward);
    table.push_back(makeGradient(forward, gradientName));
  };
  using enum OpFamily;
  add(convolution("conv1d_transpose", ConvTranspose, 1,
                  "Transposed convolution of a sequence."),
      convolutionGrad, "conv1d_transpose_grad");
  add(convolution("conv2d_transpose", ConvTranspose, 2,
                  "Transposed convolution of an image."),
      convolutionGrad, "conv2d_transpose_grad");
  add(convolution("conv3d_transpose", ConvTranspose, 3,
                  "Transposed convolution of a volume."),
      convolutionGrad, "conv3d_transpose_grad");
  add(convolution("depthwise_conv2d_transpose", ConvTranspose, 2,
                  "Another name for conv2d_transpose. It still needs groups."),
      convolutionGrad, "depthwise_conv2d_transpose_grad");
  add(convolution("conv1d", Conv, 1, "Convolution of a sequence."),
      convolutionGrad, "conv1d_grad");
  add(convolution("conv2d", Conv, 2, "Convolution of an image."),
      convolutionGrad, "conv2d_grad");
  add(convolution("conv3d", Conv, 3, "Convolution of a volume."),
      convolutionGrad, "conv3d_grad");
  table.push_back(inception());
  add(unpool("unpool", 2), unpoolGrad, "unpool_grad");
  add(unpool("unpool3d", 3), unpoolGrad, "unpool3d_grad");
  add(transpose("transpose", false), transposeGrad, "transpose_grad");
  add(transpose("transpose2", true), transposeGrad, "transpose2_grad");
  add(pad(), padGrad, "pad_constant_like_grad");

  // Generated from examples/specs, where each op has a file of its own name.
  const std::map<std::string_view, std::string_view> examples = {
#include "spec/Examples.inc"
  };
  for (OpInfo &op : table) {
    op.example = examples.at(op.name);
    llvm::append_range(op.attrs, commonAttrs());
  }
  return table;
}

std::span<const OpInfo> allOps() {
  static const std::vector<OpInfo> table = makeTable();
  return table;
}

const OpInfo &findOp(std::string_view name) {
  for (const OpInfo &op : allOps())
    if (llvm::StringRef(name).equals_insensitive(op.name))
      return op;
  refuseUnknown("op", name, namesOf(allOps()));
}

} // namespace opsmith
