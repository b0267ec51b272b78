// The tuner's winners, as JSON files in the data folder or the cache's. They
// cost users time to make, so nothing here removes one, and every later build
// must find them. So a record is known by the spec and the machine that it
// holds, read with today's front end, and by nothing that the compiler prints.
#pragma once

#include "compiler/Target.h"
#include "spec/Spec.h"

#include <filesystem>

namespace llvm::json {
class OStream;
} // namespace llvm::json

namespace opsmith::tune {

/// Its fields are empty if there is none.
struct Record {
  std::string file, schedule;
  std::filesystem::path folder;
};

/// Returns the record for `target` whose spec `isSame` as `spec`, if this build
/// can read one. `label` is that of logEvent.
Record findRecord(const Spec &spec, const Target &target,
                  const std::function<bool(Spec)> &isSame,
                  const std::string &label);

/// Logs that a record's schedule was not used.
void logIgnoredRecord(const std::string &file, const std::exception &reason,
                      const std::string &label);

/// Writes a record that takes the place of `previous`, which is kept if its
/// schedule is another. `describe` adds the fields that are only for people to
/// read. Returns the record's path, or throws.
std::filesystem::path
writeRecord(const Spec &spec, const Target &target, const std::string &schedule,
            const Record &previous,
            const std::function<void(llvm::json::OStream &)> &describe);

int64_t countRecords();

} // namespace opsmith::tune
