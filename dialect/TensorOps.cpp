// Builders, shape inference and verifiers of the ops on tensors.
#include "dialect/Ops.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith::ops {

static RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

RankedTensorType tensorOf(ArrayRef<Index> sizes, Value like) {
  return RankedTensorType::get(staticValues(sizes), getElementTypeOrSelf(like));
}

Indices sizesOf(IndexBuilder &builder, Value tensor) {
  ArrayRef<int64_t> shape = typeOf(tensor).getShape();
  return TypeSwitch<Operation *, Indices>(tensor.getDefiningOp())
      .Case<InputOp, ConvOp, ConvTransposeOp, ConvFilterGradOp, PadOp, SliceOp,
            ScatterOp, GatherOp>(
          [&](auto op) { return builder.indices(shape, op.getSizes()); })
      .Case(
          [&](SumOp op) { return Indices{sizesOf(builder, op.getInput())[1]}; })
      .Case([&](PermuteOp op) {
        Indices input = sizesOf(builder, op.getInput());
        return Indices(applyPermutation(ArrayRef(input), op.getAxes()));
      })
      .Case([&](ConcatOp op) {
        Indices sizes = sizesOf(builder, op.getInputs().front());
        sizes[1] = shape[1];
        return sizes;
      })
      .Default(
          [&](Operation *op) { return sizesOf(builder, op->getOperand(0)); });
}

template <typename Op>
static LogicalResult verifySizes(Op op) {
  int64_t open = op.getType().getNumDynamicDims();
  if (open != int64_t(op.getSizes().size()))
    return op.emitOpError()
           << "needs " << open << " sizes, but has " << op.getSizes().size();
  return success();
}

static LogicalResult verifyType(Operation *op, Type expected) {
  if (op->getResult(0).getType() != expected)
    return op->emitOpError() << "must have the result type " << expected;
  return success();
}

static LogicalResult verifyLength(Operation *op, StringRef name,
                                  ArrayRef<int64_t> list, int64_t length) {
  if (int64_t(list.size()) != length)
    return op->emitOpError()
           << "needs " << length << " " << name << ", but has " << list.size();
  return success();
}

static LogicalResult verifyHasChannels(Operation *op, Value tensor) {
  if (typeOf(tensor).getRank() < 2 || typeOf(tensor).isDynamicDim(1))
    return op->emitOpError("needs a channel axis of known extent");
  return success();
}

void InputOp::build(OpBuilder &builder, OperationState &state, int64_t position,
                    Type element, ArrayRef<Index> sizes,
                    ArrayRef<Index> strides, bool constant) {
  build(builder, state, RankedTensorType::get(staticValues(sizes), element),
        position, dynamicValues(sizes), dynamicValues(strides),
        staticValues(strides), constant);
}

LogicalResult InputOp::verify() {
  return success(succeeded(verifySizes(*this)) &&
                 succeeded(verifyLength(*this, "strides", getStaticStrides(),
                                        getType().getRank())));
}

void OutputOp::build(OpBuilder &builder, OperationState &state,
                     int64_t position, Value value, ArrayRef<Index> strides) {
  build(builder, state, position, value, dynamicValues(strides),
        staticValues(strides));
}

LogicalResult OutputOp::verify() {
  return verifyLength(*this, "strides", getStaticStrides(),
                      getValue().getType().getRank());
}

template <typename Op>
static LogicalResult verifyWindow(Op op, RankedTensorType narrow,
                                  RankedTensorType wide,
                                  RankedTensorType filter) {
  int64_t rank = filter.getRank();
  if (rank < 3 || narrow.getRank() != rank || wide.getRank() != rank)
    return op.emitOpError("needs tensors of one rank, at least 3");
  if (failed(verifySizes(op)) ||
      failed(verifyLength(op, "pads", op.getStaticPads(), rank - 2)) ||
      failed(verifyLength(op, "strides", op.getStrides(), rank - 2)) ||
      failed(verifyLength(op, "dilations", op.getDilations(), rank - 2)))
    return failure();
  if (*llvm::min_element(op.getStrides()) < 1 ||
      *llvm::min_element(op.getDilations()) < 1)
    return op.emitOpError("needs strides and dilations of at least 1");
  if (!filter.hasStaticShape())
    return op.emitOpError("needs a filter of known shape");
  int64_t groups = op.getGroups();
  if (narrow.getDimSize(1) != filter.getDimSize(0) ||
      narrow.getDimSize(1) % groups != 0 ||
      wide.getDimSize(1) != filter.getDimSize(1) * groups)
    return op.emitOpError() << "has channels that do not fit the filter "
                            << filter << " in " << groups << " groups";
  return success();
}

LogicalResult ConvOp::verify() {
  return verifyWindow(*this, getType(), getLhs().getType(), getRhs().getType());
}

LogicalResult ConvTransposeOp::verify() {
  return verifyWindow(*this, getLhs().getType(), getType(), getRhs().getType());
}

LogicalResult ConvFilterGradOp::verify() {
  return verifyWindow(*this, getLhs().getType(), getRhs().getType(), getType());
}

LogicalResult PoolOp::verify() {
  if (getWindow() % 2 == 0)
    return emitOpError("needs an odd window");
  return verifyHasChannels(*this, getInput());
}

LogicalResult BiasOp::verify() {
  if (failed(verifyHasChannels(*this, getInput())))
    return failure();
  if (getBias().getType().getShape() != ArrayRef(getType().getDimSize(1)))
    return emitOpError("needs one value a channel");
  return success();
}

static Type sumType(Value input) {
  return typeOf(input).clone(ArrayRef(typeOf(input).getDimSize(1)));
}

void SumOp::build(OpBuilder &builder, OperationState &state, Value input) {
  build(builder, state, sumType(input), input);
}

LogicalResult SumOp::verify() {
  if (failed(verifyHasChannels(*this, getInput())))
    return failure();
  return verifyType(*this, sumType(getInput()));
}

static Type permutedType(Value input, ArrayRef<int64_t> axes) {
  return typeOf(input).clone(applyPermutation(typeOf(input).getShape(), axes));
}

void PermuteOp::build(OpBuilder &builder, OperationState &state, Value input,
                      ArrayRef<int64_t> axes) {
  build(builder, state, permutedType(input, axes), input, axes);
}

LogicalResult PermuteOp::verify() {
  if (int64_t(getAxes().size()) != getInput().getType().getRank() ||
      !isPermutationVector(getAxes()))
    return emitOpError("needs a permutation of the input's axes");
  return verifyType(*this, permutedType(getInput(), getAxes()));
}

/// Verifies that `inner`, placed at `offsets`, lies within `outer`.
static LogicalResult verifyWithin(Operation *op, RankedTensorType inner,
                                  ArrayRef<int64_t> offsets,
                                  RankedTensorType outer) {
  if (inner.getRank() != outer.getRank() ||
      inner.getElementType() != outer.getElementType())
    return op->emitOpError("must keep the rank and the element type");
  if (failed(verifyLength(op, "offsets", offsets, inner.getRank())))
    return failure();
  for (auto [size, offset, limit] :
       llvm::zip(inner.getShape(), offsets, outer.getShape()))
    if (offset < 0 || (ShapedType::isStatic(size) &&
                       ShapedType::isStatic(limit) && offset + size > limit))
      return op->emitOpError() << "cannot fit " << inner << " in " << outer;
  return success();
}

void PadOp::build(OpBuilder &builder, OperationState &state, Value input,
                  ArrayRef<Index> sizes, const APInt &fill) {
  build(builder, state, tensorOf(sizes, input), input, dynamicValues(sizes),
        IntegerAttr::get(builder.getIntegerType(fill.getBitWidth()), fill));
}

LogicalResult PadOp::verify() {
  if (getFillAttr().getType() != getType().getElementType())
    return emitOpError("needs a fill of the element type");
  SmallVector<int64_t> corner(getInput().getType().getRank());
  return success(
      succeeded(verifySizes(*this)) &&
      succeeded(verifyWithin(*this, getInput().getType(), corner, getType())));
}

void SliceOp::build(OpBuilder &builder, OperationState &state, Value input,
                    ArrayRef<int64_t> offsets, ArrayRef<Index> sizes) {
  build(builder, state, tensorOf(sizes, input), input, dynamicValues(sizes),
        offsets);
}

LogicalResult SliceOp::verify() {
  return success(succeeded(verifySizes(*this)) &&
                 succeeded(verifyWithin(*this, getType(), getOffsets(),
                                        getInput().getType())));
}

static RankedTensorType withChannels(Value tensor, int64_t channels) {
  SmallVector<int64_t> shape(typeOf(tensor).getShape());
  shape[1] = channels;
  return typeOf(tensor).clone(shape);
}

static Type joinedType(ValueRange inputs) {
  int64_t channels = 0;
  for (Value input : inputs)
    channels += typeOf(input).getDimSize(1);
  return withChannels(inputs.front(), channels);
}

void ConcatOp::build(OpBuilder &builder, OperationState &state,
                     ValueRange inputs) {
  build(builder, state, joinedType(inputs), inputs);
}

LogicalResult ConcatOp::verify() {
  for (Value input : getInputs()) {
    if (failed(verifyHasChannels(*this, input)))
      return failure();
    if (withChannels(input, 0) != withChannels(getInputs().front(), 0))
      return emitOpError("needs inputs that differ only in their channels");
  }
  return verifyType(*this, joinedType(getInputs()));
}

template <typename Op>
static LogicalResult verifyIndexed(Op op, RankedTensorType narrow) {
  int64_t rank = narrow.getRank();
  if (rank < 3 || op.getType().getRank() != op.getInput().getType().getRank() ||
      failed(verifyCompatibleShape(narrow, op.getIndices().getType())))
    return op.emitOpError("needs one index for each pooled element");
  return success(
      succeeded(verifySizes(op)) &&
      succeeded(verifyLength(op, "window sizes", op.getWindow(), rank - 2)) &&
      succeeded(verifyLength(op, "strides", op.getStrides(), rank - 2)) &&
      succeeded(verifyLength(op, "pads", op.getPads(), rank - 2)));
}

LogicalResult ScatterOp::verify() {
  return verifyIndexed(*this, getInput().getType());
}

LogicalResult GatherOp::verify() { return verifyIndexed(*this, getType()); }

} // namespace opsmith::ops
