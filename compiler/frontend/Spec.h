// An op spec as plain data. Reading one checks each field on its own; the rules
// that relate fields are checked by `buildKernel`.
#pragma once

#include "compiler/Pipeline.h"
#include "compiler/frontend/DType.h"
#include "compiler/frontend/OpTable.h"

#include <array>
#include <map>
#include <optional>
#include <variant>

namespace opsmith {

using Integers = std::vector<int64_t>;

/// An extent that is known only at the call.
inline constexpr int64_t openExtent = -1;

/// The words of `options.math`, in the order of `Math`.
inline constexpr std::array<std::string_view, 3> mathNames = {"default",
                                                              "direct", "tf32"};

/// Which of an op's tensors is meant.
struct TensorName {
  std::string slot;
  /// Set if the slot takes a list.
  std::optional<int64_t> listIndex;

  /// "Input", or "Filter.2" in a list.
  std::string label() const;
};

struct InputSpec : TensorName {
  Integers shape;
  const DType *dtype = nullptr;
  /// In elements. Dense row-major if absent.
  std::optional<Integers> strides;
  bool constant = false;
};

struct OutputSpec : TensorName {
  std::optional<Integers> strides;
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

  /// Whether `data_format` puts the channels after the spatial axes.
  bool isChannelsLast() const;

  /// Fills in an input's open extents. Refuses a shape that contradicts it.
  void setShape(std::string_view label, const Integers &shape);
  /// Changes the layout of an input or a wanted output.
  void setStrides(std::string_view label, std::optional<Integers> strides);
};

/// Reads one spec or an array of them. Throws a Refusal.
std::vector<Spec> parseSpecs(std::string_view text);

/// The same, but refuses any number of specs other than one.
Spec parseSpec(std::string_view text);

/// One line of JSON that reads back as the same spec.
std::string toJson(const Spec &spec);

/// Row-major strides, in which an extent of zero counts as one.
Integers denseStrides(std::span<const int64_t> shape);

/// "[1, 2, 3]"
std::string formatList(std::span<const int64_t> list);

} // namespace opsmith
