#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace opsmith::codegen {

/// Makes a module of GPU functions fit for the host, by the rules of
/// runtime/abi/SimulatorHooks.h. Arithmetic and control flow stay as they are.
///
/// Before:  define ptx_kernel void @step0(i64 %first, ...) {
///            %x = load float, ptr addrspace(3) %p
///            call void @llvm.nvvm.cp.async.commit.group()
///
/// After:   define void @step0(ptr %parameters) {
///            %q = call ptr @simulator.access(..., %p, ...)
///            %x = load float, ptr %q
///            call void @simulator.execute(..., @cp.async.commit.group, ...)
void bindToHost(llvm::Module &module);

} // namespace opsmith::codegen
