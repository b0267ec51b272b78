include "mlir/Pass/PassBase.td"

class KernelPass<string argument> : Pass<argument, "::mlir::func::FuncOp">;
