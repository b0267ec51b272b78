// From the command line to specs.
#pragma once

#include "tools/opsmith/Command.h"

#include <functional>

namespace opsmith::command {

struct SourcedSpec {
  /// Its file, and its name if the file holds several.
  std::string source;
  OpSpec spec;
};

/// Reads every SPEC, keeps those that --name picks, and applies --schedule.
std::vector<SourcedSpec> loadSpecs(const Options &options);

/// Refuses several specs, since the option `needer` cannot take them.
void checkOnlyOne(const std::vector<SourcedSpec> &specs,
                  const std::string &needer);

/// Calls `action` on each spec. One that fails is reported and does not stop
/// the others. Returns the worst outcome.
Outcome forEach(const std::vector<SourcedSpec> &specs,
                const std::function<Outcome(const OpSpec &)> &action);

/// Fills in -1 extents from --shape.
OpSpec applyShapes(const OpSpec &spec, const Options &options);

/// Returns the first input that has a -1 extent, or null.
const opsmith_tensor_info *findOpenInput(const OpSpec &spec);

/// Refuses a spec that has one.
void checkFilled(const OpSpec &spec);

/// The parts of the TENSOR=VALUE that follows a flag.
struct Assignment {
  Assignment(const char *flag, const std::string &text, const TensorList &list);

  const opsmith_tensor_info *tensor;
  size_t position;
  std::string value;
};

} // namespace opsmith::command
