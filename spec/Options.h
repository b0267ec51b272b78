// What a spec, or its caller, may ask of the compiler.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace opsmith {

enum class Math : uint8_t { Default, Direct, Tf32 };

/// The words of `options.math`, in the order of `Math`.
inline constexpr std::array<std::string_view, 3> mathNames = {"default",
                                                              "direct", "tf32"};

/// What turns the low IR into machine code. Both tiers of a problem have the
/// same KernelInfo and give the same bits. `Quick` is ready much sooner.
enum class Tier : uint8_t { Quick, Llvm };

/// Is given the name of each pass and the IR after it.
using PassObserver = std::function<void(std::string_view, std::string_view)>;

struct CompileOptions {
  Math math = Math::Default;
  /// As the `schedule` stage prints it. Empty leaves it to the cost model.
  std::string schedule;
  std::optional<int64_t> workspaceBytes;
  /// Whether a GPU kernel must do without `gpuTensorAlignment`.
  bool isUnaligned = false;
  /// Only a target with a quick tier obeys it.
  Tier tier = Tier::Llvm;
  PassObserver afterPass; ///< May be empty.
};

} // namespace opsmith
