#include "test/cuda/MockGpu.h"

#include "compiler/Pipeline.h"
#include "compiler/import/Build.h"
#include "runtime/gpu/simulator/Block.h"
#include "test/cuda/MockDriver.h"

#include <gtest/gtest.h>

namespace opsmith::test {

static KernelCode compileFor(const Spec &spec, const std::string &target) {
  std::shared_ptr<mlir::MLIRContext> context = borrowContext();
  return loadKernel(compileKernel(*buildKernel(spec, *context).module,
                                  findTarget(target), spec.options));
}

/// The last taught first, since that is what the current test runs.
static std::list<Spec> taught;

static const GpuProgram &findSimulated(const std::string &ptx) {
  static std::map<std::string, KernelCode> known;
  if (known.contains(ptx))
    return *known[ptx].gpu;
  size_t at = ptx.find(".target ") + std::strlen(".target ");
  std::string target = ptx.substr(at, ptx.find('\n', at) - at);
  for (Spec spec : taught)
    for (bool isUnaligned : {false, true}) {
      spec.options.isUnaligned = isUnaligned;
      if (compileFor(spec, target).gpu->ptx == ptx)
        return *(known[ptx] = compileFor(spec, "sim:" + target)).gpu;
    }
  throw std::logic_error("the mock GPU was not taught this PTX");
}

static int64_t onHost(uint64_t address) {
  return int64_t(address & ~deviceBit);
}

static void execute(const MockLaunch &launch) {
  const GpuFunction &function =
      *std::ranges::find(findSimulated(launch.function->ptx).functions,
                         launch.function->name, &GpuFunction::name);
  EXPECT_EQ(launch.threads, function.threads);
  EXPECT_EQ(launch.sharedBytes, function.sharedBytes);
  simulator::GlobalMemory memory;
  for (auto [address, bytes] :
       mockDriver().devices[launch.function->device].memory)
    memory.push_back(
        {"an allocation", onHost(address), onHost(address + bytes), true});
  std::vector<int64_t> parameters = launch.parameters;
  std::ranges::transform(parameters, parameters.begin(), onHost);
  simulator::Grid grid{function, memory, nullptr};
  simulator::Block block(grid);
  for (unsigned number = 0; number < launch.blocks; ++number)
    block.run(parameters, number);
}

void teachMockGpu(const std::string &json) {
  taught.push_front(parseSpec(json));
  mockDriver().execute = execute;
}

} // namespace opsmith::test
