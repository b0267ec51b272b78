// Runs any of the passes by name, on IR in a file.
#include "codegen/cpu/Passes.h"
#include "codegen/emit/llvm/ToLlvm.h"
#include "codegen/gpu/Functions.h"
#include "codegen/gpu/Passes.h"
#include "codegen/graph/Passes.h"
#include "codegen/passes/Passes.h"
#include "compiler/schedule/SchedulePass.h"
#include "dialect/Ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  opsmith::codegen::registerGraphPasses();
  opsmith::codegen::registerSharedPasses();
  opsmith::codegen::registerCpuPasses();
  opsmith::codegen::gpu::registerGpuPasses();
  mlir::registerPass(opsmith::schedule::createSchedulePass);
  mlir::DialectRegistry registry;
  registry.insert<opsmith::ops::OpsDialect, mlir::arith::ArithDialect,
                  mlir::func::FuncDialect, mlir::math::MathDialect,
                  mlir::memref::MemRefDialect, mlir::scf::SCFDialect,
                  mlir::vector::VectorDialect>();
  opsmith::codegen::registerLlvmTranslation(registry);
  opsmith::codegen::gpu::registerTranslation(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "opsmith's passes\n", registry));
}
