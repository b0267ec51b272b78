// Reads the spec files in the source tree.
#pragma once

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <fstream>
#include <sstream>

namespace opsmith::test {

/// `path` is relative to the root of the source tree.
inline std::string readSource(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(OPSMITH_SOURCE_DIR "/" + path).rdbuf();
  return text.str();
}

inline std::string toText(const llvm::json::Value &value) {
  return llvm::formatv("{0}", value);
}

struct Case {
  std::string name, spec;
  /// The "shapes" of a valid case, or the "message_names" of a refused one.
  llvm::json::Value expected;
};

inline std::ostream &operator<<(std::ostream &out, const Case &known) {
  return out << known.name;
}

inline std::vector<Case> readCases(const std::string &path,
                                   llvm::StringRef expectedKey) {
  llvm::json::Value root = llvm::cantFail(llvm::json::parse(readSource(path)));
  std::vector<Case> cases;
  for (const llvm::json::Value &item : *root.getAsArray()) {
    const llvm::json::Value &spec = *item.getAsObject()->get("spec");
    cases.push_back({spec.getAsObject()->getString("name")->str(), toText(spec),
                     *item.getAsObject()->get(expectedKey)});
  }
  return cases;
}

inline std::vector<Case> validCases() {
  return readCases("test/cases/valid.json", "shapes");
}

inline std::vector<Case> refusedCases() {
  return readCases("test/cases/refused.json", "message_names");
}

} // namespace opsmith::test
