#include "test/simulator/Simulation.h"

#include "codegen/emit/llvm/MachineCode.h"
#include "codegen/emit/ptx/BindToHost.h"
#include "compiler/Pipeline.h"
#include "runtime/gpu/simulator/Queue.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

namespace opsmith::test {

KernelCode compileForSimulator(std::string text, const KernelInfo &info,
                               std::span<const GpuFunction> functions) {
  std::vector<std::string> words;
  for (const GpuFunction &function : functions)
    words.push_back(llvm::formatv("i64 {0}, i64 {1}", function.threads,
                                  function.sharedBytes));
  text += llvm::formatv("\n@geometry = constant [{0} x i64] [{1}]",
                        2 * words.size(), llvm::join(words, ", "));

  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> module =
      llvm::parseAssemblyString(text, error, context);
  if (!module)
    throw std::logic_error(
        (error.getMessage() + " in " + error.getLineContents()).str());
  EXPECT_FALSE(llvm::verifyModule(*module, &llvm::errs()));
  codegen::bindToHost(*module);
  EXPECT_FALSE(llvm::verifyModule(*module, &llvm::errs()));
  const Target &host = findPortableHost();
  return loadKernel({info, codegen::emitCode(*module, host.forLlvm(),
                                             codegen::CodeFormat::Object)});
}

std::string Simulation::run(const std::string &body, int64_t threads,
                            int64_t blocks) {
  std::string text = R"(
    @shared = external addrspace(3) global [0 x i8], align 128
    define ptx_kernel void @step0(i64 %first, i64 %flag, ptr addrspace(1) %x,
                                  ptr addrspace(1) %y) {
    entry:
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %ctaid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
      %narrow = trunc i64 %first to i32
      %task = add i32 %narrow, %ctaid
      %xt = getelementptr i32, ptr addrspace(1) %x, i32 %t
      %yt = getelementptr i32, ptr addrspace(1) %y, i32 %t
      %st = getelementptr i32, ptr addrspace(3) @shared, i32 %t
    )" + body + "\n ret void }";
  std::array args{reinterpret_cast<int64_t>(x.data()),
                  reinterpret_cast<int64_t>(y.data())};
  try {
    KernelCode code = compileForSimulator(
        text, {.buffers = 2, .stepNanoseconds = {0}},
        std::array{GpuFunction{"step0", threads, sharedBytes}});
    stats.clear();
    simulator::Queue queue(*code.gpu,
                           {{"X", args[0], args[0] + tensorBytes, false},
                            {"Y", args[1], args[1] + tensorBytes, true}},
                           &stats);
    enqueueKernel(queue, code.info, args, &blocks);
    return queue.sawBadIndex() ? "flagged" : "passed";
  } catch (const std::runtime_error &error) {
    return error.what();
  }
}

} // namespace opsmith::test
