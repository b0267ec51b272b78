#pragma once

#include "engine/aot/Interface.h"

namespace opsmith::aot {

/// Returns a position-independent ELF object that defines the functions of
/// `kernels` and uses no other symbol.
std::string makeObject(std::span<const Interface> kernels, const Target &target,
                       const PassObserver &afterPass);

/// Makes a shared library of such an object, with the system's C compiler.
std::string linkLibrary(const std::string &object, const Target &target);

} // namespace opsmith::aot
