#include "compiler/Target.h"

#include "runtime/gpu/cuda/Device.h"
#include "spec/Refusal.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <algorithm>
#include <thread>
#include <unistd.h>
#include <vector>

namespace opsmith {

static constexpr int64_t kib = 1024;

static Target withKey(Target target) {
  target.key = llvm::formatv("{0} {1} {2} {3} {4} {5} {6}", target.triple,
                             target.cpu, target.features, target.l1Bytes,
                             target.l2Bytes, target.l3Bytes, target.cores);
  if (target.isSimulated)
    target.key += llvm::sys::getHostCPUName().str() + " simulated";
  return target;
}

/// A CPU that is not at hand is taken to be a modest server. Only Zen 5 has
/// been measured, so its speeds stand for those of every CPU.
static Target genericCpu(llvm::StringRef name, llvm::StringRef triple,
                         llvm::StringRef cpu) {
  return {.name = name.str(),
          .triple = triple.str(),
          .cpu = cpu.str(),
          .l1Bytes = 32 * kib,
          .l2Bytes = 1024 * kib,
          .l3Bytes = 32 * kib * kib,
          .cores = 8,
          .machine = "zen5"};
}

static Target x86(llvm::StringRef name, llvm::StringRef cpu,
                  llvm::ArrayRef<llvm::StringRef> features) {
  auto has = [&](llvm::StringRef feature) {
    return llvm::is_contained(features, feature);
  };
  Target target = genericCpu(name, "x86_64-unknown-linux-gnu", cpu);
  target.hasMasks = has("avx512bw") && has("avx512vl") && has("avx512dq");
  target.hasFma = has("fma");
  target.hasHalfConversion = has("f16c");
  target.hasBf16Dot = target.hasMasks && has("avx512bf16");
  target.vectorBytes = target.hasMasks ? 64 : has("avx2") ? 32 : 16;
  target.registers = target.hasMasks ? 32 : 16;
  return target;
}

static Target hostTarget(const llvm::StringMap<bool> &known) {
  std::vector<llvm::StringRef> present;
  std::vector<std::string> features;
  for (const auto &feature : known) {
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
    if (feature.second)
      present.push_back(feature.first());
  }
  llvm::sort(features);
  // LLVM's models of particular CPUs slow it down, and change nothing in a
  // register tile.
  Target target = x86("cpu", "x86-64", present);
  target.features = llvm::join(features, ",");
  target.runsHere = true;
  target.cores = std::max(1U, std::thread::hardware_concurrency());
  for (auto [bytes, name] : {std::pair(&target.l1Bytes, _SC_LEVEL1_DCACHE_SIZE),
                             {&target.l2Bytes, _SC_LEVEL2_CACHE_SIZE},
                             {&target.l3Bytes, _SC_LEVEL3_CACHE_SIZE}})
    if (long size = sysconf(name); size > 0)
      // A larger cache is split among groups of cores, or shared by many.
      *bytes = std::min<int64_t>(size, 32 * kib * kib);
  return target;
}

static Target gpu(int generation, int64_t sharedBytes,
                  int64_t multiprocessors) {
  std::string name = "sm_" + std::to_string(generation);
  return {.name = name,
          .triple = "nvptx64-nvidia-cuda",
          .cpu = name,
          .features = "+ptx80",
          .isGpu = true,
          .runsHere = true,
          .generation = generation,
          .sharedBytes = sharedBytes,
          .hasFma = true,
          .hasHalfConversion = true,
          .cores = multiprocessors};
}

/// From the oldest, as large as an A100, an A40, an L40S and an H100.
static std::vector<Target> allGpus() {
  return {gpu(80, 163 * kib, 108), gpu(86, 99 * kib, 84),
          gpu(89, 99 * kib, 142), gpu(90, 227 * kib, 132)};
}

static std::vector<Target> allTargets() {
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  std::vector<Target> targets{hostTarget(host)};
  for (llvm::StringRef level : {"x86-64-v2", "x86-64-v3", "x86-64-v4"}) {
    llvm::SmallVector<llvm::StringRef> features;
    llvm::X86::getFeaturesForCPU(level, features);
    targets.push_back(x86(level, level, features));
    targets.back().runsHere =
        llvm::all_of(features, [&](llvm::StringRef feature) {
          return !host.contains(feature) || host.lookup(feature);
        });
  }

  Target arm = genericCpu("aarch64", "aarch64-unknown-linux-gnu", "generic");
  arm.features = "+neon";
  arm.vectorBytes = 16;
  arm.registers = 32;
  arm.hasFma = arm.hasHalfConversion = true;
  targets.push_back(arm);

  for (const Target &gpu : allGpus())
    targets.push_back(gpu);
  for (const Target &gpu : allGpus()) {
    targets.push_back(gpu);
    targets.back().name = "sim:" + gpu.name;
    targets.back().isSimulated = true;
  }
  std::ranges::transform(targets, targets.begin(), withKey);
  return targets;
}

static bool runsOn(const Target &gpu, cuda::Capability device) {
  return gpu.generation <= device.generation &&
         gpu.sharedBytes <= device.sharedBytes;
}

/// The newest generation whose PTX the device can run.
static const Target &findCudaTarget(int device) {
  static const std::vector<Target> targets = [] {
    std::vector<Target> gpus = allGpus();
    for (Target &gpu : gpus)
      (gpu = withKey(gpu)).name = "cuda";
    return gpus;
  }();
  cuda::Capability capability = cuda::capabilityOf(device);
  for (const Target &gpu : llvm::reverse(targets))
    if (runsOn(gpu, capability))
      return gpu;
  throw Refusal(llvm::formatv("cuda:{0} is sm_{1}, but must be {2} or later",
                              device, capability.generation,
                              targets.front().cpu));
}

const Target &findTargetOn(int device, const Target &target) {
  if (target.name == "cuda")
    return findCudaTarget(device);
  cuda::Capability capability = cuda::capabilityOf(device);
  if (!runsOn(target, capability))
    throw Refusal(llvm::formatv("target is \"{0}\", but cuda:{1} is sm_{2}, "
                                "which cannot run it; use \"cuda\"",
                                target.name, device, capability.generation));
  return findTarget(target.name);
}

const Target &findPortableHost() {
  const Target &withFma = findTarget("x86-64-v3");
  return withFma.runsHere ? withFma : findTarget("x86-64-v2");
}

const Target &findTarget(std::string_view name) {
  if (name == "cuda")
    return findCudaTarget(cuda::currentDevice());
  static const std::vector<Target> targets = allTargets();
  auto found = std::ranges::find(targets, name, &Target::name);
  if (found != targets.end())
    return *found;
  auto names =
      llvm::map_range(targets, [](const Target &each) { return each.name; });
  throw Refusal(llvm::formatv("target is \"{0}\", but must be one of {1}, cuda",
                              name, llvm::join(names, ", ")));
}

} // namespace opsmith
