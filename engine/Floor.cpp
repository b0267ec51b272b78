#include "engine/Floor.h"

#include "codegen/emit/x86/Xbyak.h"
#include "engine/Timing.h"
#include "reference/Reference.h"
#include "runtime/launch/Threads.h"
#include "runtime/process/Memory.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace opsmith {

static constexpr double probeSeconds = 0.025;

/// Returns the seconds of a copy that reads and writes `bytes` in all.
static double measureCopy(double bytes) {
  // Far past the caches the time is linear, so a part stands for the whole.
  constexpr double mostBytes = 1 << 30;
  constexpr int64_t taskBytes = 4096, taskNanoseconds = 60;

  auto size = static_cast<int64_t>(std::min(bytes, mostBytes) / 2);
  Buffer from(size), to(size);
  // Untouched pages would all be the system's one page of zeros.
  std::memset(from.data(), 1, size);
  auto copyTasks = [&](int64_t first, int64_t last) {
    int64_t begin = first * taskBytes, end = std::min(last * taskBytes, size);
    std::memcpy(to.data() + begin, from.data() + begin, end - begin);
  };
  auto copy = [&] {
    parallelFor((size + taskBytes - 1) / taskBytes, taskNanoseconds, copyTasks);
  };
  return measureMedian(copy, probeSeconds) * std::max(1., bytes / mostBytes);
}

namespace {

/// A function that runs a given number of rounds of multiply-adds in registers.
class PeakProbe : Xbyak::CodeGenerator {
public:
  PeakProbe(const Target &target, const DType &dtype)
      : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::DontSetProtectRWE),
        target(target), isDouble(dtype.bytes == 8),
        isDot(dtype.kind == DType::Kind::Bfloat && target.hasBf16Dot) {
    if (!getCode())
      throw std::bad_alloc();
    for (int index = 0; index <= chains; ++index)
      clear(getRegister(index));
    Xbyak::Label round;
    L(round);
    for (int chain = 0; chain < chains; ++chain)
      multiplyAdd(chain);
    dec(rdi);
    jnz(round);
    if (target.hasFma)
      vzeroupper();
    ret();
    if (!setProtectModeRE())
      throw std::runtime_error("cannot make the peak's probe executable");
  }

  void run(int64_t rounds) const { getCode<void (*)(int64_t)>()(rounds); }

  double getFlopsPerRound() const {
    // Half precision is summed in float32, unless there is a dot product.
    int64_t lanes = target.vectorBytes / (isDouble ? 8 : isDot ? 2 : 4);
    return static_cast<double>(chains * lanes * (target.hasFma ? 2 : 1));
  }

private:
  /// Enough independent sums to hide the latency of every unit.
  static constexpr int chains = 14;

  Xbyak::Xmm getRegister(int index) const {
    if (target.vectorBytes == 64)
      return Xbyak::Zmm(index);
    return target.vectorBytes == 32 ? Xbyak::Ymm(index) : Xbyak::Xmm(index);
  }

  void clear(const Xbyak::Xmm &value) {
    target.hasFma ? vxorps(value, value, value) : xorps(value, value);
  }

  /// Without FMA, half of the chains multiply and the others add.
  void multiplyAdd(int chain) {
    Xbyak::Xmm sum = getRegister(chain), factor = getRegister(chains);
    if (isDot)
      vdpbf16ps(sum, factor, factor);
    else if (target.hasFma)
      isDouble ? vfmadd231pd(sum, factor, factor)
               : vfmadd231ps(sum, factor, factor);
    else if (chain % 2 == 0)
      isDouble ? mulpd(sum, factor) : mulps(sum, factor);
    else
      isDouble ? addpd(sum, factor) : addps(sum, factor);
  }

  const Target &target;
  bool isDouble, isDot;
};

} // namespace

/// Returns the FLOPs a second of the fastest multiply-add that `target` has for
/// `dtype`.
static double measurePeak(const Target &target, const DType &dtype) {
  constexpr int64_t tasksPerThread = 256, roundsPerTask = 2048;
  constexpr int64_t taskNanoseconds = 4000;

  PeakProbe probe(target, dtype);
  int64_t tasks = tasksPerThread * threadCount();
  auto runAll = [&] {
    parallelFor(tasks, taskNanoseconds, [&](int64_t first, int64_t last) {
      probe.run((last - first) * roundsPerTask);
    });
  };
  // A peak is the best that was seen; anything less was a disturbance.
  return static_cast<double>(tasks * roundsPerTask) * probe.getFlopsPerRound() /
         sampleTimes(runAll, probeSeconds).front();
}

opsmith_floor measureFloor(const Spec &spec, const Target &target) {
  if (target.isGpu)
    refuse("target is \"", target.name,
           "\", but only a CPU's limits can be measured");
  auto [flops, bytes] = reference::countWork(spec);
  double copy = measureCopy(bytes);
  if (flops == 0)
    return {0, copy, copy};
  double peak = measurePeak(target, *spec.inputs.front().dtype);
  return {peak, copy, std::max(copy, flops / peak)};
}

} // namespace opsmith
