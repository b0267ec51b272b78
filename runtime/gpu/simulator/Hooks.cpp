#include "runtime/abi/SimulatorHooks.h"

#include "runtime/gpu/simulator/Instructions.h"

#include <bit>
#include <cmath>
#include <dlfcn.h>
#include <map>

namespace opsmith::simulator {

static void *access(const char *site, int64_t iteration, int64_t address,
                    int32_t bytes, int32_t alignment, RequestKind kind) {
  void *place = nullptr;
  Block::enter(site, iteration, [&](Block &block, Thread &thread) {
    place = block.locate(thread, {address, bytes, alignment, kind});
  });
  return place;
}

static void execute(const char *site, int64_t iteration,
                    const Instruction *instruction, uint64_t *words) {
  Block::enter(site, iteration, [&](Block &block, Thread &thread) {
    thread.instruction = instruction;
    thread.words = words;
    if (instruction->scope == Scope::Thread)
      instruction->execute(block, {&thread, 1});
    else
      block.waitForOthers(thread);
  });
}

/// The result is a bfloat16, which travels in the same register as a float16.
static _Float16 floatToBfloat(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint16_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return std::bit_cast<_Float16>(std::isnan(value) ? uint16_t(0x7fff)
                                                   : rounded);
}

template <typename From, typename To>
static To convert(From value) {
  return static_cast<To>(value);
}

const void *findSymbol(std::string_view name) {
  static const std::map<std::string_view, void *> functions = {
      {accessHook, reinterpret_cast<void *>(access)},
      {executeHook, reinterpret_cast<void *>(execute)},
      {"__truncsfbf2", reinterpret_cast<void *>(floatToBfloat)},
      {"__truncsfhf2", reinterpret_cast<void *>(convert<float, _Float16>)},
      {"__truncdfhf2", reinterpret_cast<void *>(convert<double, _Float16>)},
      {"__extendhfsf2", reinterpret_cast<void *>(convert<_Float16, float>)}};
  if (auto found = functions.find(name); found != functions.end())
    return found->second;
  if (const Instruction *instruction = findInstruction(name))
    return instruction;
  return dlsym(RTLD_DEFAULT, std::string(name).c_str());
}

} // namespace opsmith::simulator
