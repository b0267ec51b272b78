#include "codegen/gpu/Threads.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

namespace opsmith::codegen {

void registerGpuTranslation(DialectRegistry &registry) {
  registerNVVMDialectTranslation(registry);
}

template <typename Op>
static Value readRegister(ImplicitLocOpBuilder &builder) {
  return LLVM::ZExtOp::create(builder, builder.getI64Type(),
                              Op::create(builder, builder.getI32Type()));
}

static void wrapInKernel(LLVM::LLVMFuncOp tasks) {
  ImplicitLocOpBuilder builder(tasks.getLoc(), tasks);
  auto kernel = LLVM::LLVMFuncOp::create(
      builder, tasks.getName(),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  tasks.getArgumentTypes()));
  kernel->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                  builder.getUnitAttr());
  tasks.setName((tasks.getName() + "_tasks").str());
  tasks.setLinkage(LLVM::Linkage::Internal);

  builder.setInsertionPointToStart(kernel.addEntryBlock(builder));
  Value block = readRegister<NVVM::BlockIdXOp>(builder);
  Value before = LLVM::MulOp::create(builder, block,
                                     readRegister<NVVM::BlockDimXOp>(builder));
  Value thread = LLVM::AddOp::create(builder, before,
                                     readRegister<NVVM::ThreadIdXOp>(builder));
  Value first = LLVM::AddOp::create(builder, kernel.getArgument(2), thread);
  Value next = LLVM::AddOp::create(
      builder, first,
      LLVM::ConstantOp::create(builder, builder.getI64IntegerAttr(1)));
  Value last = LLVM::SMinOp::create(builder, next, kernel.getArgument(3));
  LLVM::CallOp::create(
      builder, tasks,
      ValueRange{kernel.getArgument(0), kernel.getArgument(1), first, last});
  LLVM::ReturnOp::create(builder, ValueRange());
}

void giveEachThreadATask(ModuleOp module) {
  module.getContext()->loadDialect<NVVM::NVVMDialect>();
  // Shapes are the host's business.
  module.lookupSymbol("shapes")->erase();
  for (StringRef name : {"pack", "run"})
    wrapInKernel(module.lookupSymbol<LLVM::LLVMFuncOp>(name));
}

} // namespace opsmith::codegen
