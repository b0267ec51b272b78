// Gives a kernel the interface of runtime/abi/GpuKernel.h.
#include "codegen/gpu/Functions.h"

#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/ThreadBlock.h"
#include "codegen/passes/EntryPoints.h"
#include "runtime/abi/GpuKernel.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

#define GEN_PASS_DEF_MAKEFUNCTIONS
#include "codegen/gpu/Passes.h.inc"

void registerTranslation(DialectRegistry &registry) {
  registerNVVMDialectTranslation(registry);
}

void markKernels(ModuleOp module) {
  Builder builder(module.getContext());
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    auto threads =
        cast_or_null<IntegerAttr>(function->removeAttr(threadsAttribute));
    if (!threads)
      continue;
    function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                      builder.getUnitAttr());
    function->setAttr(NVVM::NVVMDialect::getReqntidAttrName(),
                      builder.getDenseI32ArrayAttr(int32_t(threads.getInt())));
    // Without this, the assembler may spill to fit more blocks on a
    // multiprocessor.
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      builder.getI32IntegerAttr(1));
  }
}

static LLVM::GlobalOp declareShared(func::FuncOp kernel) {
  // Swizzled tiles count on starting at the first bank.
  constexpr int alignment = 128;
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
  return LLVM::GlobalOp::create(
      builder, LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
      /*isConstant=*/false, LLVM::Linkage::External, "shared", Attribute(),
      alignment, Shared);
}

/// Replaces each cast of a buffer by its address, and each failure by a store.
static void resolveAddresses(Entry &entry, LLVM::GlobalOp shared) {
  IndexBuilder &builder = entry.builder;
  Type global = builder.getType<LLVM::LLVMPointerType>(Global);
  entry.function.walk([&](UnrealizedConversionCastOp cast) {
    builder.setInsertionPoint(cast);
    auto pointer = cast.getOperand(0).getDefiningOp<ops::PointerOp>();
    cast->replaceAllUsesWith(
        pointer
            ? LLVM::IntToPtrOp::create(builder, global, pointer.getAddress())
                  .getOperation()
            : LLVM::AddressOfOp::create(builder, shared));
    cast.erase();
  });
  entry.function.walk([&](ops::FailOp fail) {
    builder.setInsertionPoint(fail);
    Value flag =
        LLVM::IntToPtrOp::create(builder, global, entry.argument(FlagAddress));
    LLVM::StoreOp::create(builder,
                          builder.constant(builder.getI32IntegerAttr(1)), flag);
    fail.erase();
  });
}

static void eraseUnused(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op) || isa<ops::ScratchOp>(op))
      op->erase();
  });
}

/// Moves the body of `step` into a function that each thread runs.
static void makeFunction(const Kernel &kernel, ops::TasksOp step,
                         StringRef name, int64_t extents,
                         LLVM::GlobalOp shared) {
  Entry entry(kernel, name, int(FirstArgsWord + kernel.firstExtent() + extents),
              kernel.firstExtent(), FirstArgsWord);
  IndexBuilder &builder = entry.builder;
  func::FuncOp function = entry.function;
  function.setType(builder.getFunctionType(function.getArgumentTypes(), {}));
  function->setDiscardableAttrs(step->getDiscardableAttrDictionary());
  for (auto scratch : step.getOps<ops::ScratchOp>())
    function->setAttr("ops.shared_bytes", scratch.getElementsAttr());

  visitUsedValuesDefinedAbove(step.getRegion(), [&](OpOperand *use) {
    use->set(entry.import(use->get()));
  });
  Index first = entry.indexArgument(FirstBlock);
  Value block = NVVM::BlockIdXOp::create(builder, builder.getI32Type());
  Block &task = *step.getBody();
  task.getArgument(0).replaceAllUsesWith(
      builder.value(first + builder.index(arith::IndexCastOp::create(
                                builder, builder.getIndexType(), block))));
  function.front().getOperations().splice(function.front().end(),
                                          task.getOperations());
  func::ReturnOp::create(builder);
  resolveAddresses(entry, shared);
  eraseUnused(function);
}

namespace {
struct MakeFunctions : impl::MakeFunctionsBase<MakeFunctions> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto function = module.lookupSymbol<func::FuncOp>("kernel");
    auto isLowered = [](ops::TasksOp step) {
      return step->hasAttr(threadsAttribute);
    };
    if (!function ||
        !llvm::all_of(function.getOps<ops::TasksOp>(), isLowered)) {
      module.emitOpError("needs a function named kernel, with lowered steps");
      return signalPassFailure();
    }
    Kernel kernel(function);
    LLVM::GlobalOp shared = declareShared(function);
    buildShapes(kernel);
    for (auto [number, step] : llvm::enumerate(kernel.packSteps))
      makeFunction(kernel, step, gpuPackName(number), 0, shared);
    for (auto [number, step] : llvm::enumerate(kernel.steps))
      makeFunction(kernel, step, gpuStepName(number),
                   function.getNumArguments(), shared);
    module->setAttr(ops::kernelName, describeKernel(kernel, 0));
    function.erase();
  }
};
} // namespace

} // namespace opsmith::codegen::gpu
