// The guard of one block of a convolution. With 2 positions and 3 taps:
//
//     norms over channels   8  9  7  0  0  0
//     norms of windows     24 16  7  0
//     loudest in the tile  24 24  7  7
//
// The last window holds nothing, but would get the rounding errors of its
// neighbour. So the block is summed directly.
#include "codegen/cpu/LocalCopy.h"
#include "codegen/cpu/toomcook/Guard.h"

#include <cmath>

using namespace mlir;

namespace opsmith::codegen {

using enum ops::Combiner;
using enum FilterProfile::Part;
using Values = Statistics::Values;

/// Errors of about four standard deviations, in units of `errorOverAllowance`.
/// Over the channels, terms of random signs add up as their L2 norm does, and
/// terms of one sign as their L1 norm does.
static constexpr double errorOfRandomSigns = 0.4, errorOfOneSign = 1.1;

namespace {

/// Of the inputs, each weighted by its channel.
struct Norms {
  Access l1, squaredL2;
  /// Only windows have this: the sum of each position's L1 norm, squared.
  Access squaredL1s;
};

class BlockGuard {
public:
  BlockGuard(IndexBuilder &builder, const PointForm &points,
             const FilterProfile &filter)
      : builder(builder), points(points), form(points.form), filter(filter),
        statistics(builder, form) {}
  Value build() const;

private:
  bool isChannel(int axis) const {
    return form.axes[axis].summed && filter[Usual].uses(axis);
  }
  bool hasTap(const Dim &dim) const;
  SmallVector<Dim, 0> checksOf(const Access &access,
                               function_ref<bool(const Dim &)> matters) const;
  Norms sumOverChannels() const;
  Norms sumOverTaps(const Norms &norms) const;
  Access findErrors(const Norms &windows) const;

  IndexBuilder &builder;
  const PointForm &points;
  const Form &form;
  const FilterProfile &filter;
  Statistics statistics;
};

} // namespace

bool BlockGuard::hasTap(const Dim &dim) const {
  return llvm::any_of(dim.axes(), [&](int axis) {
    return form.axes[axis].summed && !isChannel(axis);
  });
}

/// Returns dims that only check. Those that cut off channels are left out,
/// since all channels share one verdict.
SmallVector<Dim, 0>
BlockGuard::checksOf(const Access &access,
                     function_ref<bool(const Dim &)> matters) const {
  SmallVector<Dim, 0> checks;
  for (const Dim &dim : access.dims)
    if (dim.isChecked() && dim.coefficients[points.laneChannel] == 0 &&
        dim.coefficients[points.windowChannel] == 0 && matters(dim))
      checks.emplace_back(dim).stride = 0;
  return checks;
}

/// Visits each position that the block's transforms read once, though their
/// windows overlap.
Norms BlockGuard::sumOverChannels() const {
  AxisNumbers channels =
      axesWhere(form, [&](int axis) { return isChannel(axis); });
  Access input = points.transformedElements();
  Form positions{form.axes, Add, {input}, form.outs};
  positions.width = form.width;
  for (Dim &dim : positions.ins[0].dims)
    for (int channel : channels)
      dim.coefficients[channel] = 0;
  llvm::erase_if(positions.ins[0].dims,
                 [](const Dim &dim) { return dim.axes().empty(); });
  // The copy then holds zeros for padding, so reading it needs no checks.
  for (const Transform &each : points.transforms)
    positions.axes[each.position].registers = 2;

  LocalCopy layout(positions, positions.ins[0], LocalCopy::Layout::Window,
                   form.computeType());
  std::array<Value, 2> buffers;
  for (Value &buffer : buffers)
    buffer = ops::ScratchOp::create(builder, bufferOf(form.computeType()),
                                    layout.elements());
  Form sum = layout.sumInto(
      buffers, {input, filter[Usual], filter[SquaredScale]}, channels);
  sum.width = form.width;
  Statistics(builder, sum)
      .combine(Add, sum.ins, sum.outs, [](Arithmetic &math, ValueRange in) {
        Value l1 = math.mul(math.abs(in[0]), in[1]);
        return Values{l1, math.mul(math.mul(in[0], in[0]), in[2])};
      });
  return {layout.accessTo(buffers[0]), layout.accessTo(buffers[1])};
}

Norms BlockGuard::sumOverTaps(const Norms &norms) const {
  AxisNumbers windows = axesWhere(form, [&](int axis) {
    return !form.axes[axis].summed && norms.l1.uses(axis);
  });
  // Phases go outside, so that the positions of a row stay neighbours.
  auto depth = [&](int axis) {
    return std::pair(!form.ins[1].uses(axis), -distanceAlong(norms.l1, axis));
  };
  llvm::stable_sort(windows,
                    [&](int lhs, int rhs) { return depth(lhs) < depth(rhs); });
  auto [l1, squaredL2, squaredL1s] =
      statistics.find<3>(Add, {norms.l1, norms.squaredL2}, windows,
                         [](Arithmetic &math, ValueRange in) {
                           return Values{in[0], in[1], math.mul(in[0], in[0])};
                         });
  return {l1, squaredL2, squaredL1s};
}

/// For each tile, the least sum of magnitudes for which its error is allowed.
Access BlockGuard::findErrors(const Norms &windows) const {
  AxisNumbers tiles;
  for (const Dim &dim : llvm::reverse(windows.l1.dims))
    if (int axis = dim.axes().front(); !points.isInsideTransform(axis))
      tiles.push_back(axis);
  double unit = errorOverAllowance(points, positionSide, windowSide, tapSide);
  return statistics.find<1>(
      Max,
      {windows.l1, windows.squaredL2, windows.squaredL1s, filter[Peak],
       filter[Coherence]},
      tiles, [&](Arithmetic &math, ValueRange in) {
        Value ofRandomSigns = math.mul(in[3], unit * errorOfRandomSigns),
              ofOneSign = math.mul(in[4], unit * errorOfOneSign);
        Value squared =
            math.fma(math.mul(ofRandomSigns, ofRandomSigns), in[1],
                     math.mul(math.mul(ofOneSign, ofOneSign), in[2]));
        // The squares of inputs this faint may have underflowed. Their windows
        // then get an error that only a far louder one is allowed.
        double faint = std::sqrt(math.leastNormal()) * 0x1p12;
        return Values{
            math.add(math.sqrt(squared), math.ifLess(0.0, in[0], faint, 0.0))};
      })[0];
}

Value BlockGuard::build() const {
  Norms positions = sumOverChannels();
  Norms windows = sumOverTaps(positions);
  Access errors = findErrors(windows);

  // A transform may cover taps that the filter lacks. They give no terms.
  SmallVector<Dim, 0> missingTaps =
      checksOf(form.ins[1], [&](const Dim &dim) { return hasTap(dim); });
  if (!missingTaps.empty()) {
    positions.l1.dims.append(missingTaps);
    windows = sumOverTaps(positions);
  }
  // Results that are cut off, or that no weight reaches, need no verdict.
  windows.l1.dims.append(
      checksOf(form.ins[1], [&](const Dim &dim) { return !hasTap(dim); }));
  windows.l1.dims.append(
      checksOf(form.outs[0], [](const Dim &) { return true; }));

  auto [failures] = statistics.find<1>(
      Add, {windows.l1, windows.squaredL2, errors, filter[TinyCount]}, {},
      [](Arithmetic &math, ValueRange in) {
        Value terms = math.sub(in[0], math.sqrt(math.mul(in[1], in[3])));
        return Values{math.ifAtMost(in[2], terms, 0.0, 1)};
      });
  return isNotZero(builder, failures.buffer);
}

Value needsDirectSum(IndexBuilder &builder, const PointForm &points,
                     const FilterProfile &filter) {
  return BlockGuard(builder, points, filter).build();
}

} // namespace opsmith::codegen
