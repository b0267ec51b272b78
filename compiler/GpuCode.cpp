#include "compiler/GpuCode.h"

#include "codegen/gpu/simulator/BindToHost.h"
#include "dialect/Ops.h"
#include "runtime/Error.h"
#include "runtime/GpuKernel.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace opsmith {

using codegen::CodeFormat;

static std::string emitFor(Module &module, const Target &target,
                           CodeFormat format) {
  return codegen::emitCode(module, target.triple, target.cpu, target.features,
                           format);
}

static std::string emitGpuFunctions(Module &module, const Target &target,
                                    CodeFormat format) {
  if (Function *shapes = module.getFunction("shapes"))
    shapes->eraseFromParent();
  return emitFor(module, target, format);
}

static void addConstant(Module &module, StringRef name, Constant *value) {
  module.insertGlobalVariable(
      new GlobalVariable(value->getType(), /*isConstant=*/true,
                         GlobalValue::ExternalLinkage, value, name));
}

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

/// The threads and the shared bytes of each pack and step.
static std::vector<int64_t> geometryOf(mlir::ModuleOp source,
                                       const Target &target) {
  auto kernel = source->getAttrOfType<ops::KernelAttr>("ops.kernel");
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
    geometry.insert(geometry.end(), {threads[0], shared ? shared.getInt() : 0});
    if (geometry.back() > target.sharedBytes)
      throw Refusal(formatv("the schedule needs {0} bytes of shared memory, "
                            "but a block of {1} has {2}",
                            geometry.back(), target.cpu, target.sharedBytes));
  }
  return geometry;
}

static std::string emitHostObject(Module &module, const Target &target,
                                  ArrayRef<int64_t> geometry) {
  LLVMContext &context = module.getContext();
  std::unique_ptr<Module> host = cloneShapes(module);
  addConstant(*host, "geometry", ConstantDataArray::get(context, geometry));

  if (!target.isSimulated) {
    std::string ptx = emitGpuFunctions(module, target, CodeFormat::Assembly);
    addConstant(*host, "ptx", ConstantDataArray::getString(context, ptx));
    return emitFor(*host, findPortableHost(), CodeFormat::Object);
  }
  // The simulator gets the module as the PTX back end would.
  emitGpuFunctions(module, target, CodeFormat::LlvmIr);
  codegen::bindToHost(module);
  host->setTargetTriple(module.getTargetTriple());
  host->setDataLayout(module.getDataLayout());
  Linker::linkModules(module, std::move(host));
  return emitFor(module, findPortableHost(), CodeFormat::Object);
}

std::string emitGpuCode(mlir::ModuleOp source, Module &module,
                        const Target &target, CodeFormat format) {
  return format == CodeFormat::Object
             ? emitHostObject(module, target, geometryOf(source, target))
             : emitGpuFunctions(module, target, format);
}

namespace {

class TemporaryFile {
public:
  TemporaryFile(StringRef suffix, StringRef contents) {
    std::error_code error =
        sys::fs::createTemporaryFile("opsmith", suffix, path);
    remover.setFile(path, !error);
    if (!error)
      error = errorToErrorCode(writeToOutput(path, [&](raw_ostream &stream) {
        stream << contents;
        return Error::success();
      }));
    if (error)
      throw std::system_error(error, "cannot write a temporary file");
  }

  std::string read() const {
    auto buffer = MemoryBuffer::getFile(path);
    if (!buffer)
      throw std::system_error(buffer.getError(), "cannot read from ptxas");
    return (*buffer)->getBuffer().str();
  }

  SmallString<128> path;

private:
  FileRemover remover;
};

} // namespace

std::string assemblePtx(const std::string &ptx, const Target &target) {
  ErrorOr<std::string> assembler = sys::findProgramByName("ptxas");
  if (!assembler)
    throw Refusal("the stage \"cubin\" needs the CUDA toolkit's ptxas on the "
                  "PATH; the stage \"ptx\" needs nothing");
  TemporaryFile source("ptx", ptx), cubin("cubin", ""), log("log", "");
  if (sys::ExecuteAndWait(*assembler,
                          {*assembler, "--gpu-name", target.cpu, source.path,
                           "--output-file", cubin.path},
                          std::nullopt, {StringRef(), log.path, log.path}) != 0)
    throw std::runtime_error("ptxas failed: " + log.read());
  return cubin.read();
}

} // namespace opsmith
