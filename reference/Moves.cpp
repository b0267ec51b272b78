// The ops that only move data.
#include "compiler/frontend/Number.h"
#include "compiler/frontend/Wording.h"
#include "reference/Families.h"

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

/// For each pooled element, its flat position in the whole unpooled tensor.
static Integers unpooledPositions(const Spec &spec, const View &indices) {
  Integers unpooled = unpooledShape(spec), positions;
  int64_t widePlane = countElements(std::span(unpooled).subspan(2));
  int64_t narrowPlane = countElements(std::span(indices.shape).subspan(2));
  forEachElement(indices, [&](int64_t flat, const void *element) {
    int64_t index = indices.dtype->bytes == 4
                        ? *static_cast<const int32_t *>(element)
                        : *static_cast<const int64_t *>(element);
    if (index < 0 || index >= widePlane)
      refuse("Indices", formatList(positionOf(flat, indices.shape)), " is ",
             index, ", outside its plane of ", widePlane, " elements");
    positions.push_back(flat / narrowPlane * widePlane + index);
  });
  return positions;
}

static Arrays<Bits> unpool(const Spec &spec, const Views &inputs) {
  Integers positions = unpooledPositions(spec, inputs.at("Indices"));
  if (spec.op->isGradient) {
    Array<Bits> wide = readBits(inputs.at("Out@GRAD"));
    Array<Bits> narrow(spec.findInput("X")->shape);
    for (size_t i = 0; i < positions.size(); ++i)
      narrow.values[i] = wide.values[positions[i]];
    return {{"X@GRAD", narrow}};
  }
  Array<Bits> narrow = readBits(inputs.at("X")), wide(unpooledShape(spec));
  for (size_t i = 0; i < positions.size(); ++i)
    wide.values[positions[i]] = narrow.values[i];
  return {{"Out", wide}};
}

static Arrays<Bits> transpose(const Spec &spec, const Views &inputs) {
  Integers axes = spec.attr<Integers>("axis"), inverse(axes.size());
  int64_t rank = std::ssize(axes);
  for (int64_t i = 0; i < rank; ++i) {
    axes[i] = (axes[i] + rank) % rank;
    inverse[axes[i]] = i;
  }
  if (spec.op->isGradient)
    return {{"X@GRAD", readBits(permute(inputs.at("Out@GRAD"), inverse))}};
  Integers xShape = spec.findInput("X")->shape;
  xShape.insert(xShape.begin(), 0);
  Arrays<Bits> outputs = {{"XShape", Array<Bits>(xShape)}};
  if (spec.findOutput("Out"))
    outputs["Out"] = readBits(permute(inputs.at("X"), axes));
  return outputs;
}

static Arrays<Bits> pad(const Spec &spec, const Views &inputs) {
  if (spec.op->isGradient) {
    View corner = inputs.at("Out@GRAD");
    corner.shape = spec.findInput("Y")->shape;
    return {{"Y@GRAD", readBits(corner)}};
  }
  const View &source = inputs.at("Y");
  Bits fill{};
  llvm::StoreIntToMemory(
      toElement("pad_value", spec.attr<std::string>("pad_value"),
                *source.dtype),
      reinterpret_cast<uint8_t *>(fill.data()), source.dtype->bytes);
  Array<Bits> out(spec.findInput("X")->shape, fill), corner = readBits(source);
  static constexpr DType bits = {.bytes = sizeof(Bits)};
  forEachElement(
      {out.values.data(), &bits, source.shape, denseStrides(out.shape)},
      [&](int64_t flat, void *element) {
        std::memcpy(element, &corner.values[flat], sizeof(Bits));
      });
  return {{"Out", out}};
}

Arrays<Bits> moveData(const Spec &spec, const Views &inputs) {
  if (spec.op->family == OpFamily::Unpool)
    return unpool(spec, inputs);
  return spec.op->family == OpFamily::Pad ? pad(spec, inputs)
                                          : transpose(spec, inputs);
}

} // namespace opsmith::reference
