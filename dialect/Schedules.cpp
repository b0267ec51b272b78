// Verifiers of what a schedule must keep to, whichever form it is for.
#include "dialect/Ops.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opsmith::ops {

using EmitError = function_ref<InFlightDiagnostic()>;

static constexpr int64_t widestVector = 64;

static LogicalResult verifyAxes(EmitError emitError, int64_t width,
                                ArrayRef<DictionaryAttr> tables,
                                ArrayRef<ArrayAttr> lists) {
  if (width < 1 || width > widestVector || !llvm::isPowerOf2_64(width))
    return emitError() << "width is " << width
                       << ", but must be a power of two up to " << widestVector;
  for (DictionaryAttr sizes : tables)
    for (NamedAttribute size :
         sizes ? sizes.getValue() : ArrayRef<NamedAttribute>()) {
      auto number = dyn_cast<IntegerAttr>(size.getValue());
      if (!number || !number.getType().isSignlessInteger(64) ||
          number.getInt() < 1 || number.getInt() > INT32_MAX)
        return emitError() << "axis " << size.getName() << " has the size "
                           << size.getValue()
                           << ", but needs an integer from 1 to 2^31 - 1";
    }
  for (ArrayAttr names : lists) {
    llvm::StringSet<> seen;
    for (Attribute name : names ? names.getValue() : ArrayRef<Attribute>())
      if (!isa<StringAttr>(name) || !seen.insert(cast<StringAttr>(name)).second)
        return emitError() << names << " must hold distinct names";
  }
  return success();
}

static LogicalResult verifyRange(EmitError emitError, StringRef field,
                                 int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    return emitError() << field << " is " << value << ", but must be from "
                       << least << " to " << most;
  return success();
}

LogicalResult ScheduleAttr::verify(
    EmitError emitError, int64_t width, ArrayAttr order, DictionaryAttr task,
    DictionaryAttr block, DictionaryAttr registers, ArrayAttr lanes,
    ArrayAttr aligned, DictionaryAttr toomCook, ArrayAttr staged,
    bool /*packed*/, bool /*pairs*/, bool /*splitBorders*/, bool /*stream*/,
    bool /*prefetch*/, Matching /*matching*/, int64_t stripVectors,
    int64_t stripBytes, int64_t batchBytes, int64_t nanoseconds) {
  constexpr int64_t mostVectors = 1 << 10, mostBytes = 1 << 28;
  if (failed(verifyAxes(emitError, width, {task, block, registers, toomCook},
                        {order, lanes, aligned, staged})) ||
      failed(verifyRange(emitError, "strip_vectors", stripVectors, 1,
                         mostVectors)) ||
      failed(verifyRange(emitError, "strip_bytes", stripBytes, 1, mostBytes)) ||
      failed(verifyRange(emitError, "batch_bytes", batchBytes, 1, mostBytes)))
    return failure();
  if (nanoseconds < 0)
    return emitError() << "nanoseconds must not be negative";
  for (Attribute name : staged ? staged.getValue() : ArrayRef<Attribute>())
    if (!llvm::is_contained({"lhs", "rhs", "out"},
                            cast<StringAttr>(name).getValue()))
      return emitError() << "staged names " << name
                         << ", but the operands are lhs, rhs and out";
  return success();
}

LogicalResult GpuScheduleAttr::verify(EmitError emitError, int64_t width,
                                      ArrayAttr order, DictionaryAttr task,
                                      DictionaryAttr block,
                                      DictionaryAttr registers,
                                      ArrayAttr aligned, bool /*tensorCores*/,
                                      int64_t stages, bool /*packed*/,
                                      bool /*throughShared*/) {
  if (failed(verifyAxes(emitError, width, {task, block, registers},
                        {order, aligned})))
    return failure();
  return verifyRange(emitError, "stages", stages, 2, 3);
}

} // namespace opsmith::ops
