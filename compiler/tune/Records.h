// The tuner's winners, as JSON files in the cache's folder. They cost users
// time to make, so nothing here removes one. `key` stands for the problem and
// the machine, and leaves out the build, so that a record outlives it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace llvm::json {
class OStream;
} // namespace llvm::json

namespace opsmith::tune {

/// Returns the recorded schedule, or nothing if there is none that this build
/// can read. `label` is that of logEvent.
std::string readRecord(const std::string &key, const std::string &label);

/// Logs that the recorded schedule was not used.
void logIgnoredRecord(const std::string &key, const std::exception &reason,
                      const std::string &label);

/// Returns the record's path, or throws. `describe` adds the fields that are
/// only for people to read. A record of another schedule is kept beside it.
std::filesystem::path
writeRecord(const std::string &key, const std::string &schedule,
            const std::function<void(llvm::json::OStream &)> &describe);

int64_t countRecords();

} // namespace opsmith::tune
