#include "compiler/import/Build.h"

#include "compiler/import/Builders.h"
#include "compiler/import/KernelBuilder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace opsmith {

static auto builderOf(const OpInfo &op) -> void (*)(KernelBuilder &) {
  switch (op.family) {
  case OpFamily::ConvTranspose:
  case OpFamily::Conv:
    return op.isGradient ? buildConvolutionGrad : buildConvolution;
  case OpFamily::Inception:
    return buildInception;
  case OpFamily::Unpool:
    return op.isGradient ? buildUnpoolGrad : buildUnpool;
  case OpFamily::Transpose:
    return op.isGradient ? buildTransposeGrad : buildTranspose;
  case OpFamily::Pad:
    return op.isGradient ? buildPadGrad : buildPad;
  }
  llvm_unreachable("unknown family");
}

BuiltKernel buildKernel(const Spec &spec, MLIRContext &context) {
  ImplicitLocOpBuilder builder(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder);
  builder.setInsertionPointToStart(module->getBody());
  SmallVector<Type> extents;
  for (const InputSpec &input : spec.inputs)
    extents.append(llvm::count(input.shape, openExtent),
                   builder.getIndexType());
  auto kernel = func::FuncOp::create(builder, "kernel",
                                     builder.getFunctionType(extents, {}));
  Signature signature = withContext(spec.op->name, [&] {
    KernelBuilder body(spec, *kernel.addEntryBlock());
    builderOf (*spec.op)(body);
    return body.finish();
  });
  return {std::move(module), std::move(signature)};
}

} // namespace opsmith
