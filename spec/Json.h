// JSON as it was written: numbers keep their text and objects their repeated
// keys, which nlohmann's own tree would lose.
#pragma once

#include "spec/Wording.h"

#include <cstdint>

namespace llvm::json {
class OStream;
} // namespace llvm::json

namespace opsmith {

struct Json {
  enum class Kind : uint8_t { Null, Bool, Number, String, Array, Object };

  Kind kind = Kind::Null;
  /// Of anything but an array or object.
  std::string text;
  /// The key that it has in an object.
  std::string key;
  std::vector<Json> items;

  /// Accepts comments and a byte-order mark. Throws a Refusal.
  static Json parse(std::string_view text);

  /// Whether it is null, "" or [].
  bool isBlank() const;
  /// An object's member, even a blank one, or null.
  const Json *member(std::string_view name) const;
  /// An object's member, or null if it is missing or blank.
  const Json *find(std::string_view name) const;

  // The rest refuse a value of another kind, calling it `field`.

  [[noreturn]] void refuseAs(std::string_view field,
                             std::string_view expected) const;
  /// An object whose keys are among `valid`, and not repeated. `what` says what
  /// a key stands for.
  void expectKeys(std::string_view field, std::string_view what,
                  const Names &valid) const;
  const std::vector<Json> &asArray(std::string_view field) const;
  const std::string &asString(std::string_view field) const;
  /// The position in `words` of a string, in any letter case.
  size_t asChoice(std::string_view field, const Names &words) const;
  bool asBool(std::string_view field) const;
  double asNumber(std::string_view field) const;
  int64_t asInteger(std::string_view field, int64_t least, int64_t most) const;
};

/// Adds a member whose value is JSON already.
void writeRaw(llvm::json::OStream &out, std::string_view key,
              std::string_view json);

/// The stream's own way would take the decimal mark from the host's locale.
void writeNumber(llvm::json::OStream &out, std::string_view key, double value);

} // namespace opsmith
