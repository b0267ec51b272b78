// A stand-in for libcuda.so.1, for one thread. It fails the calls that CUDA's
// documentation forbids, and runs no work until somebody waits for it.
#pragma once

#include "runtime/gpu/cuda/Driver.h"

#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

namespace opsmith::test {

/// Set in the address of device memory, so that the host faults on it.
inline constexpr uint64_t deviceBit = uint64_t(1) << 60;

struct MockStream {
  int device = 0;
  bool isCapturing = false;
  /// What waits to be run. While it is being captured, that is the graph.
  std::vector<std::function<void()>> work;
};

struct MockFunction {
  int device;
  std::string ptx, name;
  size_t parameters;
  unsigned sharedLimit = 48 << 10;
};

struct MockLaunch {
  const MockFunction *function;
  unsigned blocks, threads, sharedBytes;
  std::vector<int64_t> parameters;
};

struct MockDevice {
  int generation, sharedBytes;
  /// The bytes at each address that a kernel may touch.
  std::map<uint64_t, size_t> memory;
  int contextsRetained = 0;
};

struct MockDriver {
  int version = 13000, initStatus = 0;
  unsigned gridLimit = 2;
  std::vector<MockDevice> devices{
      {80, 163 << 10}, {90, 227 << 10}, {120, 99 << 10}, {75, 64 << 10}};
  /// The first are the devices' default streams.
  std::list<MockStream> streams{{0}, {1}, {2}, {3}};
  std::vector<MockDevice *> contexts; ///< The current one is last.
  int captureMode = 0;
  bool rejectsPtx = false;
  std::function<void(const MockLaunch &)> execute;
};

[[gnu::visibility("default")]] MockDriver &mockDriver();

} // namespace opsmith::test
