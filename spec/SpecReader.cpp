// JSON to Spec, driven by the op table.
#include "spec/Json.h"
#include "spec/Limits.h"
#include "spec/Spec.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace opsmith {

static Integers readIntegers(const Json &list, std::string_view field,
                             int64_t least, int64_t most) {
  // XShape has one axis more than its tensor.
  if (std::ssize(list.asArray(field)) > limits::rank + 1)
    refuse(field, " has ", list.items.size(), " values, but the rank limit is ",
           limits::rank);
  Integers values;
  for (const Json &item : list.items)
    values.push_back(
        item.kind == Json::Kind::Null && least == openExtent
            ? openExtent
            : item.asInteger(concat(field, '[', values.size(), ']'), least,
                             most));
  return values;
}

static std::optional<Integers> readStrides(const Json &tensor,
                                           const std::string &label) {
  const Json *strides = tensor.find("strides");
  if (!strides)
    return std::nullopt;
  return readIntegers(*strides, label + ".strides", -INT64_MAX, INT64_MAX);
}

/// Empty if `key` is absent.
static Integers readNaturals(const Json &tensor, const std::string &label,
                             std::string_view key) {
  const Json *list = tensor.find(key);
  return list ? readIntegers(*list, concat(label, '.', key), 0, INT64_MAX)
              : Integers();
}

static Nesting readNesting(const Json &tensor, const std::string &label) {
  return {readNaturals(tensor, label, "order"),
          readNaturals(tensor, label, "gaps")};
}

static InputSpec readInput(const Json &tensor, const TensorName &name) {
  std::string label = name.label();
  if (tensor.kind != Json::Kind::Object)
    tensor.refuseAs(label, R"(an object such as {"shape": [2, 3]})");
  tensor.expectKeys(
      label, label + " key",
      {"shape", "dtype", "strides", "constant", "order", "gaps", "typical"});
  const Json *shape = tensor.member("shape");
  if (!shape)
    refuse(label, " has no \"shape\"");
  const Json *dtype = tensor.find("dtype");
  const Json *constant = tensor.find("constant");
  std::string_view dtypeName = "float32";
  if (dtype)
    dtypeName = dtype->asString(label + ".dtype");
  return {name,
          readIntegers(*shape, label + ".shape", openExtent, INT64_MAX),
          withContext(label, [&] { return &findDType(dtypeName); }),
          readStrides(tensor, label),
          constant && constant->asBool(label + ".constant"),
          readNesting(tensor, label),
          readNaturals(tensor, label, "typical")};
}

static std::vector<TensorName> tensorsOf(const SlotInfo &slot) {
  if (!slot.listLength)
    return {{std::string(slot.name)}};
  std::vector<TensorName> names;
  names.reserve(slot.listLength);
  for (int64_t index = 0; index < slot.listLength; ++index)
    names.push_back({std::string(slot.name), index});
  return names;
}

/// The part of a slot's `value` that describes the tensor `name`.
static const Json *partFor(const Json &value, const SlotInfo &slot,
                           const TensorName &name) {
  if (!name.listIndex)
    return &value;
  if (value.kind != Json::Kind::Array ||
      std::ssize(value.items) != slot.listLength)
    value.refuseAs(slot.name, concat("a list of ", slot.listLength));
  return &value.items[*name.listIndex];
}

static void readInputs(const Json *inputs, Spec &spec) {
  if (inputs)
    inputs->expectKeys("inputs", "input", namesOf(spec.op->inputs));
  for (const SlotInfo &slot : spec.op->inputs) {
    if (const Json *value = inputs ? inputs->find(slot.name) : nullptr)
      for (const TensorName &name : tensorsOf(slot))
        spec.inputs.push_back(readInput(*partFor(*value, slot, name), name));
    else if (!slot.optional)
      refuse('"', slot.name, "\" is missing from inputs");
  }
}

static OutputSpec readOutput(const Json &value, const SlotInfo &slot,
                             const TensorName &name) {
  auto saysNothing = [](const Json &part) {
    return part.isBlank() ||
           (part.kind == Json::Kind::Object && part.items.empty());
  };
  if (saysNothing(value) || saysNothing(*partFor(value, slot, name)))
    return {name};
  const Json &tensor = *partFor(value, slot, name);
  tensor.expectKeys(name.label(), name.label() + " key",
                    {"strides", "order", "gaps"});
  return {name, readStrides(tensor, name.label()),
          readNesting(tensor, name.label())};
}

/// Brings each way to write `outputs` to an object with the wanted names.
static Json wantedOutputs(const Json *outputs, const Spec &spec) {
  if (outputs && outputs->kind == Json::Kind::Object && !outputs->items.empty())
    return *outputs;
  Json wanted{Json::Kind::Object};
  if (outputs && outputs->kind != Json::Kind::Object) {
    for (const Json &name : outputs->asArray("outputs"))
      wanted.items.push_back({.key = name.asString("an item of outputs")});
    return wanted;
  }
  for (const SlotInfo &slot : spec.op->outputs)
    if (!slot.optional && (slot.needs.empty() || spec.findInput(slot.needs)))
      wanted.items.push_back({.key = std::string(slot.name)});
  return wanted;
}

static void readOutputs(const Json *outputs, Spec &spec) {
  Json wanted = wantedOutputs(outputs, spec);
  wanted.expectKeys("outputs", "output", namesOf(spec.op->outputs));
  for (const SlotInfo &slot : spec.op->outputs) {
    const Json *value = wanted.member(slot.name);
    if (!value)
      continue;
    if (!slot.needs.empty() && !spec.findInput(slot.needs))
      refuse("the output ", slot.name, " needs the input ", slot.needs);
    for (const TensorName &name : tensorsOf(slot))
      spec.outputs.push_back(readOutput(*value, slot, name));
  }
}

static Integers readPerAxis(const Json &value, const AttrInfo &info,
                            size_t axes) {
  Integers values =
      value.kind == Json::Kind::Array
          ? readIntegers(value, info.name, info.least, info.most)
          : Integers(axes, value.asInteger(info.name, info.least, info.most));
  bool isPads = info.kind == AttrInfo::Kind::Pads;
  if (isPads && values.size() == 2 * axes)
    return values;
  if (values.size() != axes)
    refuse(info.name, " is ", formatList(values), ", but must be a number or ",
           "a list of ", axes, ", one for each spatial axis",
           isPads
               ? concat(", or of ", 2 * axes, ", a begin and an end for each")
               : "");
  if (!isPads)
    return values;
  Integers pairs;
  for (int64_t pad : values)
    pairs.insert(pairs.end(), 2, pad);
  return pairs;
}

static std::string readElement(const Json &value, std::string_view field) {
  if (value.kind == Json::Kind::Number)
    return value.text;
  if (value.kind == Json::Kind::Bool)
    return value.asBool(field) ? "1" : "0";
  const Names words = {"inf", "-inf", "nan"};
  if (value.kind == Json::Kind::String)
    for (std::string_view word : words)
      if (llvm::StringRef(value.text).equals_insensitive(word))
        return std::string(word);
  value.refuseAs(field, R"(a number, "inf", "-inf" or "nan")");
}

static AttrValue readAttr(const Json &value, const AttrInfo &info,
                          const OpInfo &op) {
  switch (info.kind) {
  case AttrInfo::Kind::Bool:
    return value.asBool(info.name);
  case AttrInfo::Kind::Integer:
    return value.asInteger(info.name, info.least, info.most);
  case AttrInfo::Kind::Number:
    return value.asNumber(info.name);
  case AttrInfo::Kind::Word:
    return std::string(info.words[value.asChoice(info.name, info.words)]);
  case AttrInfo::Kind::PerAxis:
  case AttrInfo::Kind::Pads:
    return readPerAxis(value, info, op.spatialAxes);
  case AttrInfo::Kind::Axes:
    return readIntegers(value, info.name, info.least, info.most);
  case AttrInfo::Kind::Element:
    return readElement(value, info.name);
  }
  llvm_unreachable("every kind returns");
}

static void readAttrs(const Json *attrs, Spec &spec) {
  const OpInfo &op = *spec.op;
  if (attrs)
    attrs->expectKeys("attrs", "attribute", namesOf(op.attrs));
  for (const AttrInfo &info : op.attrs) {
    const Json *value = attrs ? attrs->member(info.name) : nullptr;
    // The one list that is not absent when empty: the axes of rank 0.
    if (value && (!value->isBlank() || info.kind == AttrInfo::Kind::Axes))
      spec.attrs.emplace(info.name, readAttr(*value, info, op));
    else if (!info.defaultValue.empty())
      spec.attrs.emplace(info.name,
                         readAttr(Json::parse(info.defaultValue), info, op));
    else if (info.required)
      refuse('"', info.name, "\" is missing from attrs\n  ", info.meaning);
  }
  if (const auto *megabytes = spec.findAttr<int64_t>("workspace_size_MB"))
    spec.options.workspaceBytes = *megabytes << 20;
}

static void readOptions(const Json *options, Spec &spec) {
  if (!options)
    return;
  options->expectKeys("options", "option", {"math", "schedule"});
  if (const Json *math = options->find("math"))
    spec.options.math = Math(
        math->asChoice("options.math", {mathNames.begin(), mathNames.end()}));
  if (const Json *schedule = options->find("schedule"))
    spec.setSchedule(schedule->asString("options.schedule"));
}

Spec readSpec(const Json &object) {
  object.expectKeys("the spec", "key",
                    {"op", "name", "inputs", "attrs", "outputs", "options"});
  const Json *op = object.find("op");
  if (!op)
    refuse("the spec has no \"op\"; `opsmith ops` lists them");
  Spec spec;
  spec.op = &findOp(op->asString("op"));
  const Json *name = object.find("name");
  spec.name = name ? name->asString("name") : std::string(spec.op->name);
  withContext(spec.op->name, [&] {
    readInputs(object.find("inputs"), spec);
    readAttrs(object.find("attrs"), spec);
    readOutputs(object.find("outputs"), spec);
    readOptions(object.find("options"), spec);
  });
  return spec;
}

std::vector<Spec> parseSpecs(std::string_view text) {
  Json root = Json::parse(text);
  if (root.kind != Json::Kind::Array)
    return {readSpec(root)};
  if (root.items.empty())
    refuse("the list of specs is empty");
  std::vector<Spec> specs;
  specs.reserve(root.items.size());
  for (const Json &item : root.items)
    specs.push_back(withContext(concat("spec ", specs.size() + 1),
                                [&] { return readSpec(item); }));
  return specs;
}

Spec parseSpec(std::string_view text) {
  std::vector<Spec> specs = parseSpecs(text);
  if (specs.size() != 1)
    refuse("one spec is needed here, but the list has ", specs.size());
  return std::move(specs.front());
}

} // namespace opsmith
