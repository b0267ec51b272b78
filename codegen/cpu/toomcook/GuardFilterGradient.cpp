// The guard of a filter's gradient. Each result sums over all positions, so
// one verdict holds for the whole call. It allows Toom-Cook if one input is
// even in every channel, and every channel of the other is spread over more
// positions than the first has tiny elements.
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/toomcook/Guard.h"
#include "dialect/Extents.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_GUARDFILTERGRADIENTS
#include "codegen/cpu/Passes.h.inc"

using enum ops::Combiner;
using Values = Statistics::Values;

/// The largest error that tests find, in units of `errorOverAllowance`, where
/// one input has an L2 norm of 1 and the other an L4 norm of 1.
static constexpr double errorOfNorms = 1.5;

namespace {

/// The sums over each channel of an input. All but the first two are over all
/// its elements, and the powers are of magnitudes over the inner mean.
enum Sum : uint8_t {
  InnerMean,
  InnerCount,
  Count,
  Tiny,
  Uneven,
  Squares,
  FourthPowers,
  Fractions,
  SumCount
};

/// The worst of all channels of an input.
enum Verdict : uint8_t {
  Concentration, ///< The L2 norm over the L1 norm of the inner elements.
  TinyCount,
  Peak, ///< The L4 norm, times the unevenness.
  IsInteger,
  VerdictCount
};

} // namespace

/// Whether the index moves with the position, and can leave some tap's sum.
static bool isWindow(const Form &form, const Dim &dim) {
  auto isSummed = [&](int axis) { return form.axes[axis].summed; };
  return dim.isChecked() || (llvm::any_of(dim.axes(), isSummed) &&
                             !llvm::all_of(dim.axes(), isSummed));
}

/// Returns a form over the elements of the second input. Its first access has
/// them all, and its second only the inner ones, which every tap multiplies.
static Form elementsOfSecond(const Form &form) {
  Form elements{form.axes, Add, {form.ins[1], form.ins[1]}};
  for (Dim dim : form.ins[0].dims) {
    if (!dim.isChecked())
      continue;
    for (int axis : dim.axes())
      if (!form.axes[axis].summed)
        dim.size = dim.size - (form.axes[axis].extent - 1) *
                                  std::exchange(dim.coefficients[axis], 0);
    dim.stride = 0;
    elements.ins[1].dims.push_back(dim);
  }
  return elements;
}

/// The same for the first input, whose windows get an axis each. With a stride,
/// no element is seen by every tap, and `hasInner` becomes false.
static Form elementsOfWindows(const Form &form, bool &hasInner) {
  Form elements{form.axes, Add, {form.ins[0], form.ins[0]}};
  for (auto [number, window] : llvm::enumerate(form.ins[0].dims)) {
    if (!isWindow(form, window))
      continue;
    Index firstInner = window.offset, pastInner = window.offset + 1;
    for (int axis : window.axes()) {
      int64_t step = window.coefficients[axis];
      (form.axes[axis].summed ? pastInner : firstInner) +=
          (form.axes[axis].extent - 1) * step;
      hasInner &= !form.axes[axis].summed || step == 1;
    }
    giveOwnAxis(elements, number);
    Dim inner = elements.ins[1].dims[number];
    inner.offset = 0 - firstInner;
    inner.size = pastInner - firstInner;
    inner.stride = 0;
    inner.checksLow = inner.checksHigh = true;
    elements.ins[1].dims.push_back(inner);
  }
  return elements;
}

static AxisNumbers channelsOf(const Form &elements) {
  return axesWhere(elements, [&](int axis) {
    return !elements.axes[axis].summed && elements.ins[0].uses(axis);
  });
}

/// Builds a step that fills `elements.outs`. A task takes whole channels.
static void sumChannels(IndexBuilder &builder, Form elements) {
  constexpr int64_t elementsPerNanosecond = 2;
  OpBuilder::InsertionGuard guard(builder);
  Index perTask = 1;
  for (auto [number, axis] : llvm::enumerate(elements.axes)) {
    const Access &all = elements.ins[0];
    if (!all.uses(int(number)))
      continue;
    axis.task =
        all.strideAlong(int(number)) == 1 ? lineBytes / all.elementBytes() : 1;
    perTask *= axis.summed ? typicalValue(axis.extent) : axis.task;
  }
  elements.nanoseconds = 1 + perTask.constant() / elementsPerNanosecond;
  openTasks(builder, elements);

  Statistics statistics(builder, elements);
  ArrayRef<Access> sums = elements.outs;
  auto [inner, innerCount] =
      statistics.find<2>(Add, elements.ins[1], channelsOf(elements),
                         [](Arithmetic &math, ValueRange in) {
                           return Values{math.abs(in[0]), math.get(1)};
                         });
  statistics.combine(Add, {inner, innerCount}, sums.take_front(Count),
                     [](Arithmetic &math, ValueRange in) {
                       Value mean = math.div(in[0], math.atLeast(in[1], 1));
                       return Values{math.add(mean, math.leastNormal()), in[1]};
                     });
  statistics.combine(
      Add, {elements.ins[0], sums[InnerMean]}, sums.drop_front(Count),
      [](Arithmetic &math, ValueRange in) {
        Value magnitude = math.abs(in[0]);
        Value relative = math.div(magnitude, in[1]);
        auto [tiny, uneven] = evenness::termsOf(math, relative, 1);
        Value square = math.mul(relative, relative);
        return Values{math.get(1),
                      tiny,
                      uneven,
                      square,
                      math.mul(square, square),
                      fractionOf(math, magnitude)};
      });
}

/// A channel of zeros gives exact results, so it counts for nothing.
static Values judgeChannel(Arithmetic &math, ValueRange sums) {
  Values verdicts(VerdictCount);
  verdicts[Concentration] =
      math.div(math.sqrt(sums[Squares]), sums[InnerCount]);
  verdicts[TinyCount] = evenness::tinyCountOf(math, sums[Tiny]);
  Value l4 = math.sqrt(math.sqrt(sums[FourthPowers]));
  verdicts[Peak] =
      math.mul(l4, evenness::unevennessOf(math, sums[Uneven], sums[Count]));
  verdicts[IsInteger] = math.ifLess(0.0, sums[Fractions], 0.0, 1);
  for (Value &verdict : verdicts)
    verdict =
        math.ifLess(sums[InnerMean], largestSafeMean,
                    math.ifAtMost(sums[Squares], 0.0, 0.0, verdict), INFINITY);
  return verdicts;
}

/// Whether `spread` and `even` are as the head of this file asks: 1 or 0.
static Value allows(Arithmetic &math, ValueRange spread, ValueRange even,
                    double error) {
  Value needed =
      math.fma(even[Peak], error * errorOfNorms, math.sqrt(even[TinyCount]));
  return math.ifAtMost(math.mul(needed, spread[Concentration]), 1, 1, 0.0);
}

static bool guardFilterGradient(IndexBuilder &builder, Form &form) {
  if (!form.usesToomCook() || !form.findsFilter)
    return false;
  Type element = form.computeType();
  bool windowsHaveInner = true;
  std::array inputs{elementsOfWindows(form, windowsHaveInner),
                    elementsOfSecond(form)};
  for (Form &input : inputs) {
    input.unschedule();
    input.width = form.width;
    input.outs = {{nullptr, element}};
    Statistics statistics(builder, input);
    int64_t size = statistics.elementsOf(channelsOf(input));
    input.outs.assign(SumCount,
                      statistics.arrayIn(statistics.allocate(SumCount * size),
                                         channelsOf(input)));
    for (auto [number, sums] : llvm::enumerate(input.outs))
      sums.base = int64_t(number) * size;
    sumChannels(builder, input);
  }

  Form direct = form;
  direct.unschedule();
  Statistics statistics(builder, form);
  form.gate = statistics.allocate(1);
  direct.gate = statistics.allocate(1);
  {
    OpBuilder::InsertionGuard guard(builder);
    openStep(builder, 1, 0);
    SmallVector<Access, 0> verdicts;
    for (const Form &input : inputs)
      llvm::append_range(
          verdicts, Statistics(builder, input)
                        .find<VerdictCount>(Max, input.outs, {}, judgeChannel));
    PointForm points(form);
    statistics.combine(
        Add, verdicts, {{form.gate, element}, {direct.gate, element}},
        [&](Arithmetic &math, ValueRange in) {
          ValueRange windows = in.take_front(VerdictCount),
                     second = in.drop_front(VerdictCount);
          Value isSafe = allows(
              math, second, windows,
              errorOverAllowance(points, tapSide, positionSide, windowSide));
          if (windowsHaveInner)
            isSafe = math.max(
                isSafe, allows(math, windows, second,
                               errorOverAllowance(points, tapSide, windowSide,
                                                  positionSide)));
          // Two channels of integers must give exact sums.
          isSafe =
              math.ifLess(0.0, math.mul(windows[IsInteger], second[IsInteger]),
                          0.0, isSafe);
          return Values{isSafe, math.sub(1, isSafe)};
        });
  }
  form.build(builder);
  return direct.build(builder);
}

namespace {
struct GuardFilterGradients
    : impl::GuardFilterGradientsBase<GuardFilterGradients> {
  void runOnOperation() override {
    rewriteForms(getOperation(), guardFilterGradient);
  }
};
} // namespace

} // namespace opsmith::codegen
