// The op table as JSON and as Markdown.
#include "spec/Json.h"
#include "spec/OpTable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using llvm::StringRef;
using llvm::json::OStream;

namespace opsmith {

static StringRef typeName(AttrInfo::Kind kind) {
  static constexpr StringRef names[] = {"bool",     "integer",  "number",
                                        "word",     "per_axis", "pads",
                                        "integers", "element"};
  return names[size_t(kind)];
}

static void writeFields(OStream &out, const SlotInfo &slot) {
  out.attribute("optional", slot.optional);
  out.attribute("list_length", slot.listLength);
  out.attribute("shape_only", slot.shapeOnly);
  out.attribute("weights", slot.isWeights);
  if (!slot.needs.empty())
    out.attribute("needs", StringRef(slot.needs));
}

static void writeFields(OStream &out, const AttrInfo &attr) {
  out.attribute("type", typeName(attr.kind));
  out.attribute("required", attr.required);
  writeRaw(out, "default",
           attr.defaultValue.empty() ? "null" : attr.defaultValue);
  out.attributeArray("words", [&] {
    for (StringRef word : attr.words)
      out.value(word);
  });
}

template <typename Row>
static void writeRows(OStream &out, StringRef key,
                      const std::vector<Row> &rows) {
  out.attributeArray(key, [&] {
    for (const Row &row : rows)
      out.object([&] {
        out.attribute("name", StringRef(row.name));
        out.attribute("meaning", StringRef(row.meaning));
        writeFields(out, row);
      });
  });
}

std::string describeOpsAsJson() {
  std::string text;
  llvm::raw_string_ostream stream(text);
  OStream out(stream);
  out.array([&] {
    for (const OpInfo &op : allOps())
      out.object([&] {
        out.attribute("name", StringRef(op.name));
        out.attribute("summary", StringRef(op.summary));
        writeRaw(out, "example", op.example);
        writeRows(out, "inputs", op.inputs);
        writeRows(out, "outputs", op.outputs);
        writeRows(out, "attrs", op.attrs);
      });
  });
  return text;
}

static std::string listItem(std::string_view name,
                            llvm::ArrayRef<std::string> notes,
                            std::string_view meaning) {
  std::string note = notes.empty() ? "" : " (" + llvm::join(notes, "; ") + ")";
  return concat("- `", name, '`', note, ": ", meaning, '\n');
}

static std::string describeSlots(const std::vector<SlotInfo> &slots,
                                 std::string_view wordForOptional) {
  std::string text;
  for (const SlotInfo &slot : slots) {
    std::vector<std::string> notes;
    if (slot.optional)
      notes.emplace_back(wordForOptional);
    if (slot.listLength)
      notes.push_back(concat("a list of ", slot.listLength));
    if (slot.shapeOnly)
      notes.emplace_back("shape only");
    if (!slot.needs.empty())
      notes.push_back(concat("if ", slot.needs, " is given"));
    text += listItem(slot.name, notes, slot.meaning);
  }
  return text;
}

static std::string describeAttrs(std::span<const AttrInfo> attrs) {
  std::string text;
  for (const AttrInfo &attr : attrs) {
    std::vector<std::string> notes;
    if (attr.required)
      notes.emplace_back("required");
    if (!attr.defaultValue.empty())
      notes.push_back(concat("default ", attr.defaultValue));
    if (!attr.words.empty())
      notes.push_back("one of " + llvm::join(attr.words, ", "));
    text += listItem(attr.name, notes, attr.meaning);
  }
  return text;
}

static std::string describeWith(const OpInfo &op, std::string_view attrs) {
  return concat("## ", op.name, "\n\n", op.summary, "\n\nInputs:\n\n",
                describeSlots(op.inputs, "optional"), "\nOutputs:\n\n",
                describeSlots(op.outputs, "only when asked for"),
                "\nAttributes:", attrs, "\n```json\n", op.example, "```\n");
}

std::string describeOp(const OpInfo &op) {
  return describeWith(op, "\n\n" + describeAttrs(op.attrs));
}

std::string listOps() {
  size_t width = 0;
  for (const OpInfo &op : allOps())
    width = std::max(width, op.name.size());
  std::string lines;
  for (const OpInfo &op : allOps())
    lines.append(op.name)
        .append(width + 2 - op.name.size(), ' ')
        .append(op.summary)
        .append("\n");
  return lines;
}

std::string describeOpsAsMarkdown() {
  std::string text = concat(
      "# Ops\n\n"
      "<!-- Generated from spec/OpTable.cpp. To refresh it, run "
      "frontend-test with OPSMITH_UPDATE_DOCS=1. -->\n\n"
      "Each op's slots, attributes and example, as `opsmith ops OP` prints "
      "them. [specs.md](specs.md) has the format and the formulas. Every op "
      "also takes these attributes:\n\n",
      describeAttrs(commonAttrs()));
  // Many ops share their attributes, which are then listed once.
  std::vector<std::pair<std::string, std::string_view>> listed;
  for (const OpInfo &op : allOps()) {
    std::string attrs = describeAttrs(
        std::span(op.attrs).first(op.attrs.size() - commonAttrs().size()));
    auto first = llvm::find_if(
        listed, [&](const auto &entry) { return entry.first == attrs; });
    text += '\n' + describeWith(op, first == listed.end()
                                        ? "\n\n" + attrs
                                        : concat(" those of [", first->second,
                                                 "](#", first->second, ").\n"));
    listed.emplace_back(std::move(attrs), op.name);
  }
  return text;
}

} // namespace opsmith
