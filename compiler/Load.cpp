// Maps a kernel's object into this process.
#include "compiler/Pipeline.h"

#include "llvm/ExecutionEngine/RuntimeDyld.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/Object/ObjectFile.h"

#include <stdexcept>

namespace opsmith {

KernelCode loadKernel(const KernelImage &image) {
  auto object =
      llvm::object::ObjectFile::createObjectFile({image.object, "kernel"});
  if (!object)
    throw std::runtime_error("cannot read a kernel: " +
                             llvm::toString(object.takeError()));
  // One reservation keeps the constants within reach of the code.
  auto memory = std::make_shared<llvm::SectionMemoryManager>(
      nullptr, /*ReserveAlloc=*/true);
  llvm::RuntimeDyld linker(*memory, *memory);
  linker.loadObject(**object);
  linker.resolveRelocations();
  std::string error = linker.getErrorString().str();
  if (linker.hasError() || memory->finalizeMemory(&error))
    throw std::runtime_error("cannot load a kernel: " + error);

  if (getenv("OPSMITH_DUMP")) {
    FILE *f = fopen("/tmp/x/k.o", "w");
    fwrite(image.object.data(), 1, image.object.size(), f);
    fclose(f);
    f = fopen("/tmp/x/k.addr", "w");
    fprintf(f, "%p", linker.getSymbolLocalAddress("shapes"));
    fclose(f);
  } // DEVHACK
  constexpr int64_t pageBytes = 4096;
  return {
      image.info,
      reinterpret_cast<KernelCode::Shapes>(
          linker.getSymbolLocalAddress("shapes")),
      reinterpret_cast<KernelCode::Tasks>(linker.getSymbolLocalAddress("pack")),
      reinterpret_cast<KernelCode::Tasks>(linker.getSymbolLocalAddress("run")),
      int64_t(image.object.size()) + 2 * pageBytes,
      std::move(memory)};
}

} // namespace opsmith
