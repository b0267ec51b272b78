// The ops that only move data.
#include "reference/Families.h"
#include "spec/Number.h"
#include "spec/Wording.h"

#include <cstring>

namespace opsmith::reference {

Integers unpooledShape(const Spec &spec) {
  Integers shape = spec.findInput("X")->shape;
  const auto *given = spec.findAttr<Integers>("output_size");
  for (size_t axis = 0; axis + 2 < shape.size(); ++axis)
    shape[axis + 2] =
        given ? (*given)[axis]
              : (shape[axis + 2] - 1) * spec.attr<Integers>("strides")[axis] -
                    2 * spec.attr<Integers>("paddings")[axis] +
                    spec.attr<Integers>("ksize")[axis];
  return shape;
}

/// Unlike a list in braces, it copies nothing.
static Arrays<std::byte> only(const char *label, Bits bits) {
  Arrays<std::byte> outputs;
  outputs.emplace(label, std::move(bits));
  return outputs;
}

/// Calls `visit` with each pooled element's flat position, and with the one
/// that it has in the whole unpooled tensor.
template <typename Visit>
static void forEachIndex(const Spec &spec, const View &indices,
                         const Visit &visit) {
  Integers unpooled = unpooledShape(spec);
  int64_t widePlane = countElements(std::span(unpooled).subspan(2));
  int64_t narrowPlane = countElements(std::span(indices.shape).subspan(2));
  forEachElement(indices, [&](int64_t flat, const void *element) {
    int64_t index = indices.dtype->bytes == 4
                        ? *static_cast<const int32_t *>(element)
                        : *static_cast<const int64_t *>(element);
    if (index < 0 || index >= widePlane)
      refuse("Indices", formatList(positionOf(flat, indices.shape)), " is ",
             index, ", outside its plane of ", widePlane, " elements");
    visit(flat, flat / narrowPlane * widePlane + index);
  });
}

static Arrays<std::byte> unpool(const Spec &spec, const Views &inputs) {
  bool gathers = spec.op->isGradient;
  const View &source = inputs.at(gathers ? "Out@GRAD" : "X");
  Bits from = readBits(source);
  Bits to = makeBits(gathers ? spec.findInput("X")->shape : unpooledShape(spec),
                     *source.dtype);
  int64_t bytes = source.dtype->bytes;
  forEachIndex(spec, inputs.at("Indices"), [&](int64_t narrow, int64_t wide) {
    std::copy_n(&from.values[(gathers ? wide : narrow) * bytes], bytes,
                &to.values[(gathers ? narrow : wide) * bytes]);
  });
  return only(gathers ? "X@GRAD" : "Out", std::move(to));
}

static Arrays<std::byte> transpose(const Spec &spec, const Views &inputs) {
  Integers axes = spec.attr<Integers>("axis"), inverse(axes.size());
  int64_t rank = std::ssize(axes);
  for (int64_t i = 0; i < rank; ++i) {
    axes[i] = (axes[i] + rank) % rank;
    inverse[axes[i]] = i;
  }
  if (spec.op->isGradient)
    return only("X@GRAD", readBits(permute(inputs.at("Out@GRAD"), inverse)));
  Integers xShape = spec.findInput("X")->shape;
  xShape.insert(xShape.begin(), 0);
  Arrays<std::byte> outputs =
      only("XShape", makeBits(xShape, *spec.findInput("X")->dtype));
  if (spec.findOutput("Out"))
    outputs["Out"] = readBits(permute(inputs.at("X"), axes));
  return outputs;
}

static Arrays<std::byte> pad(const Spec &spec, const Views &inputs) {
  if (spec.op->isGradient) {
    View corner = inputs.at("Out@GRAD");
    corner.shape = spec.findInput("Y")->shape;
    return only("Y@GRAD", readBits(corner));
  }
  const View &source = inputs.at("Y");
  int64_t bytes = source.dtype->bytes;
  std::vector<uint8_t> fill(bytes);
  llvm::StoreIntToMemory(toElement("pad_value",
                                   spec.attr<std::string>("pad_value"),
                                   *source.dtype),
                         fill.data(), bytes);
  const Integers &shape = spec.findInput("X")->shape;
  Bits out = makeBits(shape, *source.dtype), corner = readBits(source);
  for (size_t at = 0; at < out.values.size(); at += bytes)
    std::memcpy(&out.values[at], fill.data(), bytes);
  forEachElement(
      {out.values.data(), source.dtype, source.shape, denseStrides(shape)},
      [&](int64_t flat, void *element) {
        std::memcpy(element, &corner.values[flat * bytes], bytes);
      });
  return only("Out", std::move(out));
}

Arrays<std::byte> moveData(const Spec &spec, const Views &inputs) {
  if (spec.op->family == OpFamily::Unpool)
    return unpool(spec, inputs);
  return spec.op->family == OpFamily::Pad ? pad(spec, inputs)
                                          : transpose(spec, inputs);
}

} // namespace opsmith::reference
