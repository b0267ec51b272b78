#include "compiler/schedule/cpu/Check.h"

#include "codegen/cpu/toomcook/Windows.h"
#include "codegen/passes/AlignPhases.h"

using namespace mlir;

namespace opsmith::schedule {

using codegen::Access;
using codegen::Axis;
using codegen::Dim;
using codegen::Form;
using codegen::Index;

static constexpr int64_t mostVectors = 1024, mostCopyElements = 1 << 26;

static std::optional<std::string> findTileFault(const Form &form) {
  Index lanes = 1, rows = 1;
  for (const Axis &axis : form.axes) {
    (axis.inLanes() || !form.combiner ? lanes : rows) *= axis.registers;
    if (axis.task % axis.registers != 0 || axis.block % axis.registers != 0)
      return aboutAxis(axis, "has a task or block that is no multiple of its "
                             "registers, " +
                                 Twine(axis.registers));
    if (axis.inLanes() && !form.combiner)
      return aboutAxis(axis, "is in the lanes, but a move has its output's");
  }
  Index vectors = rows * ceilDiv(lanes, form.width);
  if (vectors.constant() > mostVectors)
    return ("registers take " + Twine(vectors.constant()) +
            " vectors, but the most is " + Twine(mostVectors))
        .str();
  if (form.ins.size() == 2)
    for (const Dim &dim : form.ins[1].dims)
      if (dim.isChecked() && !form.isSkippable(dim))
        return aboutAxis(form.axes[dim.axes().front()],
                         "has phases with unequal taps, so both must be loops, "
                         "or both whole in registers and not in the lanes");
  return std::nullopt;
}

static std::optional<std::string> findCopyFault(Form &form) {
  bool adds = form.combiner == ops::Combiner::Fma ||
              form.combiner == ops::Combiner::Add;
  bool isChunked = false;
  for (const Axis &axis : form.axes) {
    isChunked |= axis.summed && axis.block;
    if (!adds && axis.summed && (axis.task || axis.block || axis.inLanes()))
      return aboutAxis(axis, "is cut, which only a sum allows");
  }
  for (Access *access : form.accesses()) {
    if (!access->staged && !(isChunked && form.isOutput(*access)))
      continue;
    // The copy of an input has zeros for padding.
    if (!adds && (!form.combiner || form.isInput(*access)))
      return "staged is set, which only a sum allows";
    Index elements = 1;
    for (auto [number, axis] : llvm::enumerate(form.axes))
      if (access->uses(int(number)))
        elements *= std::min({axis.extent.upperBound(),
                              axis.task ? axis.task : INT64_MAX,
                              axis.block ? axis.block : INT64_MAX});
    if (elements.constant() > mostCopyElements)
      return ("a staged block has more than " + Twine(mostCopyElements) +
              " points; give each long or open axis a task or block")
          .str();
  }
  auto weights = form.ins.size() == 2
                     ? form.ins[1].buffer.getDefiningOp<ops::BufferOp>()
                     : nullptr;
  if (form.packed && (!weights || !weights.getWeights()))
    return "packed is set, but rhs is no filter";
  return std::nullopt;
}

static std::optional<std::string> findToomCookFault(Form &form) {
  std::optional<codegen::WindowRoles> roles = codegen::findWindowRoles(form);
  if (!roles || form.pairs)
    return "toom_cook is set, but the step has no window over channels, or has "
           "pairs";
  SmallVector<bool, 16> isTransformed(form.rank());
  for (const codegen::Slide &slide : roles->slides) {
    const Axis &position = form.axes[slide.position],
               &tap = form.axes[slide.tap];
    if (!position.toomCook && !tap.toomCook)
      continue;
    if (std::min(position.toomCook, tap.toomCook) < 2 ||
        position.toomCook + tap.toomCook - 1 > codegen::mostToomCookPoints)
      return aboutAxis(
          position,
          "and its taps each need a toom_cook of at least 2, and at most " +
              Twine(codegen::mostToomCookPoints + 1) + " together");
    int64_t unit = position.toomCook * slide.dilation;
    if (position.task % unit != 0 || position.block % unit != 0 || tap.task ||
        tap.block)
      return aboutAxis(position, "must be cut in multiples of " + Twine(unit) +
                                     ", and its taps not at all");
    isTransformed[slide.position] = isTransformed[slide.tap] = true;
  }
  Index sums = 1;
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    bool isLane = int(number) == roles->laneChannel;
    if (axis.toomCook && !isTransformed[number])
      return aboutAxis(
          axis, "has a toom_cook, but is no position or tap of a window");
    if (axis.inLanes() != isLane ||
        (isLane &&
         (axis.registers % form.width != 0 || axis.task % axis.registers != 0 ||
          axis.block % axis.registers != 0)))
      return aboutAxis(
          form.axes[roles->laneChannel],
          "must be the one lane axis, in whole vectors and whole tiles");
    if (int(number) == roles->windowChannel &&
        (axis.task == 1 || axis.block == 1))
      return aboutAxis(
          axis,
          "goes in the lanes of the transforms, so it cannot be cut to 1");
    if (Form trial = form;
        axis.aligned && (axis.task || !codegen::skewPhase(trial, int(number))))
      return aboutAxis(
          axis, "is aligned, but padding does not cut off half its phases");
    sums *= axis.registers;
  }
  if (sums.constant() > mostVectors)
    return ("registers hold " + Twine(sums.constant()) +
            " sums, but the most is " + Twine(mostVectors))
        .str();
  if (std::exchange(form.packed, false) && roles->findsFilter &&
      llvm::any_of(form.axes,
                   [](const Axis &axis) { return !axis.extent.isConstant(); }))
    return "packed is set, but rhs has an open extent";
  for (Access *access : form.accesses())
    access->staged = true;
  return findCopyFault(form);
}

static std::optional<std::string> findIndexedFault(const Form &form) {
  if (form.prefetch)
    return "prefetch is set, but an indexed move has no tiles to fetch for";
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (axis.inRegisters() || (number >= 2 && (axis.task || axis.block)) ||
        form.ins[1].dims[number].coefficients[number] != 1)
      return aboutAxis(axis, "is tiled or reordered, but an indexed move takes "
                             "whole planes in order");
  if (form.matching != ops::Matching::Compare)
    return std::nullopt;
  // A register tile holds a few vectors for each phase and tap.
  constexpr int64_t mostComparisons = 64;
  Index comparisons = 1;
  for (auto [window, stride] :
       llvm::zip(form.indexed.getWindow().asArrayRef(),
                 form.indexed.getStrides().asArrayRef()))
    comparisons *= form.indexed.getScatters()
                       ? int64_t(llvm::alignTo(window, stride))
                       : window;
  if (comparisons.constant() > mostComparisons)
    return ("matching is compare, but each window takes " +
            Twine(comparisons.constant()) + " comparisons, and the most is " +
            Twine(mostComparisons))
        .str();
  return std::nullopt;
}

std::optional<std::string> findFault(Form form, ops::TargetAttr target) {
  if (std::optional<std::string> fault =
          form.indexed ? findIndexedFault(form) : std::nullopt)
    return fault;
  if (form.usesToomCook())
    return findToomCookFault(form);
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (axis.aligned && !codegen::alignPhase(form, int(number)))
      return aboutAxis(axis, "is aligned, but is no phase that padding shifts");
  if (std::optional<std::string> fault = findTileFault(form))
    return fault;
  if (form.pairs && (!target.getBf16Dot() || form.ins.size() != 2 ||
                     !form.ins[0].element.isBF16() || form.width != 16))
    return "pairs is set, but needs a product of bfloat16, a width of 16 and a "
           "target with that dot product";
  if (form.pairs &&
      (form.axes.empty() || !form.axes.back().summed ||
       form.axes.back().registers != 2 || form.axes.back().inLanes()))
    return "pairs is set, but the last axis in order is not summed, with 2 in "
           "registers";
  return findCopyFault(form);
}

} // namespace opsmith::schedule
