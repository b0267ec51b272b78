// Maps a kernel's object into this process.
#include "compiler/Pipeline.h"
#include "runtime/simulator/Hooks.h"

#include "llvm/ExecutionEngine/RuntimeDyld.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/Object/ObjectFile.h"

#include <stdexcept>

namespace opsmith {

namespace {
/// Only code for the simulator has undefined symbols.
struct KernelMemory : llvm::SectionMemoryManager {
  // One reservation keeps the constants within reach of the code.
  KernelMemory() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  uint64_t getSymbolAddress(const std::string &name) override {
    return reinterpret_cast<uint64_t>(simulator::findSymbol(name));
  }
};
} // namespace

static std::optional<GpuProgram> findGpuProgram(llvm::RuntimeDyld &linker,
                                                const KernelInfo &info) {
  if (linker.getSymbolLocalAddress("run"))
    return std::nullopt;
  const auto *geometry =
      static_cast<const int64_t *>(linker.getSymbolLocalAddress("geometry"));
  GpuProgram program{
      .ptx = static_cast<const char *>(linker.getSymbolLocalAddress("ptx"))};
  for (const std::string &name :
       gpuFunctionNames(info.packs.size(), info.stepNanoseconds.size()))
    program.functions.push_back(
        {name, *geometry++, *geometry++,
         reinterpret_cast<decltype(GpuFunction::simulated)>(
             linker.getSymbolLocalAddress(name))});
  return program;
}

KernelCode loadKernel(const KernelImage &image) {
  auto object =
      llvm::object::ObjectFile::createObjectFile({image.object, "kernel"});
  if (!object)
    throw std::runtime_error("cannot read a kernel: " +
                             llvm::toString(object.takeError()));
  auto memory = std::make_shared<KernelMemory>();
  llvm::RuntimeDyld linker(*memory, *memory);
  linker.loadObject(**object);
  linker.resolveRelocations();
  std::string error = linker.getErrorString().str();
  if (linker.hasError() || memory->finalizeMemory(&error))
    throw std::runtime_error("cannot load a kernel: " + error);

  constexpr int64_t pageBytes = 4096;
  return {image.info,
          reinterpret_cast<ShapesEntry>(linker.getSymbolLocalAddress("shapes")),
          reinterpret_cast<TasksEntry>(linker.getSymbolLocalAddress("pack")),
          reinterpret_cast<TasksEntry>(linker.getSymbolLocalAddress("run")),
          int64_t(image.object.size()) + 2 * pageBytes,
          std::move(memory),
          findGpuProgram(linker, image.info)};
}

} // namespace opsmith
