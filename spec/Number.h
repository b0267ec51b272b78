// Converts numbers from the text in which they were written, so that none is
// rounded to a double on the way.
#pragma once

#include "spec/DType.h"

#include "llvm/ADT/APInt.h"

#include <optional>

namespace opsmith {

/// The value of a JSON number, if it is whole and fits: "2", "2.0" or "2e0".
std::optional<int64_t> toWholeNumber(std::string_view literal);

/// The bits of `literal` as an element of `dtype`: rounded to nearest for
/// floats, and toward zero for integers. It is a JSON number, "inf", "-inf" or
/// "nan". Throws a Refusal, naming `field`, if the dtype cannot hold it.
llvm::APInt toElement(std::string_view field, std::string_view literal,
                      const DType &dtype);

} // namespace opsmith
