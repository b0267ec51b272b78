#include "codegen/gpu/ThreadBlock.h"

#include "codegen/form/SumLoops.h"
#include "codegen/gpu/Boxes.h"
#include "runtime/abi/GpuKernel.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

ThreadBlock::ThreadBlock(IndexBuilder &builder, int64_t wantedThreads)
    : builder(builder),
      threads(int64_t(llvm::alignTo(wantedThreads, warpThreads))),
      always(builder.constant(builder.getBoolAttr(true))),
      never(builder.constant(builder.getBoolAttr(false))),
      step(cast<ops::TasksOp>(builder.getBlock()->getParentOp())) {
  step->setAttr(threadsAttribute, builder.getI32IntegerAttr(int32_t(threads)));
  thread = toIndex(NVVM::ThreadIdXOp::create(builder, builder.getI32Type()));
}

Value ThreadBlock::isBelow(Index value, Index limit) {
  if (value.isConstant() && limit.isConstant())
    return uint64_t(value.constant()) < uint64_t(limit.constant()) ? always
                                                                   : never;
  Value left = builder.value(value);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, left,
                               builder.value(limit));
}

Value ThreadBlock::both(Value lhs, Value rhs) {
  if (lhs == always || rhs == never)
    return rhs;
  if (rhs == always || lhs == never)
    return lhs;
  return arith::AndIOp::create(builder, lhs, rhs);
}

Value ThreadBlock::isAmongFirst(int64_t count) {
  return count >= threads ? always : isBelow(thread, count);
}

Values ThreadBlock::choose(Value condition, function_ref<Values()> build,
                           ValueRange otherwise) {
  if (condition == always)
    return build();
  if (condition == never)
    return otherwise;
  auto branch = scf::IfOp::create(builder, otherwise.getTypes(), condition,
                                  /*addThenBlock=*/true,
                                  /*addElseBlock=*/!otherwise.empty());
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, build());
  if (!otherwise.empty()) {
    builder.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(builder, otherwise);
  }
  return branch.getResults();
}

void ThreadBlock::when(Value condition, function_ref<void()> build) {
  auto buildNothing = [&] {
    build();
    return Values();
  };
  choose(condition, buildNothing, {});
}

Values ThreadBlock::loop(Index begin, Index end, int64_t stride,
                         ValueRange carried,
                         function_ref<Values(Index, Values)> build) {
  return buildLoop(builder, begin, end, stride, carried, build);
}

void ThreadBlock::share(Index begin, Index end,
                        function_ref<void(Index)> build) {
  if (begin.is(0) && end.constantOr(INT64_MAX) <= threads)
    return when(isAmongFirst(end.constant()), [&] { build(thread); });
  loop(begin + thread, end, threads, {}, [&](Index number, Values none) {
    build(number);
    return none;
  });
}

Value ThreadBlock::toInteger(Index index, Type type) {
  return arith::IndexCastOp::create(builder, type, builder.value(index));
}

Index ThreadBlock::toIndex(Value integer) {
  return builder.index(
      arith::IndexCastOp::create(builder, builder.getIndexType(), integer));
}

/// The constant comes last, where an instruction takes it for free.
Value ThreadBlock::advance(Value buffer, Space space, Index elements) {
  Type pointer = builder.getType<LLVM::LLVMPointerType>(space);
  Type element = cast<MemRefType>(buffer.getType()).getElementType();
  Value address =
      UnrealizedConversionCastOp::create(builder, pointer, buffer).getResult(0);
  for (Index part : {elements.variable(), Index(elements.constant())}) {
    if (part.is(0))
      continue;
    Value offset =
        part.isConstant()
            ? builder.constant(builder.getI64IntegerAttr(part.constant()))
            : toInteger(part, builder.getI64Type());
    address = LLVM::GEPOp::create(builder, pointer, element, address, offset);
  }
  return address;
}

Value ThreadBlock::globalAddress(Value buffer, Index element) {
  return advance(buffer, Global, element);
}

Value ThreadBlock::sharedAddress(Index byte) {
  return advance(shared, Shared, byte);
}

void ThreadBlock::reserveShared(int64_t bytes) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(step.getBody());
  if (!shared)
    shared = ops::ScratchOp::create(builder, bufferOf(builder.getI8Type()), 0);
  shared.setElements(std::max(shared.getElements(), uint64_t(bytes)));
}

static unsigned alignmentOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  int64_t bits = vector
                     ? vector.getNumElements() * vector.getElementTypeBitWidth()
                     : type.getIntOrFloatBitWidth();
  return std::min(bits / 8, vectorBytes);
}

Value ThreadBlock::load(Type type, Value address) {
  auto load = LLVM::LoadOp::create(builder, type, address, alignmentOf(type));
  load.setInvariant(
      cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace() ==
      Global);
  return load;
}

void ThreadBlock::store(Value value, Value address) {
  LLVM::StoreOp::create(builder, value, address, alignmentOf(value.getType()));
}

void ThreadBlock::atomicMax(Value integer, Value address) {
  LLVM::AtomicRMWOp::create(builder, LLVM::AtomicBinOp::max, address, integer,
                            LLVM::AtomicOrdering::monotonic);
}

void ThreadBlock::barrier() { NVVM::Barrier0Op::create(builder); }

void ThreadBlock::startCopy(Value to, Value from, int64_t bytes,
                            Value isPresent) {
  Value taken;
  if (isPresent != always) {
    Value all = builder.constant(builder.getI32IntegerAttr(int32_t(bytes)));
    taken =
        arith::SelectOp::create(builder, isPresent, all,
                                builder.constant(builder.getI32IntegerAttr(0)));
  }
  // Only the widest copies can pass the first cache by.
  NVVM::CpAsyncOp::create(builder, to, from, uint32_t(bytes),
                          bytes == vectorBytes
                              ? NVVM::LoadCacheModifierKind::CG
                              : NVVM::LoadCacheModifierKind::CA,
                          taken);
}

void ThreadBlock::commitCopies() {
  NVVM::CpAsyncCommitGroupOp::create(builder);
}

void ThreadBlock::awaitCopies(int pending) {
  NVVM::CpAsyncWaitGroupOp::create(builder, uint32_t(pending));
}

Value ThreadBlock::makeVector(ValueRange elements) {
  return vector::FromElementsOp::create(
      builder,
      VectorType::get(int64_t(elements.size()), elements.front().getType()),
      elements);
}

Values ThreadBlock::elementsOf(Value vector) {
  return vector::ToElementsOp::create(builder, vector).getResults();
}

} // namespace opsmith::codegen::gpu
