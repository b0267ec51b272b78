// The spec files of the source tree, and the page that the op table generates.
#include "test/Cases.h"
#include "test/frontend/Support.h"

namespace opsmith::test {

class Valid : public testing::TestWithParam<Case> {};
class Refused : public testing::TestWithParam<Case> {};

TEST_P(Valid, HasItsShapes) {
  llvm::json::Object shapes;
  for (const Argument &output : build(GetParam().spec).signature.outputs) {
    if (output.listIndex == 0)
      shapes[output.slot] = llvm::json::Array();
    if (output.listIndex)
      shapes.getArray(output.slot)->push_back(output.staticShape());
    else
      shapes[output.slot] = output.staticShape();
  }
  EXPECT_EQ(toText(std::move(shapes)), toText(GetParam().expected));
}

TEST_P(Refused, NamesTheCause) {
  expectRefusals({{GetParam().spec, GetParam().expected.getAsString()->str()}});
}

INSTANTIATE_TEST_SUITE_P(Cases, Valid, testing::ValuesIn(validCases()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Cases, Refused, testing::ValuesIn(refusedCases()),
                         testing::PrintToStringParamName());

TEST(OpTable, EachExampleBuildsAndSurvivesWritingBack) {
  for (const OpInfo &op : allOps()) {
    Spec spec = parseSpec(op.example);
    EXPECT_EQ(spec.op, &op);
    EXPECT_EQ(printModule(toJson(spec)), printModule(op.example)) << op.name;
  }
}

TEST(OpTable, IsDescribedInJson) {
  auto described = llvm::json::parse(describeOpsAsJson());
  ASSERT_TRUE(bool(described)) << llvm::toString(described.takeError());
  for (auto [op, row] : llvm::zip_equal(allOps(), *described->getAsArray()))
    EXPECT_EQ(row.getAsObject()->getArray("attrs")->size(), op.attrs.size());
}

TEST(OpTable, MatchesItsPageInTheDocs) {
  std::string page = describeOpsAsMarkdown();
  if (std::getenv("OPSMITH_UPDATE_DOCS"))
    std::ofstream(OPSMITH_SOURCE_DIR "/docs/ops.md") << page;
  EXPECT_TRUE(readSource("docs/ops.md") == page)
      << "Run this test with OPSMITH_UPDATE_DOCS=1 to refresh docs/ops.md.";
}

} // namespace opsmith::test
