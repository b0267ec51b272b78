#include "runtime/process/BuildId.h"

#include <link.h>
#include <span>
#include <stdexcept>

/// The linker defines it in each library and program.
extern const Elf64_Ehdr ownHeader asm("__ehdr_start")
    __attribute__((visibility("hidden")));

namespace opsmith {

const char *getVersion() { return OPSMITH_VERSION; }

static size_t padded(size_t bytes) { return (bytes + 3) / 4 * 4; }

std::string_view getBuildId() {
  const auto *image = reinterpret_cast<const char *>(&ownHeader);
  std::span segments(
      reinterpret_cast<const Elf64_Phdr *>(image + ownHeader.e_phoff),
      ownHeader.e_phnum);
  for (const Elf64_Phdr &segment : segments) {
    if (segment.p_type != PT_NOTE)
      continue;
    const char *next = image + segment.p_vaddr, *end = next + segment.p_memsz;
    while (next < end) {
      const auto *note = reinterpret_cast<const Elf64_Nhdr *>(next);
      const char *content = next + sizeof *note + padded(note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID)
        return {content, note->n_descsz};
      next = content + padded(note->n_descsz);
    }
  }
  throw std::logic_error("opsmith was linked without --build-id");
}

} // namespace opsmith
