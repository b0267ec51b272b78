#include "compiler/Explain.h"

#include "codegen/gpu/Boxes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace opsmith {

using codegen::Axis;
using codegen::Form;

/// Lists the axes for which `sizeOf` gives a size, as in "h 8, w 64".
static void
listAxes(raw_ostream &text, StringRef label, const Form &form,
         function_ref<std::optional<int64_t>(const Axis &)> sizeOf) {
  SmallVector<std::string> parts;
  for (const Axis &axis : form.axes)
    if (std::optional<int64_t> size = sizeOf(axis))
      parts.push_back(axis.name.str() + " " +
                      (*size < 0 ? "open" : std::to_string(*size)));
  if (!parts.empty())
    text << "  " << llvm::left_justify(label, 12) << llvm::join(parts, ", ")
         << "\n";
}

static void explain(raw_ostream &text, const Form &form) {
  auto when = [](bool holds, int64_t size) {
    return holds ? std::optional(size) : std::nullopt;
  };
  text << (!form.combiner                        ? "move"
           : form.usesToomCook()                 ? "Toom-Cook sum"
           : codegen::gpu::usesTensorCores(form) ? "tensor-core sum"
                                                 : "direct sum")
       << " in vectors of " << form.width << "\n";
  listAxes(text, "parallel", form, [&](const Axis &axis) {
    return when(!axis.summed, axis.extent.constantOr(-1));
  });
  listAxes(text, "summed", form, [&](const Axis &axis) {
    return when(axis.summed, axis.extent.constantOr(-1));
  });
  listAxes(text, "transforms", form, [&](const Axis &axis) {
    return when(axis.toomCook, axis.toomCook);
  });
  listAxes(text, "task", form,
           [&](const Axis &axis) { return when(axis.task, axis.task); });
  listAxes(text, "block", form,
           [&](const Axis &axis) { return when(axis.block, axis.block); });
  listAxes(text, "registers", form, [&](const Axis &axis) {
    return when(axis.inRegisters() && !axis.inLanes(), axis.registers);
  });
  listAxes(text, "lanes", form, [&](const Axis &axis) {
    return when(axis.inLanes(), axis.registers);
  });
}

std::string explainForms(func::FuncOp kernel) {
  std::string result;
  llvm::raw_string_ostream text(result);
  SmallVector<Attribute> schedules;
  codegen::rewriteForms(kernel, [&](ops::IndexBuilder &builder, Form &form) {
    schedules.push_back(form.scheduleAttr(builder.getContext()));
    text << "step " << schedules.size() << ": ";
    explain(text, form);
    return false;
  });
  text << "schedule: " << ArrayAttr::get(kernel.getContext(), schedules)
       << "\n";
  return result;
}

} // namespace opsmith
