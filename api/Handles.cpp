#include "api/Handles.h"

#include <array>
#include <cstdio>

using namespace opsmith;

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
