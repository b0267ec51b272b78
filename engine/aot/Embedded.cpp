#include "engine/aot/Embedded.h"

namespace opsmith::aot {

static constexpr unsigned char prelude[] = {
#embed "Prelude.h"
};
static constexpr unsigned char x86Driver[] = {
#embed "x86_64.bc"
};
static constexpr unsigned char armDriver[] = {
#embed "aarch64.bc"
};

template <size_t Size>
static std::string_view viewOf(const unsigned char (&bytes)[Size]) {
  return {reinterpret_cast<const char *>(bytes), Size};
}

std::string_view getPrelude() { return viewOf(prelude); }

std::string_view getDriver(bool isX86) {
  return isX86 ? viewOf(x86Driver) : viewOf(armDriver);
}

} // namespace opsmith::aot
