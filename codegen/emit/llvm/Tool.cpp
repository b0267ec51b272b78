#include "codegen/emit/llvm/Tool.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <filesystem>
#include <fstream>

using namespace llvm;

namespace opsmith {
namespace {

/// A linker unlinks its output and makes it again, so that must not lie where
/// others could take its name in between.
class TemporaryFolder {
public:
  TemporaryFolder()
      : path(std::filesystem::temp_directory_path() / "opsmith-XXXXXX") {
    if (!mkdtemp(path.data()))
      throw std::system_error(errno, std::generic_category(),
                              "cannot make " + path);
  }
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder() { std::ignore = sys::fs::remove_directories(path); }

  std::string operator/(const Twine &name) const {
    return (path + "/" + name).str();
  }

private:
  std::string path;
};

} // namespace

static std::string readWhole(const std::string &path) {
  auto buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    throw std::system_error(buffer.getError(), "cannot read " + path);
  return (*buffer)->getBuffer().str();
}

std::optional<std::string> runTool(StringRef program,
                                   ArrayRef<StringRef> options,
                                   StringRef suffix, StringRef input) {
  ErrorOr<std::string> found = sys::findProgramByName(program);
  if (!found)
    return std::nullopt;
  TemporaryFolder folder;
  std::string source = folder / ("input." + suffix), output = folder / "output",
              log = folder / "log";
  if (!std::ofstream(source).write(input.data(), input.size()).flush())
    throw std::runtime_error("cannot write " + source);

  SmallVector<StringRef> arguments{*found};
  append_range(arguments, options);
  arguments.append({source, "-o", output});
  std::string reason;
  if (sys::ExecuteAndWait(*found, arguments, std::nullopt,
                          {StringRef(), log, log}, /*SecondsToWait=*/0,
                          /*MemoryLimit=*/0, &reason) != 0)
    throw std::runtime_error(
        *found + " failed: " + (reason.empty() ? readWhole(log) : reason));
  return readWhole(output);
}

} // namespace opsmith
