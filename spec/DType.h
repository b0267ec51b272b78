#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace opsmith {

/// An element type. There is one object for each, so pointers compare equal.
struct DType {
  /// The values are DLPack's type codes.
  enum class Kind : uint8_t {
    Int = 0,
    UInt = 1,
    Float = 2,
    Bfloat = 4,
    Complex = 5,
    Bool = 6,
    Float8E4M3FN = 10,
    Float8E5M2 = 12,
  };

  std::string_view name;
  Kind kind;
  int64_t bytes;

  /// Whether convolutions take it.
  bool isArithmetic() const {
    return kind == Kind::Float || kind == Kind::Bfloat;
  }
};

std::span<const DType> allDTypes();

/// Throws a Refusal for an unknown name.
const DType &findDType(std::string_view name);

} // namespace opsmith
