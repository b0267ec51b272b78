#include "engine/TensorInfos.h"

#include "engine/Checks.h"

namespace opsmith {

TensorInfos::TensorInfos(const std::vector<Argument> &arguments,
                         const Spec &spec)
    : entries(arguments.size()) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument &argument = arguments[i];
    auto &[name, shape, info] = entries[i];
    name = argument.label();
    shape = argument.staticShape();
    const InputSpec *input = spec.findInput(name);
    const Integers &order =
        (input ? input->nesting : spec.findOutput(name)->nesting).order;
    info = {.slot = argument.slot.c_str(),
            .index = static_cast<int32_t>(argument.listIndex.value_or(-1)),
            .name = name.c_str(),
            .dtype = toDlpack(*argument.dtype),
            .rank = static_cast<int32_t>(shape.size()),
            .shape = shape.data(),
            .strides = argument.strides ? argument.strides->data() : nullptr,
            .constant = input && input->constant,
            .has_data = argument.position.has_value(),
            .order = order.empty() ? nullptr : order.data()};
  }
}

} // namespace opsmith
