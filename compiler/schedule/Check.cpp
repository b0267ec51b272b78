#include "compiler/schedule/Check.h"

#include "codegen/Phases.h"

using namespace mlir;

namespace opsmith::schedule {

using codegen::Access;
using codegen::Axis;
using codegen::Dim;
using codegen::Form;
using codegen::Index;

static constexpr int64_t mostVectors = 1024, mostCopyElements = 1 << 26;

static std::string aboutAxis(const Axis &axis, const Twine &fault) {
  return ("axis \"" + axis.name.getValue() + "\" " + fault).str();
}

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
    if (!adds)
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

std::optional<std::string> findFault(Form form, ops::TargetAttr target) {
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (axis.aligned && !codegen::alignPhase(form, int(number)))
      return aboutAxis(axis, "is aligned, but is no phase that padding shifts");
  if (std::optional<std::string> fault = findTileFault(form))
    return fault;
  if (form.pairs && !target.getBf16Dot())
    return "pairs is set, but the target has no bfloat16 dot product";
  return findCopyFault(form);
}

} // namespace opsmith::schedule
