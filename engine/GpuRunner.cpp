#include "engine/GpuRunner.h"

#include "engine/GpuTensors.h"
#include "runtime/gpu/cuda/Queue.h"
#include "runtime/gpu/simulator/Queue.h"

#include <atomic>

namespace opsmith {

static simulator::Region regionOf(std::string name, const DLTensor &tensor,
                                  bool isWritable) {
  auto [begin, end] = *measureFootprint(tensor);
  return {std::move(name), addressOf(tensor) + begin, addressOf(tensor) + end,
          isWritable};
}

static int64_t addressOf(const Buffer &buffer) {
  return reinterpret_cast<int64_t>(buffer.data());
}

namespace {

class SimulatorRunner : public GpuRunner {
public:
  SimulatorRunner(const Signature &signature, const KernelCode &code)
      : signature(signature), code(code) {}

  Buffer pack(size_t pack, const DLTensor &source) const override {
    Buffer packed = simulator::allocatePoisoned(code.info.packs[pack].bytes);
    simulator::Queue queue(*code.gpu,
                           {regionOf("the bound input", source, false),
                            packRegion(pack, addressOf(packed), true)});
    enqueuePack(queue, code.info, pack, addressOf(source), addressOf(packed));
    return packed;
  }

  bool launch(Tensors inputs, Tensors outputs, std::span<int64_t> args,
              const int64_t *plan, const GpuCall &call) const override {
    simulator::GlobalMemory memory;
    forEachWithData(
        signature, inputs, outputs,
        [&](const Argument &argument, const DLTensor &tensor, bool isOutput) {
          memory.push_back(regionOf(argument.label(), tensor, isOutput));
        });
    for (size_t pack = 0; pack < code.info.packs.size(); ++pack)
      if (int64_t address = args[code.info.buffers + pack])
        memory.push_back(packRegion(pack, address, false));
    simulator::Queue queue(*code.gpu, std::move(memory), call.stats);
    enqueueKernel(queue, code.info, args, plan);
    return !queue.sawBadIndex();
  }

private:
  simulator::Region packRegion(size_t pack, int64_t address,
                               bool isWritable) const {
    return {gpuPackName(pack), address, address + code.info.packs[pack].bytes,
            isWritable};
  }

  const Signature &signature;
  const KernelCode &code;
};

class CudaRunner : public GpuRunner {
public:
  CudaRunner(const Signature &signature, const KernelCode &code, int ordinal)
      : signature(signature), code(code), ordinal(ordinal) {}

  Buffer pack(size_t pack, const DLTensor &source) const override;
  bool launch(Tensors inputs, Tensors outputs, std::span<int64_t> args,
              const int64_t *plan, const GpuCall &call) const override;
  bool wasCaptured() const override { return captured; }

private:
  using Copies = std::map<const DLTensor *, std::shared_ptr<const OwnedTensor>>;

  const cuda::Module &getModule() const;
  /// Returns copies of the tensors that are on the host, and puts their
  /// addresses in `args`.
  Copies stage(Tensors inputs, Tensors outputs, std::span<int64_t> args,
               void *stream) const;

  const Signature &signature;
  const KernelCode &code;
  int ordinal;
  /// Set at the first use, so that compiling makes no context on a device that
  /// the arrays turn out not to be on.
  mutable std::atomic<const cuda::Module *> loaded = nullptr;
  mutable std::atomic<bool> captured = false;
};

} // namespace

const cuda::Module &CudaRunner::getModule() const {
  if (loaded)
    return *loaded;
  std::string message;
  if (signature.indexCheck)
    message = concat(
        signature.inputs[signature.indexCheck->input].label(),
        " held a value out of range in a call on cuda:", ordinal,
        ", but an index must be at least 0 and below the size of an unpooled "
        "(batch, channel) plane. A call on the host's arrays names the value");
  return *(loaded = &cuda::Device::get(ordinal).load(*code.gpu, message));
}

Buffer CudaRunner::pack(size_t pack, const DLTensor &source) const {
  const cuda::Module &module = getModule();
  Buffer packed = module.device.allocate(code.info.packs[pack].bytes);
  // The pack must be whole before a call on any stream reads it.
  cuda::Queue queue(module, module.device.getOwnStream());
  enqueuePack(queue, code.info, pack, addressOf(source), addressOf(packed));
  queue.wait();
  return packed;
}

CudaRunner::Copies CudaRunner::stage(Tensors inputs, Tensors outputs,
                                     std::span<int64_t> args,
                                     void *stream) const {
  Copies copies;
  auto visit = [&](const Argument &argument, const DLTensor &tensor,
                   bool isOutput) {
    if (isOnGpu(tensor))
      return;
    std::shared_ptr<const OwnedTensor> &copy = copies[&tensor];
    if (!copy)
      copy = isOutput ? allocateOnGpu(tensor, ordinal)
                      : copyToGpu(tensor, ordinal, stream);
    if (*argument.position < code.info.buffers)
      args[*argument.position] = addressOf(copy->get());
  };
  forEachWithData(signature, inputs, outputs, visit);
  return copies;
}

bool CudaRunner::launch(Tensors inputs, Tensors outputs,
                        std::span<int64_t> args, const int64_t *plan,
                        const GpuCall &call) const {
  const cuda::Module &module = getModule();
  module.reportBadIndex();
  if (!code.info.packs.empty() && !captured &&
      module.device.isCapturing(call.stream))
    captured = true;

  Copies copies = stage(inputs, outputs, args, call.stream);
  bool waits = call.waits || !copies.empty();
  auto run = [&](int times) {
    for (int i = 1; i <= times; ++i) {
      cuda::Queue queue(module, call.stream);
      enqueueKernel(queue, code.info, args, plan);
      if (waits && i == times)
        queue.wait();
    }
  };
  if (call.time)
    call.time(run);
  else
    run(1);
  for (const DLTensor *output : outputs)
    if (copies.contains(output))
      copyToHost(copies[output]->get(), *output, call.stream);

  if (!waits || !module.takeBadIndex())
    return true;
  if (isOnGpu(*inputs[signature.indexCheck->input]))
    throw Refusal(module.badIndexMessage);
  return false;
}

std::unique_ptr<GpuRunner> GpuRunner::create(const Signature &signature,
                                             const KernelCode &code,
                                             int device) {
  if (code.gpu->ptx)
    return std::make_unique<CudaRunner>(signature, code, device);
  return std::make_unique<SimulatorRunner>(signature, code);
}

} // namespace opsmith
