// Whatever a file in the cache holds, reading it is a miss or a hit, and no
// error. A changed kernel is never a hit, unless its digest is forged too.
#include "engine/tune/Records.h"
#include "runtime/cache/DiskCache.h"
#include "test/fuzz/Fuzzer.h"

namespace opsmith::fuzz {

static const std::string key = "the key";
static std::filesystem::path kernelPath, recordPath;
static std::string storedEntry;

static DiskCache getCache() { return {getScratchFolder(), INT64_MAX}; }

static const Spec &getSpec() {
  static const Spec spec = parseSpec(findOp("transpose").example);
  return spec;
}

std::vector<std::string> makeSeeds() {
  KernelInfo info{
      .buffers = 3, .packs = {{1, 64, 2, 10}}, .stepNanoseconds = {5, 6}};
  getCache().store(key, {info, "the object"});
  kernelPath =
      getScratchFolder() / "kernels" / (digestOf(key) + ".opsmith-kernel");
  storedEntry = readBytes(kernelPath);
  recordPath = tune::writeRecord(getSpec(), findTarget("x86-64-v2"),
                                 "[#ops.schedule<width = 4>]", {},
                                 [](llvm::json::OStream &) {});
  return {storedEntry, readBytes(recordPath)};
}

void testInput(std::string_view input) {
  writeBytes(kernelPath, input);
  require(getCache().find(key).has_value() == (input == storedEntry),
          "just the stored entry is a hit");

  // With the right digest, the fields behind it are read.
  std::string_view rest =
      input.substr(std::min(input.size(), digestOf("").size()));
  writeBytes(kernelPath, digestOf(rest).append(rest));
  if (std::optional<KernelImage> image = getCache().find(key))
    require(image->object.size() < input.size(), "a kernel lies in its entry");

  writeBytes(recordPath, input);
  auto isSame = [](const Spec &other) { return other.op == getSpec().op; };
  tune::Record record =
      tune::findRecord(getSpec(), findTarget("x86-64-v2"), isSame, {});
  require(record.schedule.size() <= input.size(),
          "a schedule lies in its record");
}

} // namespace opsmith::fuzz
