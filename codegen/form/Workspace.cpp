#include "codegen/form/Workspace.h"

#include "codegen/form/Form.h"
#include "runtime/abi/KernelImage.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace opsmith::codegen {

int64_t bytesOf(Operation *memory) {
  auto temporary = dyn_cast<ops::TemporaryOp>(memory);
  int64_t elements =
      temporary ? getConstantIntValue(temporary.getElements()).value_or(0)
                : cast<IntegerAttr>(memory->getAttr("elements")).getInt();
  int64_t each = cast<MemRefType>(memory->getResultTypes().front())
                     .getElementTypeBitWidth() /
                 8;
  return (Index(elements) * each).constant();
}

int64_t layOutScratch(Block &block, int64_t used,
                      function_ref<void(Operation *, int64_t)> place) {
  int64_t most = used;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        most = std::max(most, layOutScratch(inner, used, place));
    if (isa<ops::ScratchOp>(op))
      place(&op,
            std::exchange(used, used + int64_t(llvm::alignTo(
                                           bytesOf(&op), kernelAlignment))));
  }
  return std::max(most, used);
}

int64_t workspaceBytes(func::FuncOp kernel) {
  // So little is as good as a stack frame.
  constexpr int64_t freeScratch = 4096;
  int64_t scratch =
      layOutScratch(kernel.front(), 0, [](Operation *, int64_t) {});
  Index bytes =
      Index(scratch > freeScratch ? scratch : 0) * targetOf(kernel).getCores();
  for (ops::TemporaryOp temporary : kernel.getOps<ops::TemporaryOp>())
    bytes += bytesOf(temporary);
  for (ops::PackedOp pack : kernel.getOps<ops::PackedOp>())
    if (llvm::any_of(kernel.getOps<ops::BufferOp>(), [&](ops::BufferOp source) {
          return source.getPosition() == pack.getSource() &&
                 !source.getConstant();
        }))
      bytes += bytesOf(pack);
  return bytes.constant();
}

} // namespace opsmith::codegen
