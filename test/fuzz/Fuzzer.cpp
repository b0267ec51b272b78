#include "test/fuzz/Fuzzer.h"

#include <fstream>
#include <iostream>
#include <sstream>

namespace fs = std::filesystem;

namespace opsmith::fuzz {

const fs::path &getScratchFolder() {
  static const struct Folder {
    Folder() {
      std::string pattern = fs::temp_directory_path() / "opsmith-XXXXXX";
      path = mkdtemp(pattern.data());
    }
    ~Folder() { fs::remove_all(path); }

    fs::path path;
  } folder;
  return folder.path;
}

std::string readBytes(const fs::path &path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

void writeBytes(const fs::path &path, std::string_view bytes) {
  // Truncating a file makes some file systems wait for the disk.
  fs::remove(path);
  std::ofstream(path) << bytes;
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
}

void require(bool kept, const char *promise) {
  if (kept)
    return;
  std::cerr << "Broken: " << promise << '\n';
  std::abort();
}

} // namespace opsmith::fuzz

using namespace opsmith::fuzz;

extern "C" int LLVMFuzzerInitialize(int *argc, char ***argv) {
  setenv("OPSMITH_CACHE_DIR", getScratchFolder().c_str(), /*replace=*/1);
  int number = 0;
  for (const std::string &seed : makeSeeds())
    if (*argc > 1 && fs::is_directory((*argv)[1]))
      writeBytes((*argv)[1] / fs::path("seed" + std::to_string(++number)),
                 seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  testInput({data, size});
  return 0;
}
