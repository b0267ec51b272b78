#include "engine/tune/Neighbours.h"

#include "codegen/form/Form.h"

#include "llvm/Support/ScopedPrinter.h"

#include <numeric>

using namespace mlir;

namespace opsmith::tune {

using codegen::Axis;
using codegen::Form;

/// Where the halving of an open extent starts.
static constexpr int64_t guessedExtent = 256;
/// A step that seems shorter than this may or may not gain from threads.
static constexpr double shortStepNanoseconds = 100e3;

static int64_t extentOf(const Axis &axis) {
  return std::max<int64_t>(axis.extent.constantOr(guessedExtent), 1);
}

static double countTasks(const Form &form) {
  double tasks = 1;
  for (const Axis &axis : form.axes)
    if (axis.task)
      tasks *= double(llvm::divideCeilSigned(extentOf(axis), axis.task));
  return tasks;
}

namespace {

/// Makes copies of one scheduled form, each with one choice changed.
class Variations {
public:
  explicit Variations(const Form &form) : form(form) {
    for (int axis : llvm::seq(form.rank()))
      resizeCut(axis, &Axis::task);
    if (form.gpu)
      flipGpuChoices();
    else
      flipFlags();
    resizeStrips();
    for (int axis : llvm::seq(form.rank()))
      resizeCut(axis, &Axis::block);
    for (int axis : llvm::seq(form.rank()))
      resizeRegisters(axis);
    swapLoops();
    rethinkThreads();
  }

  SmallVector<Form, 0> forms;

private:
  Form &add() { return forms.emplace_back(form); }
  void resizeCut(int axis, int64_t Axis::*cut);
  void resizeRegisters(int axis);
  void swapLoops();
  void flipFlags();
  void flipGpuChoices();
  void resizeStrips();
  void rethinkThreads();

  const Form &form;
};

} // namespace

/// Halves and doubles a task or a block.
void Variations::resizeCut(int axis, int64_t Axis::*cut) {
  const Axis &old = form.axes[axis];
  int64_t whole = cut == &Axis::block && old.task ? old.task : extentOf(old);
  int64_t unit = std::lcm(old.registers, std::max<int64_t>(old.toomCook, 1));
  int64_t units = llvm::divideCeilSigned(old.*cut ? old.*cut : whole, unit);
  for (int64_t wanted : {(units + 1) / 2, units * 2}) {
    int64_t size = wanted * unit;
    if (size >= whole && old.extent.isConstant())
      size = 0;
    if (wanted == units || size == old.*cut)
      continue;
    Form &changed = add();
    changed.axes[axis].*cut = size;
    changed.nanoseconds = int64_t(double(form.nanoseconds) * countTasks(form) /
                                  countTasks(changed));
  }
}

/// The cost model lists the register tiles of sums, but not those of moves.
void Variations::resizeRegisters(int axis) {
  const Axis &old = form.axes[axis];
  if (form.combiner || form.indexed)
    return;
  for (int64_t size :
       {(old.registers + 1) / 2, std::min(old.registers * 2, extentOf(old))}) {
    if (size == old.registers)
      continue;
    Axis &changed = add().axes[axis];
    changed.registers = size;
    changed.task = int64_t(llvm::alignTo(changed.task, size));
    changed.block = int64_t(llvm::alignTo(changed.block, size));
  }
}

/// Swaps each loop with the next of its kind, summed or parallel.
void Variations::swapLoops() {
  auto isLoop = [&](int axis) {
    return !form.axes[axis].extent.is(form.axes[axis].registers) &&
           !form.isPairAxis(axis);
  };
  for (int outer : llvm::seq(form.rank()))
    for (int inner : llvm::seq(outer + 1, form.rank()))
      if (isLoop(outer) && isLoop(inner) &&
          form.axes[outer].summed == form.axes[inner].summed) {
        auto order = llvm::to_vector(llvm::seq(form.rank()));
        std::swap(order[outer], order[inner]);
        add().permuteAxes(order);
        break;
      }
}

void Variations::flipFlags() {
  for (bool Form::*flag : {&Form::stream, &Form::splitBorders})
    add().*flag ^= true;
  if (form.indexed)
    add().matching = form.matching == ops::Matching::Compare
                         ? ops::Matching::Copy
                         : ops::Matching::Compare;
  if (!form.combiner)
    return;
  add().prefetch ^= true;
  // Toom-Cook copies every operand, whatever these say.
  if (form.usesToomCook())
    return;
  add().packed ^= true;
  add().outs.front().staged ^= true;
  for (size_t input : llvm::seq(form.ins.size()))
    add().ins[input].staged ^= true;
}

void Variations::flipGpuChoices() {
  if (!form.combiner)
    add().gpu->throughShared ^= true;
  if (!form.gpu->tensorCores)
    return;
  add().gpu->stages = form.gpu->stages == 2 ? 3 : 2;
  add().packed ^= true;
}

/// Halves and doubles each size of Toom-Cook's strips.
void Variations::resizeStrips() {
  if (!form.usesToomCook())
    return;
  for (int64_t ops::Strips::*size :
       {&ops::Strips::vectors, &ops::Strips::bytes, &ops::Strips::batchBytes}) {
    if (form.strips.*size > 1)
      add().strips.*size /= 2;
    // A schedule cannot be made of a size that its verifier would refuse.
    if (form.strips.*size <= 4 * (ops::Strips().*size))
      add().strips.*size *= 2;
  }
}

/// The guessed time of a task decides whether threads are woken.
void Variations::rethinkThreads() {
  double tasks = countTasks(form);
  if (form.gpu || tasks == 1 ||
      double(form.nanoseconds) * tasks > shortStepNanoseconds)
    return;
  add().nanoseconds = 0;
  add().nanoseconds = int64_t(shortStepNanoseconds / tasks) + 1;
}

Neighbourhood findNeighbours(ModuleOp module, const Target &target,
                             const CompileOptions &options) {
  MLIRContext *context = module.getContext();
  scheduleKernel(module, target, options);
  SmallVector<Attribute> centre;
  SmallVector<std::tuple<size_t, size_t, Attribute>> changes;
  codegen::rewriteForms(module.lookupSymbol<func::FuncOp>("kernel"),
                        [&](ops::IndexBuilder &, Form &form) {
                          Variations variations(form);
                          for (auto [number, changed] :
                               llvm::enumerate(variations.forms))
                            changes.emplace_back(number, centre.size(),
                                                 changed.scheduleAttr(context));
                          centre.push_back(form.scheduleAttr(context));
                          return false;
                        });
  // The forms take turns, since the budget may end before the list does.
  llvm::stable_sort(changes, llvm::less_first());

  auto print = [&](ArrayRef<Attribute> schedules) {
    return llvm::to_string(ArrayAttr::get(context, schedules));
  };
  Neighbourhood found{print(centre)};
  for (auto [number, position, schedule] : changes) {
    SmallVector<Attribute> schedules = centre;
    schedules[position] = schedule;
    found.neighbours.push_back(print(schedules));
  }
  return found;
}

} // namespace opsmith::tune
