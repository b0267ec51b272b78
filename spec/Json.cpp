#include "spec/Json.h"

#include "spec/Number.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/JSON.h"

#include <array>
#include <charconv>

namespace opsmith {

bool Json::isBlank() const {
  return kind != Kind::Object &&
         (kind == Kind::Null || (text.empty() && items.empty()));
}

const Json *Json::member(std::string_view name) const {
  auto found = std::ranges::find(items, name, &Json::key);
  return found == items.end() ? nullptr : &*found;
}

const Json *Json::find(std::string_view name) const {
  const Json *found = member(name);
  return found && !found->isBlank() ? found : nullptr;
}

static std::string describe(const Json &value) {
  switch (value.kind) {
  case Json::Kind::Object:
    return "an object";
  case Json::Kind::Array:
    return concat("a list of ", value.items.size());
  case Json::Kind::String:
    return concat('"', excerpt(value.text), '"');
  default:
    return excerpt(value.text);
  }
}

void Json::refuseAs(std::string_view field, std::string_view expected) const {
  refuse(field, " is ", describe(*this), ", but must be ", expected);
}

void Json::expectKeys(std::string_view field, std::string_view what,
                      const Names &valid) const {
  if (kind != Kind::Object)
    refuseAs(field, "an object");
  for (const Json &item : items) {
    if (!llvm::is_contained(valid, item.key))
      refuseUnknown(what, item.key, valid);
    if (member(item.key) != &item)
      refuse('"', item.key, "\" is repeated in ", field);
  }
}

const std::vector<Json> &Json::asArray(std::string_view field) const {
  if (kind != Kind::Array)
    refuseAs(field, "a list");
  return items;
}

const std::string &Json::asString(std::string_view field) const {
  if (kind != Kind::String)
    refuseAs(field, "a string");
  return text;
}

size_t Json::asChoice(std::string_view field, const Names &words) const {
  llvm::StringRef given = asString(field);
  for (auto [position, word] : llvm::enumerate(words))
    if (given.equals_insensitive(word))
      return position;
  refuseUnknown(field, text, words);
}

bool Json::asBool(std::string_view field) const {
  if (kind != Kind::Bool)
    refuseAs(field, "true or false");
  return text == "true";
}

double Json::asNumber(std::string_view field) const {
  if (kind != Kind::Number)
    refuseAs(field, "a number");
  return toElement(field, text, findDType("float64")).bitsToDouble();
}

int64_t Json::asInteger(std::string_view field, int64_t least,
                        int64_t most) const {
  std::optional<int64_t> value =
      kind == Kind::Number ? toWholeNumber(text) : std::nullopt;
  if (!value || *value < least || *value > most)
    refuseAs(field, concat("a whole number from ", least, " to ", most));
  return *value;
}

void writeRaw(llvm::json::OStream &out, std::string_view key,
              std::string_view json) {
  out.attributeBegin(key);
  out.rawValue(json);
  out.attributeEnd();
}

void writeNumber(llvm::json::OStream &out, std::string_view key, double value) {
  std::array<char, 32> text;
  char *end = std::to_chars(text.begin(), text.end(), value).ptr;
  writeRaw(out, key, {text.data(), end});
}

} // namespace opsmith
