#include "tools/opsmith/Files.h"
#include "tools/opsmith/Specs.h"

#include <algorithm>
#include <filesystem>
#include <iostream>

namespace opsmith::command {

static void printPass(void *, const char *pass, const char *ir) {
  std::cerr << "// After " << pass << '\n' << ir << '\n';
}

static opsmith_pass_observer observerOf(const Options &options) {
  return options.printAfterAll ? printPass : nullptr;
}

static bool isStage(const Options &options,
                    std::initializer_list<std::string_view> stages) {
  return std::ranges::count(stages, options.stage) != 0;
}

static bool writesFile(const Options &options) {
  return !options.outputPath.empty() && options.outputPath != "-";
}

static void deliver(const std::string &emitted, const Options &options) {
  if (writesFile(options))
    writeFile(options.outputPath, {emitted});
  else
    std::cout << emitted;
}

static Outcome emitEach(const Options &options) {
  std::vector<SourcedSpec> specs = loadSpecs(options);
  // Text can be joined, but these files cannot.
  if (isStage(options, {"cubin", "quick"}))
    checkOnlyOne(specs, "--emit " + options.stage);
  std::string emitted;
  Outcome outcome = forEach(specs, [&](const OpSpec &spec) {
    // Where `opsmith-opt --split-input-file` cuts.
    if (!emitted.empty() && isStage(options, {"ops", "forms", "schedule",
                                              "tiled", "vector", "nvvm"}))
      emitted += "// -----\n";
    emitted += textOf(opsmith_emit, applyShapes(spec, options).get(),
                      options.target.c_str(), options.stage.c_str(),
                      observerOf(options), nullptr);
    return Outcome::Success;
  });
  if (outcome == Outcome::Success || !writesFile(options))
    deliver(emitted, options);
  return outcome;
}

/// The user did not name the header, so one of their own must not be lost.
static std::string placeHeader(const std::string &header,
                               const Options &options) {
  if (!writesFile(options) || isSpecial(options.outputPath))
    refuse("--emit " + options.stage +
           " needs -o with a file's name, and writes a C header beside it");
  std::string path =
      std::filesystem::path(options.outputPath).replace_extension(".h");
  checkDistinct(options.specPaths, {options.outputPath, path});
  std::string firstLine = header.substr(0, header.find('\n'));
  if (std::filesystem::is_regular_file(path) &&
      !readFile(path).starts_with(firstLine))
    refuse("will not replace " + path +
           ", a header that opsmith did not write; give -o another name");
  return path;
}

static Outcome emitTogether(const Options &options) {
  std::vector<OpSpec> specs;
  std::vector<const opsmith_spec *> handles;
  Outcome outcome = forEach(loadSpecs(options), [&](const OpSpec &spec) {
    handles.push_back(specs.emplace_back(applyShapes(spec, options)).get());
    return Outcome::Success;
  });
  if (outcome != Outcome::Success)
    return outcome;
  if (!options.hasTarget)
    refuse("--emit " + options.stage +
           " needs --target, since its code may run elsewhere: x86-64-v2, "
           "x86-64-v3, x86-64-v4, aarch64, or cpu for machines like this one");
  auto emit = [&](const std::string &stage) {
    return textOf(opsmith_emit_ahead_of_time, handles.data(), handles.size(),
                  options.target.c_str(), stage.c_str(), observerOf(options),
                  nullptr);
  };

  std::string header = emit("header");
  if (options.stage == "header") {
    deliver(header, options);
  } else {
    std::string headerPath = placeHeader(header, options);
    deliver(emit(options.stage), options);
    writeFile(headerPath, {header});
  }
  return Outcome::Success;
}

Outcome compile(const Options &options) {
  if (writesFile(options))
    checkDistinct(options.specPaths, {options.outputPath});
  return isStage(options, {"obj", "lib", "header"}) ? emitTogether(options)
                                                    : emitEach(options);
}

} // namespace opsmith::command
