// Maps a kernel's object into this process.
#include "compiler/Pipeline.h"
#include "runtime/abi/SimulatorHooks.h"

#include "llvm/ExecutionEngine/RTDyldMemoryManager.h"
#include "llvm/ExecutionEngine/RuntimeDyld.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Memory.h"

#include <memory>
#include <stdexcept>
#include <system_error>

namespace opsmith {

namespace {
/// Holds a kernel's code and constants in one block of pages. Linux allows a
/// process about 65,000 mappings, and joins neighbours only if they have the
/// same permissions, so this way many kernels count as one mapping. A kernel
/// has no variables, so no page needs to stay writable.
class KernelMemory : public llvm::RTDyldMemoryManager {
public:
  bool needsToReserveAllocationSpace() override { return true; }

  void reserveAllocationSpace(uintptr_t codeBytes, llvm::Align,
                              uintptr_t constantBytes, llvm::Align,
                              uintptr_t tableBytes, llvm::Align) override {
    // The linker counts neither the padding between sections of different kinds
    // nor all of its table of addresses. Pages that stay unused cost nothing.
    room = 2 * (codeBytes + constantBytes + tableBytes);
    std::error_code error;
    block = llvm::sys::OwningMemoryBlock(Memory::allocateMappedMemory(
        room, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
    if (error)
      throw std::system_error(error, "cannot load a kernel");
    next = block.base();
  }

  uint8_t *allocateCodeSection(uintptr_t bytes, unsigned alignment, unsigned,
                               llvm::StringRef) override {
    auto *section =
        static_cast<uint8_t *>(std::align(alignment, bytes, next, room));
    if (!section)
      throw std::logic_error("a kernel's sections outgrew their reservation");
    next = section + bytes;
    room -= bytes;
    return section;
  }

  uint8_t *allocateDataSection(uintptr_t bytes, unsigned alignment, unsigned id,
                               llvm::StringRef name, bool) override {
    return allocateCodeSection(bytes, alignment, id, name);
  }

  /// Returns true if it fails.
  bool finalizeMemory(std::string *reason) override {
    std::error_code error = Memory::protectMappedMemory(
        block.getMemoryBlock(), Memory::MF_READ | Memory::MF_EXEC);
    *reason = error.message();
    return bool(error);
  }

  /// Only code for the simulator has undefined symbols.
  uint64_t getSymbolAddress(const std::string &name) override {
    return reinterpret_cast<uint64_t>(simulator::findSymbol(name));
  }

private:
  using Memory = llvm::sys::Memory;

  llvm::sys::OwningMemoryBlock block;
  /// The part of the block that no section has taken.
  void *next = nullptr;
  size_t room = 0;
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
