#include "api/Handles.h"

#include <array>
#include <cstdio>

using namespace opsmith;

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

/// Of fixed size, so that it can say that memory has run out.
static thread_local std::array<char, 4096> errorMessage;

opsmith_status opsmith::recordCurrentException() noexcept {
  auto record = [](opsmith_status status, const char *message) {
    std::snprintf(errorMessage.data(), errorMessage.size(), "%s", message);
    return status;
  };
  try {
    throw;
  } catch (const Refusal &refusal) {
    return record(OPSMITH_REFUSED, refusal.what());
  } catch (const std::bad_alloc &) {
    return record(OPSMITH_FAILED, "out of memory");
  } catch (const std::exception &error) {
    return record(OPSMITH_FAILED, error.what());
  } catch (...) {
    return record(OPSMITH_FAILED, "a callback threw an exception");
  }
}

const char *opsmith_error_message() { return errorMessage.data(); }

opsmith_text opsmith::makeText(std::string_view text) {
  char *data = new char[text.size() + 1];
  data[text.copy(data, text.size())] = '\0';
  return {data, text.size()};
}

PassObserver opsmith::observePasses(opsmith_pass_observer observer,
                                    void *context) {
  if (!observer)
    return {};
  return [=](std::string_view pass, std::string_view ir) {
    observer(context, std::string(pass).c_str(), std::string(ir).c_str());
  };
}

void opsmith_text_free(opsmith_text *text) {
  if (!text)
    return;
  delete[] text->data;
  *text = {};
}
