#include "tools/opsmith/Specs.h"

#include "tools/opsmith/Files.h"
#include "tools/opsmith/Tensor.h"

#include <algorithm>
#include <charconv>
#include <fnmatch.h>
#include <iostream>
#include <sstream>

namespace opsmith::command {

/// Returns `action()`, and puts `where` before the message of an Error.
template <typename Action>
static auto within(const std::string &where, const Action &action) {
  try {
    return action();
  } catch (const Error &error) {
    throw Error(error.status, where + ": " + error.what());
  }
}

static void appendSpecs(const std::string &path,
                        std::vector<SourcedSpec> &specs) {
  std::string text = readFile(path);
  std::string file = path == "-" ? "standard input" : path;
  // The C API would take it for the end of the text.
  if (text.find('\0') != std::string::npos)
    refuse(file + " holds a zero byte, but a spec must be JSON in UTF-8");
  std::vector<OpSpec> parsed =
      within(file, [&] { return OpSpec::parseEach(text); });
  for (const OpSpec &spec : parsed)
    specs.push_back(
        {parsed.size() > 1 ? file + ": " + spec.name() : file, spec});
}

static void keepNamed(const std::vector<std::string> &patterns,
                      std::vector<SourcedSpec> &specs) {
  auto matches = [](const std::string &pattern, const SourcedSpec &sourced) {
    return fnmatch(pattern.c_str(), sourced.spec.name().c_str(), 0) == 0;
  };
  for (const std::string &pattern : patterns)
    if (std::ranges::none_of(
            specs, [&](const auto &spec) { return matches(pattern, spec); }))
      refuse("--name " + pattern + " is the name of no spec");
  std::erase_if(specs, [&](const SourcedSpec &spec) {
    return std::ranges::none_of(
        patterns, [&](const auto &pattern) { return matches(pattern, spec); });
  });
}

std::vector<SourcedSpec> loadSpecs(const Options &options) {
  std::vector<SourcedSpec> specs;
  for (const std::string &path : options.specPaths)
    appendSpecs(path, specs);
  if (!options.names.empty())
    keepNamed(options.names, specs);
  if (!options.schedule.empty())
    for (SourcedSpec &sourced : specs)
      sourced.spec = sourced.spec.withSchedule(options.schedule);
  return specs;
}

void checkOnlyOne(const std::vector<SourcedSpec> &specs,
                  const std::string &needer) {
  if (specs.size() != 1)
    refuse(needer + " needs one spec, but there are " +
           std::to_string(specs.size()) + "; pick one with --name");
}

Outcome forEach(const std::vector<SourcedSpec> &specs,
                const std::function<Outcome(const OpSpec &)> &action) {
  Outcome worst = Outcome::Success;
  for (const SourcedSpec &sourced : specs) {
    try {
      worst = std::max(worst, action(sourced.spec));
    } catch (const std::exception &error) {
      worst = std::max(worst, report(error, sourced.source));
    }
    std::cout.flush();
  }
  return worst;
}

Assignment::Assignment(const char *flag, const std::string &text,
                       const TensorList &list) {
  std::string where = std::string(flag) + " " + text;
  size_t equals = text.find('=');
  if (equals == std::string::npos)
    refuse(where + ": must start with a tensor's name and =");
  position =
      within(where, [&] { return list.positionOf(text.substr(0, equals)); });
  tensor = list[position];
  value = text.substr(equals + 1);
}

static Shape parseShape(const std::string &text) {
  Shape shape;
  std::istringstream stream(text);
  for (std::string item; std::getline(stream >> std::ws, item, ',');) {
    const char *last = item.data() + item.size();
    auto [end, error] =
        std::from_chars(item.data(), last, shape.emplace_back());
    if (error != std::errc() || end != last || shape.back() < 0)
      refuse("\"" + item + "\" is no extent; give whole numbers from 0 up, " +
             "with commas between them");
  }
  return shape;
}

OpSpec applyShapes(const OpSpec &spec, const Options &options) {
  OpSpec filled = spec;
  for (const std::string &text : options.shapes) {
    Assignment assignment("--shape", text, spec.inputs());
    filled = within("--shape " + text, [&] {
      Shape shape = parseShape(assignment.value);
      DLTensor tensor{.device = {kDLCPU, 0},
                      .ndim = static_cast<int>(shape.size()),
                      .shape = shape.data()};
      return filled.withShapes({{assignment.tensor->name, &tensor}});
    });
  }
  return filled;
}

const opsmith_tensor_info *findOpenInput(const OpSpec &spec) {
  for (const opsmith_tensor_info *input : spec.inputs())
    if (std::ranges::count(shapeOf(*input), -1) != 0)
      return input;
  return nullptr;
}

void checkFilled(const OpSpec &spec) {
  if (const opsmith_tensor_info *open = findOpenInput(spec))
    refuse(std::string(open->name) + " has the shape [" + join(shapeOf(*open)) +
           "], but running needs every extent; give them with --shape " +
           open->name + "=...");
}

} // namespace opsmith::command
