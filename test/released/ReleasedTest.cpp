// The schedules and tuning records of released versions stay obeyed. Only the
// released text is taken apart here, so today's may have any other syntax.
#include "opsmith/opsmith.hpp"
#include "test/Cases.h"
#include "test/numerics/TargetTest.h"
#include "test/numerics/Trials.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Regex.h"
#include "llvm/TargetParser/Host.h"

#include <filesystem>
#include <set>
#include <thread>
#include <unistd.h>

namespace opsmith::test {
namespace {

namespace fs = std::filesystem;
using llvm::StringRef;

/// A line of a file that README.md describes.
struct Entry {
  std::string name, file, target, spec, schedule;
  llvm::json::Object record;
  std::multiset<int64_t> tasks;
  std::set<std::string> idle;
};

std::vector<Entry> readEntries(const std::string &path) {
  std::vector<Entry> entries;
  std::istringstream lines(readSource(path));
  for (std::string line; std::getline(lines, line);) {
    auto fields = *llvm::cantFail(llvm::json::parse(line)).getAsObject();
    const llvm::json::Object &record = *fields.getObject("record");
    Entry entry{.name = fields.getString("name")->str(),
                .file = fields.getString("file")->str(),
                .target = record.getString("target")->str(),
                .spec = toText(*record.get("spec")),
                .schedule = record.getString("schedule")->str(),
                .record = record};
    for (const llvm::json::Value &count : *fields.getArray("tasks"))
      entry.tasks.insert(*count.getAsInteger());
    for (const llvm::json::Value &field : *fields.getArray("idle"))
      entry.idle.insert(field.getAsString()->str());
    entries.push_back(std::move(entry));
  }
  return entries;
}

const std::vector<Entry> entries = readEntries("test/released/0.1.0.jsonl");

/// The key that release 0.1.0 gives this host, made from the key `written` that
/// it gave another.
std::string releasedHostKey(StringRef written) {
  llvm::SmallVector<StringRef> words;
  written.split(words, ' ');
  llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> features;
  for (StringRef feature : llvm::split(words[2], ',')) {
    StringRef name = feature.drop_front();
    features.push_back((present.lookup(name) ? "+" : "-") + name.str());
  }
  auto cacheBytes = [](int level, long ifUnknown) {
    constexpr long mostBytes = 32 << 20;
    long bytes = sysconf(level);
    return bytes > 0 ? std::min(bytes, mostBytes) : ifUnknown;
  };
  return concat(words[0].str(), ' ', words[1].str(), ' ',
                llvm::join(features, ","), ' ',
                cacheBytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10), ' ',
                cacheBytes(_SC_LEVEL2_CACHE_SIZE, 1 << 20), ' ',
                cacheBytes(_SC_LEVEL3_CACHE_SIZE, 32 << 20), ' ',
                std::thread::hardware_concurrency());
}

/// The `machine` that the release would have written here. Those of the host
/// and of the simulator depend on the CPU.
std::string releasedMachine(const Entry &entry) {
  StringRef written = *entry.record.getString("machine");
  if (entry.target == "cpu")
    return releasedHostKey(written);
  constexpr StringRef writersCpu = "znver3 simulated";
  if (written.consume_back(writersCpu))
    return concat(written.str(), llvm::sys::getHostCPUName().str(),
                  " simulated");
  return written.str();
}

/// The library reads its environment once, so all tests share one folder.
class RecordFolder : public testing::Environment {
public:
  static inline std::string path;

  void SetUp() override {
    path = fs::temp_directory_path() / "opsmith-released-XXXXXX";
    ASSERT_TRUE(mkdtemp(path.data()));
    setenv("OPSMITH_CACHE_DIR", path.c_str(), /*replace=*/1);
    unsetenv("OPSMITH_DETERMINISTIC");
    opsmith_use_disk_cache(false);
  }
  void TearDown() override { fs::remove_all(path); }
};

[[maybe_unused]] const auto *const recordFolder =
    testing::AddGlobalTestEnvironment(new RecordFolder);

class Released : public testing::TestWithParam<TargetTest::ParamType> {
protected:
  /// An empty `schedule` leaves the choice to a record or the cost model.
  std::string emit(const std::string &stage,
                   const std::string &schedule) const {
    Spec spec = parseSpec(entry.spec);
    spec.options.schedule = schedule;
    return OpSpec::parse(toJson(spec)).emit(stage, entry.target);
  }
  std::string codeWith(const std::string &schedule) const {
    return emit("vector", schedule);
  }
  std::string codeOrRefusalWith(const std::string &schedule) const {
    try {
      return codeWith(schedule);
    } catch (const Error &error) {
      EXPECT_EQ(error.status, OPSMITH_REFUSED) << error.what();
      return error.what();
    }
  }

  const Entry &entry = *std::ranges::find_if(entries, [](const Entry &each) {
    return TargetTest::ParamType(each.name, each.target) == GetParam();
  });
};

TEST_P(Released, ScheduleShapesTheKernel) {
  std::multiset<int64_t> tasks;
  std::string tiled = emit("tiled", entry.schedule);
  for (StringRef line : llvm::split(tiled, '\n'))
    if (int64_t count = 0;
        !line.split("ops.tasks %c").second.consumeInteger(10, count))
      tasks.insert(count);
  // A later build may add steps. Those of Toom-Cook's guards regroup the one
  // step in which two gradients were interleaved.
  std::vector<int64_t> lost;
  std::ranges::set_difference(entry.tasks, tasks, std::back_inserter(lost));
  bool hasTwoGuards = StringRef(entry.schedule).count("toom_cook") == 2 &&
                      StringRef(entry.name).ends_with("grad");
  EXPECT_LE(lost.size(), size_t(hasTwoGuards))
      << testing::PrintToString(tasks) << " lacks some of the released counts "
      << testing::PrintToString(entry.tasks);

  std::string code = codeWith(entry.schedule);
  llvm::Regex field(R"(, ([a-z_]+) = (\{[^}]*\}|\[[^]]*\]|[a-z0-9]+))");
  llvm::SmallVector<StringRef> found;
  for (StringRef rest = entry.schedule; field.match(rest, &found);) {
    StringRef before(entry.schedule.data(),
                     found[0].begin() - entry.schedule.data());
    rest = rest.drop_front(found[0].end() - rest.begin());
    std::string name = concat(found[1].str(), " of step ", before.count('<'));
    if (!entry.idle.contains(name))
      EXPECT_TRUE(codeOrRefusalWith((before + rest).str()) != code)
          << name << " makes no difference to the code";
  }
}

TEST_P(Released, RecordIsFoundAndUsed) {
  std::string tuned = codeWith(entry.schedule);
  ASSERT_TRUE(codeWith("") != tuned) << "the cost model chooses the same";

  llvm::json::Object record = entry.record;
  record["machine"] = releasedMachine(entry);
  fs::path file = fs::path(RecordFolder::path) / entry.file;
  std::ofstream(file) << toText(std::move(record));
  fs::permissions(file, fs::perms::owner_read);
  EXPECT_TRUE(codeWith("") == tuned) << "OPSMITH_VERBOSE=1 says why not";
  fs::remove(file);
}

/// Code for a GPU runs in the simulator. A CPU's schedule is valid on any CPU,
/// and the fixed targets agree in their forms.
std::string targetThatRuns(const std::string &name) {
  const Target &target = findTarget(name);
  if (target.usesDriver())
    return "sim:" + name;
  return target.runsHere ? name : findPortableHost().name;
}

TEST_P(Released, ScheduleGivesTheRightResults) {
  Spec spec = parseSpec(entry.spec);
  spec.options.schedule = entry.schedule;
  runTrial(trialOf(toJson(spec), targetThatRuns(entry.target)));
}

std::vector<TargetTest::ParamType> listNamesAndTargets() {
  std::vector<TargetTest::ParamType> all;
  all.reserve(entries.size());
  for (const Entry &entry : entries)
    all.emplace_back(entry.name, entry.target);
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Released, testing::ValuesIn(listNamesAndTargets()),
                         TargetTest::nameOf);

TEST(ReleasedRecords, CoverEveryOpOfTheReleaseOnACpuAndAGpu) {
  constexpr size_t releasedOps = 25;
  std::set<std::pair<const OpInfo *, bool>> covered;
  for (const Entry &entry : entries)
    covered.emplace(parseSpec(entry.spec).op, findTarget(entry.target).isGpu);
  EXPECT_EQ(covered.size(), 2 * releasedOps);
}

} // namespace
} // namespace opsmith::test
