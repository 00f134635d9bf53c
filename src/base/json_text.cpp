#include "base/json_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <rapidjson/error/en.h>

#include <algorithm>

namespace cct {
namespace {

using rapidjson::SizeType;

constexpr std::string_view kSpace = " \t\r\n";
constexpr unsigned kForms = rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag |
                            rapidjson::kParseFullPrecisionFlag | rapidjson::kParseStopWhenDoneFlag |
                            rapidjson::kParseValidateEncodingFlag;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

// Makes a value of the parser's events, within the limits and with no key twice.
class Builder {
 public:
  explicit Builder(const JsonReading& reading) : reading_(&reading) {}

  bool Null() { return add(Json()); }
  bool Bool(bool flag) { return add(Json(flag)); }
  bool Int(int number) { return add(Json(number)); }
  bool Uint(unsigned number) { return add(Json(number)); }
  bool Int64(int64_t number) { return add(Json(number)); }
  bool Uint64(uint64_t number) { return add(Json(number)); }
  bool Double(double number) { return add(Json(number)); }
  bool RawNumber(const char* /*text*/, SizeType /*size*/, bool /*copy*/) { return false; }
  bool String(const char* text, SizeType size, bool /*copy*/) {
    return add(to_json(std::string_view(text, size)));
  }
  bool StartObject() { return open(json_object()); }
  bool StartArray() { return open(std::move(json_array().Reserve(2, json_allocator))); }
  bool EndObject(SizeType /*size*/) { return close(); }
  bool EndArray(SizeType /*size*/) { return close(); }

  bool Key(const char* text, SizeType size, bool /*copy*/) {
    const std::string_view key(text, size);
    if (open_.back().MemberCount() == reading_->max_keys) {
      complaint = absl::StrCat("more than ", reading_->max_keys, " keys");
    } else if (find_member(open_.back(), key) != nullptr) {
      complaint = absl::StrCat("the key ", in_quotes(key), " is given twice");
    }
    put(open_.back(), key, Json());
    return complaint.empty();
  }

  Json whole;
  std::string complaint;

 private:
  bool open(Json container) {
    if (open_.size() == kMaxNesting) {
      complaint = absl::StrCat("nested more than ", kMaxNesting, " deep");
    }
    open_.push_back(std::move(container));
    return complaint.empty();
  }

  bool close() {
    Json container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  bool add(Json value) {
    if (open_.empty()) {
      whole = std::move(value);
    } else if (!reading_->keeps || reading_->keeps(open_, value)) {
      Json& around = open_.back();
      if (around.IsArray()) append(around, std::move(value));
      if (around.IsObject()) (around.MemberEnd() - 1)->value.Swap(value);
    }
    return true;
  }

  const JsonReading* reading_;
  std::vector<Json> open_;
};

// What stands where the parser stopped, with advice for the usual slips.
std::string describe(std::string_view rest) {
  if (rest.empty()) return "the end of the text";
  if (is_line_end(rest[0])) return "the end of the line";
  if (rest[0] == '\'') return "a single quote. JSON's strings take double quotes";
  rest = rest.substr(0, 24);
  const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, absl::ascii_isalnum));
  if (word == "True" || word == "False" || word == "None") {
    return absl::StrCat("Python's ", word, ". JSON has true, false and null");
  }
  if (!word.empty()) return absl::StrCat("'", word, "'");
  const size_t length = utf8_length(rest);
  if (length == 0) return "a byte that is not valid UTF-8. Save the file as UTF-8";
  return absl::StrCat("'", absl::Utf8SafeCEscape(rest.substr(0, length)), "'");
}

struct Parsed {
  Json value{};
  size_t end = 0;  // Of the value, or where the error is.
  std::string error{};
};

// `code` has no comments.
Parsed parse_at(std::string_view code, size_t start, const JsonReading& reading) {
  rapidjson::MemoryStream stream(code.data() + start, code.size() - start);
  Builder builder(reading);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kForms>(stream, builder);
  if (!result.IsError()) return {std::move(builder.whole), start + stream.Tell()};
  size_t at = std::min(start + result.Offset(), code.size());
  if (!builder.complaint.empty()) return {.end = at, .error = builder.complaint};
  const bool is_in_word = result.Code() == rapidjson::kParseErrorValueInvalid;
  while (is_in_word && at > start && absl::ascii_isalpha(code[at - 1])) --at;
  const bool is_unclosed = at < code.size() && is_line_end(code[at]) &&
                           result.Code() == rapidjson::kParseErrorStringInvalidEncoding;
  if (is_unclosed) return {.end = at, .error = "the string is not closed on its line"};
  return {.end = at,
          .error = absl::StrCat(rapidjson::GetParseError_En(result.Code()), " Found ",
                                describe(code.substr(at)))};
}

// The line and column of a position, which moves forward only.
struct Cursor {
  Cursor& advance_to(size_t position) {
    for (; at < position; ++at, ++column) {
      if (!is_line_end(text[at]) || text.substr(at, 2) == "\r\n") continue;
      ++line;
      column = 0;
    }
    return *this;
  }

  std::string_view text{};
  size_t at = 0;
  int line = 1;
  size_t column = 1;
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

using OnError = absl::FunctionRef<void(int line, std::string_view cause)>;

// Reports the error in the record at the cursor, and returns where the next one may start.
size_t skip_bad_record(Cursor cursor, const Parsed& bad, bool in_array, OnError on_error) {
  const std::string_view code = cursor.text;
  const size_t start = cursor.at;
  const bool is_object = code[start] == '{';
  const size_t next = next_record_line(code, start, is_object ? cursor.column : code.size());
  if (is_object && bad.end >= next) {
    on_error(cursor.line, "the object that starts here is not closed");
  } else {
    cursor.advance_to(bad.end);
    on_error(cursor.line, absl::StrCat("column ", cursor.column, ": ", bad.error));
  }
  // The whole array may be on one line.
  const size_t end = end_by_brackets(code.substr(0, next), start);
  return is_object && in_array && end > bad.end && code.substr(end).starts_with(',') ? end : next;
}

void for_each_record(std::string_view text, const JsonReading& reading,
                     absl::FunctionRef<void(const JsonRecord&)> on_record, OnError on_error) {
  const std::string code = without_comments(std::string(text));
  Cursor cursor{code};
  bool in_array = false;
  int errors = 0;
  for (size_t at = 0; (at = code.find_first_not_of(" \t\r\n,", at)) != std::string::npos;) {
    if (code[at] == (in_array ? ']' : '[')) {
      in_array = !in_array;
      ++at;
      continue;
    }
    cursor.advance_to(at);
    if (errors == kMaxSyntaxErrors) {
      return on_error(cursor.line, "too many syntax errors: the rest was not read");
    }
    Parsed parsed =
        code[at] == '{'
            ? parse_at(code, at, reading)
            : Parsed{.end = at,
                     .error = "expected a JSON object, but found " + describe(text.substr(at))};
    if (parsed.error.empty()) {
      on_record({text.substr(at, parsed.end - at), cursor.line, std::move(parsed.value)});
      at = parsed.end;
    } else {
      ++errors;
      at = skip_bad_record(cursor, parsed, in_array, on_error);
    }
  }
  if (in_array && errors == 0) {
    on_error(cursor.advance_to(code.size()).line,
             "the array is not closed. Is the file cut short?");
  }
}

}  // namespace

Json parse_json(std::string text, const JsonReading& reading) {
  const std::string code = without_comments(std::move(text));
  Parsed parsed = parse_at(code, 0, reading);
  if (parsed.error.empty()) {
    parsed.end = code.find_first_not_of(kSpace, parsed.end);
    if (parsed.end == std::string::npos) return std::move(parsed.value);
    parsed.error = "expected the end of the text, but found " + describe(code.substr(parsed.end));
  }
  const Cursor fault = Cursor{code}.advance_to(parsed.end);
  refuse("line ", fault.line, ", column ", fault.column, ": ", parsed.error);
}

void read_records(std::string_view path, std::string_view text, int newest_format,
                  absl::FunctionRef<void(const JsonRecord&)> visit,
                  std::vector<std::string>& errors, const JsonReading& reading) {
  bool is_readable = true;  // Not after a header of another format.
  const auto on_error = [&](int line, std::string_view cause) {
    if (is_readable) errors.push_back(absl::StrCat(path, ":", line, ": ", cause));
  };
  const auto on_record = [&](const JsonRecord& record) {
    const bool is_header = record.value.MemberCount() == 1 && record.value.HasMember("format");
    try {
      check_format(record.value, newest_format);
      if (is_readable && !is_header) visit(record);
    } catch (const std::exception& error) {
      on_error(record.line, message_of(error));
      is_readable = is_readable && !is_header;
    }
  };
  for_each_record(text, reading, on_record, on_error);
}

std::vector<std::string_view> comments_in(std::string_view text) {
  std::vector<std::string_view> comments;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] >= ',' && text[i] <= '9' && text[i] != '/') continue;  // Most of a file is numbers.
    const std::string_view rest = text.substr(i);
    if (quoted) {
      quoted = rest[0] != '"' && !is_line_end(rest[0]);
      if (rest.starts_with("\\\\") || rest.starts_with("\\\"")) ++i;
    } else if (rest[0] == '"') {
      quoted = true;
    } else if (rest[0] == '#' || rest.starts_with("//") || rest.starts_with("```")) {
      i += comments.emplace_back(rest.substr(0, rest.find_first_of("\r\n"))).size();
    } else if (rest.starts_with(kByteOrderMark)) {
      comments.push_back(rest.substr(0, kByteOrderMark.size()));
    }
  }
  return comments;
}

std::string without_comments(std::string text) {
  for (const std::string_view comment : comments_in(text)) {
    std::fill_n(text.begin() + (comment.data() - text.data()), comment.size(), ' ');
  }
  return text;
}

}  // namespace cct
