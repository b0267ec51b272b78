// Breaks a kernel that the compiler made, and expects the simulator to notice.
#include "test/simulator/Simulation.h"

#include "compiler/Pipeline.h"
#include "compiler/import/Build.h"
#include "runtime/gpu/simulator/Queue.h"
#include "runtime/launch/Launch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace opsmith::test {

/// Runs a convolution without the lines of its LLVM IR that match `dropped`,
/// and with tensors that are `missingBytes` too short.
static std::string runSabotaged(const char *dropped, int64_t missingBytes = 0) {
  Spec spec = parseSpec(R"({"op": "conv1d", "attrs": {"data_format": "NHWC"},
    "inputs": {"Input": {"shape": [1, 128, 128]},
               "Filter": {"shape": [128, 128, 1]}}})");
  constexpr int64_t bytes = sizeof(float) * 128 * 128;
  std::shared_ptr<mlir::MLIRContext> context = borrowContext();
  const Target &target = findTarget("sim:sm_80");
  static const KernelCode whole = loadKernel(
      compileKernel(*buildKernel(spec, *context).module, target, {}));
  std::string text, original = emitStage(*buildKernel(spec, *context).module,
                                         target, {}, "llvm");
  llvm::Regex pattern(dropped);
  for (llvm::StringRef line : llvm::split(original, '\n'))
    if (!pattern.match(line))
      text += line.str() + '\n';
  KernelCode code = compileForSimulator(text, whole.info, whole.gpu->functions);

  std::vector<int64_t> args(addressWords(code.info)),
      plan(planWords(code.info));
  whole.shapes(nullptr, plan.data());
  std::vector<Buffer> tensors;
  simulator::GlobalMemory memory;
  for (int64_t i = 0; i < code.info.buffers; ++i) {
    args[i] = reinterpret_cast<int64_t>(tensors.emplace_back(bytes).data());
    memory.push_back(
        {"a tensor", args[i], args[i] + bytes - missingBytes, true});
  }
  try {
    simulator::Queue queue(*code.gpu, memory);
    enqueueKernel(queue, code.info, args, plan.data());
    return "passed";
  } catch (const std::runtime_error &error) {
    return error.what();
  }
}

TEST(Sabotage, OfAGeneratedKernelIsCaught) {
  EXPECT_EQ(runSabotaged("^;"), "passed");
  EXPECT_CONTAINS(runSabotaged("call void @llvm.nvvm.barrier"), "no barrier");
  EXPECT_CONTAINS(runSabotaged("call void @llvm.nvvm.cp.async.wait"),
                  "no wait");
  EXPECT_CONTAINS(runSabotaged("^;", 4), "out of bounds");
}

} // namespace opsmith::test
