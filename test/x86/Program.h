// Writes a function of the low IR that reads random inputs and stores results.
#pragma once

#include "spec/Wording.h"
#include "test/numerics/Dice.h"

#include <cmath>
#include <functional>
#include <utility>

namespace opsmith::test {

struct Type {
  /// 'i' or 'f'
  char kind;
  int bits;
  /// 0 for a scalar.
  int lanes = 0;

  Type with(char otherKind, int otherBits) const {
    return {otherKind, otherBits, lanes};
  }
  Type element() const { return {kind, bits}; }
  std::string text() const {
    return lanes ? concat("vector<", lanes, 'x', kind, bits, '>')
                 : concat(kind, bits);
  }
  bool operator==(const Type &) const = default;
};

struct Value {
  std::string name;
  Type type;
};

class Program {
public:
  explicit Program(Dice &dice) : dice(dice) {}

  template <typename... Words>
  void line(const Words &...words) {
    body += concat(words..., '\n');
  }
  std::string makeName() { return concat("%v", names++); }
  template <typename... Words>
  std::string define(const Words &...words) {
    std::string name = makeName();
    line(name, " = ", words...);
    return name;
  }

  Value constant(Type type, const std::string &values) {
    return {define("arith.constant ",
                   type.lanes ? concat("dense<", values, '>') : values, " : ",
                   type.text()),
            type};
  }
  /// `op` may end in a predicate and a comma.
  Value apply(std::string_view op, const std::vector<Value> &operands) {
    Type type = operands.front().type;
    return {define(op, ' ', listNames(operands), " : ", type.text()),
            op.starts_with("arith.cmp") ? type.with('i', 1) : type};
  }
  Value cast(std::string_view op, const Value &value, Type type) {
    return {define(op, ' ', value.name, " : ", value.type.text(), " to ",
                   type.text()),
            type};
  }
  Value select(const Value &condition, const Value &yes, const Value &no) {
    return {define("arith.select ", listNames({condition, yes, no}), " : ",
                   condition.type.text(), ", ", yes.type.text()),
            yes.type};
  }
  Value shuffle(const Value &first, const Value &second,
                const std::vector<int64_t> &lanes) {
    return {define("vector.shuffle ", listNames({first, second}), " [",
                   list(lanes, std::identity()),
                   "] : ", listTypes({first, second})),
            {first.type.kind, first.type.bits, int(lanes.size())}};
  }

  Value load(Type type) {
    if (type == type.with('f', 16))
      return cast("arith.bitcast", load(type.with('i', 16)), type);
    auto [place, buffer] = inputFor(type);
    return {type.lanes ? define("vector.load ", place, " : ", buffer, ", ",
                                type.text())
                       : define("memref.load ", place, " : ", buffer),
            type};
  }
  Value maskedLoad(const Value &mask, const Value &rest) {
    auto [place, buffer] = inputFor(rest.type);
    return {define("vector.maskedload ", place, ", ", listNames({mask, rest}),
                   " : ", buffer, ", ", mask.type.text(), ", ",
                   rest.type.text(), " into ", rest.type.text()),
            rest.type};
  }
  void store(const Value &value) {
    if (value.type == value.type.with('f', 16))
      return store(cast("arith.bitcast", value, value.type.with('i', 16)));
    if (value.type.bits == 1)
      return store(cast("arith.extui", value, value.type.with('i', 8)));
    auto [place, buffer] = outputFor(value.type);
    if (value.type.lanes)
      line("vector.store ", value.name, ", ", place, " : ", buffer, ", ",
           value.type.text());
    else
      line("memref.store ", value.name, ", ", place, " : ", buffer);
  }
  void maskedStore(const Value &mask, const Value &value) {
    auto [place, buffer] = outputFor(value.type);
    line("vector.maskedstore ", place, ", ", listNames({mask, value}), " : ",
         buffer, ", ", mask.type.text(), ", ", value.type.text());
  }

  static std::string listNames(const std::vector<Value> &values) {
    return list(values, [](const Value &value) { return value.name; });
  }
  static std::string listTypes(const std::vector<Value> &values) {
    return list(values, [](const Value &value) { return value.type.text(); });
  }
  static std::string list(const auto &items, const auto &print) {
    std::string text;
    for (const auto &item : items)
      text += concat(text.empty() ? "" : ", ", print(item));
    return text;
  }

  std::string getText() const {
    return concat("func.func @run(%in: i64, %out: i64, %first: i64, %last: "
                  "i64) -> i64 {\n",
                  body, "return %last : i64\n}\n");
  }
  int64_t getOutputBytes() const { return outputBytes; }

  /// A section of bits, one of float32 and one of float64. Many values recur,
  /// and all NaNs are alike, since it is open which of two a sum keeps.
  std::vector<int64_t> makeInput() {
    std::vector<int64_t> input(3 * sectionWords);
    auto number = [&] {
      return dice.oneIn(2)
                 ? dice.pick<double>({0, -0.0, 1, 1e-40, INFINITY, -NAN})
                 : double(dice.between(-99999, 99999)) / 77;
    };
    for (int64_t word = 0; word < sectionWords; ++word) {
      input[word] = dice.oneIn(2) ? dice.pick<int64_t>({0, -1, 5, INT64_MIN})
                                  : dice.between(INT32_MIN, INT32_MAX) << 32 |
                                        dice.between(0, UINT32_MAX);
      input[sectionWords + word] =
          std::bit_cast<int64_t>(std::array{float(number()), float(number())});
      input[2 * sectionWords + word] = std::bit_cast<int64_t>(number());
    }
    return input;
  }

private:
  static constexpr int64_t sectionWords = 512;

  /// The text of an element, and of its buffer's type.
  std::pair<std::string, std::string> elementAt(const char *base, Type type,
                                                int64_t offset) {
    std::string buffer = concat("memref<?x", type.element().text(), '>');
    std::string index =
        define("arith.constant ", offset * 8 / type.bits, " : index");
    return {
        concat(define("ops.pointer ", base, " : ", buffer), '[', index, ']'),
        buffer};
  }
  std::pair<std::string, std::string> inputFor(Type type) {
    int64_t section = type.kind == 'f' ? type.bits / 32 : 0;
    return elementAt(
        "%in", type,
        8 * (section * sectionWords + dice.between(0, sectionWords - 64)));
  }
  /// Leaves a gap, in which a store that is too wide shows.
  std::pair<std::string, std::string> outputFor(Type type) {
    int64_t end = outputBytes + 8 * (type.lanes * type.bits / 64 + 2);
    return elementAt("%out", type, std::exchange(outputBytes, end));
  }

  Dice &dice;
  std::string body;
  int64_t names = 0, outputBytes = 0;
};

} // namespace opsmith::test
