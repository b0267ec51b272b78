#include "codegen/emit/ptx/BindToHost.h"

#include "dialect/Assert.h"
#include "runtime/abi/SimulatorHooks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Pass.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Scalar.h"

#include <stdexcept>

using namespace llvm;

namespace opsmith::codegen {

using simulator::RequestKind;

/// An intrinsic's operands and results pass through an array of this many
/// words, which is more than any has.
static constexpr size_t mostWords = 16;

static bool isNvvmIntrinsic(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledOperand()->getName().starts_with(
                     simulator::intrinsicPrefix);
}

/// Returns null unless the instruction touches global or shared memory.
static Use *findAddress(Instruction &instruction) {
  if (!isa<LoadInst, StoreInst, AtomicRMWInst>(instruction))
    return nullptr;
  Use &address = instruction.getOperandUse(isa<StoreInst>(instruction) ? 1 : 0);
  // A thread's own memory and constant tables need no check.
  bool isPrivate =
      isa<AllocaInst, GlobalVariable>(getUnderlyingObject(address)) &&
      address->getType()->getPointerAddressSpace() !=
          NVPTXAS::ADDRESS_SPACE_SHARED;
  return isPrivate ? nullptr : &address;
}

namespace {

/// Replaces the instructions of one function by calls of the hooks.
class Binder {
public:
  explicit Binder(Function &function)
      : function(function), module(*function.getParent()),
        builder(function.getContext()), loops(DominatorTree(function)) {}

  void run();

private:
  Value *iterationOf(const Loop *loop);
  Value *callHook(std::string_view name, Type *result, StringRef site,
                  ArrayRef<Value *> rest);
  void bindAccess(Instruction &instruction, StringRef site);
  void bindIntrinsic(CallInst &call, StringRef site);

  Function &function;
  Module &module;
  IRBuilder<> builder;
  LoopInfo loops;
  DenseMap<const Loop *, Value *> iterations;
  Value *words = nullptr;
};

} // namespace

/// Returns a hash of which iteration `loop` and each loop around it are in. By
/// that the simulator tells one visit of an instruction from another.
Value *Binder::iterationOf(const Loop *loop) {
  if (!loop)
    return builder.getInt64(0);
  if (Value *known = iterations.lookup(loop))
    return known;
  Value *outer = iterationOf(loop->getParentLoop());
  BasicBlock *header = loop->getHeader();
  IRBuilder<> atHeader(header, header->begin());
  PHINode *iteration = atHeader.CreatePHI(builder.getInt64Ty(), 2);
  atHeader.SetInsertPoint(header->getFirstInsertionPt());
  Value *next = atHeader.CreateAdd(iteration, builder.getInt64(1));
  for (BasicBlock *from : predecessors(header))
    iteration->addIncoming(loop->contains(from) ? next : builder.getInt64(0),
                           from);
  constexpr int64_t largePrime = 1'000'000'007;
  Value *spread = atHeader.CreateMul(outer, builder.getInt64(largePrime));
  return iterations[loop] = atHeader.CreateAdd(spread, iteration);
}

Value *Binder::callHook(std::string_view name, Type *result, StringRef site,
                        ArrayRef<Value *> rest) {
  GlobalVariable *text = builder.CreateGlobalString(site);
  // Sites go by their address, so equal texts must not be merged.
  text->setUnnamedAddr(GlobalValue::UnnamedAddr::None);
  SmallVector<Value *> arguments{
      text, iterationOf(loops.getLoopFor(builder.GetInsertBlock()))};
  append_range(arguments, rest);
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  return builder.CreateCall(
      module.getOrInsertFunction(name, FunctionType::get(result, types, false)),
      arguments);
}

/// Keeps the load, store or atomic, but gives it the address that the hook
/// returns.
void Binder::bindAccess(Instruction &instruction, StringRef site) {
  Use &address = *findAddress(instruction);
  auto *atomic = dyn_cast<AtomicRMWInst>(&instruction);
  RequestKind kind = atomic                       ? RequestKind::Atomic
                     : isa<LoadInst>(instruction) ? RequestKind::Load
                                                  : RequestKind::Store;
  Type *type = atomic ? atomic->getType() : getLoadStoreType(&instruction);
  Align alignment =
      atomic ? atomic->getAlign() : getLoadStoreAlignment(&instruction);
  instruction.dropUnknownNonDebugMetadata();
  address.set(
      callHook(simulator::accessHook, builder.getPtrTy(), site,
               {builder.CreatePtrToInt(address, builder.getInt64Ty()),
                builder.getInt32(module.getDataLayout().getTypeStoreSize(type)),
                builder.getInt32(alignment.value()),
                builder.getInt32(static_cast<int32_t>(kind))}));
}

/// Replaces the call by one of the hook, which finds the operands in `words`
/// and leaves the results there.
void Binder::bindIntrinsic(CallInst &call, StringRef site) {
  auto word = [&](size_t number) {
    OPSMITH_ASSERT(number < mostWords);
    return builder.CreateConstGEP1_64(builder.getInt64Ty(), words, number);
  };
  for (auto [number, operand] : enumerate(call.args()))
    builder.CreateStore(operand, word(number));
  StringRef name = Intrinsic::getBaseName(call.getIntrinsicID());
  Constant *instruction = module.getOrInsertGlobal(
      name.drop_front(simulator::intrinsicPrefix.size()), builder.getInt8Ty());
  callHook(simulator::executeHook, builder.getVoidTy(), site,
           {instruction, words});

  if (auto *parts = dyn_cast<StructType>(call.getType())) {
    Value *result = PoisonValue::get(parts);
    for (auto [number, type] : enumerate(parts->elements()))
      result = builder.CreateInsertValue(
          result, builder.CreateLoad(type, word(number)), number);
    call.replaceAllUsesWith(result);
  } else if (!call.getType()->isVoidTy()) {
    call.replaceAllUsesWith(builder.CreateLoad(call.getType(), word(0)));
  }
  call.eraseFromParent();
}

void Binder::run() {
  // The texts come first, while values have the numbers that `--emit llvm`
  // gives them.
  ModuleSlotTracker numbers(&module);
  SmallVector<std::pair<Instruction *, std::string>> sites;
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (call && call->isInlineAsm())
      throw std::logic_error("the simulator cannot run inline PTX");
    if (!isNvvmIntrinsic(instruction) && !findAddress(instruction))
      continue;
    raw_string_ostream text(sites.emplace_back(&instruction, "").second);
    instruction.print(text, numbers);
  }

  builder.SetInsertPointPastAllocas(&function);
  words = builder.CreateAlloca(ArrayType::get(builder.getInt64Ty(), mostWords));
  for (auto &[instruction, text] : sites) {
    builder.SetInsertPoint(instruction);
    if (auto *call = dyn_cast<CallInst>(instruction))
      bindIntrinsic(*call, StringRef(text).ltrim());
    else
      bindAccess(*instruction, StringRef(text).ltrim());
  }
}

/// Gives the kernel's name to a function that takes its parameters in an array.
static void wrapKernel(Function &kernel) {
  IRBuilder<> builder(kernel.getContext());
  Function *entry = Function::Create(
      FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
      GlobalValue::ExternalLinkage, "", kernel.getParent());
  entry->takeName(&kernel);
  kernel.setCallingConv(CallingConv::C);
  kernel.setLinkage(GlobalValue::InternalLinkage);

  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));
  SmallVector<Value *> arguments;
  for (Argument &argument : kernel.args())
    arguments.push_back(builder.CreateLoad(
        argument.getType(),
        builder.CreateConstGEP1_64(builder.getInt64Ty(), entry->getArg(0),
                                   argument.getArgNo())));
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
}

void bindToHost(Module &module) {
  // The PTX back end splits masked loads and stores into single ones. Doing the
  // same here lets the simulator see each of them.
  legacy::PassManager passes;
  passes.add(createScalarizeMaskedMemIntrinLegacyPass());
  passes.run(module);

  SmallVector<Function *> functions;
  for (Function &function : module)
    if (!function.isDeclaration())
      functions.push_back(&function);
  for (Function *function : functions)
    Binder(*function).run();
  for (Function *function : functions) {
    // What was inferred or chosen for the GPU does not hold with the hooks.
    function->setAttributes({});
    if (function->getCallingConv() == CallingConv::PTX_Kernel)
      wrapKernel(*function);
  }

  if (GlobalVariable *shared = module.getNamedGlobal("shared")) {
    Constant *base = ConstantInt::get(Type::getInt64Ty(module.getContext()),
                                      simulator::sharedBase);
    shared->replaceAllUsesWith(
        ConstantExpr::getIntToPtr(base, shared->getType()));
    shared->eraseFromParent();
  }
}

} // namespace opsmith::codegen
