#include "codegen/emit/ptx/GpuCode.h"

#include "codegen/emit/llvm/Tool.h"
#include "codegen/emit/ptx/BindToHost.h"
#include "dialect/Ops.h"
#include "runtime/abi/GpuKernel.h"
#include "spec/Refusal.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace opsmith::codegen {

static std::string emitGpuFunctions(Module &module, const GpuTarget &target,
                                    CodeFormat format) {
  if (Function *shapes = module.getFunction("shapes"))
    shapes->eraseFromParent();
  return emitCode(module, target.device, format);
}

static void addConstant(Module &module, StringRef name, Constant *value) {
  module.insertGlobalVariable(
      new GlobalVariable(value->getType(), /*isConstant=*/true,
                         GlobalValue::ExternalLinkage, value, name));
}

/// Returns a module with only `shapes`, the one function that the host runs.
static std::unique_ptr<Module> cloneShapes(const Module &module) {
  const Function *shapes = module.getFunction("shapes");
  ValueToValueMapTy unused;
  std::unique_ptr<Module> host =
      CloneModule(module, unused,
                  [&](const GlobalValue *value) { return value == shapes; });
  for (GlobalValue &value : make_early_inc_range(host->global_values()))
    if (value.isDeclaration() && value.use_empty())
      value.eraseFromParent();
  return host;
}

/// Lists the threads and the shared bytes of each pack and step. It refuses a
/// kernel that needs more shared memory than the target has.
static std::vector<int64_t> geometryOf(mlir::ModuleOp source,
                                       const GpuTarget &target) {
  auto kernel = source->getAttrOfType<ops::KernelAttr>(ops::kernelName);
  std::vector<int64_t> geometry;
  for (const std::string &name : gpuFunctionNames(
           kernel.getPacks().size(), kernel.getStepNanoseconds().size())) {
    mlir::Operation *function = source.lookupSymbol(name);
    if (!function)
      throw std::logic_error("the compiler made no GPU function " + name);
    auto threads =
        function->getAttrOfType<mlir::DenseI32ArrayAttr>("nvvm.reqntid");
    auto shared =
        function->getAttrOfType<mlir::IntegerAttr>("ops.shared_bytes");
    int64_t sharedBytes = shared ? shared.getInt() : 0;
    geometry.insert(geometry.end(), {threads[0], sharedBytes});
    if (sharedBytes > target.sharedBytes)
      throw Refusal(formatv("the schedule needs {0} bytes of shared memory, "
                            "but a block of {1} has {2}",
                            sharedBytes, target.device.cpu,
                            target.sharedBytes));
  }
  return geometry;
}

static std::string emitHostObject(Module &module, const GpuTarget &target,
                                  ArrayRef<int64_t> geometry) {
  LLVMContext &context = module.getContext();
  std::unique_ptr<Module> host = cloneShapes(module);
  addConstant(*host, "geometry", ConstantDataArray::get(context, geometry));

  if (!target.isSimulated) {
    std::string ptx = emitGpuFunctions(module, target, CodeFormat::Assembly);
    addConstant(*host, "ptx", ConstantDataArray::getString(context, ptx));
    return emitCode(*host, target.host, CodeFormat::Object);
  }
  // The simulator gets the module as the PTX back end would.
  emitGpuFunctions(module, target, CodeFormat::LlvmIr);
  bindToHost(module);
  host->setTargetTriple(module.getTargetTriple());
  host->setDataLayout(module.getDataLayout());
  Linker::linkModules(module, std::move(host));
  return emitCode(module, target.host, CodeFormat::Object);
}

std::string emitGpuCode(mlir::ModuleOp source, Module &module,
                        const GpuTarget &target, CodeFormat format) {
  return format == CodeFormat::Object
             ? emitHostObject(module, target, geometryOf(source, target))
             : emitGpuFunctions(module, target, format);
}

std::string assemblePtx(const std::string &ptx, const GpuTarget &target) {
  std::optional<std::string> cubin =
      runTool("ptxas", {"--gpu-name", target.device.cpu}, "ptx", ptx);
  if (!cubin)
    throw Refusal("the stage \"cubin\" needs the CUDA toolkit's ptxas on the "
                  "PATH; the stage \"ptx\" needs nothing");
  return *cubin;
}

} // namespace opsmith::codegen
