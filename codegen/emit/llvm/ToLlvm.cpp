#include "codegen/emit/llvm/ToLlvm.h"

#include "dialect/Ops.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace opsmith::codegen {
namespace {

struct PointerLowering : ConvertOpToLLVMPattern<ops::PointerOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(ops::PointerOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    // Buffers are flat, so loads and stores read no other field of the
    // descriptor.
    auto buffer = MemRefDescriptor::poison(
        rewriter, loc, typeConverter->convertType(op.getType()));
    buffer.setAlignedPtr(rewriter, loc,
                         LLVM::IntToPtrOp::create(rewriter, loc, getPtrType(),
                                                  adaptor.getAddress()));
    rewriter.replaceOp(op, Value(buffer));
    return success();
  }
};

struct FenceLowering : ConvertOpToLLVMPattern<ops::FenceOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(ops::FenceOp op, OpAdaptor /*adaptor*/,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<LLVM::FenceOp>(op,
                                               LLVM::AtomicOrdering::seq_cst);
    return success();
  }
};

struct PairDotLowering : ConvertOpToLLVMPattern<ops::PairDotOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(ops::PairDotOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    VectorType type = op.getLhs().getType().clone(rewriter.getBF16Type());
    auto pairs = [&](Value bits) -> Value {
      return LLVM::BitcastOp::create(rewriter, op.getLoc(), type, bits);
    };
    rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
        op, op.getType(),
        rewriter.getStringAttr("llvm.x86.avx512bf16.dpbf16ps.512"),
        ValueRange{adaptor.getSum(), pairs(adaptor.getLhs()),
                   pairs(adaptor.getRhs())});
    return success();
  }
};

} // namespace

void registerLlvmTranslation(DialectRegistry &registry) {
  registry.insert<cf::ControlFlowDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

/// Lowers loops and `if`s in a conversion of their own. They split blocks,
/// which the faster driver of the main conversion, without rollback, cannot
/// follow.
static LogicalResult convertToBranches(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.addIllegalOp<scf::ForOp, scf::IfOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  return applyPartialConversion(module, target, std::move(patterns));
}

LogicalResult convertToLlvmDialect(ModuleOp module) {
  if (failed(convertToBranches(module)))
    return failure();
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  patterns.add<PointerLowering, FenceLowering, PairDotLowering>(converter);

  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);

  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  target.addLegalDialect("nvvm");
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  if (failed(applyFullConversion(module, target, std::move(patterns), config)))
    return failure();
  // Upstream takes a memref's index to be positive, but a stride may not be.
  module.walk([](LLVM::GEPOp address) {
    address.setNoWrapFlags(LLVM::GEPNoWrapFlags::none);
  });
  return success();
}

std::unique_ptr<llvm::Module> translateToLlvm(ModuleOp module,
                                              llvm::LLVMContext &context) {
  return translateModuleToLLVMIR(module, context, "opsmith",
                                 /*disableVerification=*/true);
}

} // namespace opsmith::codegen
