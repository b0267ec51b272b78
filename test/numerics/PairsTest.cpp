// Schedules with `pairs`, which the cost model picks only on some CPUs.
#include "test/numerics/EmulatedPairs.h"

#include "spec/Wording.h"

#include <gtest/gtest.h>

namespace opsmith::test {
namespace {

/// Layers whose odd count of channels leaves the last pair half empty, with
/// either side in the lanes, and with operands in place and copied.
std::vector<Spec> listForcedPairs() {
  std::vector<Spec> specs;
  for (auto [format, shape, tile] :
       {std::tuple("NLC", "[1, 21, 37]",
                   R"({w = 3, co = 16, ci = 2}, lanes = ["co"])"),
        {"NCL", "[1, 37, 21]", R"({w = 16, co = 3, ci = 2}, lanes = ["w"])"}})
    for (const char *copies :
         {"", R"(, staged = ["lhs"], packed = true, block = {ci = 16})"}) {
      Spec &spec = specs.emplace_back(parseSpec(
          concat(R"({"op": "conv1d", "inputs": {"Input": {"shape": )", shape,
                 R"(, "dtype": "bfloat16"},
              "Filter": {"shape": [19, 37, 3], "dtype": "bfloat16"}},
              "attrs": {"paddings": 1, "data_format": ")",
                 format, R"("}})")));
      spec.options.schedule = concat(
          R"(#ops.schedule<width = 16, order = ["w", "co", "kw", "ci"],)",
          " pairs = true, registers = ", tile, copies, '>');
    }
  return specs;
}

TEST(Pairs, BecomeTheDotProductInBothTiers) {
  for (const Spec &spec : listForcedPairs()) {
    SCOPED_TRACE(toJson(spec));
    EXPECT_NE(emitWithPairs(spec, "asm").find("vdpbf16ps"), std::string::npos);
    EXPECT_NO_THROW(emitWithPairs(spec, "quick"));
  }
}

TEST(Pairs, AreRightWithTheDotProductEmulated) {
  for (const Spec &spec : listForcedPairs())
    for (auto edge : {GuardedTensor::Edge::Start, GuardedTensor::Edge::End}) {
      SCOPED_TRACE(toJson(spec));
      Trial trial{spec};
      // The library may parse the spec, but would refuse to compile it.
      Call call(trial, edge);
      EXPECT_GT(callWithEmulatedPairs(spec, call), 0);
      checkCall(trial, call);
    }
}

TEST(Pairs, AreRightOnTheHardware) {
  if (!findTarget("cpu").hasBf16Dot)
    GTEST_SKIP() << "this CPU lacks AVX512_BF16";
  for (const Spec &spec : listForcedPairs())
    runTrial({spec});
}

} // namespace
} // namespace opsmith::test
