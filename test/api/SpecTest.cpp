#include "test/api/Support.h"

#include <clocale>
#include <cstdlib>
#include <filesystem>

namespace opsmith::test {
namespace {

Extents shapeOf(const opsmith_tensor_info *info) {
  return {info->shape, info->shape + info->rank};
}

TEST(Spec, DescribesItsTensors) {
  OpSpec spec = OpSpec::parse(convSpec("[-1, 4, 3, 5]"));
  EXPECT_EQ(spec.name(), "conv2d_transpose");
  ASSERT_EQ(spec.inputs().size(), 2);
  const opsmith_tensor_info *filter = spec.inputs()[1];
  EXPECT_STREQ(filter->slot, "Filter");
  EXPECT_EQ(filter->index, -1);
  EXPECT_STREQ(opsmith_dtype_name(filter->dtype), "float32");
  EXPECT_TRUE(filter->constant);
  EXPECT_FALSE(spec.inputs()[0]->constant);
  EXPECT_EQ(shapeOf(spec.outputs()[0]), (Extents{-1, 6, 6, 10}));
  EXPECT_EQ(opsmith_spec_output(spec.get(), 1), nullptr);
}

TEST(Spec, FillsOpenExtents) {
  OpSpec spec = OpSpec::parse(convSpec("[-1, 4, 3, -1]"));
  Array fits({7, 4, 3, 2}), tooTall({7, 4, 9, 2});
  OpSpec filled = spec.withShapes({{"Input", fits.get()}});
  EXPECT_EQ(shapeOf(filled.outputs()[0]), (Extents{7, 6, 6, 4}));
  EXPECT_REFUSED(spec.withShapes({{"Input", tooTall.get()}}), "[7, 4, 9, 2]");
}

TEST(Spec, NamesTheBadOneOfAnArray) {
  std::string good = convSpec(), bad = convSpec("[2, 5, 3, 5]");
  EXPECT_EQ(OpSpec::parseEach("[" + good + "," + good + "]").size(), 2);
  EXPECT_REFUSED(OpSpec::parseEach("[" + good + "," + bad + "]"), "spec 2");
}

TEST(Spec, IsNotMeasuredWithOpenExtents) {
  OpSpec spec = OpSpec::parse(convSpec("[-1, 4, 3, 5]"));
  EXPECT_REFUSED(resultOf<opsmith_work>(opsmith_count_work, spec.get()), "-1");
}

TEST(Spec, LeavesItsResultAloneWhenRefused) {
  opsmith_spec *spec = nullptr;
  EXPECT_EQ(opsmith_spec_parse("{", &spec), OPSMITH_REFUSED);
  EXPECT_EQ(opsmith_spec_parse(nullptr, &spec), OPSMITH_REFUSED);
  EXPECT_EQ(spec, nullptr);
  EXPECT_EQ(opsmith_spec_parse(convSpec().c_str(), nullptr), OPSMITH_REFUSED);
}

TEST(Spec, KeepsItsDecimalPointsInAnyLocale) {
  std::string folder = testing::TempDir() + "opsmith-locale-XXXXXX";
  ASSERT_TRUE(mkdtemp(folder.data()));
  setenv("LOCPATH", folder.c_str(), /*replace=*/1);
  // NOLINTNEXTLINE(bugprone-command-processor)
  std::system(R"(printf 'LC_NUMERIC\ndecimal_point ","\nEND LC_NUMERIC\n' |
                 localedef --quiet --force "$LOCPATH/comma")");
  bool hasComma = std::setlocale(LC_NUMERIC, "comma");
  unsetenv("LOCPATH");
  std::filesystem::remove_all(folder);
  if (!hasComma)
    GTEST_SKIP() << "localedef needs the character maps of the package locales";

  OpSpec spec = OpSpec::parse(R"({"op": "conv1d", "attrs": {"fuse_alpha": 0.2},
    "inputs": {"Input": {"shape": [1, 1, 1]}, "Filter": {"shape": [1, 1, 1]}}})");
  std::string json = textOf(opsmith_spec_json, spec.get());
  std::setlocale(LC_NUMERIC, "C");
  EXPECT_NE(json.find(R"("fuse_alpha":0.2,)"), std::string::npos) << json;
}

int64_t compilesFor(const std::string &json) {
  auto before = resultOf<opsmith_cache_info>(opsmith_get_cache_info);
  compile(json);
  auto after = resultOf<opsmith_cache_info>(opsmith_get_cache_info);
  return after.compiles - before.compiles;
}

TEST(Cache, IsKeyedByTheProblemAndItsOptions) {
  const char *shape = "[3, 4, 2, 2]";
  EXPECT_EQ(compilesFor(convSpec(shape)), 1);
  EXPECT_EQ(compilesFor(convSpec(shape, R"(, "name": "other")")), 0);
  EXPECT_EQ(compilesFor(convSpec(shape, R"(, "outputs": {"Output":
                                    {"strides": [96, 16, 4, 1]}})")),
            0);
  EXPECT_EQ(compilesFor(convSpec(shape, R"(, "options": {"math": "direct"})")),
            1);
}

TEST(Tensor, TooLargeToAllocateIsAFailure) {
  int64_t extent = int64_t{1} << 58;
  opsmith_tensor_info info{
      .dtype = {kDLFloat, 32, 1}, .rank = 1, .shape = &extent};
  DLManagedTensor *tensor = nullptr;
  EXPECT_EQ(opsmith_tensor_allocate(&info, &tensor), OPSMITH_FAILED);
  extent *= 8;
  EXPECT_EQ(opsmith_tensor_allocate(&info, &tensor), OPSMITH_REFUSED);
}

} // namespace
} // namespace opsmith::test
