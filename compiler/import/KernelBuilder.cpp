#include "compiler/import/KernelBuilder.h"

#include "spec/Limits.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;
using opsmith::ops::Index;
using opsmith::ops::Indices;

namespace opsmith {

std::string Input::describe() const {
  return label() + " is " + formatList(shape);
}

Indices permuted(const Indices &list, ArrayRef<int64_t> axes) {
  Indices result;
  for (int64_t axis : axes)
    result.push_back(list[axis]);
  return result;
}

KernelBuilder::KernelBuilder(const Spec &spec, Block &entry)
    : IndexBuilder(entry), spec(spec), body(entry),
      outputValues(spec.outputs.size()) {
  signature.outputs.resize(spec.outputs.size());
  for (const InputSpec &given : spec.inputs) {
    Input &input = inputs.emplace_back(Input{given});
    Argument argument{given, given.dtype, std::nullopt, {}, given.strides};
    for (auto [axis, extent] : llvm::enumerate(given.shape)) {
      if (extent != openExtent) {
        argument.extents.push_back({Extent::Kind::Constant, extent});
        input.sizes.push_back(extent);
        continue;
      }
      argument.extents.push_back({Extent::Kind::Open, signature.openExtents});
      BlockArgument argument = entry.getArgument(signature.openExtents++);
      hintTypical(given, axis, argument);
      Index size = index(argument);
      require(size, given.label(), " has the extent ", size, " on axis ", axis,
              ", but extents cannot be negative");
      input.sizes.push_back(size);
    }
    addNesting(argument, given.nesting);
    requireAddressable(argument, input.sizes);
    signature.inputs.push_back(std::move(argument));
  }
}

/// Networks trade pixels for channels, so an image's size varies far less than
/// either.
static int64_t guessExtent(const Integers &shape, size_t axis) {
  constexpr double imageElements = 1 << 18;
  ArrayRef<int64_t> image = ArrayRef(shape).drop_front(shape.size() > 2);
  double room = imageElements;
  for (int64_t extent : image)
    room /= double(std::max<int64_t>(extent, 1));
  auto open = double(llvm::count(image, openExtent));
  if (axis == 0 && image.size() < shape.size())
    return open > 0 ? 2 : int64_t(std::clamp(2 * room, 2.0, 32.0));
  return int64_t(std::max(std::pow(room, 1 / open), 16.0));
}

void KernelBuilder::hintTypical(const InputSpec &input, size_t axis,
                                BlockArgument extent) {
  if (!input.typical.empty() && input.typical.size() != input.shape.size())
    refuse(input.label(), ".typical is ", formatList(input.typical),
           ", but must be a shape of rank ", input.shape.size());
  cast<func::FuncOp>(body.getParentOp())
      .setArgAttr(extent.getArgNumber(), "ops.typical",
                  getI64IntegerAttr(roundTypical(
                      input.typical.empty() ? guessExtent(input.shape, axis)
                                            : input.typical[axis])));
}

void KernelBuilder::addNesting(Argument &argument, const Nesting &nesting) {
  if (nesting == Nesting())
    return;
  if (argument.strides)
    refuse(argument.label(),
           " has strides, so it cannot have an order or gaps");
  auto axes = llvm::to_vector(llvm::seq(std::ssize(argument.extents)));
  if (!nesting.order.empty() &&
      !std::ranges::is_permutation(nesting.order, axes))
    refuse(argument.label(), ".order is ", formatList(nesting.order),
           ", but must name each of the ", axes.size(), " axes once");
  if (!std::ranges::includes(axes, nesting.gaps) ||
      !llvm::is_sorted(nesting.gaps))
    refuse(argument.label(), ".gaps is ", formatList(nesting.gaps),
           ", but must be rising axes below ", axes.size());

  Integers shape = argument.staticShape();
  if (nesting.gaps.empty() && !llvm::is_contained(shape, openExtent)) {
    argument.strides = denseStrides(shape, nesting);
    return;
  }
  argument.nesting = nesting;
  argument.firstGap = body.getNumArguments();
  signature.gaps += std::ssize(nesting.gaps);
  auto kernel = cast<func::FuncOp>(body.getParentOp());
  for (size_t left = nesting.gaps.size(); left > 0; --left)
    (void)kernel.insertArgument(body.getNumArguments(), getIndexType(), {},
                                getLoc());
}

Input *KernelBuilder::findInput(std::string_view label) {
  const InputSpec *given = spec.findInput(label);
  return given ? &inputs[given - spec.inputs.data()] : nullptr;
}

void KernelBuilder::addRule(Index slack, ArrayRef<std::string> words,
                            const Indices &values) {
  std::string message = llvm::join(words, "");
  if (slack.isConstant()) {
    // The rule is broken whatever the open extents are.
    for (size_t at = 0; (at = message.find("{}")) != std::string::npos;)
      message.replace(at, 2, "?");
    refuse(message);
  }
  Value checked = value(slack);
  ops::RequireOp::create(*this, checked, signature.rules.size(),
                         ops::dynamicValues(values));
  signature.rules.push_back(concat(spec.op->name, ": ", message));
}

void KernelBuilder::requireRank(const Input &input, int64_t least,
                                int64_t most) {
  int64_t rank = std::ssize(input.shape);
  if (rank < least || rank > most)
    refuse(input.describe(), ", of rank ", rank, ", but must have rank ", least,
           least == most ? "" : concat(" to ", most));
}

void KernelBuilder::requireShape(Input &input, const Indices &sizes,
                                 std::string_view source) {
  requireRank(input, std::ssize(sizes), std::ssize(sizes));
  Integers expected;
  for (Index size : sizes)
    expected.push_back(size.constantOr(openExtent));
  for (auto [axis, given, size] : llvm::enumerate(input.sizes, sizes))
    require(min(given - size, size - given), input.label(), " has the extent ",
            given, " on axis ", axis, ", but must have ", size, "\n  ",
            input.describe(), ", and ", source, " is ", formatList(expected),
            ".");
  // Equal extents are then one value in the IR.
  input.sizes = sizes;
}

void KernelBuilder::requireImage(const Input &input, bool channelsLast) {
  int64_t rank = spec.op->spatialAxes + 2;
  requireRank(input, rank, rank);
  int64_t channelAxis = channelsLast ? rank - 1 : 1;
  if (input.shape[channelAxis] == openExtent)
    refuse(input.describe(), ", but its channels (axis ", channelAxis,
           ") cannot be -1");
  for (int64_t axis = 1; axis < rank; ++axis) {
    Index size = input.sizes[axis];
    if (axis != channelAxis)
      require(min(size - 1, limits::spatialExtent - size), input.label(),
              " has the extent ", size, " on axis ", axis,
              ", but a spatial extent must be from 1 to ",
              limits::spatialExtent);
  }
}

void KernelBuilder::requireStatic(const Input &input) {
  if (llvm::is_contained(input.shape, openExtent))
    refuse(input.describe(), ", but its extents cannot be -1");
  if (!input.nesting.gaps.empty())
    refuse(input.label(), ".gaps is ", formatList(input.nesting.gaps),
           ", but a filter or a bias cannot have gaps; give its \"strides\"");
}

void KernelBuilder::requireArithmetic() {
  const Input &first = inputs.front();
  if (!first.dtype->isArithmetic())
    refuse(first.label(), " has the dtype ", first.dtype->name,
           ", but must be float32, float64, float16 or bfloat16");
  for (const Input &other : inputs)
    if (other.dtype != first.dtype)
      refuse(other.label(), " has the dtype ", other.dtype->name, ", but ",
             first.label(), " has ", first.dtype->name,
             "\n  All tensors of this op must have one dtype.");
  isArithmetic = true;
}

static int64_t magnitude(int64_t stride) {
  return std::abs(std::max(stride, -INT64_MAX));
}

void KernelBuilder::requireAddressable(const Argument &argument,
                                       const Indices &sizes) {
  // Dividing the limit cannot overflow, as multiplying the extents could.
  Index room = INT64_MAX / argument.dtype->bytes;
  for (bool constant : {true, false})
    for (Index size : sizes)
      if (size.isConstant() == constant)
        room = floorDiv(room, max(size, 1));
  require(room - 1, argument.label(), " is too large: a tensor of shape ",
          formatList(argument.staticShape()), " and dtype ",
          argument.dtype->name, " must have fewer than 2^63 bytes");

  if (!argument.strides)
    return;
  const Integers &strides = *argument.strides;
  if (strides.size() != sizes.size())
    refuse(argument.label(), " has the strides ", formatList(strides),
           ", but needs one for each of its ", sizes.size(), " axes");
  for (auto [axis, size, stride] : llvm::enumerate(sizes, strides))
    if (stride != 0)
      require(limits::axisSpan / magnitude(stride) + 1 - size, argument.label(),
              " has the strides ", formatList(strides), " and the extent ",
              size, " on axis ", axis,
              ", but the ends of an axis must be at most 2^53 elements apart");
}

void KernelBuilder::requireNoOverlap(const Argument &output,
                                     const Indices &sizes) {
  for (auto [number, axis] : llvm::enumerate(output.nesting.gaps)) {
    Index gap = index(body.getArgument(output.firstGap + number));
    require(gap, output.label(), " has the gap ", gap, " on axis ", axis,
            ", but an output's cannot be negative");
  }
  if (!output.strides)
    return;
  const Integers &strides = *output.strides;
  auto axes = llvm::to_vector(llvm::seq<size_t>(sizes.size()));
  std::ranges::sort(axes, {}, [&](size_t axis) {
    return std::pair(magnitude(strides[axis]), axis);
  });
  Index smallest = 1;
  for (Index size : sizes)
    smallest = min(smallest, size);

  Index span = 1;
  for (size_t axis : axes) {
    Index size = sizes[axis];
    int64_t stride = magnitude(strides[axis]);
    // A unit axis takes no step, and an empty tensor has nothing to overlap.
    Index exempt = max(1 - size, 0 - smallest);
    require(max(stride - span, exempt), output.label(), " has the strides ",
            formatList(strides), ", with which it may overlap itself\n  Axis ",
            axis, " has the extent ", size, ", so it must step past the ", span,
            " elements that the axes with smaller strides span.");
    span += (size - 1) * stride;
  }
}

Indices KernelBuilder::stridesOf(const Argument &argument,
                                 const Indices &sizes) {
  const Integers &gaps = argument.nesting.gaps;
  Indices strides(sizes.size());
  // The elements that the faster axes span.
  Index span = 1;
  bool isDense = true;
  for (int64_t place = std::ssize(sizes); place-- > 0;) {
    int64_t axis = argument.nesting.axisAt(place);
    Index size = sizes[axis], &stride = strides[axis];
    // A unit axis may have any stride. One choice lets layouts share a kernel.
    stride = argument.strides && !size.is(1) ? (*argument.strides)[axis] : span;
    if (auto gap = llvm::find(gaps, axis); gap != gaps.end()) {
      stride +=
          index(body.getArgument(argument.firstGap + (gap - gaps.begin())));
      isDense = false;
    }
    if (place == 0 || size.is(0) || (argument.strides && !size.isConstant()))
      continue;
    span = isDense ? span * size : span + (size - 1) * stride;
  }
  return strides;
}

static Type floatType(Builder &builder, const DType &dtype) {
  if (dtype.kind == DType::Kind::Bfloat)
    return builder.getBF16Type();
  if (dtype.bytes == 2)
    return builder.getF16Type();
  return dtype.bytes == 4 ? builder.getF32Type() : builder.getF64Type();
}

Value KernelBuilder::read(Input &input) {
  if (!input.value) {
    Argument &argument = signature.inputs[&input - inputs.data()];
    argument.position = buffers;
    Type element = isArithmetic ? floatType(*this, *input.dtype)
                                : getIntegerType(8 * input.dtype->bytes);
    Indices strides = stridesOf(argument, input.sizes);
    input.value = ops::InputOp::create(*this, buffers++, element, input.sizes,
                                       strides, input.constant);
  }
  return input.value;
}

Extent KernelBuilder::asResult(Index extent) {
  if (extent.isConstant())
    return {Extent::Kind::Constant, extent.constant()};
  if (!llvm::is_contained(results, extent))
    results.push_back(extent);
  return {Extent::Kind::Result, llvm::find(results, extent) - results.begin()};
}

void KernelBuilder::write(std::string_view label, const DType &dtype,
                          const Indices &sizes, Value value) {
  const OutputSpec *wanted = spec.findOutput(label);
  size_t number = wanted - spec.outputs.data();
  Argument &argument = signature.outputs[number];
  argument = {*wanted, &dtype, std::nullopt, {}, wanted->strides};
  for (Index size : sizes)
    argument.extents.push_back(asResult(size));
  addNesting(argument, wanted->nesting);
  requireAddressable(argument, sizes);
  requireNoOverlap(argument, sizes);
  outputValues[number] = value;
}

void KernelBuilder::checkIndices(const Input &indices, Index planeSize) {
  signature.indexCheck = {&indices - inputs.data(), asResult(planeSize)};
}

Signature KernelBuilder::finish() {
  for (auto [argument, value] : llvm::zip(signature.outputs, outputValues)) {
    if (!value)
      continue;
    argument.position = buffers;
    Indices strides = stridesOf(argument, ops::sizesOf(*this, value));
    ops::OutputOp::create(*this, buffers++, value, strides);
  }
  auto end = func::ReturnOp::create(*this, ops::dynamicValues(results));
  auto kernel = end.getParentOp();
  kernel.setFunctionType(
      getFunctionType(kernel.getArgumentTypes(), end.getOperandTypes()));
  return std::move(signature);
}

} // namespace opsmith
