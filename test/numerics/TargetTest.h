#pragma once

#include "compiler/frontend/Wording.h"
#include "test/numerics/Trial.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace opsmith::test {

/// OPSMITH_TEST_TARGET replaces them all. With "cuda", it tests a real GPU.
inline std::vector<std::string> testedTargets() {
  if (const char *only = std::getenv("OPSMITH_TEST_TARGET"))
    return {only};
  return {"cpu", "x86-64-v3", "x86-64-v2"};
}

/// A test of a named subject, such as an op, on one target.
class TargetTest
    : public testing::TestWithParam<std::tuple<std::string_view, std::string>> {
public:
  static std::string nameOf(const testing::TestParamInfo<ParamType> &info) {
    std::string name = concat(get<0>(info.param), '_', get<1>(info.param));
    std::ranges::replace_if(name, ispunct, '_');
    return name;
  }

protected:
  std::string_view subject() const { return get<0>(GetParam()); }
  const std::string &target() const { return get<1>(GetParam()); }

  void SetUp() override {
    if ((target() == "x86-64-v3" && !__builtin_cpu_supports("x86-64-v3")) ||
        (target() == "x86-64-v2" && !__builtin_cpu_supports("x86-64-v2")))
      GTEST_SKIP() << "this CPU lacks the instructions of " << target();
  }
};

/// Runs `suite` for each of the Names `subjects`, on each target.
#define OPSMITH_ON_EVERY_TARGET(suite, subjects)                               \
  INSTANTIATE_TEST_SUITE_P(                                                    \
      , suite,                                                                 \
      testing::Combine(testing::ValuesIn(subjects),                            \
                       testing::ValuesIn(testedTargets())),                    \
      TargetTest::nameOf)

} // namespace opsmith::test
