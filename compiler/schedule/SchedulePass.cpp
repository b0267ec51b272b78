#include "compiler/schedule/SchedulePass.h"

#include "compiler/schedule/cpu/Check.h"
#include "compiler/schedule/cpu/Search.h"
#include "compiler/schedule/gpu/Schedule.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

namespace opsmith::schedule {

static constexpr size_t usualEffort = 8, tuningEffort = 24;

/// The model does not count the padding of copies, and the steps of a kernel
/// share one workspace.
static constexpr double workspaceShare = 0.25;

static Limits limitsOf(func::FuncOp function) {
  Limits limits{codegen::targetOf(function)};
  ops::OptionsAttr options = codegen::optionsOf(function);
  if (options.getWorkspaceBytes() >= 0)
    limits.workspaceBytes =
        double(options.getWorkspaceBytes()) * workspaceShare;
  limits.allowsToomCook = options.getMath() != ops::Math::Direct;
  limits.allowsTf32 = options.getMath() == ops::Math::Tf32;
  return limits;
}

static void scheduleForGpu(codegen::Form &form, const Limits &limits) {
  form.gpu.emplace();
  if (!form.combiner)
    gpu::scheduleMove(form, limits);
  else if (!gpu::scheduleProduct(form, limits))
    gpu::scheduleSum(form, limits);
}

/// Fills in what a supplied schedule leaves to the cost model, and says which
/// rule it breaks, if any.
static std::optional<std::string> complete(codegen::Form &form,
                                           const Limits &limits) {
  if (limits.target.getGpu()) {
    std::optional<std::string> fault =
        form.gpu ? std::nullopt : gpu::migrateSchedule(form);
    return fault ? fault : gpu::findFault(form, limits);
  }
  if (form.gpu)
    return "it is a gpu_schedule, but the target is a CPU";
  if (std::optional<std::string> fault = findFault(form, limits.target))
    return fault;
  if (form.indexed && form.matching == ops::Matching::Unchosen)
    form.matching = chooseMatching(form);
  return std::nullopt;
}

/// Moves the schedules of the function's options onto its forms.
static LogicalResult takeSupplied(func::FuncOp function) {
  ops::OptionsAttr options = codegen::optionsOf(function);
  ArrayAttr schedules = options.getSchedules();
  if (!schedules)
    return success();
  function->setAttr(ops::optionsName,
                    ops::OptionsAttr::get(function.getContext(),
                                          options.getMath(),
                                          options.getUnaligned(),
                                          options.getWorkspaceBytes(), {}));
  auto forms =
      llvm::filter_to_vector(llvm::make_pointer_range(function.front()),
                             llvm::IsaPred<ops::ReduceOp, ops::MoveOp>);
  if (forms.size() != schedules.size() ||
      !llvm::all_of(schedules,
                    llvm::IsaPred<ops::ScheduleAttr, ops::GpuScheduleAttr>))
    return function.emitError()
           << "needs a list of " << forms.size()
           << " #ops.schedule, one for each step, but has " << schedules;
  for (auto [op, schedule] : llvm::zip(forms, schedules)) {
    op->setAttr(isa<ops::ScheduleAttr>(schedule) ? "schedule" : "gpu_schedule",
                schedule);
    if (failed(verify(op)))
      return failure();
  }
  std::optional<std::string> fault;
  codegen::rewriteForms(
      function, [&](ops::IndexBuilder &builder, codegen::Form &form) {
        fault = fault ? fault : complete(form, limitsOf(function));
        return !fault && form.build(builder);
      });
  return fault ? function.emitError(*fault) : success();
}

namespace {
struct SchedulePass : PassWrapper<SchedulePass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SchedulePass)

  StringRef getArgument() const override { return "ops-schedule"; }
  StringRef getDescription() const override {
    return "Gives each form that has no schedule the cost model's";
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!codegen::targetOf(function)) {
      function.emitOpError("needs the attribute ops.target");
      return signalPassFailure();
    }
    if (failed(takeSupplied(function)))
      return signalPassFailure();

    Limits limits = limitsOf(function);
    codegen::rewriteForms(
        function, [&](ops::IndexBuilder &builder, codegen::Form &form) {
          if (form.width != 0)
            return false;
          if (limits.target.getGpu())
            scheduleForGpu(form, limits);
          else if (form.combiner)
            form = rankSums(form, limits, usualEffort).front().form;
          else
            scheduleMove(form, limits.target, codegen::isInsideTask(builder));
          return form.build(builder) != nullptr;
        });
  }
};
} // namespace

SmallVector<Alternative, 0> listAlternatives(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  SmallVector<Attribute> current;
  SmallVector<std::tuple<double, int, Candidate>, 0> found;
  codegen::rewriteForms(
      function, [&](ops::IndexBuilder &, codegen::Form &form) {
        int step = int(current.size());
        current.push_back(form.scheduleAttr(context));
        if (!form.combiner || codegen::targetOf(function).getGpu())
          return false;
        form.unschedule();
        SmallVector<Candidate, 0> candidates =
            rankSums(form, limitsOf(function), tuningEffort);
        for (const Candidate &candidate : candidates)
          found.emplace_back(candidate.cycles / candidates.front().cycles, step,
                             candidate);
        return false;
      });
  llvm::stable_sort(found, llvm::less_first());
  SmallVector<Alternative, 0> alternatives;
  for (const auto &[loss, step, candidate] : found) {
    SmallVector<Attribute> schedules = current;
    schedules[step] = candidate.form.scheduleAttr(context);
    alternatives.push_back(
        {ArrayAttr::get(context, schedules), step,
         candidate.cycles /
             findMachine(codegen::targetOf(function).getMachine())
                 .cyclesPerNanosecond,
         candidate.work});
  }
  return alternatives;
}

std::string printAlternatives(func::FuncOp function) {
  // Whole numbers, since a decimal mark would follow the host's locale.
  auto whole = [](double count) {
    return int64_t(std::min(count + 0.5, 1e18));
  };
  llvm::json::Array candidates;
  for (const Alternative &each : listAlternatives(function))
    candidates.push_back(llvm::json::Object{
        {"step", each.step},
        {"nanoseconds", whole(each.nanoseconds)},
        {"schedule", llvm::to_string(each.schedules)},
        {"work", llvm::json::Array(llvm::map_range(each.work.counts, whole))}});
  return llvm::formatv("{0}\n", llvm::json::Value(std::move(candidates)));
}

std::unique_ptr<Pass> createSchedulePass() {
  return std::make_unique<SchedulePass>();
}

} // namespace opsmith::schedule
