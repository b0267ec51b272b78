#ifndef OPSMITH_DIALECT_TD
#define OPSMITH_DIALECT_TD

include "mlir/IR/OpBase.td"

def Ops_Dialect : Dialect {
  let name = "ops";
  let cppNamespace = "::opsmith::ops";
  let summary = "Tensor ops, and the two loop forms that they lower to";
  let description = [{
    A kernel is one `func.func`. Its arguments are the extents that are known
    only at the call. Its results are the values that the caller needs before
    it can run the kernel, such as the extents of an output.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

class Ops_Op<string mnemonic, list<Trait> traits = []>
    : Op<Ops_Dialect, mnemonic, traits>;

#endif
