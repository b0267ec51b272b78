#pragma once

#include "spec/Wording.h"
#include "test/numerics/Trial.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace opsmith::test {

inline const std::vector<std::string> cpuTargets{"cpu", "x86-64-v3",
                                                 "x86-64-v2"};

/// OPSMITH_TEST_TARGET replaces them all. With "cuda", it tests a real GPU.
inline std::vector<std::string> testedTargets() {
  if (const char *only = std::getenv("OPSMITH_TEST_TARGET"))
    return {only};
  std::vector<std::string> targets = cpuTargets;
  targets.insert(targets.end(), {"sim:sm_80", "sim:sm_90"});
  return targets;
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

/// Runs `suite` for each of the Names `subjects`, on each of `targets`.
#define OPSMITH_ON_TARGETS(suite, subjects, targets)                           \
  INSTANTIATE_TEST_SUITE_P(, suite,                                            \
                           testing::Combine(testing::ValuesIn(subjects),       \
                                            testing::ValuesIn(targets)),       \
                           TargetTest::nameOf)

#define OPSMITH_ON_EVERY_CPU(suite, subjects)                                  \
  OPSMITH_ON_TARGETS(suite, subjects, cpuTargets)
#define OPSMITH_ON_EVERY_TARGET(suite, subjects)                               \
  OPSMITH_ON_TARGETS(suite, subjects, testedTargets())

} // namespace opsmith::test
