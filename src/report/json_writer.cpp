#include "report/json_writer.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "sample/utf8.h"

namespace cct {
namespace {

bool is_ordinary(unsigned char byte) {
  return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

// Appends the first character of `text`, which is not ordinary, and returns how many bytes it took.
size_t append_special(std::string_view text, std::string& out) {
  const size_t length = utf8_length(text);
  if (length == 0) {
    out += "\\ufffd";
    return 1;
  }
  if (length > 1) {
    out += text.substr(0, length);
  } else if (text[0] == '\n') {
    out += "\\n";
  } else if (text[0] < ' ') {
    absl::StrAppendFormat(&out, "\\u%04x", text[0]);
  } else {
    out += {'\\', text[0]};
  }
  return length;
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  text_ += '"';
  while (!text.empty()) {
    const size_t ordinary = std::ranges::find_if_not(text, is_ordinary) - text.begin();
    text_ += text.substr(0, ordinary);
    text.remove_prefix(ordinary);
    if (!text.empty()) text.remove_prefix(append_special(text, text_));
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(const std::vector<std::string>& texts) {
  begin_array();
  for (const std::string& text : texts) value(text);
  return end_array();
}

JsonWriter& JsonWriter::value(double number) {
  separate();
  absl::StrAppend(&text_, number);
  return *this;
}

JsonWriter& JsonWriter::new_line() {
  separate();
  text_ += '\n';
  after_value_ = false;
  return *this;
}

std::string JsonWriter::take() { return std::exchange(text_, {}); }

void JsonWriter::flush(std::ostream& out) {
  out << text_;
  text_.clear();
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  text_ += bracket;
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  after_value_ = true;
  return *this;
}

void JsonWriter::separate() {
  if (after_value_) text_ += ',';
  after_value_ = true;
}

}  // namespace cct
