// Brings a form to the fewest axes and checks.
#include "codegen/form/Form.h"
#include "dialect/Extents.h"

using namespace mlir;

namespace opsmith::codegen {

/// Gives each axis of an unchecked index a dim of its own, and moves what is
/// constant along all axes to the base.
static void separateDims(const Form &form, Access &access, bool keepsWindows) {
  SmallVector<Dim, 0> dims;
  for (const Dim &dim : access.dims) {
    SmallVector<int, 4> axes = dim.axes();
    if (dim.isChecked() || (keepsWindows && axes.size() > 1)) {
      dims.push_back(dim);
      continue;
    }
    access.base += dim.offset * dim.stride;
    for (int axis : axes) {
      Dim &own = dims.emplace_back(form.dim({{axis, 1}}));
      own.size = form.axes[axis].extent;
      own.stride = dim.stride * dim.coefficients[axis];
    }
  }
  // Two dims of one axis come from a check that has since been proven.
  llvm::erase_if(dims, [&](const Dim &dim) {
    return !dim.isChecked() && dim.stride.is(0) &&
           llvm::all_of(dim.axes(), [&](int axis) {
             return llvm::any_of(access.dims, [&](const Dim &other) {
               return other.coefficients[axis] != 0 && !other.stride.is(0);
             });
           });
  });
  access.dims = std::move(dims);
}

/// The one dim that varies along `axis`, if it varies along no other.
static Dim *ownDim(Access &access, int axis) {
  Dim *own = nullptr;
  for (Dim &dim : access.dims) {
    if (dim.coefficients[axis] == 0)
      continue;
    if (own || dim.coefficients[axis] != 1 || dim.axes().size() > 1)
      return nullptr;
    own = &dim;
  }
  return own;
}

static bool stepsTogether(const Access &access, int outer, int inner,
                          Index extent) {
  return llvm::all_of(access.dims, [&](const Dim &dim) {
    return dim.coefficients[inner] == 0
               ? dim.coefficients[outer] == 0
               : extent.isConstant() && (extent * dim.coefficients[inner])
                                            .is(dim.coefficients[outer]);
  });
}

static bool dimsAdjoin(Access &access, int outer, int inner, Index extent) {
  Dim *slow = ownDim(access, outer), *fast = ownDim(access, inner);
  return slow && fast && !fast->isChecked() &&
         isProduct(slow->stride, fast->stride, extent);
}

static bool tryMerging(Form &form, int outer, int inner) {
  Index extent = form.axes[inner].extent;
  if (outer == inner || form.axes[outer].summed != form.axes[inner].summed ||
      extent.is(0))
    return false;
  if (!llvm::all_of(form.accesses(), [&](Access *access) {
        return stepsTogether(*access, outer, inner, extent) ||
               dimsAdjoin(*access, outer, inner, extent);
      }))
    return false;
  for (Access *access : form.accesses()) {
    if (stepsTogether(*access, outer, inner, extent))
      continue;
    Dim *slow = ownDim(*access, outer), *fast = ownDim(*access, inner);
    *fast = {fast->coefficients, slow->offset * extent, slow->size * extent,
             fast->stride,       slow->checksLow,       slow->checksHigh};
    access->dims.erase(slow);
  }
  form.axes[inner].extent *= form.axes[outer].extent;
  form.fixAxis(outer, 0);
  return true;
}

static bool mergeOnePair(Form &form) {
  // In a scatter the last write wins, so its points must keep their order. Only
  // merging an axis with the next one does that.
  bool keepsOrder = form.indexed && form.indexed.getScatters();
  for (int inner = form.rank() - 1; inner >= 0; --inner)
    for (int outer = form.rank() - 1; outer >= 0; --outer)
      if ((!keepsOrder || outer + 1 == inner) && tryMerging(form, outer, inner))
        return true;
  return false;
}

void simplify(Form &form) {
  for (int axis = form.rank() - 1; axis >= 0; --axis)
    if (form.axes[axis].extent.is(1))
      form.fixAxis(axis, 0);
  dropProvenChecks(form);
  // The inputs of a sum keep their windows, which staging copies only once.
  for (Access *access : form.accesses())
    separateDims(form, *access, form.combiner && form.isInput(*access));
  while (mergeOnePair(form))
    ;
}

} // namespace opsmith::codegen
