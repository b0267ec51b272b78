#include "spec/Spec.h"

#include "spec/Limits.h"
#include "spec/Wording.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace opsmith {

std::string TensorName::label() const {
  return listIndex ? slot + '.' + std::to_string(*listIndex) : slot;
}

template <typename Tensors>
static auto *findByLabel(Tensors &tensors, std::string_view label) {
  auto found = std::ranges::find(tensors, label, &TensorName::label);
  return found == tensors.end() ? nullptr : &*found;
}

const InputSpec *Spec::findInput(std::string_view label) const {
  return findByLabel(inputs, label);
}

const OutputSpec *Spec::findOutput(std::string_view label) const {
  return findByLabel(outputs, label);
}

bool Spec::isWeights(const TensorName &input) const {
  return llvm::any_of(op->inputs, [&](const SlotInfo &slot) {
    return slot.isWeights && slot.name == input.slot;
  });
}

bool Spec::isChannelsLast() const {
  const auto *format = findAttr<std::string>("data_format");
  return format && format->ends_with('C');
}

static InputSpec &givenInput(Spec &spec, std::string_view label) {
  if (InputSpec *input = findByLabel(spec.inputs, label))
    return *input;
  std::vector<std::string> labels;
  labels.reserve(spec.inputs.size());
  for (const InputSpec &input : spec.inputs)
    labels.push_back(input.label());
  refuseUnknown("input", label, {labels.begin(), labels.end()});
}

void Spec::setShape(std::string_view label, const Integers &shape) {
  InputSpec &input = givenInput(*this, label);
  auto fits = [](int64_t stated, int64_t given) {
    return stated == given || (stated == openExtent && given >= 0);
  };
  if (!std::ranges::equal(input.shape, shape, fits))
    refuse(label, " has the shape ", formatList(shape), ", but the spec says ",
           formatList(input.shape));
  input.shape = shape;
}

void Spec::setSchedule(std::string_view text) {
  if (!llvm::StringRef(text).contains("func.func")) {
    options.schedule = text;
    return;
  }
  std::vector<std::string> schedules;
  for (llvm::StringRef start : {" schedule<", " gpu_schedule<"})
    for (llvm::StringRef part : llvm::drop_begin(llvm::split(text, start)))
      schedules.push_back((start.ltrim() + part.split('>').first + ">").str());
  options.schedule = '[' + llvm::join(schedules, ", ") + ']';
}

void Spec::setStrides(std::string_view label, std::optional<Integers> strides,
                      Nesting nesting) {
  auto set = [&](auto &tensor) {
    tensor.strides = std::move(strides);
    tensor.nesting = std::move(nesting);
  };
  if (OutputSpec *output = findByLabel(outputs, label))
    set(*output);
  else
    set(givenInput(*this, label));
}

int64_t roundTypical(int64_t extent) {
  extent = std::clamp<int64_t>(extent, 1, limits::spatialExtent);
  return int64_t(llvm::bit_floor(uint64_t(extent + extent / 3)));
}

Integers denseStrides(std::span<const int64_t> shape, const Nesting &nesting) {
  Integers strides(shape.size());
  int64_t stride = 1;
  for (int64_t place = std::ssize(shape); place-- > 0;) {
    int64_t axis = nesting.axisAt(place);
    strides[axis] = stride;
    // A shape that overflows is refused elsewhere.
    llvm::MulOverflow(stride, std::max<int64_t>(shape[axis], 1), stride);
  }
  return strides;
}

std::string formatList(std::span<const int64_t> list) {
  std::string text;
  for (int64_t value : list)
    text += (text.empty() ? "" : ", ") + std::to_string(value);
  return '[' + text + ']';
}

} // namespace opsmith
