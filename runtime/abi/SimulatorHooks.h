// What a GPU function calls, once it has been compiled for the host.
//
// Each call has a `site`, the text of the LLVM instruction that it stands for,
// and an `iteration`, which tells apart the trips of the loops around it. Lanes
// that agree on both execute the instruction together.
#pragma once

#include <cstdint>
#include <string_view>

namespace opsmith::simulator {

/// Shared addresses are small, as on a GPU, so no host pointer is among them.
inline constexpr int64_t sharedBase = 0x100000, sharedWindowBytes = 0x100000;

enum class RequestKind : int32_t { Load, Store, Atomic };

/// Checks an access to global or shared memory, and returns where it lies:
///
///   void *(const char *site, i64 iteration, i64 address, i32 bytes,
///          i32 alignment, i32 access)
inline constexpr std::string_view accessHook = "simulator.access";

/// Executes an `llvm.nvvm` intrinsic. Each operand is in the low bytes of one
/// word, and the results take their places:
///
///   void (const char *site, i64 iteration, void *instruction, i64 *words)
inline constexpr std::string_view executeHook = "simulator.execute";

/// `instruction` is the symbol with the intrinsic's name, less this prefix.
inline constexpr std::string_view intrinsicPrefix = "llvm.nvvm.";

/// Returns the address of a hook, of an instruction, or of a library function
/// that the host's code generator may call. Null if there is none.
const void *findSymbol(std::string_view name);

} // namespace opsmith::simulator
