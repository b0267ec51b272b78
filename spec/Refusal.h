#pragma once

#include <stdexcept>

namespace opsmith {

/// Input that breaks a rule. The message names the field, the value and the
/// rule, in the words of the user's spec. Any other exception is our fault, or
/// the machine's.
class Refusal : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace opsmith
