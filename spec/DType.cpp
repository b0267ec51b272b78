#include "spec/DType.h"

#include "spec/Wording.h"

#include "llvm/ADT/StringRef.h"

namespace opsmith {

std::span<const DType> allDTypes() {
  using enum DType::Kind;
  static constexpr DType table[] = {
      {"float32", Float, 4},
      {"float64", Float, 8},
      {"float16", Float, 2},
      {"bfloat16", Bfloat, 2},
      {"int8", Int, 1},
      {"int16", Int, 2},
      {"int32", Int, 4},
      {"int64", Int, 8},
      {"uint8", UInt, 1},
      {"uint16", UInt, 2},
      {"uint32", UInt, 4},
      {"uint64", UInt, 8},
      {"bool", Bool, 1},
      {"complex64", Complex, 8},
      {"complex128", Complex, 16},
      {"float8_e4m3fn", Float8E4M3FN, 1},
      {"float8_e5m2", Float8E5M2, 1},
  };
  return table;
}

const DType &findDType(std::string_view name) {
  for (const DType &dtype : allDTypes())
    if (llvm::StringRef(name).equals_insensitive(dtype.name))
      return dtype;
  refuseUnknown("dtype", name, namesOf(allDTypes()));
}

} // namespace opsmith
