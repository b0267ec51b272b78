// The target "cuda", through the public API, against a mock of the driver.
#include "runtime/abi/GpuKernel.h"
#include "test/api/Support.h"
#include "test/cuda/MockDriver.h"
#include "test/cuda/MockGpu.h"

#include <cstring>
#include <set>

namespace opsmith::test {
namespace {

MockDriver &mock = mockDriver();

/// A copy of a dense array on a device, `offset` bytes into its allocation.
class DeviceArray {
public:
  DeviceArray(Array &source, int device = 0, size_t offset = 0)
      : storage(source.values()), start(offset / sizeof(float)),
        tensor(*source.get()) {
    storage.insert(storage.begin(), start, 0);
    uint64_t address = reinterpret_cast<uint64_t>(storage.data()) | deviceBit;
    mock.devices.at(device).memory[address] = storage.size() * sizeof(float);
    tensor.data = reinterpret_cast<void *>(address);
    tensor.byte_offset = offset;
    tensor.device = {kDLCUDA, device};
  }
  DeviceArray(const DeviceArray &) = delete;
  DeviceArray &operator=(const DeviceArray &) = delete;
  ~DeviceArray() {
    for (MockDevice &device : mock.devices)
      device.memory.erase(reinterpret_cast<uint64_t>(tensor.data));
  }

  std::vector<float> values() const {
    return {storage.begin() + start, storage.end()};
  }
  float *data() { return &storage[start]; }
  DLTensor *get() { return &tensor; }

private:
  std::vector<float> storage;
  size_t start;
  DLTensor tensor;
};

MockStream &makeStream(int device = 0) {
  return mock.streams.emplace_back(MockStream{device});
}

/// Returns a function that replays what `body` put on the stream.
std::function<void()> capture(const std::function<void(void *)> &body) {
  MockStream &stream = makeStream();
  stream.isCapturing = true;
  EXPECT_NO_THROW(body(&stream));
  stream.isCapturing = false;
  return [graph = std::exchange(stream.work, {})] {
    for (const auto &work : graph)
      work();
  };
}

struct Cuda : Conv {
  void SetUp() override {
    teachMockGpu(convSpec());
    kernel({{"Input", x.get()}, {"Filter", w.get()}},
           {{"Output", expected.get()}});
  }
  void TearDown() override {
    EXPECT_TRUE(mock.contexts.empty());
    EXPECT_EQ(mock.captureMode, 0);
  }

  Kernel gpu = compile(convSpec(), "cuda");
  Array expected{{2, 6, 6, 10}};
  DeviceArray dx{x}, dw{w}, dy{y};
  NamedTensors inputs{{"Input", dx.get()}, {"Filter", dw.get()}};
  NamedTensors outputs{{"Output", dy.get()}};
};

TEST_F(Cuda, CallWaitsAndLeavesNoMemory) {
  size_t allocations = mock.devices[0].memory.size();
  gpu(inputs, outputs);
  EXPECT_EQ(dy.values(), expected.values());
  synchronize();
  EXPECT_EQ(mock.devices[0].memory.size(), allocations);
}

TEST_F(Cuda, LaunchUsesTheStreamAndDoesNotWait) {
  MockStream &stream = makeStream();
  gpu.launch(inputs, outputs, &stream);
  EXPECT_FALSE(stream.work.empty());
  EXPECT_EQ(dy.values(), y.values());
  synchronize();
  EXPECT_EQ(dy.values(), expected.values());
}

TEST_F(Cuda, HostArraysAreCopiedAndKeepTheirGaps) {
  teachMockGpu(convSpec("[2, 4, 3, 5]", R"(, "outputs":
      {"Output": {"strides": [720, 120, 20, 2]}})"));
  Array spaced({2, 6, 6, 10}, {720, 120, 20, 2});
  float &gap = static_cast<float *>(spaced.get()->data)[1] = 42;
  gpu({{"Input", x.get()}, {"Filter", w.get()}}, {{"Output", spaced.get()}});
  EXPECT_EQ(spaced.values(), expected.values());
  EXPECT_EQ(gap, 42);
}

TEST_F(Cuda, BindingCopiesAfterTheStreamsWork) {
  size_t allocations = mock.devices[0].memory.size();
  MockStream &stream = makeStream();
  float last = std::exchange(*dw.data(), 99);
  stream.work.emplace_back([&] { *dw.data() = last; });
  {
    Kernel layer = gpu.bind({{"Filter", dw.get()}}, &stream);
    *dw.data() = 99;
    layer({{"Input", dx.get()}}, outputs);
  }
  EXPECT_EQ(dy.values(), expected.values());
  EXPECT_EQ(mock.devices[0].memory.size(), allocations);
}

TEST_F(Cuda, UnalignedArraysGetCodeOfTheirOwn) {
  DeviceArray input(x, 0, 4), output(y, 0, 8);
  gpu.bind({{"Filter", w.get()}})({{"Input", input.get()}},
                                  {{"Output", output.get()}});
  EXPECT_EQ(output.values(), expected.values());
}

TEST_F(Cuda, GraphCapturesAFirstCall) {
  Kernel layer = gpu.bind({{"Filter", dw.get()}});
  DeviceArray unaligned(y, 0, 4);
  auto replay = capture([&](void *stream) {
    gpu.launch(inputs, outputs, stream);
    layer.launch({{"Input", dx.get()}}, {{"Output", unaligned.get()}}, stream);
    EXPECT_REFUSED(gpu.bind(inputs, stream), "is being captured");
  });
  EXPECT_EQ(dy.values(), y.values());

  // More layouts than a kernel remembers must not free what the graph reads.
  auto execute = std::exchange(mock.execute, nullptr);
  for (int64_t batchStride = 0; batchStride < 5; ++batchStride) {
    Extents strides{batchStride, 15, 5, 1};
    DLTensor other = *dx.get();
    other.strides = strides.data();
    layer({{"Input", &other}}, outputs);
  }
  mock.execute = execute;
  replay();
  EXPECT_EQ(dy.values(), expected.values());
  EXPECT_EQ(unaligned.values(), expected.values());
}

TEST_F(Cuda, TimingCopiesTheHostsArraysOnce) {
  std::set<int64_t> addresses;
  mock.execute = [&](const MockLaunch &launch) {
    addresses.insert(launch.parameters[FirstArgsWord]);
  };
  std::array<const DLTensor *, 2> given{x.get(), w.get()};
  const DLTensor *output = y.get();
  EXPECT_GT(resultOf<double>(opsmith_kernel_time, gpu.get(), given.data(),
                             &output, 0.0),
            0);
  mock.execute = nullptr;
  EXPECT_EQ(addresses.size(), 1);
}

TEST_F(Cuda, RunsOnTheDeviceThatHoldsTheArrays) {
  for (int device : {1, 2}) {
    DeviceArray input(x, device), filter(w, device), output(y, device);
    gpu.bind({{"Filter", filter.get()}})
        .launch({{"Input", input.get()}}, {{"Output", output.get()}},
                &makeStream(device));
    synchronize();
    EXPECT_EQ(output.values(), expected.values());
    EXPECT_EQ(mock.devices[device].contextsRetained, 1);
  }
}

TEST_F(Cuda, CompilesForTheCurrentDevice) {
  for (auto [device, generation] :
       {std::pair{0, "sm_80"}, {1, "sm_90"}, {2, "sm_89"}}) {
    mock.contexts = {&mock.devices[device]};
    EXPECT_PRED_FORMAT2(testing::IsSubstring,
                        std::string(".target ") + generation,
                        gpu.spec().emit("ptx", "cuda"));
  }
  mock.contexts.clear();
}

TEST_F(Cuda, RefusesDevicesThatDoNotFit) {
  DeviceArray far(w, 1), old(w, 3);
  EXPECT_REFUSED(gpu({{"Input", dx.get()}, {"Filter", far.get()}}, outputs),
                 "Filter is on cuda:1, but Input is on cuda:0");
  EXPECT_REFUSED(gpu.bind({{"Filter", far.get()}})({inputs[0]}, outputs),
                 "Filter is on cuda:1, but Input is on cuda:0");
  EXPECT_REFUSED(gpu(inputs, {{"Output", y.get()}}), "Output is on the host");
  EXPECT_REFUSED(gpu.bind({{"Filter", old.get()}}),
                 "cuda:3 is sm_75, but must be sm_80 or later");
  EXPECT_REFUSED(compile(convSpec(), "sm_90"), "but cuda:0 is sm_80");
  far.get()->device.device_id = 9;
  EXPECT_REFUSED(gpu.bind({{"Filter", far.get()}}), "must be below 4");
  EXPECT_REFUSED(compile(convSpec(), "sim:sm_80")(inputs, outputs),
                 "must be in the CPU's memory");
}

TEST_F(Cuda, SaysWhyTheDriverRejectsPtx) {
  Kernel other = compile(convSpec("[2, 4, -1, 5]"), "cuda");
  mock.rejectsPtx = true;
  try {
    other(inputs, outputs);
    ADD_FAILURE() << "it was accepted";
  } catch (const Error &error) {
    EXPECT_STREQ(error.what(), "cuModuleLoadDataEx failed: the mock says no "
                               "(CUDA error 218)\nline 1 is wrong");
  }
  mock.rejectsPtx = false;
}

TEST(CudaBadIndex, IsReportedOnceByWhateverComesNext) {
  const char *spec = R"({"op": "unpool", "attrs": {"ksize": 2, "strides": 2},
    "inputs": {"X": {"shape": [1, 1, 1, 2]},
               "Indices": {"shape": [1, 1, 1, 2], "dtype": "int32"}}})";
  teachMockGpu(spec);
  Kernel unpool = compile(spec, "cuda");
  Array x({1, 1, 1, 2}), indices({1, 1, 1, 2}), y({1, 1, 2, 4});
  std::array<int32_t, 2> bad{0, 77}, good{0, 7};
  std::memcpy(indices.get()->data, bad.data(), sizeof bad);
  indices.get()->dtype.code = kDLInt;
  EXPECT_REFUSED(
      unpool({{"X", x.get()}, {"Indices", indices.get()}}, {{"Out", y.get()}}),
      "Indices[0, 0, 0, 1] is 77");

  DeviceArray dx(x), di(indices), dy(y);
  NamedTensors inputs{{"X", dx.get()}, {"Indices", di.get()}};
  NamedTensors outputs{{"Out", dy.get()}};
  const char *words = "Indices held a value out of range in a call on cuda:0";
  EXPECT_REFUSED(unpool(inputs, outputs), words);
  auto replay =
      capture([&](void *stream) { unpool.launch(inputs, outputs, stream); });
  replay();
  EXPECT_REFUSED(synchronize(), words);
  synchronize();
  replay();
  std::memcpy(di.data(), good.data(), sizeof good);
  EXPECT_REFUSED(unpool.launch(inputs, outputs, nullptr), words);
  unpool(inputs, outputs);
  EXPECT_EQ(dy.values()[7], x.values()[1]);
}

/// In a process of its own, which has not opened the driver.
void expectUnusable(void (*spoil)(), const char *words) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto attempt = [&] {
    spoil();
    synchronize();
    bool refused = isRefused([] { compile(convSpec(), "cuda"); }, words);
    compile(convSpec(), "cpu");
    std::_Exit(refused ? 0 : 1);
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(0), "");
}

TEST(CudaDriver, ThatIsTooOldIsRefused) {
  expectUnusable([] { mock.version = 11080; },
                 "the driver is for CUDA 11.8, but must be for 12.0 or later");
}

TEST(CudaDriver, ThatFindsNoGpuIsRefused) {
  expectUnusable([] { mock.initStatus = 100; }, "(CUDA error 100)");
}

} // namespace
} // namespace opsmith::test
