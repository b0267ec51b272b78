#include "codegen/cpu/toomcook/Transformer.h"

#include "codegen/cpu/LocalCopy.h"

using namespace mlir;

namespace opsmith::codegen {

/// Builds the product with one transform's matrix, to or from its points. The
/// matrix is unrolled, so its zeros and ones cost nothing.
void Transformer::applyMatrix(ArrayRef<Axis> axes, const Access &from,
                              const Access &to, const Transform &transform,
                              Side side, const std::optional<Access> &init) {
  int own = transform.*side.axis, channel = points.channelOf(side);
  Access matrix{ops::TableOp::create(builder, bufferOf(form.computeType()),
                                     transform.matrices.*side.matrix),
                form.computeType()};
  matrix.dims.push_back(
      form.dim({{transform.point, axes[own].extent.constant()}, {own, 1}}));
  Form product{llvm::to_vector<0>(axes),
               ops::Combiner::Fma,
               {from, matrix},
               {to},
               {},
               init};
  for (int axis : {own, transform.point})
    product.axes[axis].registers = product.axes[axis].extent.constant();
  product.axes[channel].registers = product.width = form.width;
  product.axes[channel].lane = 0;
  product.splitBorders = !from.isPadded();
  keepUsedAxes(product);
  product.sortAxes([&](int axis) {
    return std::pair<int64_t, int64_t>(
        -std::abs(product.ins[0].strideAlong(axis).value_or(INT64_MAX)), 0);
  });
  product.build(builder);
}

/// A LocalCopy takes its layout from a register tile. This returns `part` with
/// the tile of the transforms: channels in the lanes, and windows unrolled.
Form Transformer::asTransformsSee(Form part, Side side) const {
  part.axes[points.channelOf(side)].lane = 0;
  part.axes[points.channelOf(side)].registers = part.width = form.width;
  for (const Transform &each : points.transforms)
    part.axes[each.*side.axis].registers = 2;
  return part;
}

void Transformer::cutTiles(Form &part, const Access &operand, Side side,
                           int64_t bytes, int64_t Axis::*size) const {
  int channel = points.channelOf(side);
  // This many tiles fit, each with all its points and channels.
  int64_t room = bytes /
                 int64_t(llvm::alignTo(part.axes[channel].extent.upperBound(),
                                       form.width)) /
                 (form.computeType().getIntOrFloatBitWidth() / 8);
  for (const Transform &each : points.transforms)
    room /= part.axes[each.point].extent.constant();
  for (int axis = part.rank() - 1; axis >= 0; --axis) {
    if (!operand.uses(axis) || axis == channel ||
        llvm::any_of(points.transforms, [&](const Transform &each) {
          return each.*side.axis == axis;
        }))
      continue;
    Index extent = part.axes[axis].extent;
    int64_t kept = std::max<int64_t>(std::min(room, extent.upperBound()), 1);
    // Equal parts have constant sizes, which need no masks.
    while (extent.constantOr(0) % kept != 0)
      --kept;
    part.axes[axis].*size = kept < extent.upperBound() ? kept : 0;
    room = kept < extent.upperBound() ? 0 : room / kept;
  }
}

void Transformer::loopOverTiles(Form &part, const Access &operand, Side side,
                                int64_t bytes) {
  for (Axis &axis : part.axes)
    axis.block = 0;
  cutTiles(part, operand, side, bytes, &Axis::block);
  for (int axis : llvm::seq(part.rank()))
    part.loopOverBlocks(builder, axis);
}

void Transformer::toPoints(Form part, Side side) {
  OpBuilder::InsertionGuard guard(builder);
  int channel = points.channelOf(side);
  part.axes[channel].block = form.strips.vectors * form.width;
  part.loopOverBlocks(builder, channel);
  // An input whose channels are innermost is read in place, but for a filter,
  // whose missing taps must become zeros.
  if (part.ins[0].strideAlong(channel) != 1 || side.axis == tapSide.axis) {
    loopOverTiles(part, part.ins[0], side, form.strips.batchBytes);
    Form strip = asTransformsSee(part, side);
    part.ins[0] = LocalCopy(strip, strip.ins[0], LocalCopy::Layout::Window,
                            form.computeType())
                      .stage(builder);
  }
  if (points.transforms.size() > 1)
    loopOverTiles(part, part.ins[0], side, form.strips.bytes);
  Access from = part.ins[0];
  for (auto [number, each] : llvm::enumerate(points.transforms)) {
    Access to = number + 1 == points.transforms.size()
                    ? part.outs[0]
                    : points.allocate(builder, part.axes, part.ins[0], side,
                                      number + 1);
    applyMatrix(part.axes, from, to, each, side);
    from = to;
  }
}

/// Takes the one input of `part`, which is at the points, to its output.
void Transformer::fromPoints(Form part) {
  OpBuilder::InsertionGuard guard(builder);
  if (points.transforms.size() > 1)
    loopOverTiles(part, part.outs[0], points.resultSide(), form.strips.bytes);
  Access from = part.ins[0];
  for (size_t left = points.transforms.size() - 1; left > 0; --left) {
    Access to = points.allocate(builder, part.axes, part.outs[0],
                                points.resultSide(), left);
    applyMatrix(part.axes, from, to, points.transforms[left],
                points.resultSide());
    from = to;
  }
  applyMatrix(part.axes, from, part.outs[0], points.transforms.front(),
              points.resultSide(), part.init);
}

void Transformer::writeResults(const Form &block, const Access &products) {
  Form seen = asTransformsSee(block, points.resultSide());
  LocalCopy copy(seen, seen.outs[0], LocalCopy::Layout::Window,
                 form.computeType());
  Value buffer = ops::ScratchOp::create(builder, bufferOf(form.computeType()),
                                        copy.elements());
  Access result = copy.accessTo(buffer);
  fromPoints(
      {block.axes, block.combiner, {products}, {result}, {}, block.init});
  copy.writeBack(builder, buffer);
}

} // namespace opsmith::codegen
