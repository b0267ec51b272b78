// An op spec as plain data. Reading one checks each field on its own; the rules
// that relate fields are checked by `buildKernel`.
#pragma once

#include "spec/DType.h"
#include "spec/OpTable.h"
#include "spec/Options.h"

#include <array>
#include <map>
#include <optional>
#include <variant>

namespace opsmith {

using Integers = std::vector<int64_t>;

/// An extent that is known only at the call.
inline constexpr int64_t openExtent = -1;

/// Which of an op's tensors is meant.
struct TensorName {
  std::string slot;
  /// Set if the slot takes a list.
  std::optional<int64_t> listIndex;

  /// "Input", or "Filter.2" in a list.
  std::string label() const;
};

/// A layout whose strides follow from the extents, so that it suits any. Each
/// axis steps just past all faster ones, and then by its gap if it has one.
struct Nesting {
  bool operator==(const Nesting &) const = default;

  /// The axes, from the slowest. Empty for row-major.
  Integers order;
  /// The axes that have a gap, whose size is known only at the call.
  Integers gaps;

  int64_t axisAt(int64_t place) const {
    return order.empty() ? place : order[place];
  }
};

struct InputSpec : TensorName {
  Integers shape;
  const DType *dtype = nullptr;
  /// In elements. If absent, `nesting` gives them.
  std::optional<Integers> strides;
  bool constant = false;
  Nesting nesting;
  /// A shape to plan for, of which only the open extents count. May be empty.
  Integers typical;
};

struct OutputSpec : TensorName {
  std::optional<Integers> strides;
  Nesting nesting;
};

/// By AttrInfo::Kind: a word is spelt as in the table, an element is the number
/// as it was written, and pads hold a begin and an end for each axis.
using AttrValue = std::variant<bool, int64_t, double, std::string, Integers>;

struct Spec {
  const OpInfo *op = nullptr;
  /// The op's, unless the spec gave one.
  std::string name;
  /// The given inputs and the wanted outputs, in the table's order.
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  /// Those that were given or have a default.
  std::map<std::string, AttrValue, std::less<>> attrs;
  CompileOptions options;

  /// These return null if there is none.
  const InputSpec *findInput(std::string_view label) const;
  const OutputSpec *findOutput(std::string_view label) const;
  template <typename T>
  const T *findAttr(std::string_view key) const {
    auto found = attrs.find(key);
    return found == attrs.end() ? nullptr : &std::get<T>(found->second);
  }

  /// An attribute that is required or has a default.
  template <typename T>
  const T &attr(std::string_view key) const {
    return std::get<T>(attrs.at(std::string(key)));
  }

  /// Whether the op table marks the slot of `input` as weights.
  bool isWeights(const TensorName &input) const;

  /// Whether `data_format` puts the channels after the spatial axes.
  bool isChannelsLast() const;

  /// Fills in an input's open extents. Refuses a shape that contradicts it.
  void setShape(std::string_view label, const Integers &shape);
  /// Takes schedules, or the whole IR of the stage `schedule` that holds them.
  void setSchedule(std::string_view text);
  /// Changes the layout of an input or a wanted output.
  void setStrides(std::string_view label, std::optional<Integers> strides,
                  Nesting nesting = {});
};

struct Json;

/// Throws a Refusal.
Spec readSpec(const Json &object);

/// Reads one spec or an array of them. Throws a Refusal.
std::vector<Spec> parseSpecs(std::string_view text);

/// The same, but refuses any number of specs other than one.
Spec parseSpec(std::string_view text);

/// One line of JSON that reads back as the same spec.
std::string toJson(const Spec &spec);

/// The strides without gaps, in which an extent of zero counts as one.
Integers denseStrides(std::span<const int64_t> shape,
                      const Nesting &nesting = {});

/// The power of two that stands for `extent` as a typical one.
int64_t roundTypical(int64_t extent);

/// "[1, 2, 3]"
std::string formatList(std::span<const int64_t> list);

} // namespace opsmith
