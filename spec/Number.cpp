#include "spec/Number.h"

#include "spec/Wording.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/Support/Error.h"

using llvm::APFloat;

namespace opsmith {

/// Truncates `literal` into `result`, and says how that went.
static APFloat::opStatus truncate(std::string_view literal,
                                  llvm::APSInt &result) {
  // Quadruple precision holds every 64-bit integer, so rounding toward zero
  // twice is the same as doing it once.
  APFloat value(APFloat::IEEEquad());
  APFloat::opStatus parsed =
      llvm::cantFail(value.convertFromString(literal, APFloat::rmTowardZero));
  bool isExact = false;
  APFloat::opStatus converted =
      value.convertToInteger(result, APFloat::rmTowardZero, &isExact);
  return converted == APFloat::opOK ? parsed : converted;
}

std::optional<int64_t> toWholeNumber(std::string_view literal) {
  llvm::APSInt value(64, /*isUnsigned=*/false);
  if (truncate(literal, value) != APFloat::opOK)
    return std::nullopt;
  return value.getSExtValue();
}

/// Of a float, or of each half of a complex number. Null for integers.
static const llvm::fltSemantics *floatFormat(const DType &dtype) {
  switch (dtype.kind) {
  case DType::Kind::Float:
    if (dtype.bytes == 2)
      return &APFloat::IEEEhalf();
    return dtype.bytes == 4 ? &APFloat::IEEEsingle() : &APFloat::IEEEdouble();
  case DType::Kind::Complex:
    return dtype.bytes == 8 ? &APFloat::IEEEsingle() : &APFloat::IEEEdouble();
  case DType::Kind::Bfloat:
    return &APFloat::BFloat();
  case DType::Kind::Float8E4M3FN:
    return &APFloat::Float8E4M3FN();
  case DType::Kind::Float8E5M2:
    return &APFloat::Float8E5M2();
  default:
    return nullptr;
  }
}

static std::optional<llvm::APInt> toBits(std::string_view literal,
                                         const DType &dtype) {
  if (const llvm::fltSemantics *format = floatFormat(dtype)) {
    APFloat value(*format);
    APFloat::opStatus status = llvm::cantFail(
        value.convertFromString(literal, APFloat::rmNearestTiesToEven));
    // A format with no infinity turns one into NaN.
    if ((status & APFloat::opOverflow) || (value.isNaN() && literal != "nan"))
      return std::nullopt;
    return value.bitcastToAPInt();
  }
  llvm::APSInt value(dtype.kind == DType::Kind::Bool ? 1 : 8 * dtype.bytes,
                     /*isUnsigned=*/dtype.kind != DType::Kind::Int);
  if (truncate(literal, value) == APFloat::opInvalidOp)
    return std::nullopt;
  return value;
}

llvm::APInt toElement(std::string_view field, std::string_view literal,
                      const DType &dtype) {
  std::optional<llvm::APInt> bits = toBits(literal, dtype);
  if (!bits)
    refuse(field, " is ", excerpt(literal), ", which is outside the range of ",
           dtype.name);
  return bits->zext(8 * dtype.bytes);
}

} // namespace opsmith
