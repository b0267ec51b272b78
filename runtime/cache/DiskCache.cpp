// An entry is the digest of its rest, the whole key, the words of its
// KernelInfo, and the object.
#include "runtime/cache/DiskCache.h"

#include "runtime/process/Log.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

namespace opsmith {

using IfMissing = PrivateFolder::IfMissing;

static constexpr size_t digestLength = 16;
static constexpr std::string_view suffix = ".opsmith-kernel";

/// Listing the folder at each write would be slow. So the length of this file
/// counts the entries' kilobytes, and writers add to it without a lock. It may
/// count too many, which only brings the next listing forward.
static constexpr const char *tallyName = "tally";
static constexpr int64_t tallyUnit = 1024;

static PrivateFolder openKernels(const std::filesystem::path &path,
                                 IfMissing ifMissing) {
  return {PrivateFolder(path, ifMissing), "kernels", ifMissing};
}

static std::string nameOf(const std::string &key) {
  return digestOf(key).append(suffix);
}

/// Includes what killed writers left, so that it is evicted like the rest.
static std::vector<PrivateFolder::File>
listEntries(const PrivateFolder &folder) {
  std::vector<PrivateFolder::File> files = folder.list();
  std::erase_if(files, [](const PrivateFolder::File &file) {
    std::string_view name = file.name;
    return name.find_first_not_of("0123456789abcdef") != digestLength ||
           !name.substr(digestLength).starts_with(suffix);
  });
  return files;
}

namespace {

struct Writer {
  void operator()(int64_t word) {
    bytes.append(reinterpret_cast<const char *>(&word), sizeof word);
  }
  template <typename List>
  void operator()(const List &list) {
    (*this)(std::ssize(list));
    std::span raw = std::as_bytes(std::span(list));
    bytes.append(reinterpret_cast<const char *>(raw.data()), raw.size());
  }

  std::string bytes;
};

struct Reader {
  const char *take(size_t count, size_t size) {
    if (count > rest.size() / size)
      throw std::runtime_error("the entry is cut short");
    return std::exchange(rest, rest.substr(count * size)).data();
  }
  void operator()(int64_t &word) {
    std::memcpy(&word, take(1, sizeof word), sizeof word);
  }
  template <typename List>
  void operator()(List &list) {
    int64_t count = 0;
    (*this)(count);
    const char *raw = take(count, sizeof list[0]);
    list.resize(count);
    std::copy_n(raw, count * sizeof list[0],
                reinterpret_cast<char *>(list.data()));
  }

  std::string_view rest;
};

} // namespace

/// The bindings fail to compile if a field is added but not stored.
template <typename Image, typename Visit>
static void forEachField(Image &image, Visit &visit) {
  auto &[info, object] = image;
  auto &[buffers, results, temporaries, scratchBytes, packs, steps] = info;
  for (auto *word : {&buffers, &results, &temporaries, &scratchBytes})
    visit(*word);
  visit(packs);
  visit(steps);
  visit(object);
}

static std::string encode(const std::string &key, const KernelImage &image) {
  Writer write;
  write(key);
  forEachField(image, write);
  return digestOf(write.bytes) + write.bytes;
}

static KernelImage decode(const std::string &key, std::string_view entry) {
  Reader read{entry};
  std::string_view digest(read.take(digestLength, 1), digestLength);
  if (digest != digestOf(read.rest))
    throw std::runtime_error("the entry is damaged");
  std::string storedKey;
  read(storedKey);
  if (storedKey != key)
    throw std::runtime_error("the entry is another kernel's");
  KernelImage image;
  forEachField(image, read);
  return image;
}

static bool isMissing(const std::exception &error) {
  const auto *known = dynamic_cast<const std::system_error *>(&error);
  return known && known->code() == std::errc::no_such_file_or_directory;
}

std::optional<KernelImage> DiskCache::find(const std::string &key,
                                           const std::string &label) const {
  std::string name = nameOf(key);
  try {
    PrivateFolder folder = openKernels(path, IfMissing::Fail);
    if (std::optional<std::string> entry = folder.read(name)) {
      KernelImage image = decode(key, *entry);
      folder.markUsed(name);
      return image;
    }
  } catch (const std::exception &error) {
    if (!isMissing(error))
      logFailure("disk_unread", name, error, label);
  }
  return std::nullopt;
}

void DiskCache::store(const std::string &key, const KernelImage &image,
                      const std::string &label) const {
  std::string name = nameOf(key);
  try {
    PrivateFolder folder = openKernels(path, IfMissing::Create);
    std::string entry = encode(key, image);
    if (std::ssize(entry) <= limitBytes) {
      folder.publish(name, entry, PrivateFolder::Sync::No);
      logEvent("disk_write", "file=" + name, label);
    }
    bool isInBounds = false;
    tryOrLog("disk_untallied", label, [&] {
      isInBounds = addToTally(folder, std::ssize(entry), IfMissing::Fail);
    });
    if (isInBounds)
      return;
    // Without a tally every writer lists the folder, so none is missed
    // meanwhile, nor if this one is killed.
    folder.remove(tallyName);
    addToTally(folder, trim(folder, name, label), IfMissing::Create);
  } catch (const std::exception &error) {
    logFailure("disk_unwritten", name, error, label);
  }
}

bool DiskCache::addToTally(const PrivateFolder &folder, int64_t bytes,
                           IfMissing ifMissing) const {
  std::optional<int64_t> units = folder.lengthen(
      tallyName, (bytes + tallyUnit - 1) / tallyUnit, ifMissing);
  // The tally's own bytes count too.
  return units && *units * (tallyUnit + 1) <= limitBytes;
}

int64_t DiskCache::trim(const PrivateFolder &folder, const std::string &newest,
                        const std::string &label) const {
  std::vector<PrivateFolder::File> entries = listEntries(folder);
  // File times are coarse, so the newest could tie with others.
  std::ranges::sort(entries, std::greater(), [&](const auto &entry) {
    return std::pair(entry.name == newest, entry.usedAt);
  });
  // It leaves room for many writes before the next listing.
  int64_t goal = limitBytes - limitBytes / 16, seen = 0, left = 0;
  for (const PrivateFolder::File &entry : entries) {
    seen += entry.bytes;
    if (seen <= goal)
      left = seen;
    else if (folder.remove(entry.name))
      logEvent("disk_evict", "file=" + entry.name, label);
  }
  return left;
}

/// Counts the entries, and calls `visit` on them. A missing folder is empty.
template <typename Visit>
static DiskCache::Usage countEntries(const std::filesystem::path &path,
                                     const Visit &visit) {
  DiskCache::Usage usage;
  try {
    PrivateFolder folder = openKernels(path, IfMissing::Fail);
    std::vector<PrivateFolder::File> entries = listEntries(folder);
    for (const PrivateFolder::File &entry : entries) {
      usage.kernels += entry.name.ends_with(suffix);
      usage.bytes += entry.bytes;
    }
    visit(folder, entries);
  } catch (const std::system_error &error) {
    if (!isMissing(error))
      throw;
  }
  return usage;
}

DiskCache::Usage DiskCache::getUsage() const {
  return countEntries(path, [](const auto &...) {});
}

DiskCache::Usage DiskCache::clear() const {
  return countEntries(
      path, [&](const PrivateFolder &folder, const auto &entries) {
        folder.remove(tallyName);
        for (const PrivateFolder::File &entry : entries)
          if (!folder.remove(entry.name) && errno != ENOENT)
            throw std::system_error(errno, std::generic_category(),
                                    "cannot remove " + entry.name + " from " +
                                        path.string());
      });
}

} // namespace opsmith
