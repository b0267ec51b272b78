// The compiler's checks of its own work are at work in the test programs.
#include "codegen/form/Form.h"
#include "compiler/Pipeline.h"

#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

namespace opsmith {
namespace {

std::string failureOf(const std::function<void()> &action) {
  try {
    action();
  } catch (const std::logic_error &error) {
    return error.what();
  }
  return "none";
}

TEST(Verifier, FailsACompileWhoseIrIsNotValid) {
  std::shared_ptr<mlir::MLIRContext> context = borrowContext();
  auto module = mlir::parseSourceString<mlir::ModuleOp>(
      "func.func @kernel() -> i32 { return }",
      mlir::ParserConfig(context.get(), /*verifyAfterParse=*/false));
  ASSERT_TRUE(module);
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring, "the IR is not valid",
      failureOf([&] { scheduleKernel(*module, findTarget("cpu"), {}); }));
}

TEST(Assertion, ThrowsAndNamesItsPlace) {
  codegen::Form form;
  form.axes.resize(2);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the compiler failed: Form.cpp:",
                      failureOf([&] { form.permuteAxes({1, 1}); }));
}

} // namespace
} // namespace opsmith
