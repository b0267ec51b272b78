// Spec to JSON.
#include "spec/Json.h"
#include "spec/Spec.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace opsmith {

using llvm::json::OStream;

static void writeUnlessEmpty(OStream &out, llvm::StringRef key,
                             const Integers &list) {
  if (!list.empty())
    out.attribute(key, list);
}

static void writeFields(OStream &out, const OutputSpec &output) {
  if (output.strides)
    out.attribute("strides", *output.strides);
  writeUnlessEmpty(out, "order", output.nesting.order);
  writeUnlessEmpty(out, "gaps", output.nesting.gaps);
}

static void writeFields(OStream &out, const InputSpec &input) {
  out.attribute("shape", input.shape);
  out.attribute("dtype", llvm::StringRef(input.dtype->name));
  writeFields(out, OutputSpec{input, input.strides, input.nesting});
  writeUnlessEmpty(out, "typical", input.typical);
  if (input.constant)
    out.attribute("constant", true);
}

template <typename Tensor>
static void writeSlots(OStream &out, const std::vector<SlotInfo> &slots,
                       const std::vector<Tensor> &tensors) {
  for (const SlotInfo &slot : slots) {
    auto first = std::ranges::find(tensors, slot.name, &Tensor::slot);
    if (first == tensors.end())
      continue;
    auto writeOne = [&](const Tensor &tensor) {
      out.object([&] { writeFields(out, tensor); });
    };
    out.attributeBegin(slot.name);
    if (slot.listLength)
      out.array([&] { std::for_each_n(first, slot.listLength, writeOne); });
    else
      writeOne(*first);
    out.attributeEnd();
  }
}

static void writeAttrs(OStream &out, const Spec &spec) {
  for (const AttrInfo &info : spec.op->attrs) {
    auto found = spec.attrs.find(info.name);
    if (found == spec.attrs.end())
      continue;
    const auto *text = std::get_if<std::string>(&found->second);
    if (info.kind == AttrInfo::Kind::Element && llvm::isDigit(text->back()))
      writeRaw(out, info.name, *text);
    else if (const auto *number = std::get_if<double>(&found->second))
      writeNumber(out, info.name, *number);
    else
      std::visit([&](const auto &value) { out.attribute(info.name, value); },
                 found->second);
  }
}

std::string toJson(const Spec &spec) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  OStream out(stream);
  out.object([&] {
    out.attribute("op", llvm::StringRef(spec.op->name));
    if (spec.name != spec.op->name)
      out.attribute("name", spec.name);
    out.attributeObject("inputs",
                        [&] { writeSlots(out, spec.op->inputs, spec.inputs); });
    out.attributeObject("attrs", [&] { writeAttrs(out, spec); });
    out.attributeObject(
        "outputs", [&] { writeSlots(out, spec.op->outputs, spec.outputs); });
    out.attributeObject("options", [&] {
      out.attribute("math",
                    llvm::StringRef(mathNames[size_t(spec.options.math)]));
      if (!spec.options.schedule.empty())
        out.attribute("schedule", spec.options.schedule);
    });
  });
  return text;
}

} // namespace opsmith
