// What LLVM does to a process that has no handlers for its errors.
#include "codegen/emit/llvm/MachineCode.h"
#include "compiler/Pipeline.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

#include <gtest/gtest.h>

namespace opsmith {
namespace {

std::string compileForX86(const std::string &body) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(
      "define i32 @run() {\n" + body + "\nret i32 %x }", error, context);
  return codegen::emitCode(*module, {"x86_64-unknown-linux-gnu", "x86-64"},
                           codegen::CodeFormat::Assembly);
}

TEST(LlvmFailure, IsThrownAndLeavesTheCompilerWorking) {
  borrowContext();
  for (int round = 0; round < 2; ++round) {
    EXPECT_THROW(
        compileForX86("%x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()"),
        std::runtime_error);
    EXPECT_THROW(llvm::report_bad_alloc_error("a test"), std::bad_alloc);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "$42",
                        compileForX86("%x = add i32 40, 2"));
  }
}

} // namespace
} // namespace opsmith
