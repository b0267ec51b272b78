// Gives a kernel the interface of runtime/abi/KernelImage.h.
#include "codegen/passes/EntryPoints.h"
#include "codegen/form/Workspace.h"
#include "codegen/passes/Passes.h"
#include "runtime/abi/KernelImage.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_MAKEENTRYPOINTS
#include "codegen/passes/Passes.h.inc"

static int64_t elementBytes(Value buffer) {
  return cast<MemRefType>(buffer.getType()).getElementTypeBitWidth() / 8;
}

Kernel::Kernel(func::FuncOp function) : function(function) {
  for (auto buffer : function.getOps<ops::BufferOp>())
    buffers = std::max(buffers, int64_t(buffer.getPosition()) + 1);
  for (auto step : function.getOps<ops::TasksOp>())
    (step.getFills() ? packSteps : steps).push_back(step);
  for (ops::TasksOp step : packSteps)
    memories.push_back(step.getFills().getDefiningOp());
  llvm::append_range(memories, function.getOps<ops::TemporaryOp>());
}

int64_t Kernel::wordOf(Operation *memory) const {
  if (auto buffer = dyn_cast<ops::BufferOp>(memory))
    return int64_t(buffer.getPosition());
  return buffers + (llvm::find(memories, memory) - memories.begin());
}

static func::FuncOp declare(func::FuncOp kernel, StringRef name,
                            int arguments) {
  OpBuilder builder(kernel);
  Type word = builder.getI64Type();
  auto function = func::FuncOp::create(
      builder, kernel.getLoc(), name,
      builder.getFunctionType(SmallVector<Type>(arguments, word), word));
  function.addEntryBlock();
  return function;
}

Entry::Entry(const Kernel &kernel, StringRef name, int arguments,
             int64_t firstExtent, std::optional<int> firstWord)
    : kernel(kernel), function(declare(kernel.function, name, arguments)),
      builder(function.front()), firstExtent(firstExtent),
      firstWord(firstWord) {}

Index Entry::toIndex(Value word) {
  return builder.index(
      arith::IndexCastOp::create(builder, builder.getIndexType(), word));
}

Value Entry::toWord(Index index) {
  return arith::IndexCastOp::create(builder, builder.getI64Type(),
                                    builder.value(index));
}

Value Entry::words(Value address) {
  return ops::PointerOp::create(builder, bufferOf(builder.getI64Type()),
                                address);
}

Value Entry::word(int64_t position) {
  if (firstWord)
    return argument(*firstWord + int(position));
  Value args = words(argument(0));
  return memref::LoadOp::create(builder, args, builder.value(position));
}

void Entry::store(Index value, Value words, int64_t position) {
  Value word = toWord(value);
  memref::StoreOp::create(builder, word, words, builder.value(position));
}

Value Entry::import(Value original) {
  if (Value known = imported.lookupOrNull(original))
    return known;
  Operation *op = original.getDefiningOp();
  Value value;
  if (!op) {
    value = builder.value(toIndex(
        word(firstExtent + cast<BlockArgument>(original).getArgNumber())));
  } else if (isa<ops::BufferOp, ops::PackedOp, ops::TemporaryOp>(op)) {
    value = ops::PointerOp::create(builder, original.getType(),
                                   word(kernel.wordOf(op)));
  } else {
    for (Value operand : op->getOperands())
      import(operand);
    value = builder.clone(*op, imported)->getResult(0);
  }
  imported.map(original, value);
  return value;
}

void Entry::placeScratch(Block &task) {
  int64_t end =
      layOutScratch(task, statusBytes, [&](Operation *scratch, int64_t offset) {
        Value address = toWord(indexArgument(1) + offset);
        scratch->replaceAllUsesWith(ops::PointerOp::create(
            builder, scratch->getResultTypes().front(), address));
        scratch->erase();
      });
  scratchBytes = std::max(scratchBytes, end);
}

template <typename Op>
static bool contains(ops::TasksOp step) {
  return step.walk([](Op) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// Takes the bodies from `steps`, and ends the function.
void Entry::runSteps(ArrayRef<ops::TasksOp> steps) {
  Index first = indexArgument(2), last = indexArgument(3), begin = 0;
  Value status;
  if (llvm::any_of(steps, contains<ops::FailOp>)) {
    status = words(argument(1));
    store(0, status, 0);
    statusBytes = kernelAlignment;
  }
  for (ops::TasksOp step : steps) {
    Block &task = *step.getBody();
    task.walk([](Operation *op) {
      if (isa<ops::TableOp, ops::IotaOp>(op))
        op->erase();
    });
    visitUsedValuesDefinedAbove(step.getRegion(), [&](OpOperand *use) {
      use->set(import(use->get()));
    });
    placeScratch(task);
    task.walk([&](ops::FailOp fail) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(fail);
      store(1, status, 0);
      fail.erase();
    });
    bool streams = task.walk([](vector::StoreOp store) {
                         return store.getNontemporal() ? WalkResult::interrupt()
                                                       : WalkResult::advance();
                       })
                       .wasInterrupted();

    Index end = begin + index(step.getCount());
    Index own = max(first, begin) - begin, past = min(last, end) - begin;
    inlineTasks(builder, step, own, past);
    if (streams)
      ops::FenceOp::create(builder);
    begin = end;
  }
  finish(status ? toIndex(
                      memref::LoadOp::create(builder, status, builder.value(0)))
                : 0);
}

void Entry::finish(Index status) {
  func::ReturnOp::create(builder, toWord(status));
}

void buildShapes(const Kernel &kernel) {
  func::FuncOp function = kernel.function;
  Entry entry(kernel, "shapes", 2, 0);
  IndexBuilder &builder = entry.builder;
  Value plan = entry.words(entry.argument(1));
  int64_t next = 0;
  for (Value result : function.front().getTerminator()->getOperands())
    entry.store(entry.index(result), plan, next++);
  for (auto temporary : function.getOps<ops::TemporaryOp>())
    entry.store(entry.index(temporary.getElements()) * elementBytes(temporary),
                plan, next++);
  Index tasks = 0;
  for (ops::TasksOp step : kernel.steps)
    entry.store(tasks += entry.index(step.getCount()), plan, next++);

  // The first rule comes last, so that it is the one reported.
  Value status = builder.value(0);
  auto rules = llvm::to_vector(function.getOps<ops::RequireOp>());
  for (ops::RequireOp rule : llvm::reverse(rules)) {
    auto values = llvm::map_to_vector(
        rule.getValues(), [&](Value value) { return entry.index(value); });
    Value slack = entry.import(rule.getSlack());
    Value isBroken = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                           slack, builder.value(0));
    status = arith::SelectOp::create(
        builder, isBroken, builder.value(int64_t(rule.getRule()) + 1), status);
    auto branch = scf::IfOp::create(builder, isBroken);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(branch.thenYield());
    for (auto [position, value] : llvm::enumerate(values))
      entry.store(value, plan, int64_t(position));
  }
  entry.finish(builder.index(status));
}

ops::KernelAttr describeKernel(const Kernel &kernel, int64_t scratchBytes) {
  func::FuncOp function = kernel.function;
  IndexBuilder builder(function.front());
  SmallVector<Attribute> packs;
  for (ops::TasksOp step : kernel.packSteps) {
    auto room = step.getFills().getDefiningOp<ops::PackedOp>();
    packs.push_back(builder.getAttr<ops::PackAttr>(
        room.getSource(), bytesOf(room),
        builder.index(step.getCount()).constant(), step.getNanoseconds()));
  }
  auto times = llvm::map_to_vector(kernel.steps, [](ops::TasksOp step) {
    return int64_t(step.getNanoseconds());
  });
  return builder.getAttr<ops::KernelAttr>(
      kernel.buffers, function.getNumResults(),
      kernel.memories.size() - packs.size(), scratchBytes,
      builder.getArrayAttr(packs), builder.getDenseI64ArrayAttr(times));
}

static ops::KernelAttr makeEntryPoints(const Kernel &kernel) {
  buildShapes(kernel);
  Entry pack(kernel, "pack", 4, kernel.firstExtent()),
      run(kernel, "run", 4, kernel.firstExtent());
  pack.runSteps(kernel.packSteps);
  run.runSteps(kernel.steps);
  return describeKernel(kernel, std::max(pack.scratchBytes, run.scratchBytes));
}

namespace {
struct MakeEntryPoints : impl::MakeEntryPointsBase<MakeEntryPoints> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto function = module.lookupSymbol<func::FuncOp>("kernel");
    if (!function) {
      module.emitOpError("needs a function named kernel");
      return signalPassFailure();
    }
    module->setAttr(ops::kernelName, makeEntryPoints(Kernel(function)));
    function.erase();
  }
};
} // namespace

} // namespace opsmith::codegen
