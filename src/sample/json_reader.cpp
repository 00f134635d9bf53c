#include "sample/json_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "sample/utf8.h"

namespace cct {
namespace {

class SyntaxError : public std::invalid_argument {
 public:
  SyntaxError(size_t at, const std::string& cause) : std::invalid_argument(cause), at_(at) {}
  size_t at() const { return at_; }

 private:
  size_t at_;
};

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

class Parser {
 public:
  Parser(std::string_view text, JsonDepth depth)
      : text_(text), kept_depth_(depth == JsonDepth::Head ? 1 : kMaxNesting) {}

  size_t position() const { return at_; }
  void seek(size_t position) { at_ = position; }
  bool at_end() const { return at_ >= text_.size(); }
  char peek() const { return at_end() ? '\0' : text_[at_]; }

  // Also skips comments, Markdown's code fences, and the byte order marks of joined files.
  void skip_space() {
    while (!at_end()) {
      const char c = text_[at_];
      if (c == ' ' || c == '\t' || is_line_end(c)) {
        ++at_;
      } else if (c == '#' || (c == '/' && take("//")) || (c == '`' && take("```"))) {
        while (!at_end() && !is_line_end(text_[at_])) ++at_;
      } else if (c != kByteOrderMark[0] || !take(kByteOrderMark)) {
        return;
      }
    }
  }

  bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  Json value(int depth = 0) {
    skip_space();
    const char c = peek();
    if (c == '{' || c == '[') {
      if (depth >= kMaxNesting) fail(absl::StrCat("nested more than ", kMaxNesting, " deep"));
      ++at_;
      return c == '{' ? object(depth + 1) : array(depth + 1);
    }
    if (c == '"') return string();
    if (absl::ascii_isdigit(c)) return number(depth);
    if (take("true")) return true;
    if (take("false")) return false;
    if (take("null")) return nullptr;
    if (take("NaN")) return std::numeric_limits<double>::quiet_NaN();
    if (take("Infinity")) return std::numeric_limits<double>::infinity();
    if (take("-Infinity")) return -std::numeric_limits<double>::infinity();
    if (c == '-') return number(depth);
    expected("a value");
  }

  [[noreturn]] void expected(std::string_view wanted) const {
    fail(absl::StrCat("expected ", wanted, ", but found ", describe_next()));
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw SyntaxError(at_, cause); }

  bool take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  std::string describe_next() const {
    if (at_end()) return "the end of the text";
    const std::string_view rest = text_.substr(at_, 24);
    if (rest[0] == '\'') return "a single quote. JSON's strings take double quotes";
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, absl::ascii_isalnum));
    if (word == "True" || word == "False" || word == "None") {
      return absl::StrCat("Python's ", word, ". JSON has true, false and null");
    }
    const size_t length = word.empty() ? utf8_length(rest) : word.size();
    if (length == 0 || absl::ascii_iscntrl(rest[0])) {
      return absl::StrCat("the byte 0x",
                          absl::Hex(static_cast<unsigned char>(rest[0]), absl::kZeroPad2));
    }
    return absl::StrCat("'", rest.substr(0, length), "'");
  }

  // Whether another item follows in a container that ends with `close`.
  bool more(char close, bool first) {
    skip_space();
    if (take(close)) return false;
    if (first) return true;
    if (!take(',')) expected(close == ']' ? "',' or ']'" : "',' or '}'");
    skip_space();
    return !take(close);
  }

  Json array(int depth) {
    Json::array_t items;
    for (bool first = true; more(']', first); first = false) {
      Json item = value(depth);
      if (depth <= kept_depth_) items.push_back(std::move(item));
    }
    return items;
  }

  Json object(int depth) {
    // A growing `Json::object_t` copies its values, so it is filled once their count is known.
    std::vector<std::pair<std::string, Json>> members;
    while (more('}', members.empty())) {
      if (peek() != '"') expected("a key in double quotes");
      if (members.size() == kMaxKeys) fail(absl::StrCat("more than ", kMaxKeys, " keys"));
      const size_t start = at_;
      std::string key = string();
      if (std::ranges::any_of(members, [&](const auto& member) { return member.first == key; })) {
        throw SyntaxError(start, absl::StrCat("the key ", to_line(key), " is given twice"));
      }
      skip_space();
      if (!take(':')) expected("':'");
      members.emplace_back(std::move(key), value(depth));
    }
    Json::object_t result;
    if (depth > kept_depth_) return result;
    result.reserve(members.size());
    for (auto& [key, member] : members) result.emplace_back(std::move(key), std::move(member));
    return result;
  }

  void digits() {
    if (!absl::ascii_isdigit(peek())) expected("a digit");
    while (absl::ascii_isdigit(peek())) ++at_;
  }

  Json number(int depth) {
    const size_t start = at_;
    take('-');
    digits();
    const size_t integer_end = at_;
    if (take('.')) digits();
    if (take('e') || take('E')) {
      if (!take('+')) take('-');
      digits();
    }
    if (depth > kept_depth_) return nullptr;

    const char* first = text_.data() + start;
    const char* last = text_.data() + at_;
    if (at_ == integer_end) {
      if (int64_t value = 0; std::from_chars(first, last, value).ec == std::errc{}) return value;
      if (uint64_t value = 0; std::from_chars(first, last, value).ec == std::errc{}) return value;
    }
    double value = 0;
    if (absl::from_chars(first, last, value).ec != std::errc{} && std::abs(value) > 1) {
      throw SyntaxError(start, "the number is too large for a double");
    }
    return value;
  }

  std::string string() {
    std::string result;
    for (++at_; !take('"');) {
      if (at_end() || is_line_end(peek())) fail("the string is not closed on its line");
      if (take('\\')) {
        escape(result);
        continue;
      }
      const size_t length = utf8_length(text_.substr(at_));
      if (length == 0) fail("the text is not valid UTF-8. Save the file as UTF-8");
      result += text_.substr(at_, length);
      at_ += length;
    }
    return result;
  }

  void escape(std::string& out) {
    constexpr std::string_view kLetters = "\"\\/bfnrt";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    if (const size_t index = kLetters.find(peek()); index != std::string_view::npos) {
      out += kMeanings[index];
      ++at_;
      return;
    }
    if (!take('u')) expected(R"(an escape such as \\ or \n)");
    char32_t code = hex_unit();
    if (is_high_surrogate(code) && take("\\u")) code = join_surrogates(code, hex_unit());
    if (!append_utf8(code, out)) fail("a \\u escape is half of a surrogate pair");
  }

  char32_t hex_unit() {
    const char* first = text_.data() + at_;
    for (int i = 0; i < 4; ++i, ++at_) {
      if (!absl::ascii_isxdigit(peek())) expected("a hexadecimal digit");
    }
    uint32_t unit = 0;
    std::from_chars(first, first + 4, unit, 16);
    return unit;
  }

  std::string_view text_;
  int kept_depth_;
  size_t at_ = 0;
};

// The line and column of a position, which moves forward only.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

  void advance_to(size_t position) {
    for (; at_ < position; ++at_) {
      if (!is_line_end(text_[at_]) || text_.substr(at_, 2) == "\r\n") continue;
      ++line_;
      line_start_ = at_ + 1;
    }
  }
  int line() const { return line_; }
  size_t column() const { return at_ - line_start_ + 1; }

 private:
  std::string_view text_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
};

// Where the object at `start` ends, by its brackets alone. `text.size()` if it never does.
size_t end_by_brackets(std::string_view text, size_t start) {
  int64_t open = 0;
  bool quoted = false;
  for (size_t i = start; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (quoted && c == '\\') ++i;
    if (!quoted && (c == '{' || c == '[')) ++open;
    if (!quoted && (c == '}' || c == ']') && --open <= 0) return i + 1;
  }
  return text.size();
}

// The next line's opening brace that stands at `column` or before, and starts no argument.
size_t next_record_line(std::string_view text, size_t from, size_t column) {
  while ((from = text.find_first_of("\r\n", from)) != std::string_view::npos) {
    const size_t line_start = from + 1;
    from = text.find_first_not_of(" \t", line_start);
    if (from == std::string_view::npos) break;
    const std::string_view rest = text.substr(from);
    if (rest[0] == '{' && from - line_start < column && !rest.starts_with("{\"tensor\"")) {
      return from;
    }
  }
  return text.size();
}

class RecordReader {
 public:
  RecordReader(std::string_view text, JsonDepth depth,
               absl::FunctionRef<void(int, std::string_view)> on_error)
      : text_(text), parser_(text, depth), cursor_(text), on_error_(on_error) {}

  void read(absl::FunctionRef<void(const JsonRecord&)> on_record) {
    for (skip_separators(); !parser_.at_end(); skip_separators()) {
      const size_t start = parser_.position();
      cursor_.advance_to(start);
      if (errors_ == kMaxSyntaxErrors) {
        return on_error_(cursor_.line(), "too many syntax errors: the rest was not read");
      }
      if (auto value = object_at(start)) {
        on_record(
            {text_.substr(start, parser_.position() - start), cursor_.line(), *std::move(value)});
      }
    }
    if (in_array_ && errors_ == 0) {
      cursor_.advance_to(text_.size());
      on_error_(cursor_.line(), "the array is not closed. Is the file cut short?");
    }
  }

 private:
  void skip_separators() {
    while (true) {
      parser_.skip_space();
      if (parser_.take(in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (!parser_.take(',')) {
        return;
      }
    }
  }

  std::optional<Json> object_at(size_t start) {
    try {
      if (parser_.peek() != '{') parser_.expected("a JSON object");
      return std::make_optional(parser_.value());
    } catch (const SyntaxError& error) {
      recover(start, error);
      return std::nullopt;
    }
  }

  void recover(size_t start, const SyntaxError& error) {
    ++errors_;
    const bool is_object = text_[start] == '{';
    size_t next = next_record_line(text_, start, is_object ? cursor_.column() : text_.size());
    if (is_object && error.at() >= next) {
      on_error_(cursor_.line(), "the object that starts here is not closed");
    } else {
      Cursor fault = cursor_;
      fault.advance_to(error.at());
      on_error_(fault.line(), absl::StrCat("column ", fault.column(), ": ", error.what()));
    }
    if (is_object && in_array_) {  // The whole array may be on one line.
      const size_t end = end_by_brackets(text_.substr(0, next), start);
      if (end > error.at() && text_.substr(end).starts_with(',')) next = end;
    }
    parser_.seek(next);
  }

  std::string_view text_;
  Parser parser_;
  Cursor cursor_;
  absl::FunctionRef<void(int, std::string_view)> on_error_;
  bool in_array_ = false;
  int errors_ = 0;
};

}  // namespace

absl::StatusOr<Json> parse_json(std::string_view text) {
  Parser parser(text, JsonDepth::Full);
  try {
    Json value = parser.value();
    parser.skip_space();
    if (!parser.at_end()) parser.expected("the end of the text");
    return absl::StatusOr<Json>(std::in_place, std::move(value));
  } catch (const SyntaxError& error) {
    Cursor fault(text);
    fault.advance_to(error.at());
    return absl::InvalidArgumentError(
        absl::StrCat("line ", fault.line(), ", column ", fault.column(), ": ", error.what()));
  }
}

void for_each_record(std::string_view text, JsonDepth depth,
                     absl::FunctionRef<void(const JsonRecord&)> on_record,
                     absl::FunctionRef<void(int line, std::string_view cause)> on_error) {
  RecordReader(text, depth, on_error).read(on_record);
}

}  // namespace cct
