#include "tools/opsmith/Files.h"

#include "tools/opsmith/Command.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <unistd.h>

namespace fs = std::filesystem;

namespace opsmith::command {

using File = std::unique_ptr<FILE, int (*)(FILE *)>;

static std::string describeFailure(const char *action,
                                   const std::string &path) {
  const char *reason = std::strerror(errno);
  return std::string("cannot ") + action + " " + path + ": " + reason;
}

std::string readFile(const std::string &path) {
  File opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"),
              std::fclose);
  FILE *file = path == "-" ? stdin : opened.get();
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (file && !std::feof(file) && !std::ferror(file))
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file));
  if (!file || std::ferror(file))
    refuse(describeFailure("read", path));
  return bytes;
}

bool isSpecial(const std::string &path) {
  std::error_code unknown;
  return fs::is_other(path, unknown);
}

/// Follows links, so that writing keeps them.
static fs::path resolve(const std::string &path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(fs::current_path() / path, error);
  return error ? fs::path(path) : resolved;
}

static void writeParts(File file, const std::string &path,
                       std::initializer_list<std::string_view> parts) {
  for (std::string_view part : parts)
    std::fwrite(part.data(), 1, part.size(), file.get());
  if (std::ferror(file.get()) || std::fclose(file.release()) != 0)
    throw std::runtime_error(describeFailure("write", path));
}

void writeFile(const std::string &path,
               std::initializer_list<std::string_view> parts) {
  auto open = [&](const std::string &name, const char *mode) {
    File file(std::fopen(name.c_str(), mode), std::fclose);
    if (!file)
      refuse(describeFailure("write", path));
    return file;
  };
  if (path == "-")
    refuse("cannot write -, since the report goes there; name a file");
  if (isSpecial(path)) {
    writeParts(open(path, "wb"), path, parts);
    return;
  }

  fs::path destination = resolve(path);
  bool replaces = access(destination.c_str(), F_OK) == 0;
  // A rename would replace even a file that its owner has made read-only.
  if (replaces)
    open(destination, "r+b");
  std::string draft = destination.string() + ".tmp" + std::to_string(getpid());
  File file = open(draft, "wbx");
  try {
    if (replaces)
      fs::permissions(draft, fs::status(destination).permissions());
    writeParts(std::move(file), path, parts);
    fs::rename(draft, destination);
  } catch (...) {
    std::remove(draft.c_str());
    throw;
  }
}

void checkDistinct(std::vector<std::string> read,
                   const std::vector<std::string> &written) {
  for (const std::string &path : written) {
    for (const std::string &other : read)
      if (!isSpecial(path) && resolve(path) == resolve(other))
        refuse("will not write " + path +
               ", which this command also reads or writes; name another file");
    read.push_back(path);
  }
}

} // namespace opsmith::command
