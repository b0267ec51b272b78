// The one file that includes nlohmann/json, which is slow to compile.
#include "spec/Json.h"
#include "spec/Limits.h"

#include <nlohmann/json.hpp>

namespace opsmith {
namespace {

class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
public:
  Json takeRoot() { return std::move(open.front().items.front()); }

  bool null() override { return add(Json::Kind::Null, "null"); }
  bool boolean(bool value) override {
    return add(Json::Kind::Bool, value ? "true" : "false");
  }
  bool number_integer(int64_t value) override {
    return add(Json::Kind::Number, std::to_string(value));
  }
  bool number_unsigned(uint64_t value) override {
    return add(Json::Kind::Number, std::to_string(value));
  }
  bool number_float(double, const std::string &literal) override {
    if (std::ssize(literal) > limits::numberCharacters)
      refuse("the number ", excerpt(literal), " is longer than the limit of ",
             limits::numberCharacters, " characters");
    // The lexer has put in the decimal mark of the host's locale.
    std::string text = literal;
    if (size_t mark = text.find_first_not_of("0123456789+-eE");
        mark != std::string::npos)
      text[mark] = '.';
    return add(Json::Kind::Number, std::move(text));
  }
  bool string(std::string &text) override {
    return add(Json::Kind::String, std::move(text));
  }
  bool binary(binary_t &) override { return false; }
  bool key(std::string &name) override {
    pendingKey = std::move(name);
    return true;
  }
  bool start_object(size_t) override { return enter(Json::Kind::Object); }
  bool end_object() override { return leave(); }
  bool start_array(size_t) override { return enter(Json::Kind::Array); }
  bool end_array() override { return leave(); }

  bool parse_error(size_t, const std::string &,
                   const nlohmann::json::exception &error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    refuse("the spec is not valid JSON: ", excerpt(message, 240));
  }

private:
  bool add(Json::Kind kind, std::string text) {
    open.back().items.push_back(
        {kind, std::move(text), std::exchange(pendingKey, {})});
    return true;
  }

  bool enter(Json::Kind kind) {
    if (std::ssize(open) > limits::nesting)
      refuse("the spec is nested deeper than the limit of ", limits::nesting,
             " levels");
    open.push_back({.kind = kind, .key = std::exchange(pendingKey, {})});
    return true;
  }

  bool leave() {
    Json finished = std::move(open.back());
    open.pop_back();
    open.back().items.push_back(std::move(finished));
    return true;
  }

  /// The unfinished arrays and objects, after one that receives the root.
  std::vector<Json> open{1};
  std::string pendingKey;
};

} // namespace

Json Json::parse(std::string_view text) {
  if (std::ssize(text) > limits::specBytes)
    refuse("the spec has ", text.size(), " bytes, above the limit of ",
           limits::specBytes);
  TreeBuilder builder;
  nlohmann::json::sax_parse(text, &builder,
                            nlohmann::json::input_format_t::json,
                            /*strict=*/true, /*ignore_comments=*/true);
  return builder.takeRoot();
}

} // namespace opsmith
