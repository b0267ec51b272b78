#include "codegen/form/Conversions.h"
#include "codegen/gpu/GlobalAccess.h"
#include "codegen/gpu/Lowerings.h"
#include "codegen/gpu/SharedTile.h"
#include "codegen/gpu/ThreadTile.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

static Values readSource(ThreadBlock &block, const Form &form,
                         ArrayRef<Index> origin, ArrayRef<Point> points) {
  Type type = form.computeType();
  if (!form.ins.empty())
    return GlobalAccess(block, form.ins.front(), origin, form.width)
        .read(points, type, form.fill);
  return Values(points.size(), filledWith(block.builder, type, form.fill));
}

static void moveDirectly(ThreadBlock &block, const Form &form) {
  ThreadTile own(block, form);
  block.when(own.isUsed, [&] {
    writeResults(block, form, own.origin, own.results,
                 readSource(block, form, own.origin, own.results));
  });
}

static void moveThroughShared(ThreadBlock &block, const Form &form) {
  Holders loaders =
      partByRegisters(form, bitsOf(form, [](int) { return true; }));
  ResultTile results(block, form, loaders);
  block.share(0, countOf(loaders.threads), [&](Index thread) {
    Values values = readSource(
        block, form, coordinatesOf(block, form, loaders.threads, thread),
        pointsOf(form, loaders.registers));
    results.tile.write(results.tile.placeOf(loaders.threads, thread),
                       loaders.registers, values);
  });
  results.drain();
}

void lowerMove(IndexBuilder &builder, const Form &form) {
  ThreadBlock block(builder, threadsIn(form));
  if (form.gpu->throughShared)
    moveThroughShared(block, form);
  else
    moveDirectly(block, form);
}

} // namespace opsmith::codegen::gpu
