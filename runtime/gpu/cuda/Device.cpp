#include "runtime/gpu/cuda/Device.h"

#include "spec/Refusal.h"

#include <algorithm>
#include <atomic>

namespace opsmith::cuda {

int currentDevice() {
  Handle context = nullptr;
  driver().cuCtxGetCurrent(&context);
  int device = 0;
  if (context)
    driver().cuCtxGetDevice(&device);
  return device;
}

static int findDevice(int ordinal) {
  int count = 0, device = 0;
  driver().cuDeviceGetCount(&count);
  if (ordinal < 0 || ordinal >= count)
    throw Refusal("the device is cuda:" + std::to_string(ordinal) +
                  ", but its number must be below " + std::to_string(count) +
                  ", the number of GPUs");
  driver().cuDeviceGet(&device, ordinal);
  return device;
}

static int attributeOf(int ordinal, DeviceAttribute attribute) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, attribute, findDevice(ordinal));
  return value;
}

Capability capabilityOf(int device) {
  return {10 * attributeOf(device, CapabilityMajor) +
              attributeOf(device, CapabilityMinor),
          attributeOf(device, MaxSharedBytesOptIn)};
}

bool Module::takeBadIndex() const {
  // It is cleared only when set, so a store from the GPU is never lost.
  return flag && std::atomic_ref(*flag).load() != 0 &&
         std::atomic_ref(*flag).exchange(0) != 0;
}

void Module::reportBadIndex() const {
  if (takeBadIndex())
    throw Refusal(badIndexMessage);
}

Device::Scope::Scope(const Device &device) {
  driver().cuCtxPushCurrent(device.context);
  driver().cuThreadExchangeStreamCaptureMode.unchecked(&captureMode);
}

Device::Scope::~Scope() {
  driver().cuThreadExchangeStreamCaptureMode.unchecked(&captureMode);
  Handle popped = nullptr;
  driver().cuCtxPopCurrent.unchecked(&popped);
}

Device::Device(int ordinal) : gridLimit(attributeOf(ordinal, MaxGridBlocks)) {
  driver().cuDevicePrimaryCtxRetain(&context, findDevice(ordinal));
  Scope scope(*this);
  driver().cuStreamCreate(&ownStream, streamNonBlocking);
  // The default pool gives its memory back whenever anybody synchronises.
  PoolProperties properties{.device = ordinal};
  driver().cuMemPoolCreate(&pool, &properties);
  uint64_t keptBytes = ReusedBuffer::keptBytes;
  driver().cuMemPoolSetAttribute(pool, poolReleaseThreshold, &keptBytes);
}

static std::mutex devicesMutex;

/// Never destroyed, since the driver may be gone first at exit.
static std::map<int, Device *> &devicesInUse() {
  static auto &devices = *new std::map<int, Device *>;
  return devices;
}

Device &Device::get(int ordinal) {
  std::scoped_lock lock(devicesMutex);
  if (!devicesInUse().contains(ordinal))
    devicesInUse().emplace(ordinal, new Device(ordinal));
  return *devicesInUse()[ordinal];
}

void Device::synchronizeAll() {
  std::unique_lock lock(devicesMutex);
  std::map<int, Device *> devices = devicesInUse();
  lock.unlock();
  for (auto [ordinal, device] : devices) {
    Scope scope(*device);
    driver().cuCtxSynchronize();
  }
  for (auto [ordinal, device] : devices) {
    std::scoped_lock modulesLock(device->mutex);
    for (const auto &[key, module] : device->modules)
      module.reportBadIndex();
  }
}

static Handle compilePtx(const char *ptx) {
  std::array<char, 2048> log{};
  std::array options{jitErrorLog, jitErrorLogBytes};
  std::array<void *, 2> values{log.data(),
                               reinterpret_cast<void *>(log.size() - 1)};
  Handle module = nullptr;
  try {
    driver().cuModuleLoadDataEx(&module, ptx, options.size(), options.data(),
                                values.data());
  } catch (const std::runtime_error &error) {
    throw std::runtime_error(error.what() + std::string("\n") + log.data());
  }
  return module;
}

const Module &Device::load(const GpuProgram &program,
                           const std::string &badIndexMessage) {
  std::string key = program.ptx + badIndexMessage;
  for (const GpuFunction &function : program.functions)
    key += ' ' + std::to_string(function.sharedBytes);
  std::scoped_lock lock(mutex);
  if (auto found = modules.find(key); found != modules.end())
    return found->second;

  Scope scope(*this);
  Handle code = compilePtx(program.ptx);
  Module module{.device = *this, .badIndexMessage = badIndexMessage};
  for (const GpuFunction &function : program.functions) {
    Handle &handle = module.functions.emplace_back(nullptr, function).first;
    driver().cuModuleGetFunction(&handle, code, function.name.c_str());
    // More than 48 KiB must be asked for.
    driver().cuFuncSetAttribute(handle, functionMaxSharedBytes,
                                int(function.sharedBytes));
  }
  if (!badIndexMessage.empty()) {
    void *flag = nullptr;
    driver().cuMemHostAlloc(&flag, sizeof(int32_t), hostMemoryMapped);
    module.flag = new (flag) int32_t(0);
  }
  return modules.emplace(std::move(key), std::move(module)).first->second;
}

Buffer Device::allocate(int64_t bytes) const {
  Scope scope(*this);
  Address address = 0;
  driver().cuMemAlloc(&address, std::max<int64_t>(bytes, 1));
  auto release = [this, address](std::byte *) {
    try {
      Scope freeing(*this);
      // It waits for the launches under way. Synchronising would as well, but
      // would break any capture.
      driver().cuMemFree(address);
    } catch (const std::runtime_error &) { // NOLINT(bugprone-empty-catch)
      // After a fault, or at exit, the memory has gone with its context.
    }
  };
  return Buffer({reinterpret_cast<std::byte *>(address), release});
}

void Device::copy(int64_t from, int64_t to, int64_t bytes,
                  Handle stream) const {
  if (isCapturing(stream))
    throw Refusal("the stream is being captured, but binding, and a call on "
                  "the host's arrays, must wait for a copy; do that first");
  if (bytes == 0)
    return;
  Scope scope(*this);
  driver().cuMemcpyAsync(to, from, bytes, stream);
  driver().cuStreamSynchronize(stream);
}

bool Device::isCapturing(Handle stream) const {
  Scope scope(*this);
  int status = 0;
  driver().cuStreamIsCapturing(stream, &status);
  return status != 0;
}

} // namespace opsmith::cuda
