// The instructions that shipped x86 code may use beyond the first x86-64's. The
// compiler is allowed no others, so none can escape the driver's check.
#pragma once

#include <stdint.h>

namespace opsmith::aot {

struct X86Feature {
  enum Register : uint8_t { Eax, Ebx, Ecx };
  /// The bits of XCR0 by which the system says that it saves the registers.
  enum State : uint8_t { Plain = 0, Avx = 0x06, Avx512 = 0xe6 };

  /// In LLVM's words.
  const char *name;
  /// Where CPUID reports it.
  uint32_t leaf, subleaf;
  Register word;
  int bit;
  State state = Plain;
};

inline constexpr X86Feature x86Features[] = {
    {"sse3", 1, 0, X86Feature::Ecx, 0},
    {"ssse3", 1, 0, X86Feature::Ecx, 9},
    {"sse4.1", 1, 0, X86Feature::Ecx, 19},
    {"sse4.2", 1, 0, X86Feature::Ecx, 20},
    {"popcnt", 1, 0, X86Feature::Ecx, 23},
    {"bmi", 7, 0, X86Feature::Ebx, 3},
    {"bmi2", 7, 0, X86Feature::Ebx, 8},
    {"avx", 1, 0, X86Feature::Ecx, 28, X86Feature::Avx},
    {"fma", 1, 0, X86Feature::Ecx, 12, X86Feature::Avx},
    {"f16c", 1, 0, X86Feature::Ecx, 29, X86Feature::Avx},
    {"avx2", 7, 0, X86Feature::Ebx, 5, X86Feature::Avx},
    {"avx512f", 7, 0, X86Feature::Ebx, 16, X86Feature::Avx512},
    {"avx512dq", 7, 0, X86Feature::Ebx, 17, X86Feature::Avx512},
    {"avx512bw", 7, 0, X86Feature::Ebx, 30, X86Feature::Avx512},
    {"avx512vl", 7, 0, X86Feature::Ebx, 31, X86Feature::Avx512},
    {"avx512vbmi", 7, 0, X86Feature::Ecx, 1, X86Feature::Avx512},
    {"avx512bf16", 7, 1, X86Feature::Eax, 5, X86Feature::Avx512},
};

} // namespace opsmith::aot
