#pragma once

#include "compiler/Pipeline.h"
#include "compiler/import/Build.h"
#include "spec/Wording.h"

#include <gtest/gtest.h>

namespace opsmith::test {

/// Builds a spec, and fails the test if the module does not verify.
BuiltKernel build(const Spec &spec);
inline BuiltKernel build(std::string_view json) {
  return build(parseSpec(json));
}

std::string printModule(std::string_view json);

/// The message with which `json` is refused, or "accepted".
std::string refusalOf(std::string_view json);

/// A spec from the insides of its objects, with any `more` top-level members.
inline std::string specOf(std::string_view op, std::string_view inputs,
                          std::string_view attrs = "",
                          std::string_view more = "") {
  return concat(R"({"op": ")", op, R"(", "inputs": {)", inputs,
                R"(}, "attrs": {)", attrs, '}', more.empty() ? "" : ", ", more,
                '}');
}

/// The member for one input, with any `more` members after its shape.
inline std::string tensor(std::string_view slot, const Integers &shape,
                          std::string_view more = "") {
  return concat('"', slot, R"(": {"shape": )", formatList(shape),
                more.empty() ? "" : ", ", more, '}');
}

/// A conv2d_transpose from [1, 4, 5, 5] by [4, 6, 3, 3].
inline std::string upsampling(std::string_view attrs,
                              std::string_view more = "") {
  return specOf("conv2d_transpose",
                tensor("Input", {1, 4, 5, 5}) + ", " +
                    tensor("Filter", {4, 6, 3, 3}),
                attrs, more);
}

/// A spec, and text that its refusal must hold.
using Refusals = std::vector<std::pair<std::string, std::string>>;

inline void expectRefusals(const Refusals &refusals) {
  for (const auto &[json, words] : refusals)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, refusalOf(json))
        << excerpt(json, 400);
}

} // namespace opsmith::test
