#include "tools/opsmith/Command.h"

#include <iostream>

namespace opsmith::command {

Outcome cache(const Options &options) {
  auto info = resultOf<opsmith_disk_cache_info>(opsmith_get_disk_cache_info);
  if (*info.folder == '\0')
    std::cout << "the disk cache is off; set OPSMITH_CACHE_DIR to a folder\n";
  else if (options.cacheAction == "clear")
    std::cout << "kernels removed: "
              << resultOf<int64_t>(opsmith_clear_disk_cache)
              << "\ntuning records kept: " << info.records << '\n';
  else
    std::cout << "folder: " << info.folder << "\nkernels: " << info.kernels
              << "\nbytes: " << info.bytes << " of " << info.limit_bytes
              << "\ntuning records: " << info.records << "\nnew records go to: "
              << resultOf<const char *>(opsmith_get_records_folder) << '\n';
  return Outcome::Success;
}

} // namespace opsmith::command
