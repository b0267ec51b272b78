// The form of each op that computes.
#include "codegen/graph/View.h"

#include <numeric>

using namespace mlir;

namespace opsmith::codegen {

Access View::at(SmallVector<Dim, 0> dims) const {
  for (auto [dim, side] : llvm::zip(dims, sides)) {
    dim.offset = dim.offset - side.first;
    dim.size = side.size;
    dim.stride = side.stride;
    dim.checksLow |= side.isPartial;
    dim.checksHigh |= side.isPartial;
  }
  return {buffer, element, base, std::move(dims)};
}

namespace {

/// An index under construction, as a sum of axes.
struct Terms {
  SmallVector<std::pair<int, int64_t>, 3> terms;
  Index offset;
  bool checked = false;
};

using Subscript = SmallVector<Terms, 5>;

class FormBuilder {
public:
  FormBuilder(IndexBuilder &builder, const Operands &operands,
              std::optional<ops::Combiner> combiner)
      : builder(builder), operands(operands) {
    form.combiner = combiner;
  }

  int parallel(const Twine &name, Index extent, bool summed = false) {
    form.axes.push_back({builder.getStringAttr(name), extent, summed});
    return form.rank() - 1;
  }
  int summed(const Twine &name, Index extent) {
    return parallel(name, extent, true);
  }

  /// `rhs` is empty for a form of one input.
  Form finish(const Subscript &lhs, const Subscript &rhs,
              const Subscript &out) {
    form.ins.push_back(access(operands.lhs, lhs));
    if (!rhs.empty())
      form.ins.push_back(access(operands.rhs, rhs));
    if (operands.bias)
      form.init = access(*operands.bias, out[1]);
    for (const View &result : operands.results)
      form.outs.push_back(access(result, out));
    return form;
  }

private:
  Access access(const View &view, ArrayRef<Terms> subscript) const {
    return view.at(llvm::map_to_vector<0>(subscript, [&](const Terms &index) {
      Dim dim = form.dim(index.terms);
      dim.offset = index.offset;
      dim.checksLow = dim.checksHigh = index.checked;
      return dim;
    }));
  }

  IndexBuilder &builder;
  const Operands &operands;
  Form form;
};

} // namespace

static Terms just(int axis) { return {{{axis, 1}}}; }

/// The spatial axes are named as in NCDHW.
static StringRef spatialName(size_t axis, size_t count) {
  return StringRef("dhw").take_back(count).substr(axis, 1);
}

/// A convolution and its filter gradient visit the same points, and differ in
/// which axes they sum.
static Form windowForm(IndexBuilder &builder, const Operands &operands,
                       const ops::Window &window, ArrayRef<Index> narrowSizes,
                       ArrayRef<Index> filterSizes, bool findsFilter) {
  FormBuilder form(builder, operands, ops::Combiner::Fma);
  int64_t narrowChannels = filterSizes[0].constant() / window.groups;
  int64_t wideChannels = filterSizes[1].constant();
  int n = form.parallel("n", narrowSizes[0], findsFilter);
  int g = form.parallel("g", window.groups);
  int co = form.parallel("co", narrowChannels);
  int ci = form.parallel("ci", wideChannels, !findsFilter);
  Subscript narrow{just(n), {{{g, narrowChannels}, {co, 1}}}};
  Subscript wide{just(n), {{{g, wideChannels}, {ci, 1}}}};
  Subscript filter{narrow[1], just(ci)};
  for (auto [axis, pad] : llvm::enumerate(window.pads)) {
    StringRef name = spatialName(axis, window.pads.size());
    int position = form.parallel(name, narrowSizes[axis + 2], findsFilter);
    int tap = form.parallel("k" + name, filterSizes[axis + 2], !findsFilter);
    narrow.push_back(just(position));
    wide.push_back(
        {{{position, window.strides[axis]}, {tap, window.dilations[axis]}},
         0 - pad,
         true});
    filter.push_back(just(tap));
  }
  return findsFilter ? form.finish(wide, narrow, filter)
                     : form.finish(wide, filter, narrow);
}

static Indices sizesOf(const View &view) {
  return llvm::map_to_vector<6>(
      view.sides, [](const View::Side &side) { return side.size; });
}

Form convForm(IndexBuilder &builder, const Operands &operands,
              const ops::Window &window) {
  return windowForm(builder, operands, window, operands.resultSizes,
                    sizesOf(operands.rhs), false);
}

Form filterGradForm(IndexBuilder &builder, const Operands &operands,
                    const ops::Window &window) {
  // The wide tensor comes first, because its padding may be read as zeros.
  Operands swapped = operands;
  std::swap(swapped.lhs, swapped.rhs);
  Form form = windowForm(builder, swapped, window, sizesOf(operands.lhs),
                         operands.resultSizes, true);
  form.findsFilter = true;
  return form;
}

Form convTransposeForm(IndexBuilder &builder, const Operands &operands,
                       const ops::Window &window) {
  FormBuilder form(builder, operands, ops::Combiner::Fma);
  Indices filterSizes = sizesOf(operands.rhs);
  int64_t narrowChannels = filterSizes[0].constant() / window.groups;
  int64_t wideChannels = filterSizes[1].constant();
  int n = form.parallel("n", operands.resultSizes[0]);
  int g = form.parallel("g", window.groups);
  int co = form.parallel("co", wideChannels);
  int ci = form.summed("ci", narrowChannels);
  Subscript in{just(n), {{{g, narrowChannels}, {ci, 1}}}};
  Subscript out{just(n), {{{g, wideChannels}, {co, 1}}}};
  Subscript filter{in[1], just(co)};
  SmallVector<int> gaps;
  for (auto [axis, pad] : llvm::enumerate(window.pads)) {
    StringRef name = spatialName(axis, window.pads.size());
    int64_t taps = filterSizes[axis + 2].constant();
    int64_t dilation = taps == 1 ? 1 : window.dilations[axis];
    // One input position has no neighbour, so its taps can all be phases.
    int64_t stride = operands.lhs.sides[axis + 2].size.is(1)
                         ? taps * dilation
                         : window.strides[axis];
    // Taps reach only every `common`th output. The gaps hold just the bias.
    int64_t common = std::gcd(stride, dilation), phases = stride / common;
    Index first = ceilDiv(pad - dilation * (phases - 1) - (common - 1), stride);
    Index last = floorDiv(operands.resultSizes[axis + 2] - 1 + pad, stride);
    int position = form.parallel(name, last - first + 1);
    int phase = form.parallel("p" + name, phases);
    gaps.push_back(form.parallel("gap" + name, common));
    int tap = form.summed("k" + name, llvm::divideCeilSigned(taps, phases));
    in.push_back({{{position, 1}, {tap, -dilation / common}}, first, true});
    filter.push_back({{{phase, 1}, {tap, phases}}, 0, true});
    out.push_back({{{position, stride}, {phase, dilation}, {gaps.back(), 1}},
                   first * stride - pad,
                   true});
  }
  Form result = form.finish(in, filter, out);
  for (int gap : gaps) {
    Dim onlyFirst = result.dim({{gap, 1}});
    onlyFirst.size = 1;
    onlyFirst.stride = 0;
    onlyFirst.checksHigh = true;
    result.ins[1].dims.push_back(onlyFirst);
  }
  return result;
}

Form poolForm(IndexBuilder &builder, const Operands &operands,
              ops::Pooling kind, int64_t window) {
  using enum ops::Pooling;
  FormBuilder form(builder, operands,
                   kind == Max       ? ops::Combiner::Max
                   : kind == Average ? ops::Combiner::Add
                                     : ops::Combiner::Mean);
  ArrayRef<Index> sizes = operands.resultSizes;
  Subscript out{just(form.parallel("n", sizes[0])),
                just(form.parallel("c", sizes[1]))};
  Subscript in = out;
  double terms = 1;
  for (auto [axis, size] : llvm::enumerate(sizes.drop_front(2))) {
    StringRef name = spatialName(axis, sizes.size() - 2);
    int position = form.parallel(name, size);
    int tap = form.summed("k" + name, window);
    out.push_back(just(position));
    in.push_back({{{position, 1}, {tap, 1}}, -(window / 2), true});
    terms *= double(window);
  }
  Form result = form.finish(in, {}, out);
  if (kind == Average)
    result.epilogue.push_back({ops::Activation::Scale, 1 / terms});
  return result;
}

Form channelSumForm(IndexBuilder &builder, const Operands &operands) {
  FormBuilder form(builder, operands, ops::Combiner::Add);
  Subscript in;
  for (auto [axis, side] : llvm::enumerate(operands.lhs.sides))
    in.push_back(just(axis == 1 ? form.parallel("c", side.size)
                                : form.summed("a" + Twine(axis), side.size)));
  return form.finish(in, {}, {in[1]});
}

Form indexedForm(IndexBuilder &builder, const Operands &operands,
                 ops::IndexedAttr indexed) {
  FormBuilder form(builder, operands, std::nullopt);
  Indices sizes = sizesOf(operands.rhs);
  Subscript narrow{just(form.parallel("n", sizes[0])),
                   just(form.parallel("c", sizes[1]))};
  Subscript wide = narrow;
  for (auto [axis, size] : llvm::enumerate(ArrayRef(sizes).drop_front(2)))
    narrow.push_back(
        just(form.parallel(spatialName(axis, sizes.size() - 2), size)));
  wide.resize(narrow.size());
  Form result = indexed.getScatters() ? form.finish(narrow, narrow, wide)
                                      : form.finish(wide, narrow, narrow);
  result.indexed = indexed;
  return result;
}

Form copyForm(IndexBuilder &builder, const Operands &operands) {
  FormBuilder form(builder, operands, std::nullopt);
  Subscript all;
  for (auto [axis, size] : llvm::enumerate(operands.resultSizes))
    all.push_back(just(form.parallel("a" + Twine(axis), size)));
  Form result = form.finish(all, {}, all);
  for (auto [dim, size] : llvm::zip(result.ins[0].dims, operands.resultSizes))
    dim.checksHigh = dim.size != size;
  return result;
}

} // namespace opsmith::codegen
