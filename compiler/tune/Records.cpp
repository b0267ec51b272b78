#include "compiler/tune/Records.h"

#include "compiler/frontend/Json.h"
#include "runtime/Environment.h"
#include "runtime/Log.h"
#include "runtime/PrivateFolder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace opsmith::tune {

using IfMissing = PrivateFolder::IfMissing;

/// Raise it when a field of the schedule changes its meaning, and go on reading
/// the earlier ones.
static constexpr int64_t version = 1;
static constexpr std::string_view suffix = ".tuning.json";
static constexpr std::string_view tagStart = "shape-";

/// How the names of a problem's records start, so that those of most others
/// need not be read. It must never change.
static std::string tagOf(const Spec &spec) {
  std::string extents;
  for (int64_t extent : spec.inputs.front().shape)
    extents += std::to_string(extent) + ',';
  return concat(tagStart, digestOf(extents), '-');
}

static bool hasFolder() {
  std::error_code ignored;
  return std::filesystem::exists(cacheFolder(), ignored);
}

static std::vector<std::string> listRecords(const PrivateFolder &folder) {
  std::vector<std::string> names = folder.listNames();
  std::erase_if(names,
                [](const auto &name) { return !name.ends_with(suffix); });
  llvm::sort(names);
  return names;
}

/// Compares two of `Target::key`. Each LLVM knows other features, so only those
/// that both name count.
static bool isSameMachine(llvm::StringRef one, llvm::StringRef other) {
  struct Machine {
    explicit Machine(llvm::StringRef key) {
      llvm::SmallVector<llvm::StringRef> all;
      llvm::SplitString(key, all, " ,");
      for (llvm::StringRef word : all)
        if (word.starts_with('+') || word.starts_with('-'))
          features[word.drop_front()] = word.front();
        else
          words.push_back(word);
    }
    llvm::StringMap<char> features;
    std::vector<llvm::StringRef> words;
  } first(one), second(other);
  return first.words == second.words &&
         llvm::all_of(first.features, [&](const auto &feature) {
           auto found = second.features.find(feature.first());
           return found == second.features.end() ||
                  found->second == feature.second;
         });
}

static const Json &fieldOf(const Json &record, std::string_view name) {
  const Json *found = record.find(name);
  if (!found)
    refuse("the record has no ", name);
  return *found;
}

Record findRecord(const Spec &spec, const Target &target,
                  const std::function<bool(Spec)> &isSame,
                  const std::string &label) {
  auto isWanted = [&](const Json &record) {
    fieldOf(record, "version").asInteger("version", version, version);
    Spec tuned = readSpec(fieldOf(record, "spec"));
    if (tagOf(tuned) != tagOf(spec) || !isSame(std::move(tuned)))
      return false;
    if (!isSameMachine(fieldOf(record, "machine").asString("machine"),
                       target.key))
      refuse("it was tuned for another target, or for a machine with other "
             "features, caches or cores");
    return true;
  };
  std::optional<PrivateFolder> folder;
  std::vector<std::string> files;
  try {
    if (hasFolder())
      files = listRecords(folder.emplace(cacheFolder(), IfMissing::Fail));
  } catch (const std::system_error &error) {
    logIgnoredRecord(concat('*', suffix), error, label);
  }
  std::string tag = tagOf(spec);
  for (const std::string &file : files) {
    if (file.starts_with(tagStart) && !file.starts_with(tag))
      continue;
    try {
      Json record = Json::parse(folder->read(file).value_or(""));
      if (!isWanted(record))
        continue;
      Record found{file, fieldOf(record, "schedule").asString("schedule")};
      logEvent("record", "file=" + file, label);
      return found;
    } catch (const std::exception &error) {
      logIgnoredRecord(file, error, label);
    }
  }
  return {};
}

void logIgnoredRecord(const std::string &file, const std::exception &reason,
                      const std::string &label) {
  logFailure("record_ignored", file, reason, label);
}

std::filesystem::path
writeRecord(const Spec &spec, const Target &target, const std::string &schedule,
            const Record &previous,
            const std::function<void(llvm::json::OStream &)> &describe) {
  if (cacheFolder().empty())
    throw std::runtime_error("there is no cache folder; set OPSMITH_CACHE_DIR");
  std::string record, problem = toJson(spec);
  llvm::raw_string_ostream stream(record);
  llvm::json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", version);
    out.attribute("schedule", schedule);
    writeRaw(out, "spec", problem);
    out.attribute("machine", target.key);
    describe(out);
  });
  stream << '\n';

  PrivateFolder folder(cacheFolder(), IfMissing::Create);
  std::string name = previous.file;
  if (name.empty())
    name = concat(tagOf(spec), digestOf(problem + target.key), suffix);
  if (std::optional<std::string> old = folder.read(name);
      old && previous.schedule != schedule)
    folder.publish(name + ".old-" + digestOf(*old), *old,
                   PrivateFolder::Sync::Yes);
  folder.publish(name, record, PrivateFolder::Sync::Yes);
  return cacheFolder() / name;
}

int64_t countRecords() {
  if (!hasFolder())
    return 0;
  return std::ssize(listRecords(PrivateFolder(cacheFolder(), IfMissing::Fail)));
}

} // namespace opsmith::tune
