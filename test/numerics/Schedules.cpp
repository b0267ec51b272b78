#include "test/numerics/Schedules.h"

#include "codegen/cpu/toomcook/Windows.h"
#include "engine/Problem.h"
#include "engine/tune/Neighbours.h"

#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

namespace opsmith::test {

using codegen::Axis;
using codegen::Form;

std::vector<std::string> listCandidates(const Spec &spec,
                                        const std::string &target) {
  return withModule(spec, [&](BuiltKernel &built) {
    std::vector<std::string> schedules;
    for (const ScheduleCandidate &candidate : opsmith::listCandidates(
             *built.module, findTarget(target), spec.options))
      schedules.push_back(candidate.schedule);
    return schedules;
  });
}

std::vector<std::string> listNeighbours(const Spec &spec,
                                        const std::string &target) {
  return withModule(spec, [&](BuiltKernel &built) {
    return tune::findNeighbours(*built.module, findTarget(target), spec.options)
        .neighbours;
  });
}

static std::string editSchedules(const Spec &spec, const std::string &target,
                                 function_ref<void(Form &)> edit) {
  return withModule(spec, [&](BuiltKernel &built) {
    scheduleKernel(*built.module, findTarget(target), spec.options);
    MLIRContext *context = built.module->getContext();
    SmallVector<Attribute> schedules;
    codegen::rewriteForms(built.module->lookupSymbol<func::FuncOp>("kernel"),
                          [&](ops::IndexBuilder &, Form &form) {
                            edit(form);
                            schedules.push_back(form.scheduleAttr(context));
                            return false;
                          });
    return llvm::to_string(ArrayAttr::get(context, schedules));
  });
}

std::string usualSchedule(const Spec &spec, const std::string &target) {
  return editSchedules(spec, target, [](Form &) {});
}

static void clearSchedule(Form &form) {
  int64_t width = form.width;
  bool isForGpu = form.gpu.has_value();
  form.unschedule();
  form.width = width;
  if (isForGpu)
    form.gpu.emplace();
  // Long enough for threads.
  form.nanoseconds = 10'000;
}

static void changeAxis(Form &form, Dice &dice) {
  Axis &axis = form.axes[dice.between(0, form.rank() - 1)];
  int64_t whole = std::max<int64_t>(axis.extent.constantOr(50), 1);
  int64_t size = dice.pick({int64_t(1), dice.between(2, 5), form.width, whole,
                            dice.between(1, whole + 2)});
  switch (dice.between(0, 6)) {
  case 0:
  case 1:
    (dice.oneIn(2) ? axis.task : axis.block) =
        size * (dice.oneIn(8) ? 1 : axis.registers);
    break;
  case 2:
    axis.task = axis.block = 0;
    break;
  case 3:
    axis.lane = axis.inLanes() ? -1 : form.rank() + int(&axis - &form.axes[0]);
    [[fallthrough]];
  case 4:
    axis.registers = std::min<int64_t>(size, 20);
    break;
  case 5:
    axis.aligned ^= true;
    break;
  default:
    axis.toomCook = dice.between(0, 3);
  }
}

/// Changes what only a GPU, an indexed move or Toom-Cook has.
static void changeOwnField(Form &form, Dice &dice) {
  if (form.gpu)
    form.gpu = {dice.oneIn(2) && form.combiner, dice.oneIn(2) && !form.combiner,
                dice.between(2, 3)};
  form.matching = dice.pick({ops::Matching::Compare, ops::Matching::Copy});
  form.strips = {dice.between(1, 5), int64_t(1) << dice.between(0, 16),
                 int64_t(1) << dice.between(0, 20)};
}

static void changeField(Form &form, Dice &dice) {
  if (dice.oneIn(form.indexed ? 2 : 8))
    return changeOwnField(form, dice);
  switch (dice.between(0, form.axes.empty() ? 2 : 9)) {
  case 0:
    form.width = int64_t(1) << dice.between(0, 6);
    break;
  case 1:
    form.*dice.pick({&Form::packed, &Form::pairs, &Form::splitBorders,
                     &Form::stream, &Form::prefetch}) ^= true;
    break;
  case 2:
    dice.pick<codegen::Access *>(form.accesses())->staged ^= true;
    break;
  case 3:
    form.permuteAxes(llvm::to_vector_of<int>(dice.permutation(form.rank())));
    break;
  default:
    changeAxis(form, dice);
  }
}

std::string randomSchedule(const Spec &spec, const std::string &target,
                           Dice &dice) {
  return editSchedules(spec, target, [&](Form &form) {
    bool isBare = dice.oneIn(3);
    if (isBare)
      clearSchedule(form);
    for (int64_t left = dice.between(0, isBare ? 6 : 3); left > 0; --left)
      changeField(form, dice);
  });
}

/// Cuts an axis into tasks or blocks of a few units. An open one must be cut.
static void cutAtRandom(Axis &axis, int64_t unit, Dice &dice) {
  if (axis.extent.isConstant() && dice.oneIn(3))
    return;
  int64_t size = unit * dice.between(1, 3);
  (dice.oneIn(2) ? axis.task : axis.block) = size;
  if (axis.summed || dice.oneIn(3)) {
    axis.block = size;
    axis.task *= 2;
  }
}

static void transform(Form &form, const codegen::WindowRoles &roles,
                      std::span<const Transform> transforms, Dice &dice) {
  clearSchedule(form);
  for (auto [slide, sizes] :
       llvm::zip(llvm::reverse(roles.slides), transforms)) {
    form.axes[slide.position].toomCook = sizes.positions;
    form.axes[slide.tap].toomCook = sizes.taps;
    cutAtRandom(form.axes[slide.position], sizes.positions * slide.dilation,
                dice);
  }
  Dice own = dice;
  if (own.oneIn(3))
    changeOwnField(form, own);
  Axis &lanes = form.axes[roles.laneChannel];
  lanes.lane = 0;
  lanes.registers = form.width * dice.between(1, 2);
  cutAtRandom(lanes, lanes.registers, dice);
  Axis &channels = form.axes[roles.windowChannel];
  cutAtRandom(channels, 7, dice);
  channels.registers = dice.between(1, 5);
  form.packed = dice.oneIn(2) && llvm::all_of(form.axes, [](const Axis &axis) {
                  return axis.extent.isConstant();
                });
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    if (!axis.toomCook && (axis.name == "n" || !axis.extent.isConstant()))
      cutAtRandom(axis, 1, dice);
    Form trial = form;
    axis.aligned = dice.oneIn(2) && codegen::skewPhase(trial, int(number));
  }
}

std::string forceToomCook(const Spec &spec, const std::string &target,
                          std::span<const Transform> transforms, Dice &dice) {
  return editSchedules(spec, target, [&](Form &form) {
    if (auto roles = codegen::findWindowRoles(form))
      transform(form, *roles, transforms, dice);
  });
}

} // namespace opsmith::test
