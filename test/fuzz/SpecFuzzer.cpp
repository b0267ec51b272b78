// Any text is refused in valid UTF-8, or gives valid IR and reads back the
// same.
#include "compiler/Pipeline.h"
#include "compiler/import/Build.h"
#include "spec/Wording.h"
#include "test/Cases.h"
#include "test/fuzz/Fuzzer.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

#include <random>

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

namespace opsmith::fuzz {

std::vector<std::string> makeSeeds() {
  std::vector<std::string> seeds;
  for (const OpInfo &op : allOps())
    seeds.emplace_back(op.example);
  for (const auto &cases : {test::validCases(), test::refusedCases()})
    for (const test::Case &known : cases)
      seeds.push_back(known.spec);
  seeds.emplace_back(R"([{"op": "transpose", "attrs": {"axis": [1, 0]}, // All.
    "inputs": {"X": {"shape": [-1, 3], "strides": [3, -1], "constant": true}},
    "outputs": {"Out": {"order": [1, 0], "gaps": [1]}},
    "options": {"math": "direct", "schedule":
      "[#ops.schedule<width = 4, order = [\"a0\"], task = {a0 = 2 : i64}>]"}}])");
  return seeds;
}

/// The stage `ops` also parses the schedule.
static std::string build(const Spec &spec) {
  std::shared_ptr<mlir::MLIRContext> context = borrowContext();
  BuiltKernel built = buildKernel(spec, *context);
  require(succeeded(mlir::verify(*built.module)), "the IR is valid");
  return emitStage(*built.module, findTarget("x86-64-v3"), spec.options, "ops");
}

void testInput(std::string_view input) {
  std::vector<std::pair<std::string, std::string>> accepted;
  try {
    for (const Spec &spec : parseSpecs(input))
      accepted.emplace_back(toJson(spec), build(spec));
  } catch (const Refusal &refusal) {
    require(llvm::json::isUTF8(refusal.what()), "a message is UTF-8");
  }
  for (const auto &[json, module] : accepted)
    require(build(parseSpec(json)) == module, "a spec reads back the same");
}

using Random = std::minstd_rand;

/// Small, or at the edge of a power of two.
static std::string pickNumber(Random &random) {
  if (random() % 2)
    return concat(int(random() % 6) - 1);
  uint64_t power = uint64_t(1) << random() % 64;
  return concat(random() % 8 ? "" : "-", power - random() % 2);
}

static void replaceNumber(std::string &text, Random &random) {
  size_t start = text.find_first_of("-0123456789", random() % text.size());
  if (start != std::string::npos)
    text.replace(start, text.find_first_not_of("-0123456789", start) - start,
                 pickNumber(random));
}

static void addAttribute(std::string &text, Random &random) {
  size_t start = text.find('{', text.find("\"attrs\""));
  if (start == std::string::npos)
    return;
  const OpInfo &op = allOps()[random() % allOps().size()];
  const AttrInfo &attr = op.attrs[random() % op.attrs.size()];
  text.insert(
      start + 1,
      concat('"', attr.name, "\": ",
             attr.words.empty()
                 ? pickNumber(random)
                 : concat('"', attr.words[random() % attr.words.size()], '"'),
             ", "));
}

static void addStrides(std::string &text, Random &random) {
  size_t start = text.find("\"shape\"", random() % text.size());
  if (start == std::string::npos)
    return;
  llvm::StringRef shape =
      llvm::StringRef(text).slice(start, text.find(']', start));
  std::vector<std::string> strides(shape.count(',') + 1);
  std::ranges::generate(strides, [&] { return pickNumber(random); });
  text.insert(start, "\"strides\": [" + llvm::join(strides, ", ") + "], ");
}

} // namespace opsmith::fuzz

/// Edits of bytes seldom leave valid JSON, so most edits here keep it valid.
extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room,
                                          unsigned seed) {
  using namespace opsmith::fuzz;
  Random random(seed);
  if (size == 0 || random() % 4 == 0)
    return LLVMFuzzerMutate(data, size, room);
  std::string text(data, size);
  std::array edits{replaceNumber, replaceNumber, replaceNumber, addAttribute,
                   addStrides};
  edits[random() % edits.size()](text, random);
  return text.copy(data, room);
}
