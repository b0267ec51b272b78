// Joins kernels and the driver in one module. Each kernel gets a ShippedKernel,
// and C functions that hand that and their arguments to the driver.
#include "engine/aot/Object.h"

#include "codegen/emit/llvm/MachineCode.h"
#include "codegen/emit/llvm/Tool.h"
#include "engine/Checks.h"
#include "engine/aot/Driver.h"
#include "engine/aot/Embedded.h"
#include "engine/aot/X86Features.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <mutex>

using namespace llvm;

namespace opsmith::aot {
namespace {

/// The part of x86Features that a target has.
struct Features {
  uint64_t bits = 0;
  /// In LLVM's words.
  std::string names;
};

/// Where the constant inputs and their packs lie in `packed`.
struct PackedLayout {
  std::vector<Stored> stored;
  std::vector<ConstantInput> constants;
  int64_t scratch = 0;
  /// With the room to align it.
  int64_t bytes = 0;
};

class ObjectBuilder {
public:
  explicit ObjectBuilder(const Target &target);

  void add(const Interface &kernel, const PassObserver &afterPass);
  std::string finish();

private:
  Constant *word(int64_t value) { return builder.getInt64(value); }
  Constant *global(Constant *value);
  template <typename T>
  Constant *list(const std::vector<T> &items);
  Function *takeEntry(StringRef name);
  Constant *describe(const Interface &kernel, const KernelInfo &info,
                     const PackedLayout &packed);

  /// Starts an exported function, and returns its arguments.
  SmallVector<Value *> define(const Twine &name, Type *result,
                              ArrayRef<Type *> parameters);
  Value *gather(ArrayRef<Value *> tensors);
  void returnFrom(StringRef driverFunction, ArrayRef<Value *> arguments);
  void defineFunctions(const Interface &kernel, Constant *shipped,
                       int64_t packedBytes);

  const Target &target;
  Features features;
  LLVMContext context;
  IRBuilder<> builder{context};
  std::unique_ptr<Module> module;
  SmallPtrSet<GlobalValue *, 8> exported;
};

} // namespace

static bool isX86(const Target &target) {
  return Triple(target.triple).isX86();
}

static Features featuresOf(const Target &target) {
  if (!isX86(target))
    return {0, target.features};
  SmallVector<StringRef> implied;
  X86::getFeaturesForCPU(target.cpu, implied);
  Features features;
  for (auto [bit, feature] : enumerate(x86Features)) {
    std::string name = concat('+', feature.name);
    if (!is_contained(implied, feature.name) &&
        !is_contained(split(target.features, ','), name))
      continue;
    features.bits |= uint64_t(1) << bit;
    features.names += name + ',';
  }
  return features;
}

/// A tensor that the kernel never touches gets the spare word.
static int64_t wordOf(const Argument &argument, const Interface &kernel,
                      const KernelInfo &info) {
  return *argument.position < info.buffers
             ? *argument.position
             : addressWords(info) + kernel.problem.getSignature().openExtents;
}

static Footprint footprintOf(const Argument &argument) {
  OwnedTensor tensor(toDlpack(*argument.dtype), argument.staticShape(),
                     argument.strides);
  return checkSize(argument, tensor.get());
}

/// An entry point loads just the words of `args` that it needs, each by its
/// number. This follows `args` through casts and descriptors to those loads.
static bool readsWord(const Value &args, int64_t word) {
  return any_of(args.users(), [&](const User *user) {
    if (isa<GetElementPtrInst>(user))
      return cast<ConstantInt>(user->getOperand(1))->equalsInt(word);
    return isa<LoadInst>(user) ? word == 0 : readsWord(*user, word);
  });
}

static PackedLayout layOutPacked(const Interface &kernel,
                                 const KernelInfo &info, const Module &code) {
  PackedLayout layout;
  int64_t offset = 0;
  auto take = [&](int64_t bytes) {
    return std::exchange(offset, nextOffset(offset, bytes));
  };
  for (const Argument *constant : kernel.constants) {
    int64_t word = wordOf(*constant, kernel, info);
    bool isKept = readsWord(*code.getFunction("run")->getArg(0), word);
    auto [begin, end] = isKept ? footprintOf(*constant) : Footprint();
    layout.constants.push_back({word, begin, end});
    if (isKept)
      layout.stored.push_back({word, take(end - begin) - begin});
  }
  for (auto [number, pack] : enumerate(info.packs))
    for (const Argument *constant : kernel.constants)
      if (constant->position == pack.source)
        layout.stored.push_back(
            {info.buffers + int64_t(number), take(pack.bytes)});
  bool needsScratch = !code.getFunction("pack")->getArg(1)->use_empty();
  layout.scratch = take(needsScratch ? info.scratchBytes : 0);
  layout.bytes = layout.stored.empty() ? 0 : offset + kernelAlignment;
  return layout;
}

ObjectBuilder::ObjectBuilder(const Target &target)
    : target(target), features(featuresOf(target)),
      module(cantFail(
          parseBitcodeFile({getDriver(isX86(target)), "opsmith"}, context))) {
  module->setSourceFileName("opsmith");
}

Constant *ObjectBuilder::global(Constant *value) {
  return new GlobalVariable(*module, value->getType(), /*isConstant=*/true,
                            GlobalValue::PrivateLinkage, value);
}

/// A List of structs that hold only 64-bit integers.
template <typename T>
Constant *ObjectBuilder::list(const std::vector<T> &items) {
  static_assert(alignof(T) == 8 && std::has_unique_object_representations_v<T>);
  Constant *words = ConstantDataArray::getRaw(
      {reinterpret_cast<const char *>(items.data()), items.size() * sizeof(T)},
      items.size() * sizeof(T) / 8, builder.getInt64Ty());
  return ConstantStruct::getAnon({global(words), word(items.size())});
}

/// Frees the name of an entry point for the next kernel.
Function *ObjectBuilder::takeEntry(StringRef name) {
  Function *entry = module->getFunction(name);
  entry->setName("kernel." + name);
  // The shapes can be had on any CPU.
  if (name != "shapes")
    entry->addFnAttr("target-features", features.names);
  return entry;
}

Constant *ObjectBuilder::describe(const Interface &kernel,
                                  const KernelInfo &info,
                                  const PackedLayout &packed) {
  const Signature &signature = kernel.problem.getSignature();
  std::vector<OutputExtent> extents;
  for (const Argument &output : signature.outputs)
    for (auto [kind, value] : output.extents)
      extents.push_back({kind == Extent::Kind::Result, value});
  std::vector<int64_t> passed;
  for (const Argument *argument :
       llvm::concat<const Argument *const>(kernel.inputs, kernel.outputs))
    passed.push_back(wordOf(*argument, kernel, info));

  return global(ConstantStruct::getAnon(
      {word(info.buffers), word(info.results), word(info.temporaries),
       word(info.scratchBytes), list(info.packs), list(info.stepNanoseconds),
       takeEntry("shapes"), takeEntry("pack"), takeEntry("run"),
       word(features.bits), word(signature.openExtents), list(extents),
       list(passed), list(packed.stored), list(packed.constants),
       word(packed.scratch)}));
}

SmallVector<Value *> ObjectBuilder::define(const Twine &name, Type *result,
                                           ArrayRef<Type *> parameters) {
  Function *function =
      Function::Create(FunctionType::get(result, parameters, false),
                       GlobalValue::ExternalLinkage, name, *module);
  exported.insert(function);
  builder.SetInsertPoint(BasicBlock::Create(context, "", function));
  return to_vector_of<Value *>(make_pointer_range(function->args()));
}

Value *ObjectBuilder::gather(ArrayRef<Value *> tensors) {
  Type *pointer = builder.getPtrTy();
  Value *array = builder.CreateAlloca(pointer, word(tensors.size()));
  for (auto [i, tensor] : enumerate(tensors))
    builder.CreateStore(tensor, builder.CreateConstGEP1_64(pointer, array, i));
  return array;
}

void ObjectBuilder::returnFrom(StringRef driverFunction,
                               ArrayRef<Value *> arguments) {
  Value *result =
      builder.CreateCall(module->getFunction(driverFunction), arguments);
  builder.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
}

void ObjectBuilder::defineFunctions(const Interface &kernel, Constant *shipped,
                                    int64_t packedBytes) {
  const std::string &name = kernel.getName();
  Type *size = builder.getInt64Ty(), *integer = builder.getInt32Ty();
  auto pointers = [&](size_t count) {
    return SmallVector<Type *>(count, builder.getPtrTy());
  };

  define(name + "_packed_bytes", size, {});
  builder.CreateRet(word(packedBytes));

  SmallVector<Value *> given = define(name + "_pack", builder.getVoidTy(),
                                      pointers(kernel.constants.size() + 1));
  Value *packed = given.pop_back_val();
  returnFrom("driverPack", {shipped, gather(given), packed});

  given = define(name + "_output_shape", integer, pointers(2));
  returnFrom("driverOutputShape", {shipped, given[0], given[1]});

  given = define(name + "_scratch_bytes", size, {builder.getPtrTy(), integer});
  returnFrom("driverScratchBytes", {shipped, given[0], given[1]});

  given = define(name + "_run", integer,
                 pointers(kernel.inputs.size() + kernel.outputs.size() + 4));
  auto take = [&](size_t position) {
    Value *taken = given[position];
    given.erase(given.begin() + position);
    return taken;
  };
  Value *pool = given.pop_back_val(), *scratch = given.pop_back_val();
  Value *dims = take(0);
  packed = take(kernel.inputs.size());
  returnFrom("driverRun",
             {shipped, dims, gather(given), packed, scratch, pool});
}

void ObjectBuilder::add(const Interface &kernel,
                        const PassObserver &afterPass) {
  auto [info, code] = kernel.problem.translate(target, context, afterPass);
  code->setTargetTriple(module->getTargetTriple());
  code->setDataLayout(module->getDataLayout());
  PackedLayout packed = layOutPacked(kernel, info, *code);
  if (Linker::linkModules(*module, std::move(code)))
    throw std::logic_error(
        "the compiler failed to join a kernel and its driver");
  defineFunctions(kernel, describe(kernel, info, packed), packed.bytes);
}

std::string ObjectBuilder::finish() {
  for (GlobalValue &value : module->global_values())
    if (!value.isDeclaration() && !value.hasLocalLinkage() &&
        !exported.contains(&value))
      value.setLinkage(GlobalValue::InternalLinkage);
  for (GlobalObject &object : module->global_objects())
    object.setComdat(nullptr);
  return codegen::emitCode(
      *module, {target.triple, isX86(target) ? "x86-64" : target.cpu},
      codegen::CodeFormat::Object);
}

std::string makeObject(std::span<const Interface> kernels, const Target &target,
                       const PassObserver &afterPass) {
  // The driver's CPUID is inline assembly.
  static std::once_flag registered;
  std::call_once(registered, LLVMInitializeX86AsmParser);
  ObjectBuilder object(target);
  for (const Interface &kernel : kernels)
    withContext(kernel.getName(), [&] { object.add(kernel, afterPass); });
  return object.finish();
}

std::string linkLibrary(const std::string &object, const Target &target) {
  const char *compiler = isX86(target) ? "cc" : "aarch64-linux-gnu-gcc";
  std::optional<std::string> library =
      runTool(compiler, {"-shared", "-nostdlib"}, "o", object);
  if (!library)
    refuse("the stage \"lib\" needs the C compiler ", compiler,
           " on the PATH, to link; the stage \"obj\" needs nothing");
  return *library;
}

} // namespace opsmith::aot
