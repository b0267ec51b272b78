#include "test/numerics/EmulatedPairs.h"

#include "codegen/emit/llvm/MachineCode.h"
#include "engine/Problem.h"
#include "runtime/launch/Launch.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace opsmith::test {

static Target targetWithPairs() {
  Target target = findTarget("x86-64-v4");
  target.features = "+avx512bf16";
  target.hasBf16Dot = true;
  return target;
}

std::string emitWithPairs(const Spec &spec, std::string_view stage) {
  return withModule(spec, [&](BuiltKernel &built) {
    return emitStage(*built.module, targetWithPairs(), spec.options, stage);
  });
}

/// A bfloat16 is the high half of a float32. The instruction adds the product
/// of each lane's high halves, and then that of its low halves.
static void emulate(llvm::CallInst *dot) {
  constexpr uint64_t halfBits = 16, highHalf = 0xffff0000;
  llvm::IRBuilder<> builder(dot);
  auto *floats = llvm::cast<llvm::VectorType>(dot->getType());
  llvm::Value *sum = dot->getArgOperand(0);
  for (bool isHigh : {true, false}) {
    auto factor = [&](unsigned operand) {
      llvm::Value *words = builder.CreateBitCast(
          dot->getArgOperand(operand), llvm::VectorType::getInteger(floats));
      return builder.CreateBitCast(isHigh ? builder.CreateAnd(words, highHalf)
                                          : builder.CreateShl(words, halfBits),
                                   floats);
    };
    sum = builder.CreateFAdd(sum, builder.CreateFMul(factor(1), factor(2)));
  }
  dot->replaceAllUsesWith(sum);
  dot->eraseFromParent();
}

static int64_t emulateDotProducts(llvm::Module &module) {
  llvm::Function *dot = module.getFunction("llvm.x86.avx512bf16.dpbf16ps.512");
  int64_t count = 0;
  for (; dot && !dot->use_empty(); ++count)
    emulate(llvm::cast<llvm::CallInst>(dot->user_back()));
  return count;
}

int64_t callWithEmulatedPairs(const Spec &spec, const Call &call) {
  return withModule(spec, [&](BuiltKernel &built) {
    llvm::LLVMContext context;
    auto [info, module] = translateKernel(*built.module, targetWithPairs(),
                                          spec.options, context);
    int64_t replaced = emulateDotProducts(*module);
    const Target &host = findPortableHost();
    KernelCode code =
        loadKernel({info, codegen::emitCode(*module, host.forLlvm(),
                                            codegen::CodeFormat::Object)});

    Integers args(addressWords(info)), plan(planWords(info));
    auto pass = [&](const auto &operands, const Call::Tensors &tensors) {
      for (const Argument &operand : operands)
        if (operand.position)
          args[*operand.position] = reinterpret_cast<int64_t>(
              tensors.at(operand.label()).view().data);
    };
    pass(built.signature.inputs, call.inputs);
    pass(built.signature.outputs, call.outputs);
    if (code.shapes(nullptr, plan.data()) != 0 ||
        !launch(code, args, plan.data()))
      throw std::logic_error("the kernel refused the call");
    return replaced;
  });
}

} // namespace opsmith::test
