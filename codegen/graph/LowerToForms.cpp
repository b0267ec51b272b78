// Decides where each tensor lives, and replaces the tensor ops by forms.
#include "codegen/graph/Passes.h"
#include "codegen/graph/View.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_LOWERTOFORMS
#include "codegen/graph/Passes.h.inc"

/// Elements wider than any lane are moved as two halves.
static constexpr unsigned widestLane = 64;

static bool isView(Operation *op) {
  return isa<ops::PermuteOp, ops::SliceOp>(op);
}

static bool isViewOfInput(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return isView(op) ? isViewOfInput(op->getOperand(0)) : isa<ops::InputOp>(op);
}

static bool isConvolution(Operation *op) {
  return isa<ops::ConvOp, ops::ConvTransposeOp>(op);
}

namespace {

class Lowering {
public:
  explicit Lowering(func::FuncOp function)
      : entry(function.front()), builder(entry) {
    builder.setInsertionPoint(entry.getTerminator());
  }

  LogicalResult run();

private:
  void splitBatch(ArrayRef<Operation *> tensorOps);
  Indices sizesOf(Value tensor);
  View callersView(int64_t position, Value tensor, const Indices &strides,
                   bool constant = false);
  View temporaryFor(Value tensor, bool channelsLast);
  View sourceOf(Value tensor);
  Views destinationsOf(Value tensor, bool channelsLast);
  Views destinationsVia(OpOperand &use, bool channelsLast);
  void lower(Operation *op);
  void copy(Value from, Views to, Value result, IntegerAttr fill = {});
  template <typename Op>
  void moveIndexed(Op op);
  void emit(Form form);

  Block &entry;
  IndexBuilder builder;
  DenseMap<Value, View> stored;
  DenseSet<Operation *> fused;
  /// If each image goes through the steps alone: its number, and the tensors
  /// that have a batch.
  Index image;
  DenseSet<Value> batched;
};

} // namespace

/// Where steps hand tensors on, and there are images enough for every core, one
/// image's share of those can stay in a cache.
void Lowering::splitBatch(ArrayRef<Operation *> tensorOps) {
  ops::TargetAttr target = targetOf(cast<func::FuncOp>(entry.getParentOp()));
  DenseSet<Value> tensors;
  bool handsOn = false;
  for (Operation *op : tensorOps) {
    if (isa<ops::InputOp, ops::OutputOp>(op))
      continue;
    auto type = cast<RankedTensorType>(op->getResult(0).getType());
    bool keepsImagesApart =
        isConvolution(op) ||
        isa<ops::PoolOp, ops::BiasOp, ops::ActivateOp, ops::ConcatOp>(op) ||
        (isa<ops::SliceOp>(op) &&
         cast<ShapedType>(op->getOperand(0).getType()).getDimSize(0) ==
             type.getDimSize(0));
    if (!target || target.getGpu() || !keepsImagesApart ||
        !type.hasStaticShape() || type.getDimSize(0) < 2 * target.getCores())
      return;
    tensors.insert_range(
        std::array<Value, 2>{op->getOperand(0), op->getResult(0)});
    handsOn |= isConvolution(op) && !isViewOfInput(op->getOperand(0));
  }
  if (!handsOn)
    return;
  batched = std::move(tensors);
  image = builder.index(ops::InstanceOp::create(
      builder, cast<ShapedType>(batched.begin()->getType()).getDimSize(0)));
}

Indices Lowering::sizesOf(Value tensor) {
  Indices sizes = ops::sizesOf(builder, tensor);
  if (batched.contains(tensor))
    sizes.front() = 1;
  return sizes;
}

View Lowering::callersView(int64_t position, Value tensor,
                           const Indices &strides, bool constant) {
  Type element = getElementTypeOrSelf(tensor);
  int64_t parts = element.getIntOrFloatBitWidth() > widestLane ? 2 : 1;
  if (parts > 1)
    element = builder.getIntegerType(widestLane);
  View view{ops::BufferOp::create(builder, bufferOf(element), position, false,
                                  constant),
            element};
  for (auto [size, stride] : llvm::zip(sizesOf(tensor), strides))
    view.sides.push_back({size, stride * parts});
  if (batched.contains(tensor))
    view.base = image * strides.front();
  return view;
}

View Lowering::temporaryFor(Value tensor, bool channelsLast) {
  View view{nullptr, getElementTypeOrSelf(tensor)};
  for (Index size : sizesOf(tensor))
    view.sides.push_back({size});
  auto order = llvm::to_vector(llvm::seq(view.sides.size()));
  if (channelsLast)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  Index elements = 1;
  for (size_t axis : llvm::reverse(order)) {
    view.sides[axis].stride = elements;
    elements *= view.sides[axis].size;
  }
  view.buffer = ops::TemporaryOp::create(builder, bufferOf(view.element),
                                         builder.value(elements));
  return view;
}

View Lowering::sourceOf(Value tensor) {
  if (auto found = stored.find(tensor); found != stored.end())
    return found->second;
  Operation *op = tensor.getDefiningOp();
  if (auto input = dyn_cast<ops::InputOp>(op))
    return stored[tensor] = callersView(
               int64_t(input.getPosition()), tensor,
               builder.indices(input.getStaticStrides(), input.getStrides()),
               input.getConstant());
  View view = sourceOf(op->getOperand(0));
  if (auto permute = dyn_cast<ops::PermuteOp>(op)) {
    view.sides = applyPermutation(ArrayRef(view.sides), permute.getAxes());
    return view;
  }
  for (auto [side, offset, size] : llvm::zip(
           view.sides, cast<ops::SliceOp>(op).getOffsets(), sizesOf(tensor))) {
    view.base += side.stride * offset;
    side.size = size;
  }
  return view;
}

/// The places that `use` needs its tensor written to. None if it reads it.
Views Lowering::destinationsVia(OpOperand &use, bool channelsLast) {
  Operation *user = use.getOwner();
  if (auto output = dyn_cast<ops::OutputOp>(user))
    return {callersView(
        int64_t(output.getPosition()), use.get(),
        builder.indices(output.getStaticStrides(), output.getStrides()))};
  Views views = destinationsOf(user->getResult(0), channelsLast);
  Indices sizes = sizesOf(use.get());
  for (View &view : views)
    TypeSwitch<Operation *>(user)
        .Case([&](ops::PermuteOp permute) {
          view.sides = applyPermutation(
              ArrayRef(view.sides), invertPermutationVector(permute.getAxes()));
        })
        .Case([&](ops::SliceOp slice) {
          for (auto [side, offset, size] :
               llvm::zip(view.sides, slice.getOffsets(), sizes)) {
            side.first += offset;
            side.isPartial |= side.size != size;
          }
        })
        .Case([&](ops::ConcatOp concat) {
          View::Side &side = view.sides[1];
          for (Value before :
               concat.getInputs().take_front(use.getOperandNumber()))
            view.base += side.stride * sizesOf(before)[1];
          side.size = sizes[1];
        });
  return views;
}

Views Lowering::destinationsOf(Value tensor, bool channelsLast) {
  Views views;
  bool isRead = false;
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = use.getOwner();
    if (isView(user) || isa<ops::OutputOp, ops::ConcatOp>(user))
      views.append(destinationsVia(use, channelsLast));
    else
      isRead = true;
  }
  if (isRead)
    views.push_back(stored[tensor] = temporaryFor(tensor, channelsLast));
  return views;
}

void Lowering::emit(Form form) {
  if (form.outs.empty() || llvm::any_of(form.axes, [](const Axis &axis) {
        return !axis.summed && axis.extent.constantOr(1) <= 0;
      }))
    return;
  simplify(form);
  form.build(builder);
}

void Lowering::copy(Value from, Views to, Value result, IntegerAttr fill) {
  Operands operands{sourceOf(from), {}, {}, std::move(to), sizesOf(result)};
  unsigned bits = getElementTypeOrSelf(from).getIntOrFloatBitWidth();
  APInt pattern = fill ? fill.getValue() : APInt::getZero(bits);
  // Halves with different fills take a move each.
  int64_t moves = bits <= widestLane || pattern.isSplat(widestLane) ? 1 : 2;
  if (bits > widestLane) {
    operands.resultSizes.push_back(2 / moves);
    operands.lhs.sides.push_back({2 / moves, 1});
    for (View &view : operands.results)
      view.sides.push_back({2 / moves, 1});
  }
  for (int64_t half = 0; half < moves; ++half) {
    Form form = copyForm(builder, operands);
    for (Access *access : form.accesses())
      access->base += half;
    if (fill)
      form.fill = builder.getIntegerAttr(
          operands.lhs.element,
          pattern.extractBits(std::min(bits, widestLane), half * widestLane));
    emit(form);
  }
}

template <typename Op>
void Lowering::moveIndexed(Op op) {
  Form form =
      indexedForm(builder,
                  {sourceOf(op.getInput()),
                   sourceOf(op.getIndices()),
                   {},
                   destinationsOf(op, false)},
                  builder.getAttr<ops::IndexedAttr>(
                      std::is_same_v<Op, ops::ScatterOp>, op.getWindowAttr(),
                      op.getStridesAttr(), op.getPadsAttr()));
  form.build(builder);
  if (op.getType().getElementTypeBitWidth() > widestLane) {
    form.ins.front().base += 1;
    form.outs.front().base += 1;
    form.build(builder);
  }
}

void Lowering::lower(Operation *op) {
  Value result = op->getResult(0);
  if (auto scatter = dyn_cast<ops::ScatterOp>(op))
    return moveIndexed(scatter);
  if (auto gather = dyn_cast<ops::GatherOp>(op))
    return moveIndexed(gather);
  if (auto pad = dyn_cast<ops::PadOp>(op))
    return copy(pad.getInput(), destinationsOf(result, false), result,
                pad.getFillAttr());

  Operands operands{sourceOf(op->getOperand(0))};
  auto takeSoleUser = [&]<typename Op>(Op &user) {
    user = result.hasOneUse() ? dyn_cast<Op>(*result.user_begin()) : nullptr;
    if (user) {
      fused.insert(user);
      result = user;
    }
    return bool(user);
  };
  if (ops::BiasOp bias; isConvolution(op) && takeSoleUser(bias))
    operands.bias = sourceOf(bias.getBias());
  SmallVector<Activate> epilogue;
  for (ops::ActivateOp step; takeSoleUser(step);)
    epilogue.push_back({step.getKind(), step.getAlpha().convertToDouble(),
                        step.getBeta().convertToDouble()});
  // Convolutions both write and read best with the channels in the lanes.
  operands.results = destinationsOf(
      result, isConvolution(op) &&
                  llvm::none_of(result.getUsers(), llvm::IsaPred<ops::PoolOp>));
  operands.resultSizes = sizesOf(result);

  auto withWindow = [&](auto window, auto makeForm) {
    operands.rhs = sourceOf(window.getRhs());
    if (auto filter = operands.rhs.buffer.getDefiningOp<ops::BufferOp>();
        filter && isConvolution(op))
      filter.setWeights(true);
    return makeForm(builder, operands,
                    {builder.indices(window.getStaticPads(), window.getPads()),
                     llvm::to_vector(window.getStrides()),
                     llvm::to_vector(window.getDilations()),
                     int64_t(window.getGroups())});
  };
  Form form =
      TypeSwitch<Operation *, Form>(op)
          .Case([&](ops::ConvOp conv) { return withWindow(conv, convForm); })
          .Case([&](ops::ConvTransposeOp conv) {
            return withWindow(conv, convTransposeForm);
          })
          .Case([&](ops::ConvFilterGradOp conv) {
            return withWindow(conv, filterGradForm);
          })
          .Case([&](ops::PoolOp pool) {
            return poolForm(builder, operands, pool.getKind(),
                            int64_t(pool.getWindow()));
          })
          .Default([&](auto) { return channelSumForm(builder, operands); });
  form.epilogue.append(epilogue);
  emit(form);
}

LogicalResult Lowering::run() {
  SmallVector<Operation *> tensorOps;
  for (Operation &op : entry)
    if (isa<ops::OutputOp>(op) ||
        llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
      tensorOps.push_back(&op);
  splitBatch(tensorOps);
  for (Operation *op : tensorOps) {
    if (isa<ops::OutputOp, ops::ConcatOp>(op)) {
      for (OpOperand &use : op->getOpOperands())
        if (isa<TensorType>(use.get().getType()) && isViewOfInput(use.get()))
          copy(use.get(), destinationsVia(use, false), use.get());
    } else if (isa<ops::BiasOp, ops::ActivateOp>(op)) {
      if (!fused.contains(op))
        return op->emitOpError("must be the only user of a sum");
    } else if (!isView(op) && !isa<ops::InputOp>(op)) {
      lower(op);
    }
  }
  for (Operation *op : llvm::reverse(tensorOps))
    op->erase();
  return success();
}

namespace {
struct LowerToForms : impl::LowerToFormsBase<LowerToForms> {
  void runOnOperation() override {
    if (failed(Lowering(getOperation()).run()))
      signalPassFailure();
  }
};
} // namespace

} // namespace opsmith::codegen
