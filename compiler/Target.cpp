#include "compiler/Target.h"

#include "runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <xbyak/xbyak_util.h>

#include <algorithm>
#include <thread>
#include <vector>

namespace opsmith {

static constexpr int64_t kib = 1024;

static Target withKey(Target target) {
  target.key = llvm::formatv("{0} {1} {2} {3} {4} {5} {6}", target.triple,
                             target.cpu, target.features, target.l1Bytes,
                             target.l2Bytes, target.l3Bytes, target.cores);
  return target;
}

/// A CPU that is not at hand is taken to be a modest server.
static Target genericCpu(llvm::StringRef name, llvm::StringRef triple,
                         llvm::StringRef cpu) {
  return {.name = name.str(),
          .triple = triple.str(),
          .cpu = cpu.str(),
          .l1Bytes = 32 * kib,
          .l2Bytes = 1024 * kib,
          .l3Bytes = 32 * kib * kib,
          .cores = 8};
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
  Xbyak::util::Cpu cpu;
  std::array caches = {&target.l1Bytes, &target.l2Bytes, &target.l3Bytes};
  for (unsigned level = 0; level < std::min(cpu.getDataCacheLevels(), 3U);
       ++level)
    *caches[level] = cpu.getDataCacheSize(level);
  return target;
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

  // A thread is a core with lanes of one, and predicates are its masks.
  for (const char *name : {"sm_80", "sm_86", "sm_89", "sm_90"})
    targets.push_back({.name = name,
                       .triple = "nvptx64-nvidia-cuda",
                       .cpu = name,
                       .features = "+ptx80",
                       .isGpu = true,
                       .vectorBytes = 1,
                       .registers = 32,
                       .hasFma = true,
                       .hasMasks = true,
                       .hasHalfConversion = true,
                       .l1Bytes = 128 * kib,
                       .l2Bytes = 32 * kib * kib,
                       .l3Bytes = 32 * kib * kib,
                       .cores = 128 * kib});
  std::ranges::transform(targets, targets.begin(), withKey);
  return targets;
}

const Target &findTarget(std::string_view name) {
  static const std::vector<Target> targets = allTargets();
  auto found = std::ranges::find(targets, name, &Target::name);
  if (found != targets.end())
    return *found;
  auto names =
      llvm::map_range(targets, [](const Target &each) { return each.name; });
  throw Refusal(llvm::formatv("target is \"{0}\", but must be one of {1}", name,
                              llvm::join(names, ", ")));
}

} // namespace opsmith
