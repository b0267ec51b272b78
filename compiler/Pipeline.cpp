#include "compiler/Pipeline.h"

#include "codegen/cpu/Passes.h"
#include "codegen/emit/llvm/MachineCode.h"
#include "codegen/emit/llvm/ToLlvm.h"
#include "codegen/emit/ptx/GpuCode.h"
#include "codegen/emit/x86/Emit.h"
#include "codegen/form/Form.h"
#include "codegen/form/Workspace.h"
#include "codegen/gpu/Functions.h"
#include "codegen/gpu/Passes.h"
#include "codegen/graph/Passes.h"
#include "codegen/passes/Passes.h"
#include "compiler/Explain.h"
#include "compiler/ScheduleText.h"
#include "compiler/schedule/SchedulePass.h"
#include "compiler/schedule/cpu/Machine.h"
#include "runtime/process/Environment.h"
#include "spec/Refusal.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace opsmith {

namespace {
struct PipelineEntry {
  std::unique_ptr<Pass> (*create)();
  /// The stage that it completes, if any.
  std::string_view stage;
};
} // namespace

static const PipelineEntry cpuPipeline[] = {
    {codegen::createLowerToForms, "forms"},
    {schedule::createSchedulePass, "schedule"},

    // Rewrites of whole forms. They add steps, which need schedules too.
    {codegen::createGuardFilterGradients},
    {schedule::createSchedulePass},
    {codegen::createAlignPhases},
    {codegen::createSplitSums},
    {codegen::createSplitStreams},
    {codegen::createToomCook},
    {codegen::createSplitRegisters},
    {codegen::createPack},
    {schedule::createSchedulePass},
    {codegen::createSplitRegisters},

    // Staging adds moves inside the tasks.
    {codegen::createTile},
    {codegen::createStage},
    {codegen::createExpandIndexed},
    {schedule::createSchedulePass},
    {codegen::createSplitRegisters},
    {codegen::createMakeLoops},
    {codegen::createSplitBorders},
    {codegen::createInterleaveSteps},
    {codegen::createFuseSteps, "tiled"},

    {codegen::createVectorize},
    {codegen::createSpreadPrefetches},
    {codegen::createCarryAddresses},
    {codegen::createLegalize},
    {codegen::createMakeEntryPoints},
    {codegen::createVerifyLowIr, "vector"},
};

static const PipelineEntry gpuPipeline[] = {
    {codegen::createLowerToForms, "forms"},
    {schedule::createSchedulePass, "schedule"},

    // Rewrites of whole forms. They add steps, which need schedules too.
    {codegen::createAlignPhases},
    {codegen::createSplitSums},
    {codegen::gpu::createPack},
    {schedule::createSchedulePass},
    {codegen::gpu::createTile, "tiled"},

    {codegen::gpu::createLowerProducts},
    {codegen::gpu::createLowerSums},
    {codegen::gpu::createLowerMoves},
    {codegen::gpu::createLowerIndexed},
    {codegen::createLegalize},
    {codegen::gpu::createMakeFunctions},
    {codegen::gpu::createNarrowIndices, "vector"},
};

static codegen::GpuTarget gpuTargetOf(const Target &target) {
  return {target.forLlvm(), findPortableHost().forLlvm(), target.sharedBytes,
          target.isSimulated};
}

static std::string print(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().assumeVerified());
  return text;
}

namespace {

/// One module on its way down.
class Compilation {
public:
  Compilation(ModuleOp module, const Target &target,
              const CompileOptions &options);

  /// Returns false, having run every pass, if none completes `stage`.
  bool runThrough(std::string_view stage);
  void convertToLlvm();
  std::unique_ptr<llvm::Module> translate(llvm::LLVMContext &context);
  std::string emit(codegen::CodeFormat format);
  std::string emitQuickly();

private:
  void check(LogicalResult result, bool blamesSchedule = false) const;
  ArrayAttr parseSchedules() const;
  void checkWorkspace();
  void verifyAfter(StringRef pass) const;

  ModuleOp module;
  const Target &target;
  const CompileOptions &options;
  std::string diagnostics;
  ScopedDiagnosticHandler handler;
};

} // namespace

Compilation::Compilation(ModuleOp module, const Target &target,
                         const CompileOptions &options)
    : module(module), target(target), options(options),
      handler(module.getContext(), [this](Diagnostic &diagnostic) {
        if (diagnostics.empty())
          diagnostics = diagnostic.str();
      }) {
  Builder builder(module.getContext());
  Operation *kernel = module.lookupSymbol("kernel");
  kernel->setAttr(ops::targetName,
                  builder.getAttr<ops::TargetAttr>(
                      target.vectorBytes, target.registers, target.l1Bytes,
                      target.l2Bytes, target.l3Bytes, target.cores,
                      target.hasFma, target.hasMasks, target.hasHalfConversion,
                      target.hasBf16Dot, target.isGpu, target.machine,
                      schedule::findMachine(target.machine).prefetchLevel));
  kernel->setAttr(ops::optionsName,
                  builder.getAttr<ops::OptionsAttr>(
                      *ops::symbolizeMath(mathNames[size_t(options.math)]),
                      options.isUnaligned, options.workspaceBytes.value_or(-1),
                      parseSchedules()));
}

/// Returns null if the options have none.
ArrayAttr Compilation::parseSchedules() const {
  if (options.schedule.empty())
    return {};
  MLIRContext *context = module->getContext();
  Attribute parsed =
      parseAttribute(prepareScheduleText(options.schedule), context);
  check(success(bool(parsed)), /*blamesSchedule=*/true);
  auto list = dyn_cast<ArrayAttr>(parsed);
  return list ? list : ArrayAttr::get(context, parsed);
}

void Compilation::check(LogicalResult result, bool blamesSchedule) const {
  if (succeeded(result))
    return;
  if (blamesSchedule)
    throw Refusal("options.schedule: " + diagnostics);
  throw std::logic_error("the compiler failed: " + diagnostics);
}

void Compilation::checkWorkspace() {
  if (!options.workspaceBytes)
    return;
  int64_t needed =
      codegen::workspaceBytes(module.lookupSymbol<func::FuncOp>("kernel"));
  if (needed > *options.workspaceBytes)
    throw Refusal(llvm::formatv(
        "workspace_size_MB is {0}, but the kernel needs {1} for what its steps "
        "keep between them",
        *options.workspaceBytes >> 20, llvm::divideCeil(needed, 1 << 20)));
}

/// Users wait for a compile, so this is done only on request.
void Compilation::verifyAfter(StringRef pass) const {
  if ((options.afterPass || isVerifying()) && failed(verify(module)))
    throw std::logic_error(
        llvm::formatv("the compiler failed: the IR is not valid after {0}: {1}",
                      pass, diagnostics));
}

bool Compilation::runThrough(std::string_view stage) {
  verifyAfter("the front end");
  for (const PipelineEntry &entry :
       target.isGpu ? ArrayRef(gpuPipeline) : ArrayRef(cpuPipeline)) {
    PassManager manager(module.getContext(), ModuleOp::getOperationName(),
                        PassManager::Nesting::Implicit);
    std::unique_ptr<Pass> pass = entry.create();
    StringRef name = pass->getArgument();
    manager.addPass(std::move(pass));
    manager.enableVerifier(false);
    check(manager.run(module), entry.stage == "schedule");
    verifyAfter(name);
    if (options.afterPass)
      options.afterPass(name, print(module));
    if (entry.stage == "tiled")
      checkWorkspace();
    if (entry.stage == stage)
      return true;
  }
  return false;
}

void Compilation::convertToLlvm() {
  module.getContext()->getOrLoadDialect("cf");
  module.getContext()->getOrLoadDialect("llvm");
  check(codegen::convertToLlvmDialect(module));
  codegen::gpu::markKernels(module);
  verifyAfter("the conversion to LLVM");
}

std::unique_ptr<llvm::Module>
Compilation::translate(llvm::LLVMContext &context) {
  convertToLlvm();
  context.setDiscardValueNames(true);
  // Without a handler, an error in code generation ends the process.
  context.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo *info, void *) {
        if (info->getSeverity() != llvm::DS_Error)
          return;
        std::string message;
        llvm::raw_string_ostream stream(message);
        llvm::DiagnosticPrinterRawOStream printer(stream);
        info->print(printer);
        llvm::reportFatalInternalError(message.c_str());
      });
  std::unique_ptr<llvm::Module> translated =
      codegen::translateToLlvm(module, context);
  check(success(translated != nullptr));
  return translated;
}

std::string Compilation::emit(codegen::CodeFormat format) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = translate(context);
  if (target.isGpu)
    return codegen::emitGpuCode(module, *translated, gpuTargetOf(target),
                                format);
  return codegen::emitCode(*translated, target.forLlvm(), format);
}

std::string Compilation::emitQuickly() {
  FailureOr<std::string> object =
      codegen::x86::emitObject(module, codegen::x86::Isa(target.vectorBytes));
  check(object);
  return std::move(*object);
}

static KernelInfo infoOf(ModuleOp module) {
  auto kernel = module->getAttrOfType<ops::KernelAttr>(ops::kernelName);
  KernelInfo info{kernel.getBuffers(), kernel.getResults(),
                  kernel.getTemporaries(), kernel.getScratchBytes()};
  for (auto pack : kernel.getPacks().getAsRange<ops::PackAttr>())
    info.packs.push_back({pack.getSource(), pack.getBytes(), pack.getTasks(),
                          pack.getNanoseconds()});
  info.stepNanoseconds = kernel.getStepNanoseconds().asArrayRef();
  return info;
}

bool hasQuickTier(const Target &target) {
  return StringRef(target.triple).starts_with("x86_64") &&
         target.vectorBytes >= int(codegen::x86::Isa::Avx2) && target.hasFma &&
         target.hasHalfConversion;
}

KernelImage compileKernel(ModuleOp module, const Target &target,
                          const CompileOptions &options) {
  Compilation compilation(module, target, options);
  compilation.runThrough("vector");
  KernelInfo info = infoOf(module);
  if (options.tier == Tier::Quick && hasQuickTier(target))
    return {std::move(info), compilation.emitQuickly()};
  return {std::move(info), compilation.emit(codegen::CodeFormat::Object)};
}

std::pair<KernelInfo, std::unique_ptr<llvm::Module>>
translateKernel(ModuleOp module, const Target &target,
                const CompileOptions &options, llvm::LLVMContext &context) {
  Compilation compilation(module, target, options);
  compilation.runThrough("vector");
  return {infoOf(module), compilation.translate(context)};
}

std::string emitStage(ModuleOp module, const Target &target,
                      const CompileOptions &options, std::string_view stage) {
  SmallVector<StringRef> stages{"ops", "forms", "schedule", "tiled", "vector"};
  if (target.isGpu)
    stages.append({"nvvm", "llvm", "ptx", "cubin"});
  else
    stages.append({"candidates", "llvm", "asm"});
  if (hasQuickTier(target))
    stages.push_back("quick");
  if (!llvm::is_contained(stages, StringRef(stage))) {
    if (!target.isGpu)
      llvm::append_range(stages, shippedStages);
    throw Refusal(
        llvm::formatv("the stage is \"{0}\", but target {1} has only {2}",
                      stage, target.name, llvm::join(stages, ", ")));
  }

  Compilation compilation(module, target, options);
  if (stage == "candidates" && compilation.runThrough("schedule"))
    return schedule::printAlternatives(
        module.lookupSymbol<func::FuncOp>("kernel"));
  if (stage == "ops" || compilation.runThrough(stage))
    return print(module);
  if (stage == "quick")
    return compilation.emitQuickly();
  if (stage == "cubin")
    return codegen::assemblePtx(compilation.emit(codegen::CodeFormat::Assembly),
                                gpuTargetOf(target));
  if (stage != "nvvm")
    return compilation.emit(stage == "llvm" ? codegen::CodeFormat::LlvmIr
                                            : codegen::CodeFormat::Assembly);
  compilation.convertToLlvm();
  return print(module);
}

void scheduleKernel(ModuleOp module, const Target &target,
                    const CompileOptions &options) {
  Compilation(module, target, options).runThrough("schedule");
}

std::vector<ScheduleCandidate> listCandidates(ModuleOp module,
                                              const Target &target,
                                              const CompileOptions &options) {
  scheduleKernel(module, target, options);
  std::vector<ScheduleCandidate> candidates;
  for (auto [schedules, step, nanoseconds, work] : schedule::listAlternatives(
           module.lookupSymbol<func::FuncOp>("kernel"))) {
    ScheduleCandidate &candidate =
        candidates.emplace_back(ScheduleCandidate{"", step, nanoseconds});
    llvm::raw_string_ostream(candidate.schedule) << schedules;
  }
  return candidates;
}

std::string explainSchedule(ModuleOp module, const Target &target,
                            const CompileOptions &options) {
  scheduleKernel(module, target, options);
  return explainForms(module.lookupSymbol<func::FuncOp>("kernel"));
}

} // namespace opsmith
