// Any file is refused, or gives a tensor that is written and read back the
// same. Two bytes before the file pick the dtype and the rank that the spec
// asks for.
#include "test/fuzz/Fuzzer.h"
#include "tools/opsmith/Npy.h"

#include <array>

namespace opsmith::fuzz {

using namespace command;

static constexpr std::array<DLDataType, 6> dtypes{{{kDLFloat, 32, 1},
                                                   {kDLFloat, 64, 1},
                                                   {kDLBfloat, 16, 1},
                                                   {kDLInt, 8, 1},
                                                   {kDLUInt, 64, 1},
                                                   {kDLComplex, 128, 1}}};
static constexpr int ranks = 5;

static std::string getPath() { return getScratchFolder() / "tensor.npy"; }

static std::string encode(const DLTensor &tensor) {
  std::filesystem::remove(getPath());
  writeNpy(getPath(), tensor);
  return readBytes(getPath());
}

std::vector<std::string> makeSeeds() {
  std::vector<std::string> seeds;
  for (size_t dtype = 0; dtype < dtypes.size(); ++dtype)
    for (const Shape &shape :
         {Shape{}, Shape{3}, Shape{2, 3}, Shape{2, 0, 4}}) {
      std::string seed = std::string{char(dtype), char(shape.size())} +
                         encode(*allocateDense(dtypes[dtype], shape));
      seeds.push_back(seed);
      seed.replace(seed.find("False"), 5, "True ");
      seed[seed.find_first_of("<|")] = '>';
      seeds.push_back(seed);
    }
  return seeds;
}

void testInput(std::string_view input) {
  if (input.size() < 2)
    return;
  std::array<int64_t, ranks> shape{};
  opsmith_tensor_info info{.name = "X",
                           .dtype = dtypes[uint8_t(input[0]) % dtypes.size()],
                           .rank = uint8_t(input[1]) % ranks,
                           .shape = shape.data()};
  writeBytes(getPath(), input.substr(2));
  Tensor tensor;
  try {
    tensor = readNpy(getPath(), info);
  } catch (const Error &error) {
    require(error.status == OPSMITH_REFUSED, "a bad file is refused");
    return;
  }
  std::string written = encode(*tensor);
  require(encode(*readNpy(getPath(), info)) == written,
          "a tensor reads back the same");
}

} // namespace opsmith::fuzz
