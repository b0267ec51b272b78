#include "compiler/tune/Records.h"

#include "compiler/frontend/Json.h"
#include "runtime/Environment.h"
#include "runtime/Log.h"
#include "runtime/PrivateFolder.h"

#include "llvm/Support/JSON.h"

namespace opsmith::tune {

using IfMissing = PrivateFolder::IfMissing;

/// Raise it when a field of the schedule changes its meaning.
static constexpr int64_t version = 1;
static constexpr std::string_view suffix = ".tuning.json";

static std::string nameOf(const std::string &key) {
  return digestOf(key).append(suffix);
}

static bool hasFolder() {
  std::error_code ignored;
  return std::filesystem::exists(cacheFolder(), ignored);
}

static std::string scheduleIn(const std::string &record) {
  Json json = Json::parse(record);
  auto field = [&](std::string_view name) -> const Json & {
    const Json *found = json.find(name);
    if (!found)
      refuse("the record has no ", name);
    return *found;
  };
  field("version").asInteger("version", version, version);
  return field("schedule").asString("schedule");
}

std::string readRecord(const std::string &key, const std::string &label) {
  try {
    if (!hasFolder())
      return {};
    std::optional<std::string> record =
        PrivateFolder(cacheFolder(), IfMissing::Fail).read(nameOf(key));
    if (!record)
      return {};
    std::string schedule = scheduleIn(*record);
    logEvent("record", "file=" + nameOf(key), label);
    return schedule;
  } catch (const std::exception &error) {
    logIgnoredRecord(key, error, label);
    return {};
  }
}

void logIgnoredRecord(const std::string &key, const std::exception &reason,
                      const std::string &label) {
  logFailure("record_ignored", nameOf(key), reason, label);
}

std::filesystem::path
writeRecord(const std::string &key, const std::string &schedule,
            const std::function<void(llvm::json::OStream &)> &describe) {
  if (cacheFolder().empty())
    throw std::runtime_error("there is no cache folder; set OPSMITH_CACHE_DIR");
  std::string record;
  llvm::raw_string_ostream stream(record);
  llvm::json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", version);
    out.attribute("schedule", schedule);
    describe(out);
  });
  stream << '\n';

  PrivateFolder folder(cacheFolder(), IfMissing::Create);
  std::string name = nameOf(key);
  if (std::optional<std::string> old = folder.read(name);
      old && readRecord(key, {}) != schedule)
    folder.publish(name + ".old-" + digestOf(*old), *old,
                   PrivateFolder::Sync::Yes);
  folder.publish(name, record, PrivateFolder::Sync::Yes);
  return cacheFolder() / name;
}

int64_t countRecords() {
  if (!hasFolder())
    return 0;
  return std::ranges::count_if(
      PrivateFolder(cacheFolder(), IfMissing::Fail).list(),
      [](const auto &file) { return file.name.ends_with(suffix); });
}

} // namespace opsmith::tune
