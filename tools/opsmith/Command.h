#pragma once

#include "opsmith/opsmith.hpp"

namespace opsmith::command {

/// The exit status. Of several, the highest counts.
enum class Outcome : uint8_t {
  Success = OPSMITH_OK,
  CheckFailed = 1,
  Refused = OPSMITH_REFUSED,
  Failed = OPSMITH_FAILED,
};

[[noreturn]] inline void refuse(const std::string &message) {
  throw Error(OPSMITH_REFUSED, message);
}

/// The command line. Each subcommand reads only its own part.
struct Options {
  std::vector<std::string> specPaths, names;
  /// Each is TENSOR=VALUE.
  std::vector<std::string> shapes, inputs, outputs;
  std::string target = "cpu", schedule;
  std::string stage, outputPath, plotPath, op, cacheAction;
  uint64_t seed = 0;
  double seconds = 0.2, tuneSeconds = 10;
  bool hasTarget = false; ///< Whether --target was given.
  bool check = false, noCheck = false, unbound = false, json = false,
       printAfterAll = false, stats = false;
};

Outcome run(const Options &options);
Outcome bench(const Options &options);
Outcome tune(const Options &options);
Outcome cache(const Options &options);
Outcome compile(const Options &options);
Outcome shapes(const Options &options);
Outcome explain(const Options &options);
Outcome ops(const Options &options);

/// Prints `error` to standard error, after `where` unless that is empty.
Outcome report(const std::exception &error, const std::string &where = {});

} // namespace opsmith::command
