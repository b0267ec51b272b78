// The ops that only move data: unpool, transpose, pad and their gradients.
#include "compiler/import/Builders.h"
#include "compiler/import/KernelBuilder.h"
#include "spec/Limits.h"
#include "spec/Number.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using opsmith::ops::Index;
using opsmith::ops::Indices;

namespace opsmith {

/// States the rules of the forward unpool, and returns its output's extents.
static Indices unpooledSizes(KernelBuilder &builder) {
  const Spec &spec = builder.spec;
  Input &pooled = builder.input("X"), &indices = builder.input("Indices");
  int64_t axes = spec.op->spatialAxes;
  builder.requireRank(pooled, axes + 2, axes + 2);
  if (indices.dtype->kind != DType::Kind::Int || indices.dtype->bytes < 4)
    refuse("Indices has the dtype ", indices.dtype->name,
           ", but must be int32 or int64");
  builder.requireShape(indices, pooled.sizes, "X");

  Indices sizes = {pooled.sizes[0], pooled.sizes[1]};
  if (const auto *given = spec.findAttr<Integers>("output_size")) {
    sizes.append(given->begin(), given->end());
    return sizes;
  }
  for (int64_t axis = 0; axis < axes; ++axis) {
    Index extent = pooled.sizes[axis + 2];
    builder.require(limits::spatialExtent - extent, "X has the extent ", extent,
                    " on axis ", axis + 2, ", above the limit of ",
                    limits::spatialExtent);
    Index size = (extent - 1) * spec.attr<Integers>("strides")[axis] -
                 2 * spec.attr<Integers>("paddings")[axis] +
                 spec.attr<Integers>("ksize")[axis];
    builder.require(size, "ksize, strides and paddings give Out the extent ",
                    size, " on axis ", axis + 2, ", which cannot be negative");
    sizes.push_back(size);
  }
  return sizes;
}

/// Moves `source` by the indices, which point into planes of `unpooled`.
template <typename Op>
static Value moveByIndex(KernelBuilder &builder, Input &source,
                         const Indices &unpooled, const Indices &sizes) {
  const Spec &spec = builder.spec;
  Input &indices = builder.input("Indices");
  Index planeSize = 1;
  for (Index size : llvm::drop_begin(unpooled, 2))
    planeSize *= size;
  builder.checkIndices(indices, planeSize);
  Value values = builder.read(source);
  return Op::create(builder, values, builder.read(indices), sizes,
                    spec.attr<Integers>("ksize"),
                    spec.attr<Integers>("strides"),
                    spec.attr<Integers>("paddings"));
}

void buildUnpool(KernelBuilder &builder) {
  Input &pooled = builder.input("X");
  Indices sizes = unpooledSizes(builder);
  builder.write("Out", *pooled.dtype,
                moveByIndex<ops::ScatterOp>(builder, pooled, sizes, sizes));
}

void buildUnpoolGrad(KernelBuilder &builder) {
  Input &incoming = builder.input("Out@GRAD");
  Indices sizes = unpooledSizes(builder);
  builder.requireShape(incoming, sizes, "the forward op's Out");
  if (Input *out = builder.findInput("Out"))
    builder.requireShape(*out, sizes, "the forward op's Out");
  builder.write("X@GRAD", *incoming.dtype,
                moveByIndex<ops::GatherOp>(builder, incoming, sizes,
                                           builder.input("X").sizes));
}

/// The attribute `axis`, with no negative value.
static SmallVector<int64_t> permutationOf(KernelBuilder &builder,
                                          const Input &tensor) {
  builder.requireRank(tensor, 0, limits::rank);
  const auto &given = builder.spec.attr<Integers>("axis");
  int64_t rank = std::ssize(tensor.shape);
  SmallVector<int64_t> axes;
  for (int64_t axis : given)
    axes.push_back(axis < 0 ? axis + rank : axis);
  if (!std::ranges::is_permutation(axes, llvm::to_vector(llvm::seq(rank))))
    refuse("axis is ", formatList(given), ", but must name each of the ", rank,
           " axes of ", tensor.label(), " once\n  ", tensor.describe(), ".");
  return axes;
}

static Indices xShapeOf(Indices sizes) {
  sizes.insert(sizes.begin(), 0);
  return sizes;
}

void buildTranspose(KernelBuilder &builder) {
  Input &source = builder.input("X");
  SmallVector<int64_t> axes = permutationOf(builder, source);
  if (builder.wants("Out"))
    builder.write("Out", *source.dtype,
                  ops::PermuteOp::create(builder, builder.read(source), axes));
  if (builder.wants("XShape"))
    builder.write("XShape", *source.dtype, xShapeOf(source.sizes), nullptr);
}

void buildTransposeGrad(KernelBuilder &builder) {
  Input &incoming = builder.input("Out@GRAD");
  SmallVector<int64_t> inverse =
      invertPermutationVector(permutationOf(builder, incoming));
  Indices sizes = permuted(incoming.sizes, inverse);
  if (Input *source = builder.findInput("X"))
    builder.requireShape(*source, sizes, "X@GRAD");
  if (Input *xShape = builder.findInput("XShape"))
    builder.requireShape(*xShape, xShapeOf(sizes), "[0, *X@GRAD.shape]");
  if (Input *out = builder.findInput("Out"))
    builder.requireShape(*out, incoming.sizes, "Out@GRAD");
  builder.write(
      "X@GRAD", *incoming.dtype,
      ops::PermuteOp::create(builder, builder.read(incoming), inverse));
}

static void requireCorner(KernelBuilder &builder, const Input &corner,
                          const Input &whole) {
  builder.requireRank(whole, 1, limits::rank);
  if (corner.shape.size() != whole.shape.size())
    refuse(corner.describe(), " and ", whole.describe(),
           ", but their ranks must be equal");
  for (auto [axis, inner, outer] : llvm::enumerate(corner.sizes, whole.sizes))
    builder.require(outer - inner, corner.label(), " has the extent ", inner,
                    " on axis ", axis, ", but must fit in the ", outer, " of ",
                    whole.label(), "\n  ", corner.describe(), ", and ",
                    whole.describe(), ".");
}

void buildPad(KernelBuilder &builder) {
  Input &whole = builder.input("X"), &corner = builder.input("Y");
  requireCorner(builder, corner, whole);
  APInt fill = toElement(
      "pad_value", builder.spec.attr<std::string>("pad_value"), *corner.dtype);
  builder.write(
      "Out", *corner.dtype,
      ops::PadOp::create(builder, builder.read(corner), whole.sizes, fill));
}

void buildPadGrad(KernelBuilder &builder) {
  Input &whole = builder.input("Out@GRAD"), &corner = builder.input("Y");
  requireCorner(builder, corner, whole);
  builder.write("Y@GRAD", *whole.dtype,
                ops::SliceOp::create(builder, builder.read(whole),
                                     Integers(whole.shape.size()),
                                     corner.sizes));
}

} // namespace opsmith
