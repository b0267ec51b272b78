#include "test/cuda/MockDriver.h"

#include <algorithm>
#include <cstring>
#include <utility>

using namespace opsmith::cuda;
using namespace opsmith::test;

MockDriver &opsmith::test::mockDriver() {
  static auto &state = *new MockDriver;
  return state;
}

static MockDriver &mock = mockDriver();

namespace {
enum Status : int {
  Success = 0,
  InvalidValue = 1,
  InvalidContext = 201,
  InvalidPtx = 218,
  InvalidHandle = 400,
  NotFound = 500,
  CaptureUnsupported = 900
};
} // namespace

static int currentDevice() {
  return mock.contexts.empty()
             ? -1
             : int(mock.contexts.back() - mock.devices.data());
}

static bool isAnyStreamCaptured() {
  return std::ranges::any_of(mock.streams, &MockStream::isCapturing);
}

/// For a call that no stream orders, which a capture cannot record.
static Status checkUnordered() {
  if (mock.contexts.empty())
    return InvalidContext;
  return isAnyStreamCaptured() && mock.captureMode != captureModeRelaxed
             ? CaptureUnsupported
             : Success;
}

/// Calls `use(stream)` if that is of the current context.
template <typename Use>
static int withStream(Handle handle, const Use &use) {
  if (mock.contexts.empty())
    return InvalidContext;
  MockStream &stream = handle
                           ? *static_cast<MockStream *>(handle)
                           : *std::next(mock.streams.begin(), currentDevice());
  return stream.device == currentDevice() ? use(stream) : InvalidHandle;
}

static int enqueue(Handle handle, std::function<void()> work) {
  return withStream(handle, [&](MockStream &stream) {
    stream.work.push_back(std::move(work));
    return Success;
  });
}

static void drain(MockStream &stream) {
  if (!stream.isCapturing)
    for (const auto &work : std::exchange(stream.work, {}))
      work();
}

/// Never freed, since a graph may use an address again.
static Address reserve(size_t bytes) {
  void *memory = operator new(bytes, std::align_val_t(256));
  return reinterpret_cast<Address>(std::memset(memory, 0xff, bytes));
}

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

/// For tests in Python, which cannot see `mock`.
Handle mockCreateStream(int device) {
  return &mock.streams.emplace_back(MockStream{device});
}
size_t mockPendingWork(const MockStream *stream) { return stream->work.size(); }

int cuDriverGetVersion(int *version) {
  *version = mock.version;
  return Success;
}

int cuGetErrorString(int, const char **text) {
  *text = "the mock says no";
  return Success;
}

int cuInit(unsigned flags) { return flags ? InvalidValue : mock.initStatus; }

int cuDeviceGetCount(int *count) {
  *count = int(mock.devices.size());
  return Success;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return Success;
}

int cuDeviceGetAttribute(int *value, int attribute, int ordinal) {
  const MockDevice &device = mock.devices.at(ordinal);
  *value = std::map<int, int>{{MaxGridBlocks, mock.gridLimit},
                              {CapabilityMajor, device.generation / 10},
                              {CapabilityMinor, device.generation % 10},
                              {MaxSharedBytesOptIn, device.sharedBytes}}
               .at(attribute);
  return Success;
}

int cuDevicePrimaryCtxRetain(Handle *context, int device) {
  ++mock.devices.at(device).contextsRetained;
  *context = &mock.devices[device];
  return Success;
}

int cuCtxGetCurrent(Handle *context) {
  *context = mock.contexts.empty() ? nullptr : mock.contexts.back();
  return Success;
}

int cuCtxGetDevice(int *device) {
  *device = currentDevice();
  return mock.contexts.empty() ? InvalidContext : Success;
}

int cuCtxPushCurrent_v2(Handle context) {
  mock.contexts.push_back(static_cast<MockDevice *>(context));
  return Success;
}

int cuCtxPopCurrent_v2(Handle *context) {
  *context = mock.contexts.back();
  mock.contexts.pop_back();
  return Success;
}

int cuCtxSynchronize() {
  if (isAnyStreamCaptured())
    return CaptureUnsupported;
  for (MockStream &stream : mock.streams)
    if (stream.device == currentDevice())
      drain(stream);
  return checkUnordered();
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
  std::swap(*mode, mock.captureMode);
  return Success;
}

int cuStreamCreate(Handle *stream, unsigned) {
  *stream = mockCreateStream(currentDevice());
  return checkUnordered();
}

int cuStreamIsCapturing(Handle handle, int *status) {
  return withStream(handle, [&](MockStream &stream) {
    *status = stream.isCapturing;
    return Success;
  });
}

int cuStreamSynchronize(Handle handle) {
  return withStream(handle, [](MockStream &stream) {
    drain(stream);
    return stream.isCapturing ? CaptureUnsupported : checkUnordered();
  });
}

int cuModuleLoadDataEx(Handle *module, const void *image, unsigned count,
                       const int *options, void **values) {
  if (mock.rejectsPtx) {
    size_t log = std::find(options, options + count, jitErrorLog) - options;
    std::strcpy(static_cast<char *>(values[log]), "line 1 is wrong");
    return InvalidPtx;
  }
  *module = new std::string(static_cast<const char *>(image));
  return checkUnordered();
}

int cuModuleGetFunction(Handle *function, Handle module, const char *name) {
  const auto &ptx = *static_cast<std::string *>(module);
  size_t at = ptx.find(std::string(".entry ") + name + '(');
  if (at == std::string::npos)
    return NotFound;
  std::string list = ptx.substr(at, ptx.find(')', at) - at);
  *function = new MockFunction{currentDevice(), ptx, name,
                               size_t(std::ranges::count(list, ',') + 1)};
  return checkUnordered();
}

int cuFuncSetAttribute(Handle handle, int attribute, int value) {
  auto &function = *static_cast<MockFunction *>(handle);
  function.sharedLimit = value;
  return attribute == functionMaxSharedBytes &&
                 value <= mock.devices[function.device].sharedBytes
             ? Success
             : InvalidValue;
}

int cuLaunchKernel(Handle handle, unsigned blocks, unsigned, unsigned,
                   unsigned threads, unsigned, unsigned, unsigned sharedBytes,
                   Handle stream, void **parameters, void **) {
  const auto *function = static_cast<MockFunction *>(handle);
  if (function->device != currentDevice())
    return InvalidHandle;
  if (blocks == 0 || blocks > mock.gridLimit ||
      sharedBytes > function->sharedLimit)
    return InvalidValue;
  MockLaunch launch{function, blocks, threads, sharedBytes};
  for (size_t i = 0; i < function->parameters; ++i)
    launch.parameters.push_back(*static_cast<int64_t *>(parameters[i]));
  return enqueue(stream, [launch] {
    if (mock.execute)
      mock.execute(launch);
  });
}

int cuMemAlloc_v2(Address *address, size_t bytes) {
  if (Status status = bytes == 0 ? InvalidValue : checkUnordered())
    return status;
  *address = reserve(bytes) | deviceBit;
  mock.contexts.back()->memory[*address] = bytes;
  return Success;
}

int cuMemFree_v2(Address address) {
  if (Status status = checkUnordered())
    return status;
  std::ranges::for_each(mock.streams, drain);
  return mock.contexts.back()->memory.erase(address) ? Success : InvalidValue;
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  if (Status status = checkUnordered())
    return status;
  Address address = reserve(bytes);
  *memory = reinterpret_cast<void *>(address);
  if (flags & hostMemoryMapped)
    mock.contexts.back()->memory[address] = bytes;
  return Success;
}

int cuMemcpyAsync(Address to, Address from, size_t bytes, Handle stream) {
  return enqueue(stream, [=] {
    std::memcpy(reinterpret_cast<void *>(to & ~deviceBit),
                reinterpret_cast<void *>(from & ~deviceBit), bytes);
  });
}

int cuMemPoolCreate(Handle *pool, const PoolProperties *properties) {
  *pool = &mock.devices.at(properties->device);
  return checkUnordered();
}

int cuMemPoolSetAttribute(Handle, int, void *) { return checkUnordered(); }

int cuMemAllocFromPoolAsync(Address *address, size_t bytes, Handle pool,
                            Handle stream) {
  *address = reserve(bytes) | deviceBit;
  return enqueue(stream, [=, start = *address] {
    static_cast<MockDevice *>(pool)->memory[start] = bytes;
  });
}

int cuMemFreeAsync(Address address, Handle stream) {
  return enqueue(stream, [=, device = currentDevice()] {
    mock.devices[device].memory.erase(address);
  });
}

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
