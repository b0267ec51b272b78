#include "engine/tune/Records.h"

#include "runtime/cache/PrivateFolder.h"
#include "runtime/process/Environment.h"
#include "runtime/process/Log.h"
#include "spec/Json.h"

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

/// The folders that exist and may hold records. An earlier one's go first.
static std::vector<std::filesystem::path> listFolders() {
  std::error_code ignored;
  std::vector<std::filesystem::path> folders;
  if (exists(dataFolder(), ignored))
    folders.push_back(dataFolder());
  if (exists(cacheFolder(), ignored) &&
      !equivalent(cacheFolder(), dataFolder(), ignored))
    folders.push_back(cacheFolder());
  return folders;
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

static Record findRecordIn(const std::filesystem::path &path, const Spec &spec,
                           const Target &target,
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
    files = listRecords(folder.emplace(path, IfMissing::Fail));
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
      Record found{file, fieldOf(record, "schedule").asString("schedule"),
                   path};
      logEvent("record", "file=" + file, label);
      return found;
    } catch (const std::exception &error) {
      logIgnoredRecord(file, error, label);
    }
  }
  return {};
}

Record findRecord(const Spec &spec, const Target &target,
                  const std::function<bool(Spec)> &isSame,
                  const std::string &label) {
  for (const std::filesystem::path &folder : listFolders())
    if (Record found = findRecordIn(folder, spec, target, isSame, label);
        !found.file.empty())
      return found;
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
  if (dataFolder().empty())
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

  auto storeIn = [&](const std::filesystem::path &path) {
    PrivateFolder folder(path, IfMissing::Create);
    bool replaces = previous.folder == path;
    std::string name =
        replaces ? previous.file
                 : concat(tagOf(spec), digestOf(problem + target.key), suffix);
    if (std::optional<std::string> old = folder.read(name);
        old && !(replaces && previous.schedule == schedule))
      folder.publish(name + ".old-" + digestOf(*old), *old,
                     PrivateFolder::Sync::Yes);
    folder.publish(name, record, PrivateFolder::Sync::Yes);
    return path / name;
  };
  try {
    return storeIn(dataFolder());
  } catch (const std::system_error &) {
    // In a container, often only the cache can be written. But a record there
    // would be hidden by one in the data folder.
    if (cacheFolder().empty() || previous.folder == dataFolder())
      throw;
    return storeIn(cacheFolder());
  }
}

int64_t countRecords() {
  int64_t count = 0;
  for (const std::filesystem::path &folder : listFolders())
    count += std::ssize(listRecords(PrivateFolder(folder, IfMissing::Fail)));
  return count;
}

} // namespace opsmith::tune
