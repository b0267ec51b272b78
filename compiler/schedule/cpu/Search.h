// The cost model's answers. Each function writes a schedule into a form.
#pragma once

#include "compiler/schedule/Limits.h"
#include "compiler/schedule/LoopNest.h"
#include "compiler/schedule/cpu/Machine.h"

namespace opsmith::schedule {

struct Candidate {
  codegen::Form form;
  double cycles;
  Work work;
};

/// Schedules for a reduce, from the one that seems fastest. `effort` says how
/// many register tiles are worked out in full.
llvm::SmallVector<Candidate, 0> rankSums(const codegen::Form &form,
                                         const Limits &limits, size_t effort);

/// The best `count` of each kind of Toom-Cook schedule, in no order.
llvm::SmallVector<Candidate, 0>
rankToomCook(const codegen::Form &form, const Limits &limits, size_t count);

/// Says how an indexed move that has its width had best find its elements.
ops::Matching chooseMatching(const codegen::Form &form);

/// A move inside a task needs no tasks or blocks of its own.
void scheduleMove(codegen::Form &form, ops::TargetAttr target,
                  bool isInsideTask);

} // namespace opsmith::schedule
