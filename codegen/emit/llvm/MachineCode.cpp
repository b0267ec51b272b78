#include "codegen/emit/llvm/MachineCode.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Pass.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Scalar.h"

#include <mutex>

using namespace llvm;

namespace opsmith::codegen {

static void registerTargets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // The low IR has its addresses hoisted and its stores merged already. Doing
  // that again crowds the registers, and can take seconds. These options are
  // global, but a host that has an LLVM of its own does not share this copy.
  std::array options = {"opsmith", "-disable-lsr", "-disable-machine-licm",
                        "-combiner-store-merging=false"};
  cl::ParseCommandLineOptions(options.size(), options.data());
}

static std::unique_ptr<TargetMachine>
makeMachine(const Triple &triple, StringRef cpu, StringRef features) {
  static std::once_flag registered;
  std::call_once(registered, registerTargets);
  std::string error;
  TargetOptions options;
  // Results must not depend on what LLVM happens to fuse.
  options.AllowFPOpFusion = FPOpFusion::Strict;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, cpu, features, options, Reloc::PIC_,
                                CodeModel::Small, CodeGenOptLevel::Less));
}

/// LLVM takes all loops to be equally long, and so may spill a loop's sums to
/// keep the constants of a more deeply nested one. This marks the loops that
/// carry vectors as likely to repeat. With more than 16 registers such spills
/// are rare, and the marks cause more than they prevent.
static void markSumsAsHot(Function &function, const TargetMachine &machine) {
  TargetTransformInfo target = machine.getTargetTransformInfo(function);
  constexpr unsigned fewRegisters = 16;
  if (target.getNumberOfRegisters(
          target.getRegisterClassForType(/*Vector=*/true)) != fewRegisters)
    return;
  MDNode *hot = MDBuilder(function.getContext()).createLikelyBranchWeights();
  for (BasicBlock &block : function)
    if (block.getTerminator()->getNumSuccessors() == 2 &&
        any_of(block.phis(), [](const PHINode &carried) {
          return carried.getType()->isVectorTy();
        }))
      block.getTerminator()->setMetadata(LLVMContext::MD_prof, hot);
}

std::string emitCode(Module &module, const LlvmTarget &target,
                     CodeFormat format) {
  std::unique_ptr<TargetMachine> machine =
      makeMachine(Triple(target.triple), target.cpu, target.features);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    function.addFnAttr("tune-cpu", "generic");
    function.addFnAttr("prefer-vector-width", "512");
    // A kernel has no undefined symbol, not even memcpy.
    function.addFnAttr("no-builtins");
    markSumsAsHot(function, *machine);
  }

  // The low IR is already tiled and hoisted, so LLVM's optimiser gains nothing.
  legacy::PassManager passes;
  passes.add(
      createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
  passes.add(createEarlyCSEPass());
  SmallString<0> code;
  raw_svector_ostream stream(code);
  if (format != CodeFormat::LlvmIr)
    machine->addPassesToEmitFile(passes, stream, nullptr,
                                 format == CodeFormat::Object
                                     ? CodeGenFileType::ObjectFile
                                     : CodeGenFileType::AssemblyFile);
  passes.run(module);
  if (format == CodeFormat::LlvmIr)
    stream << module;
  return std::string(code);
}

} // namespace opsmith::codegen
