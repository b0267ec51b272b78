// Seeded inputs for any spec.
#include "reference/Families.h"
#include "reference/Reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

namespace opsmith::reference {

using Engine = std::mt19937_64;

static double fanIn(const Spec &spec, const Integers &filter) {
  int64_t channels = spec.op->family == OpFamily::ConvTranspose
                         ? filter[0] / spec.attr<int64_t>("groups")
                         : filter[1];
  return double(channels * countElements(std::span(filter).subspan(2)));
}

/// Picks a position in each element's own window, or the nearest in the plane.
static void fillIndices(const Spec &spec, const View &view, Engine &engine) {
  Integers unpooled = unpooledShape(spec);
  const auto &sizes = spec.attr<Integers>("ksize");
  const auto &strides = spec.attr<Integers>("strides");
  const auto &pads = spec.attr<Integers>("paddings");
  forEachElement(view, [&](int64_t flat, void *element) {
    Integers position = positionOf(flat, view.shape);
    int64_t index = 0;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      int64_t at = position[axis + 2] * strides[axis] - pads[axis] +
                   int64_t(engine() % sizes[axis]);
      int64_t extent = unpooled[axis + 2];
      index = index * extent + std::max<int64_t>(std::min(at, extent - 1), 0);
    }
    std::memcpy(element, &index, view.dtype->bytes);
  });
}

void fillRandom(const Spec &spec, std::string_view label, const View &view,
                uint64_t seed) {
  std::vector<uint64_t> words(label.begin(), label.end());
  words.insert(words.end(), {seed, seed >> 32});
  std::seed_seq sequence(words.begin(), words.end());
  Engine engine(sequence);
  if (label == "Indices")
    return fillIndices(spec, view, engine);

  const DType &dtype = *view.dtype;
  const DType half = {.kind = DType::Kind::Float, .bytes = dtype.bytes / 2};
  std::normal_distribution<double> normal;
  double scale =
      label.starts_with("Filter") ? 1 / std::sqrt(fanIn(spec, view.shape)) : 1;
  forEachElement(view, [&](int64_t, std::byte *element) {
    if (dtype.isArithmetic()) {
      writeNumber(element, dtype, scale * normal(engine));
    } else if (dtype.kind == DType::Kind::Complex) {
      writeNumber(element, half, normal(engine));
      writeNumber(element + half.bytes, half, normal(engine));
    } else {
      uint64_t bits = dtype.kind == DType::Kind::Bool ? engine() % 2 : engine();
      std::memcpy(element, &bits, dtype.bytes);
    }
  });
}

} // namespace opsmith::reference
