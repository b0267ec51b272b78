// Compares a filter with the product of a scale for each row and one for each
// input channel. Trained filters lie evenly around that product. Zero blocks,
// dead taps and hand-made filters do not.
#include "codegen/cpu/toomcook/Guard.h"
#include "codegen/cpu/toomcook/Windows.h"

using namespace mlir;

namespace opsmith::codegen {

using enum ops::Combiner;
using enum FilterProfile::Part;
using Values = Statistics::Values;

/// Zero over zero is zero, since whole channels may be pruned.
static Value ratioOf(Arithmetic &math, Value dividend, Value divisor) {
  return math.div(dividend, math.add(divisor, math.leastNormal()));
}

/// Returns a form whose one input is the filter. Phases that have unequal taps
/// become a single axis of taps, which needs no check.
static Form weightsOf(const Form &form) {
  Form weights{form.axes, Add, {form.ins[1]}, {form.outs.front()}};
  weights.width = form.width;
  auto &dims = weights.ins[0].dims;
  // The gaps between the phases have no weights, so they are no rows.
  llvm::erase_if(dims, [](const Dim &dim) {
    return dim.isChecked() && dim.stride.is(0) && dim.size.is(1);
  });
  int channel = findWindowRoles(form)->windowChannel;
  for (size_t number : llvm::seq(dims.size()))
    if (dims[number].isChecked() && dims[number].coefficients[channel] == 0)
      giveOwnAxis(weights, number);
  return weights;
}

namespace {

class Profiler {
public:
  Profiler(IndexBuilder &builder, const Form &form);
  FilterProfile build();

private:
  /// For each row: the inverse of its weights' mean magnitude, their sum, and
  /// the sum of their distances from integers.
  struct Rows {
    Access inverseMeans, sums, fractions;
  };

  AxisNumbers inOrderOfMemory(function_ref<bool(int)> holds) const;
  AxisNumbers withInnerTaps(const AxisNumbers &kept) const;
  Access spread(const Access &array, const AxisNumbers &kept) const;
  template <size_t Count>
  std::array<Access, Count>
  overWeights(ops::Combiner combiner, ArrayRef<Access> others,
              const AxisNumbers &kept,
              const Statistics::Formula &formula) const;

  void allocateParts(bool isPacked);
  void findUsualWeights() const;
  Rows measureRows() const;
  Access findScales(const Access &inverseMeans) const;
  void judgeRows(const Rows &measured, const Access &inverseMeans,
                 const Access &peak) const;

  IndexBuilder &builder;
  Form view;
  const Access &weights;
  Statistics statistics;
  /// The axes of the input's and of the output's channels.
  int inChannel, outChannel;
  AxisNumbers groups, columns, rows;
  double weightsInRow = 1;
  FilterProfile profile;
};

} // namespace

Profiler::Profiler(IndexBuilder &builder, const Form &form)
    : builder(builder), view(weightsOf(form)), weights(view.ins[0]),
      statistics(builder, view) {
  WindowRoles roles = *findWindowRoles(form);
  inChannel = roles.windowChannel;
  outChannel = roles.laneChannel;
  auto isRow = [&](int axis) { return !view.axes[axis].summed; };
  auto isGroup = [&](int axis) {
    return isRow(axis) && form.ins[0].uses(axis);
  };
  rows = inOrderOfMemory(isRow);
  groups = inOrderOfMemory(isGroup);
  columns = inOrderOfMemory(
      [&](int axis) { return isGroup(axis) || axis == inChannel; });
  for (int axis : inOrderOfMemory(std::not_fn(isRow)))
    weightsInRow *= double(view.axes[axis].extent.constant());
}

/// The filter's axes for which `holds` is true, from the slowest.
AxisNumbers Profiler::inOrderOfMemory(function_ref<bool(int)> holds) const {
  AxisNumbers axes = axesWhere(
      view, [&](int axis) { return weights.uses(axis) && holds(axis); });
  llvm::stable_sort(axes, [&](int lhs, int rhs) {
    return distanceAlong(weights, lhs) > distanceAlong(weights, rhs);
  });
  return axes;
}

/// A pass over the filter fills its vectors only if it can take the faster kind
/// of channel and the taps inside it as one axis. So an array over that channel
/// must have those taps too.
AxisNumbers Profiler::withInnerTaps(const AxisNumbers &kept) const {
  int faster =
      distanceAlong(weights, inChannel) < distanceAlong(weights, outChannel)
          ? inChannel
          : outChannel;
  return inOrderOfMemory([&](int axis) {
    return llvm::is_contained(kept, axis) ||
           (llvm::is_contained(kept, faster) &&
            distanceAlong(weights, axis) < distanceAlong(weights, faster));
  });
}

Access Profiler::spread(const Access &array, const AxisNumbers &kept) const {
  AxisNumbers wider = withInnerTaps(kept);
  return wider == kept
             ? array
             : statistics.find<1>(Add, array, wider, Statistics::unchanged)[0];
}

/// The formula takes a weight, and then an element of each of `others`.
template <size_t Count>
std::array<Access, Count>
Profiler::overWeights(ops::Combiner combiner, ArrayRef<Access> others,
                      const AxisNumbers &kept,
                      const Statistics::Formula &formula) const {
  SmallVector<Access, 0> ins{weights};
  ins.append(others.begin(), others.end());
  AxisNumbers wider = withInnerTaps(kept);
  auto found = statistics.find<Count>(combiner, ins, wider, formula);
  return wider == kept ? found
                       : statistics.find<Count>(combiner, found, kept,
                                                Statistics::unchanged);
}

void Profiler::findUsualWeights() const {
  auto [sums] = statistics.find<1>(
      Add, weights, withInnerTaps(columns),
      [](Arithmetic &math, ValueRange in) { return Values{math.abs(in[0])}; });
  auto [total] = statistics.find<1>(Add, sums, groups, Statistics::unchanged);
  auto channels = double(view.axes[inChannel].extent.constant());
  statistics.combine(
      Add, {sums, total}, profile[Usual], [&](Arithmetic &math, ValueRange in) {
        return Values{math.mul(ratioOf(math, in[0], in[1]), channels)};
      });
}

Profiler::Rows Profiler::measureRows() const {
  auto [magnitudes, sums, fractions] =
      overWeights<3>(Add, {}, rows, [](Arithmetic &math, ValueRange in) {
        Value magnitude = math.abs(in[0]);
        return Values{magnitude, in[0], fractionOf(math, magnitude)};
      });
  auto [inverseMeans] = statistics.find<1>(
      Add, magnitudes, rows, [&](Arithmetic &math, ValueRange in) {
        return Values{
            ratioOf(math, math.get(1), math.mul(in[0], 1 / weightsInRow))};
      });
  return {inverseMeans, sums, fractions};
}

/// Returns how far the largest weight of a channel typically lies above its
/// usual one.
Access Profiler::findScales(const Access &inverseMeans) const {
  auto [largest] = overWeights<1>(
      Max, inverseMeans, columns, [](Arithmetic &math, ValueRange in) {
        return Values{math.mul(math.abs(in[0]), in[1])};
      });
  auto [products, squares] = statistics.find<2>(
      Add, {largest, profile[Usual]}, {}, [](Arithmetic &math, ValueRange in) {
        return Values{math.mul(in[0], in[1]), math.mul(in[1], in[1])};
      });
  auto [peak] = statistics.find<1>(
      Add, {products, squares}, {}, [](Arithmetic &math, ValueRange in) {
        // The largest of a few hundred normal weights lies this far out.
        constexpr double least = 4;
        return Values{math.atLeast(ratioOf(math, in[0], in[1]), least)};
      });
  statistics.combine(Add, {largest, profile[Usual], peak},
                     profile[SquaredScale],
                     [](Arithmetic &math, ValueRange in) {
                       Value scale = math.max(math.div(in[0], in[2]), in[1]);
                       return Values{math.mul(scale, scale)};
                     });
  return peak;
}

void Profiler::judgeRows(const Rows &measured, const Access &inverseMeans,
                         const Access &peak) const {
  auto [tiny, uneven] =
      overWeights<2>(Add, {inverseMeans, spread(profile[Usual], columns)}, rows,
                     [](Arithmetic &math, ValueRange in) {
                       Value relative = math.mul(math.abs(in[0]), in[1]);
                       return llvm::to_vector_of<Value>(
                           evenness::termsOf(math, relative, in[2]));
                     });
  statistics.combine(
      Max,
      {tiny, uneven, measured.inverseMeans, measured.sums, measured.fractions,
       peak},
      ArrayRef(profile.parts).drop_front(TinyCount),
      [&](Arithmetic &math, ValueRange in) {
        Value inverseMean = in[2], sum = in[3], fractions = in[4];
        // Integers must give exact sums, and huge weights could overflow.
        Value tinyCount = math.ifLess(
            0.0, fractions, evenness::tinyCountOf(math, in[0]), INFINITY);
        tinyCount =
            math.ifLess(1 / largestSafeMean, inverseMean, tinyCount, INFINITY);
        // A row of zeros gives exact results, whatever the input is.
        tinyCount = math.ifAtMost(1 / math.leastNormal(), inverseMean,
                                  evenness::tinyCountOf(math, math.get(0.0)),
                                  tinyCount);
        // The signs of an input may follow those of a part of any row.
        constexpr double leastCoherence = 0.2;
        Value coherence = math.atLeast(
            math.mul(math.mul(math.abs(sum), inverseMean), 1 / weightsInRow),
            leastCoherence);
        Value unevenness =
            evenness::unevennessOf(math, in[1], math.get(weightsInRow));
        return Values{tinyCount, math.mul(in[5], unevenness),
                      math.mul(coherence, unevenness)};
      });
}

void Profiler::allocateParts(bool isPacked) {
  auto axesOf = [&](int part) {
    return part < TinyCount ? columns : AxisNumbers();
  };
  SmallVector<int64_t> starts{0};
  for (int part : llvm::seq<int>(PartCount))
    starts.push_back(starts.back() + statistics.elementsOf(axesOf(part)));
  Value buffer =
      isPacked
          ? ops::PackedOp::create(
                builder, bufferOf(view.computeType()),
                weights.buffer.getDefiningOp<ops::BufferOp>().getPosition(),
                starts.back())
          : statistics.allocate(starts.back());
  for (int part : llvm::seq<int>(PartCount))
    profile.parts.emplace_back(statistics.arrayIn(buffer, axesOf(part))).base =
        starts[part];
}

FilterProfile Profiler::build() {
  // A pack is one step, so a single task would have to make it. A filter that
  // comes with each call is therefore profiled by steps that all cores share,
  // unless the steps run again for each image.
  bool isPacked = weights.buffer.getDefiningOp<ops::BufferOp>().getConstant() ||
                  !builder.getBlock()->getOps<ops::InstanceOp>().empty();
  allocateParts(isPacked);
  OpBuilder::InsertionGuard guard(builder);
  if (isPacked)
    openStep(builder, 1, 0, profile[Usual].buffer);
  findUsualWeights();
  Rows measured = measureRows();
  Access inverseMeans = spread(measured.inverseMeans, rows);
  judgeRows(measured, inverseMeans, findScales(inverseMeans));
  return profile;
}

FilterProfile FilterProfile::from(ArrayRef<Access> inputs) {
  FilterProfile profile{llvm::to_vector<0>(inputs.take_front(PartCount))};
  // Splitting a summed axis cuts off every input, also one that lacks the axis.
  for (Access &part : profile.parts)
    llvm::erase_if(part.dims, [](const Dim &dim) { return dim.stride.is(0); });
  return profile;
}

FilterProfile profileFilter(IndexBuilder &builder, const Form &form) {
  FilterProfile profile = Profiler(builder, form).build();
  // The parts lose the axes that only the view of the weights has.
  for (Access &part : profile.parts)
    for (Dim &dim : part.dims)
      dim.coefficients.truncate(form.rank());
  return profile;
}

} // namespace opsmith::codegen
