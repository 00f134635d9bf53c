#pragma once

#include <absl/strings/str_cat.h>

#include <concepts>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace cct {

// Writes JSON as it goes. A DOM takes ten times as long, and a large report would not fit in one.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }

  JsonWriter& key(std::string_view name);

  // A byte that is not valid UTF-8 becomes U+FFFD.
  JsonWriter& value(std::string_view text);
  JsonWriter& value(const std::vector<std::string>& texts);
  // To six digits. It must be finite.
  JsonWriter& value(double number);
  template <std::integral Number>
  JsonWriter& value(Number number) {
    separate();
    if constexpr (std::same_as<Number, bool>) {
      text_ += number ? "true" : "false";
    } else {
      absl::StrAppend(&text_, number);
    }
    return *this;
  }

  template <class Value>
  JsonWriter& field(std::string_view name, const Value& field_value) {
    return key(name).value(field_value);
  }
  template <class Value>
  JsonWriter& field_unless_empty(std::string_view name, const Value& field_value) {
    return field_value.empty() ? *this : field(name, field_value);
  }

  // Starts the next element on a line of its own.
  JsonWriter& new_line();

  // The text since the last call.
  std::string take();
  void flush(std::ostream& out);

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void separate();

  std::string text_;
  bool after_value_ = false;
};

}  // namespace cct
