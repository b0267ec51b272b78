#include "runtime/cache/PrivateFolder.h"

#include <array>
#include <cinttypes>
#include <dirent.h>
#include <fcntl.h>
#include <memory>
#include <random>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace opsmith {

namespace fs = std::filesystem;

static constexpr mode_t fileMode = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH;

std::string digestOf(std::string_view bytes) {
  // FNV-1a.
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : bytes)
    hash = (hash ^ byte) * 0x100000001b3;
  std::array<char, 17> digits;
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, hash);
  return digits.data();
}

[[noreturn]] static void fail(int code, const std::string &where) {
  throw std::system_error(code, std::generic_category(), where);
}

/// Returns what a system call returned, unless that means failure.
static ssize_t check(ssize_t result, const fs::path &path) {
  if (result < 0)
    fail(errno, path);
  return result;
}

/// Root's files count too, since root could change ours anyway.
static struct stat checkPrivate(int descriptor, const fs::path &path) {
  struct stat status{};
  check(fstat(descriptor, &status), path);
  if ((status.st_uid != geteuid() && status.st_uid != 0) ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    fail(EPERM, "another user can write " + path.string());
  return status;
}

PrivateFolder::Descriptor::Descriptor(int result, const fs::path &path)
    : number(static_cast<int>(check(result, path))) {}

PrivateFolder::Descriptor::~Descriptor() { close(number); }

static int openFolder(const fs::path &path, PrivateFolder::IfMissing missing) {
  // Whatever goes wrong here shows when the folder is opened.
  if (missing == PrivateFolder::IfMissing::Create) {
    fs::path ancestor;
    for (const fs::path &part : path)
      mkdir((ancestor /= part).c_str(), S_IRWXU);
  }
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

PrivateFolder::PrivateFolder(fs::path ownPath, IfMissing ifMissing)
    : path(std::move(ownPath)), folder(openFolder(path, ifMissing), path) {
  checkPrivate(folder.number, path);
}

static int openWithin(int parent, const std::string &name,
                      PrivateFolder::IfMissing missing) {
  if (missing == PrivateFolder::IfMissing::Create)
    mkdirat(parent, name.c_str(),
            S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
  return openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

PrivateFolder::PrivateFolder(const PrivateFolder &parent,
                             const std::string &name, IfMissing ifMissing)
    : path(parent.path / name),
      folder(openWithin(parent.folder.number, name, ifMissing), path) {
  checkPrivate(folder.number, path);
}

std::optional<std::string> PrivateFolder::read(const std::string &name) const {
  fs::path where = path / name;
  // Without O_NONBLOCK, a pipe of that name would hang the caller.
  int result = openat(folder.number, name.c_str(),
                      O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (result < 0 && errno == ENOENT)
    return std::nullopt;
  Descriptor file(result, where);
  std::string bytes(checkPrivate(file.number, where).st_size, '\0');
  bytes.resize(check(::read(file.number, bytes.data(), bytes.size()), where));
  return bytes;
}

static void writeAll(int file, std::string_view bytes, const fs::path &path) {
  // Writing past this limit would end the process with a signal.
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
      checkPrivate(file, path).st_size + bytes.size() > limit.rlim_cur)
    fail(EFBIG, path);
  while (!bytes.empty())
    bytes.remove_prefix(check(write(file, bytes.data(), bytes.size()), path));
}

void PrivateFolder::publish(const std::string &name, std::string_view bytes,
                            Sync sync) const {
  fs::path where = path / name;
  std::string part = name + ".part" + std::to_string(std::random_device()());
  Descriptor file(openat(folder.number, part.c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, fileMode),
                  where);
  try {
    writeAll(file.number, bytes, where);
    if (sync == Sync::Yes)
      check(fsync(file.number), where);
    check(renameat(folder.number, part.c_str(), folder.number, name.c_str()),
          where);
  } catch (...) {
    remove(part);
    throw;
  }
  if (sync == Sync::Yes)
    check(fsync(folder.number), path);
}

std::optional<int64_t> PrivateFolder::lengthen(const std::string &name,
                                               int64_t bytes,
                                               IfMissing ifMissing) const {
  fs::path where = path / name;
  int result =
      openat(folder.number, name.c_str(),
             O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK |
                 (ifMissing == IfMissing::Create ? O_CREAT : 0),
             fileMode);
  if (result < 0 && errno == ENOENT)
    return std::nullopt;
  Descriptor file(result, where);
  writeAll(file.number, std::string(bytes, '\0'), where);
  return checkPrivate(file.number, where).st_size;
}

std::vector<std::string> PrivateFolder::listNames() const {
  // A descriptor of its own, since reading moves its position.
  auto again = static_cast<int>(
      check(openat(folder.number, ".", O_RDONLY | O_CLOEXEC), path));
  std::unique_ptr<DIR, int (*)(DIR *)> entries(fdopendir(again), closedir);
  if (!entries) {
    close(again);
    throw std::bad_alloc();
  }
  std::vector<std::string> names;
  while (const dirent *entry = readdir(entries.get()))
    names.emplace_back(entry->d_name);
  return names;
}

std::vector<PrivateFolder::File> PrivateFolder::list() const {
  std::vector<File> files;
  for (const std::string &name : listNames())
    if (struct stat status{}; fstatat(folder.number, name.c_str(), &status,
                                      AT_SYMLINK_NOFOLLOW) == 0 &&
                              S_ISREG(status.st_mode))
      files.push_back(
          {name, status.st_size,
           status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
  return files;
}

bool PrivateFolder::markUsed(const std::string &name) const {
  return utimensat(folder.number, name.c_str(), nullptr, 0) == 0;
}

bool PrivateFolder::remove(const std::string &name) const {
  return unlinkat(folder.number, name.c_str(), 0) == 0;
}

} // namespace opsmith
