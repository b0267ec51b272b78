// The cost model for GPUs, whose `cores` are multiprocessors. docs/gpu.md says
// what each field of a schedule means there.
#pragma once

#include "compiler/schedule/Limits.h"
#include "compiler/schedule/LoopNest.h"

namespace opsmith::schedule::gpu {

/// The shared memory that a block can have on every generation.
inline constexpr int64_t mostSharedBytes = 96 << 10;

/// Returns false, and leaves the form alone, if it is no matrix product that
/// would fill an instruction of the tensor cores.
bool scheduleProduct(codegen::Form &form, const Limits &limits);
void scheduleSum(codegen::Form &form, const Limits &limits);
void scheduleMove(codegen::Form &form, const Limits &limits);

/// What an axis is in a matrix product. Both inputs and the output move along a
/// batch axis, so a box has only one position of it.
enum class Role : uint8_t { Row, Column, Term, Batch };
Role roleOf(const codegen::Form &form, int axis);

/// Release 0.1.0 wrote a GPU's schedules in the fields of a CPU's. Gives the
/// form the same schedule in a GPU's own, or says which field has no meaning
/// there.
std::optional<std::string> migrateSchedule(codegen::Form &form);

/// What keeps the passes from obeying a schedule that the user gave.
std::optional<std::string> findFault(codegen::Form form, const Limits &limits);

} // namespace opsmith::schedule::gpu
