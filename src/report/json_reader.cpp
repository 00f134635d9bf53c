#include <absl/strings/str_cat.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "report/json.h"
#include "report/text.h"

namespace cct {
namespace {

using Json = nlohmann::json;

// Thrown with the cause; each enclosing value puts its own name in front.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void expect(bool holds, std::string_view kind, const Json& json) {
  if (!holds) throw Malformed(absl::StrCat("expected ", kind, ", found ", json.type_name()));
}

void read(Json& json, Frame& frame);
void read(Json& json, Note& note);
void read(Json& json, Finding& finding);
void read(Json& json, Shard& shard);
void read(Json& json, std::map<std::string, SourceLine>& lines);

void read(Json& json, std::string& text) {
  expect(json.is_string(), "a string", json);
  text = std::move(json.get_ref<std::string&>());
}

void read(Json& json, bool& flag) {
  expect(json.is_boolean(), "true or false", json);
  flag = json.get<bool>();
}

void read(Json& json, double& number) {
  expect(json.is_number(), "a number", json);
  number = json.get<double>();
  if (number < 0) throw Malformed("the number is out of range");
}

template <std::integral Number>
void read(Json& json, Number& number) {
  expect(json.is_number_integer(), "an integer", json);
  const bool fits = json.is_number_unsigned() ? std::in_range<Number>(json.get<uint64_t>())
                                              : std::in_range<Number>(json.get<int64_t>());
  if (!fits) throw Malformed("the number is out of range");
  number = json.get<Number>();
}

void read(Json& json, Verdict& verdict) {
  std::string name;
  read(json, name);
  const auto parsed = parse_verdict(name);
  if (!parsed) throw Malformed(absl::StrCat("'", printable(name), "' is not a verdict"));
  verdict = *parsed;
}

template <class Element>
void read(Json& json, std::vector<Element>& elements) {
  expect(json.is_array(), "an array", json);
  elements.reserve(json.size());
  for (Json& element : json) read(element, elements.emplace_back());
}

// An object's fields. Unknown ones are ignored: a later cct may add some within one format.
class Fields {
 public:
  explicit Fields(Json& object) : object_(&object) {
    expect(object.is_object(), "an object", object);
  }

  template <class Value>
  const Fields& optional(const char* key, Value& value) const {
    const auto found = object_->find(key);
    if (found == object_->end()) return *this;
    try {
      read(*found, value);
    } catch (const Malformed& error) {
      throw Malformed(absl::StrCat("\"", key, "\": ", error.what()));
    }
    return *this;
  }

  template <class Value>
  const Fields& required(const char* key, Value& value) const {
    if (!object_->contains(key)) throw Malformed(absl::StrCat("\"", key, "\" is missing"));
    return optional(key, value);
  }

 private:
  Json* object_;
};

void read(Json& json, Frame& frame) {
  Fields(json)
      .required("function", frame.function)
      .optional("file", frame.file)
      .optional("line", frame.line)
      .optional("source", frame.source);
}

void read(Json& json, Note& note) {
  Fields(json).required("text", note.text).optional("frames", note.frames);
}

void read(Json& json, Finding& finding) {
  Fields(json)
      .required("rule", finding.rule)
      .optional("message", finding.message)
      .optional("wrapped", finding.wrapped)
      .optional("plain", finding.plain)
      .optional("at", finding.at)
      .optional("phase", finding.phase)
      .optional("node", finding.node)
      .optional("only_under_mode", finding.only_under_mode)
      .optional("failing", finding.failing)
      .optional("examples", finding.examples)
      .optional("frames", finding.frames)
      .optional("notes", finding.notes)
      .optional("fix", finding.fix)
      .optional("rerun", finding.rerun)
      .optional("expected", finding.expected);
}

void read(Json& json, Shard& shard) {
  Fields(json).required("index", shard.index).required("count", shard.count);
  if (shard.index < 1 || shard.index > shard.count) {
    throw Malformed(absl::StrCat("there is no shard ", shard.index, " of ", shard.count));
  }
}

void read(Json& json, std::map<std::string, SourceLine>& lines) {
  expect(json.is_object(), "an object", json);
  for (const auto& [name, value] : json.items()) {
    SourceLine& place = lines[name];
    Fields(value).required("file", place.file).required("line", place.line);
    if (place.file.empty() || place.line < 1) throw Malformed("there is no such line");
  }
}

Result read_result(Json& json) {
  Result result;
  Fields(json)
      .required("name", result.name)
      .required("op", result.op)
      .required("check", result.check)
      .required("verdict", result.verdict)
      .optional("reason", result.reason)
      .optional("permutations", result.permutations)
      .optional("exhaustive", result.exhaustive)
      .optional("left_out", result.left_out)
      .optional("seconds", result.seconds)
      .optional("slots", result.slots)
      .optional("operators", result.operators)
      .optional("findings", result.findings);
  return result;
}

// Takes each result out of the document as soon as it is parsed.
class ReportReader {
 public:
  Report read_from(std::istream& in) && {
    Json document = Json::parse(in, [this](int depth, Json::parse_event_t event, Json& parsed) {
      return keep(depth, event, parsed);
    });
    int format = 0;
    const Fields fields(document);
    fields.required("format", format);
    if (format != kReportFormat) {
      throw Malformed(absl::StrCat("the report has format ", format, ", and this cct reads format ",
                                   kReportFormat, format > kReportFormat ? ": upgrade cct" : ""));
    }
    // Only now, since a newer format's results are not malformed.
    if (!first_error_.empty()) throw Malformed(first_error_);
    if (!document.contains("results") || document["results"] != Json::array()) {
      throw Malformed("\"results\" must be an array of objects");
    }
    fields.required("torch", report_.torch)
        .required("seed", report_.seed)
        .optional("complete", report_.complete)
        .optional("selection", report_.selection)
        .optional("shard", report_.shard)
        .optional("registrations", report_.registrations)
        .optional("input_errors", report_.input_errors);
    return std::move(report_);
  }

 private:
  bool keep(int depth, Json::parse_event_t event, Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) in_results_ = parsed == "results";
    if (!in_results_ || depth != 2 || event != Json::parse_event_t::object_end) return true;
    if (!first_error_.empty()) return false;
    try {
      report_.results.push_back(read_result(parsed));
    } catch (const Malformed& error) {
      first_error_ = absl::StrCat("result ", report_.results.size() + 1, ": ", error.what());
    }
    return false;
  }

  Report report_;
  bool in_results_ = false;
  std::string first_error_;
};

absl::Status refusal(const std::exception& error) {
  std::string_view cause = error.what();
  if (cause.starts_with("[json.exception")) cause.remove_prefix(cause.find(' ') + 1);
  return absl::InvalidArgumentError(printable(cause.substr(0, 300)));
}

}  // namespace

absl::StatusOr<Result> result_from_json(std::string_view json) try {
  Json parsed = Json::parse(json);
  return read_result(parsed);
} catch (const std::exception& error) {
  return refusal(error);
}

absl::StatusOr<Report> read_json(std::istream& in) try {
  return ReportReader().read_from(in);
} catch (const std::exception& error) {
  return refusal(error);
}

absl::StatusOr<Report> read_report(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) return absl::ErrnoToStatus(errno, path.string());
  auto report = read_json(in);
  if (report.ok()) return report;
  return absl::InvalidArgumentError(absl::StrCat(path.string(), ": ", report.status().message()));
}

}  // namespace cct
