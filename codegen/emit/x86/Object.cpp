#include "codegen/emit/x86/Passes.h"

#include "llvm/Support/MathExtras.h"

#include <elf.h>

namespace opsmith::codegen::x86 {

template <typename Record>
static std::string_view bytesOf(const Record &record) {
  return {reinterpret_cast<const char *>(&record), sizeof(record)};
}

std::string writeObject(const Text &text) {
  enum Section : uint16_t { Null, Code, Symbols, Names, Count };
  std::string names(1, '\0');
  auto name = [&](std::string_view word) {
    auto offset = Elf64_Word(names.size());
    (names += word) += '\0';
    return offset;
  };
  std::string symbols(sizeof(Elf64_Sym), '\0');
  for (const Symbol &symbol : text.symbols)
    symbols += bytesOf(
        Elf64_Sym{.st_name = name(symbol.name),
                  .st_info = uint8_t(ELF64_ST_INFO(
                      STB_GLOBAL, symbol.isCode ? STT_FUNC : STT_OBJECT)),
                  .st_shndx = Code,
                  .st_value = symbol.offset,
                  .st_size = symbol.bytes});

  Elf64_Shdr sections[Count] = {
      {},
      {.sh_name = name(".text"),
       .sh_type = SHT_PROGBITS,
       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
       .sh_addralign = Text::alignment},
      // `sh_info` counts the local symbols, and only the null symbol is one.
      {.sh_name = name(".symtab"),
       .sh_type = SHT_SYMTAB,
       .sh_link = Names,
       .sh_info = 1,
       .sh_addralign = alignof(Elf64_Sym),
       .sh_entsize = sizeof(Elf64_Sym)},
      {.sh_name = name(".strtab"), .sh_type = SHT_STRTAB, .sh_addralign = 1}};
  Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                ELFDATA2LSB, EV_CURRENT},
                    .e_type = ET_REL,
                    .e_machine = EM_X86_64,
                    .e_version = EV_CURRENT,
                    .e_shoff = sizeof(header),
                    .e_ehsize = sizeof(header),
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = Count,
                    .e_shstrndx = Names};

  // The table of sections follows the header, but is written last, once the
  // offsets of their contents are known.
  std::string object(bytesOf(header));
  object.resize(sizeof(header) + sizeof(sections));
  auto fill = [&](Section number, const std::string &contents) {
    Elf64_Shdr &section = sections[number];
    section.sh_offset = llvm::alignTo(object.size(), section.sh_addralign);
    section.sh_size = contents.size();
    object.resize(section.sh_offset);
    object += contents;
  };
  fill(Code, text.bytes);
  fill(Symbols, symbols);
  fill(Names, names);
  return object.replace(header.e_shoff, sizeof(sections), bytesOf(sections));
}

} // namespace opsmith::codegen::x86
