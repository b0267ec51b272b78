#include "test/frontend/Support.h"

#include "dialect/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"

namespace opsmith::test {

BuiltKernel build(const Spec &spec) {
  static mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<ops::OpsDialect, mlir::func::FuncDialect>();
  BuiltKernel built = buildKernel(spec, context);
  EXPECT_TRUE(mlir::succeeded(mlir::verify(*built.module))) << toJson(spec);
  return built;
}

std::string printModule(std::string_view json) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  build(json).module->print(stream);
  return text;
}

std::string refusalOf(std::string_view json) {
  try {
    build(json);
  } catch (const Refusal &refusal) {
    return refusal.what();
  }
  return "accepted";
}

} // namespace opsmith::test
