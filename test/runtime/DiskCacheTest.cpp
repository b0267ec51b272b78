#include "runtime/cache/DiskCache.h"

#include <csignal>
#include <fstream>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace opsmith {
namespace {

namespace fs = std::filesystem;

constexpr int64_t ample = 1 << 30;
constexpr uid_t nobody = 65534;

KernelImage imageOf(const std::string &key, size_t bytes = 1000) {
  return {{1, 2, 3, 4, {{5, 6, 7, 8}}, {9, 10}}, key + std::string(bytes, 'x')};
}

bool holds(const DiskCache &cache, const std::string &key,
           size_t bytes = 1000) {
  std::optional<KernelImage> image = cache.find(key);
  return image && image->object == imageOf(key, bytes).object;
}

void overwrite(const fs::path &file, std::string_view bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

template <typename Body>
pid_t startChild(const Body &body) {
  // A sanitizer would write the buffers again at the child's exit.
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0)
    _exit(body() ? 0 : 1);
  return child;
}

bool succeeds(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

class Disk : public testing::Test {
protected:
  static fs::path makeRoot() {
    std::string pattern = testing::TempDir() + "opsmith-XXXXXX";
    return mkdtemp(pattern.data());
  }
  ~Disk() override { fs::remove_all(root); }

  fs::path fileOf(const std::string &key) const {
    return kernels / (digestOf(key) + ".opsmith-kernel");
  }
  int64_t countFiles() const {
    return std::distance(fs::directory_iterator(kernels), {}) -
           fs::exists(kernels / "tally");
  }

  fs::path root = makeRoot(), folder = root / "not" / "there",
           kernels = folder / "kernels";
  DiskCache cache{folder, ample};
};

TEST_F(Disk, GivesBackEveryField) {
  EXPECT_FALSE(cache.find("a"));
  EXPECT_FALSE(fs::exists(folder)) << "reading must create nothing";
  cache.store("a", imageOf("a"));
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  ASSERT_TRUE(holds(cache, "a"));
  KernelInfo info = cache.find("a")->info;
  const PackInfo &pack = info.packs.at(0);
  EXPECT_EQ((std::vector{info.buffers, info.results, info.temporaries,
                         info.scratchBytes, pack.source, pack.bytes, pack.tasks,
                         pack.taskNanoseconds}),
            (std::vector<int64_t>{1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(info.stepNanoseconds, (std::vector<int64_t>{9, 10}));
}

TEST_F(Disk, MissesOnEveryCutAndEveryFlippedBit) {
  cache.store("a", imageOf("a", 9));
  std::string entry = *PrivateFolder(kernels, PrivateFolder::IfMissing::Fail)
                           .read(fileOf("a").filename());
  for (size_t byte = 0; byte < entry.size(); ++byte) {
    overwrite(fileOf("a"), entry.substr(0, byte));
    EXPECT_FALSE(cache.find("a")) << "cut at " << byte;
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = entry;
      damaged[byte] ^= 1 << bit;
      overwrite(fileOf("a"), damaged);
      EXPECT_FALSE(cache.find("a")) << "byte " << byte << ", bit " << bit;
    }
  }
  cache.store("a", imageOf("a"));
  EXPECT_TRUE(holds(cache, "a"));
}

TEST_F(Disk, MissesOnWhateverElseHasTheName) {
  cache.store("a", imageOf("a"));
  fs::rename(fileOf("a"), fileOf("other key"));
  ASSERT_EQ(mkfifo(fileOf("pipe").c_str(), S_IRWXU), 0);
  fs::create_directory(fileOf("folder"));
  for (const char *key : {"other key", "pipe", "folder"}) {
    EXPECT_FALSE(cache.find(key)) << key;
    cache.store(key, imageOf(key));
  }
  EXPECT_EQ(countFiles(), 3);
}

TEST_F(Disk, TrustsNothingThatOthersCanWrite) {
  cache.store("a", imageOf("a"));
  for (const fs::path &path : {folder, kernels, fileOf("a")})
    for (fs::perms open : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(path, open, fs::perm_options::add);
      EXPECT_FALSE(cache.find("a")) << path;
      fs::permissions(path, open, fs::perm_options::remove);
      EXPECT_TRUE(holds(cache, "a"));
    }
  fs::permissions(folder, fs::perms::all);
  cache.store("b", imageOf("b"));
  EXPECT_EQ(countFiles(), 1);
  EXPECT_THROW(cache.getUsage(), std::system_error);
}

TEST_F(Disk, TrustsNoOtherOwner) {
  cache.store("a", imageOf("a"));
  if (geteuid() != 0)
    GTEST_SKIP() << "only root can give a folder away";
  ASSERT_EQ(chown(folder.c_str(), nobody, nobody), 0);
  EXPECT_FALSE(cache.find("a"));
}

TEST_F(Disk, ServesFromAReadOnlyFolder) {
  cache.store("a", imageOf("a"));
  for (const fs::path &path : {root, folder.parent_path(), folder, kernels})
    fs::permissions(path, fs::perms(0555));
  fs::permissions(fileOf("a"), fs::perms(0444));
  EXPECT_TRUE(succeeds(startChild([&] {
    // Root could write anyway.
    if (geteuid() == 0 && setuid(nobody) != 0)
      return false;
    cache.store("b", imageOf("b"));
    return holds(cache, "a") && !cache.find("b");
  })));
  for (const fs::path &path : {root, folder.parent_path(), folder, kernels})
    fs::permissions(path, fs::perms::owner_all);
}

TEST_F(Disk, LeavesNothingBehindWithoutRoom) {
  cache.store("a", imageOf("a"));
  EXPECT_TRUE(succeeds(startChild([&] {
    rlimit limit{500, 500};
    setrlimit(RLIMIT_FSIZE, &limit);
    cache.store("a", imageOf("a", 2000));
    cache.store("b", imageOf("b"));
    return holds(cache, "a") && !cache.find("b");
  })));
  EXPECT_EQ(countFiles(), 1);
}

TEST_F(Disk, SurvivesAWriterThatIsKilled) {
  constexpr size_t large = 1 << 20;
  cache.store("a", imageOf("a", large));
  // Until one is caught with its file half made.
  while (countFiles() == 1) {
    pid_t writer = startChild([&]() -> bool {
      while (true)
        cache.store("a", imageOf("a", large));
    });
    while (countFiles() == 1)
      std::this_thread::yield();
    kill(writer, SIGKILL);
    EXPECT_FALSE(succeeds(writer));
    ASSERT_TRUE(holds(cache, "a", large));
  }
  EXPECT_EQ(cache.clear().kernels, 1);
  EXPECT_EQ(countFiles(), 0);
}

TEST_F(Disk, KeepsItsLimitAmongEightProcesses) {
  constexpr int64_t limit = 12'000;
  DiskCache small(folder, limit);
  std::vector<pid_t> children(8);
  for (pid_t &child : children)
    child = startChild([&] {
      for (int round = 0; round < 100; ++round) {
        std::string key = std::to_string((round * getpid()) % 23);
        if (auto found = small.find(key);
            found && found->object != imageOf(key).object)
          return false;
        small.store(key, imageOf(key));
      }
      return true;
    });
  for (pid_t child : children)
    EXPECT_TRUE(succeeds(child));
  EXPECT_LE(small.getUsage().bytes, limit);
  EXPECT_GT(small.getUsage().kernels, 0);
}

TEST_F(Disk, EvictsTheLeastRecentlyUsed) {
  DiskCache roomForTwo(folder, 2500);
  int hours = 2;
  for (const char *key : {"a", "b"}) {
    roomForTwo.store(key, imageOf(key));
    fs::last_write_time(fileOf(key), fs::file_time_type::clock::now() -
                                         std::chrono::hours(hours--));
  }
  EXPECT_TRUE(holds(roomForTwo, "a"));
  roomForTwo.store("c", imageOf("c"));
  roomForTwo.store("too large", imageOf("too large", 2500));
  EXPECT_TRUE(holds(roomForTwo, "a") && holds(roomForTwo, "c"));
  EXPECT_EQ(countFiles(), 2);
}

TEST_F(Disk, ListsItsEntriesOnlyWhenTheTallyIsFullOrLost) {
  DiskCache small(folder, 100'000);
  small.store("first", imageOf("first"));
  // No tally knows of this one, so it lasts until a listing.
  auto smuggle = [&] { overwrite(fileOf("stray"), std::string(200'000, 'x')); };
  smuggle();
  int stored = 0;
  for (; fs::exists(fileOf("stray")) && stored < 100; ++stored)
    small.store(std::to_string(stored), imageOf(""));
  EXPECT_GT(stored, 40);
  EXPECT_LT(stored, 100);

  smuggle();
  fs::remove(kernels / "tally");
  small.store("lost", imageOf(""));
  EXPECT_FALSE(fs::exists(fileOf("stray")));

  smuggle();
  fs::permissions(kernels / "tally", fs::perms::all);
  small.store("untrusted", imageOf(""));
  EXPECT_FALSE(fs::exists(fileOf("stray")));
}

TEST_F(Disk, RemovesOnlyItsOwnFiles) {
  cache.store("a", imageOf("a"));
  for (const char *name :
       {"notes.opsmith-kernel", "0123456789abcdef", "0123456789abcdef.kernel",
        "0123456789abcdef.tuning.json"})
    overwrite(kernels / name, "theirs");
  fs::create_directory(fileOf("folder"));
  EXPECT_EQ(cache.clear().kernels, 1);
  DiskCache(folder, 0).store("b", imageOf("b"));
  EXPECT_EQ(countFiles(), 5);
}

} // namespace
} // namespace opsmith
