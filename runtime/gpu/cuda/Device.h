#pragma once

#include "runtime/abi/GpuKernel.h"
#include "runtime/gpu/cuda/Driver.h"
#include "runtime/process/Memory.h"

#include <map>
#include <mutex>

namespace opsmith::cuda {

/// The device of this thread's current context, or else 0.
int currentDevice();

struct Capability {
  int generation;      ///< 86 for sm_86.
  int64_t sharedBytes; ///< The most for one block.
};

/// Makes no context. Throws a Refusal if there is no such device.
Capability capabilityOf(int device);

class Device;

/// A program on one device. It is never unloaded, since a launch or a captured
/// graph may outlive its kernel.
struct Module {
  /// Throws a Refusal, once, if a launch that has run saw a bad index.
  void reportBadIndex() const;
  bool takeBadIndex() const;

  const Device &device;
  std::vector<std::pair<Handle, GpuFunction>> functions;
  /// In the host's memory, so that reading it waits for nothing. Null if the
  /// program takes no indices.
  int32_t *flag = nullptr;
  std::string badIndexMessage;
};

/// One GPU, through the primary context that the host's framework uses too.
/// Safe for any number of threads.
class Device {
public:
  /// While it lasts, this thread's driver calls go to the device. They may
  /// also load and allocate while some stream is being captured.
  class Scope {
  public:
    explicit Scope(const Device &device);
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

  private:
    int captureMode = captureModeRelaxed;
  };

  static Device &get(int ordinal);

  /// Waits for all work on the devices in use, and throws its errors.
  static void synchronizeAll();

  /// An empty message says that the program takes no indices.
  const Module &load(const GpuProgram &program,
                     const std::string &badIndexMessage);

  /// The memory is the device's, and is not zeroed.
  Buffer allocate(int64_t bytes) const;
  /// Copies between any two memories after the work on `stream`, and waits.
  void copy(int64_t from, int64_t to, int64_t bytes, Handle stream) const;
  bool isCapturing(Handle stream) const;

  int64_t getGridLimit() const { return gridLimit; }
  /// For the memory that one call borrows.
  Handle getPool() const { return pool; }
  /// For work that must be waited for even while the caller's is captured.
  Handle getOwnStream() const { return ownStream; }

private:
  explicit Device(int ordinal);

  Handle context = nullptr, pool = nullptr, ownStream = nullptr;
  int64_t gridLimit;
  std::mutex mutex;
  std::map<std::string, Module> modules;
};

} // namespace opsmith::cuda
