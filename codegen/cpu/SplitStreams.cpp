#include "codegen/cpu/Passes.h"
#include "codegen/form/Form.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_SPLITSTREAMS
#include "codegen/cpu/Passes.h.inc"

static bool splitStream(IndexBuilder &builder, Form &move, int64_t cacheBytes) {
  const Axis *cut = llvm::find_if(move.axes, [](const Axis &axis) {
    return axis.task && !axis.extent.isConstant();
  });
  if (!move.stream || move.combiner || cut == move.axes.end())
    return false;
  // What is read takes the other half of the cache.
  Index bytes = 2 * move.outs.front().elementBytes();
  for (const Dim &dim : move.outs.front().dims)
    bytes *= dim.size;
  Index isLarge = min(max(bytes - cacheBytes, 0), 1);
  Form small = move;
  small.stream = small.prefetch = false;
  size_t axis = cut - move.axes.begin();
  small.axes[axis].extent *= 1 - isLarge;
  move.axes[axis].extent *= isLarge;
  return small.build(builder) && move.build(builder);
}

namespace {
struct SplitStreams : impl::SplitStreamsBase<SplitStreams> {
  void runOnOperation() override {
    int64_t cacheBytes = targetOf(getOperation()).getL3Bytes();
    rewriteForms(getOperation(), [&](IndexBuilder &builder, Form &form) {
      return splitStream(builder, form, cacheBytes);
    });
  }
};
} // namespace

} // namespace opsmith::codegen
