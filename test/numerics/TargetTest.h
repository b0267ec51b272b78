#pragma once

#include "compiler/frontend/Wording.h"
#include "test/numerics/Trial.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace opsmith::test {

/// A test of a named subject, such as an op, on one CPU target.
class TargetTest
    : public testing::TestWithParam<std::tuple<std::string_view, std::string>> {
public:
  static std::string nameOf(const testing::TestParamInfo<ParamType> &info) {
    std::string name = concat(get<0>(info.param), '_', get<1>(info.param));
    std::ranges::replace(name, '-', '_');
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
                       testing::Values("cpu", "x86-64-v3", "x86-64-v2")),      \
      TargetTest::nameOf)

} // namespace opsmith::test
