// One row an op. The reader, `opsmith ops`, docs/ops.md and the Python
// signatures all come from it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opsmith {

struct SlotInfo {
  std::string_view name;
  std::string_view meaning;
  /// An optional input may be left out of a spec. An optional output is made
  /// only when asked for.
  bool optional = false;
  /// The number of tensors, if the slot takes a list.
  int64_t listLength = 0;
  /// Its data is never read.
  bool shapeOnly = false;
  /// For an output: the optional input without which it does not exist.
  std::string_view needs;
  /// For an input: it belongs to the layer and not to the call, so its shape
  /// stays fixed even in a kernel that takes any shape.
  bool isWeights = false;
};

struct AttrInfo {
  enum class Kind : uint8_t {
    Bool,
    Integer,
    Number,
    Word,    ///< One of `words`.
    PerAxis, ///< An integer for each spatial axis, or one for all.
    Pads,    ///< The same, or a begin and an end for each axis.
    Axes,    ///< Any number of integers.
    Element, ///< A value of the tensor's own dtype.
  };

  std::string_view name;
  Kind kind;
  /// As JSON. Empty if there is none.
  std::string_view defaultValue;
  std::string_view meaning;
  bool required = false;
  /// The range of each integer.
  int64_t least = 0, most = 0;
  std::vector<std::string_view> words;
};

enum class OpFamily : uint8_t {
  ConvTranspose,
  Conv,
  Inception,
  Unpool,
  Transpose,
  Pad,
};

struct OpInfo {
  std::string_view name;
  std::string_view summary;
  OpFamily family;
  bool isGradient = false;
  /// Zero for an op that takes any rank.
  int64_t spatialAxes = 0;
  std::vector<SlotInfo> inputs, outputs;
  std::vector<AttrInfo> attrs;
  /// A whole spec, as JSON.
  std::string_view example;
};

std::span<const OpInfo> allOps();

/// The attributes that end every op's list.
std::span<const AttrInfo> commonAttrs();

/// Throws a Refusal that names the nearest op.
const OpInfo &findOp(std::string_view name);

/// The table as a JSON array. Each op is
///
///   {"name", "summary", "example": spec,
///    "inputs":  [{"name", "meaning", "optional", "list_length", "shape_only",
///                 "weights"}],
///    "outputs": [the same, and "needs" if an input must be given for it],
///    "attrs":   [{"name", "meaning", "type", "required", "default", "words"}]}
///
/// "list_length" is 0 for one tensor, "default" is null if there is none, and
/// "words" is empty unless "type" is "word".
std::string describeOpsAsJson();

/// One op's slots, attributes and example, as Markdown that also reads well on
/// a terminal.
std::string describeOp(const OpInfo &op);

/// A line for each op, with its name and summary.
std::string listOps();

/// The text of docs/ops.md.
std::string describeOpsAsMarkdown();

} // namespace opsmith
