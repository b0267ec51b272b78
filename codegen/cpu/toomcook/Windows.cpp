#include "codegen/cpu/toomcook/Windows.h"

using namespace mlir;

namespace opsmith::codegen {

std::optional<WindowRoles> findWindowRoles(const Form &form) {
  if (form.combiner != ops::Combiner::Fma)
    return std::nullopt;
  const Access &windows = form.ins[0], &rhs = form.ins[1], &out = form.outs[0];
  auto weights = rhs.buffer.getDefiningOp<ops::BufferOp>();
  // A convolution's transformed filter is a pack.
  if (!form.findsFilter && !(weights && weights.getWeights()))
    return std::nullopt;
  WindowRoles roles;
  roles.findsFilter = form.findsFilter;
  const Access &filter = roles.findsFilter ? out : rhs;
  const Access &third = roles.findsFilter ? rhs : out;

  // An index of the windows with an axis of each other operand slides.
  SmallVector<bool, 16> slides(form.rank());
  for (const Dim &dim : windows.dims) {
    int position = -1, tap = -1;
    for (int axis : dim.axes()) {
      int &role = filter.uses(axis) ? tap : position;
      if (filter.uses(axis) != third.uses(axis) &&
          (role < 0 ||
           std::abs(dim.coefficients[axis]) < std::abs(dim.coefficients[role])))
        role = axis;
    }
    if (position < 0 || tap < 0 || dim.stride.is(0))
      continue;
    slides[tap] = true;
    int64_t step = dim.coefficients[position],
            reach = std::abs(dim.coefficients[tap]);
    if (step == 1 || reach == 1)
      roles.slides.push_back({position, tap, reach, step});
  }
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    int own = int(number);
    if (!filter.uses(own) || slides[own] ||
        windows.uses(own) == third.uses(own) ||
        llvm::any_of(form.ins[1].dims, [&](const Dim &dim) {
          return dim.coefficients[own] != 0 && dim.axes().size() > 1 &&
                 llvm::any_of(dim.axes(),
                              [&](int other) { return slides[other]; });
        }))
      continue;
    int &channel = windows.uses(own) ? roles.windowChannel : roles.laneChannel;
    if (channel < 0 ||
        axis.extent.constantOr(0) > form.axes[channel].extent.constantOr(0))
      channel = own;
  }
  if (roles.slides.empty() || roles.windowChannel < 0 || roles.laneChannel < 0)
    return std::nullopt;
  return roles;
}

bool skewPhase(Form &form, int phase) {
  int64_t stride = form.axes[phase].extent.constantOr(0);
  if (form.outs.size() != 1 || form.ins[0].uses(phase) || stride % 2 != 0)
    return false;
  Dim *out = llvm::find_if(form.outs[0].dims, [&](const Dim &dim) {
    return dim.coefficients[phase] == 1 && dim.offset.is(-stride / 2) &&
           dim.axes().size() == 2 &&
           llvm::is_contained(dim.coefficients, stride);
  });
  if (out == form.outs[0].dims.end())
    return false;
  if (stride > 2)
    form.splitAxis(phase, stride / 2);
  int position =
      int(llvm::find(out->coefficients, stride) - out->coefficients.begin());
  form.axes[position].extent = ceilDiv(out->size, stride);
  form.shiftAxis(position, 1);
  for (Access *access : form.accesses())
    for (Dim &dim : access->dims) {
      dim.coefficients[phase] -= dim.coefficients[position];
      if (dim.coefficients[position] != 0)
        dim.checksLow = dim.checksHigh = true;
    }
  dropProvenChecks(form);
  return true;
}

} // namespace opsmith::codegen
