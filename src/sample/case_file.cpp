#include "sample/case_file.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <cct/case_file.h>

#include <algorithm>

#include "core/operators.h"
#include "core/random.h"
#include "core/slots.h"
#include "sample/refusal.h"
#include "sample/value_codec.h"

namespace cct {
namespace {

std::string place(const CaseSource& source, int line) {
  return absl::StrCat(source.path, ":", line);
}

std::string as_case_name(const Json& json) {
  const std::string& name = as_nonempty_string(json);
  if (std::ranges::any_of(name, absl::ascii_iscntrl)) {
    refuse_value("a name with no control character", json);
  }
  return name;
}

// Lists the records of one file after another, and keeps their names apart.
class CaseLister {
 public:
  void add(std::string path, absl::StatusOr<std::string> text) {
    if (!text.ok()) {
      list_.errors.emplace_back(text.status().message());
      return;
    }
    const auto source = std::make_shared<CaseSource>(std::move(path), *std::move(text));
    const size_t before = list_.records.size() + list_.errors.size();
    bool readable = true;
    const auto report = [&](int line, std::string_view cause) {
      if (readable) list_.errors.push_back(absl::StrCat(place(*source, line), ": ", cause));
    };
    const auto visit = [&](const JsonRecord& json) {
      const bool is_header = json.value.size() == 1 && json.value.contains("format");
      absl::Status status = check_format(json.value, kCaseFormat);
      if (status.ok() && readable && !is_header) status = add_record(source, json);
      if (!status.ok()) report(json.line, status.message());
      if (!status.ok() && is_header) readable = false;
    };
    for_each_record(source->text, JsonDepth::Head, visit, report);
    if (list_.records.size() + list_.errors.size() == before) {
      list_.errors.push_back(source->path + ": there is no case in it");
    }
  }

  CaseList finish() && {
    absl::flat_hash_map<std::string, int> unnamed;
    for (CaseRecord& record : list_.records) {
      if (!record.name.empty()) continue;
      do {
        record.name = absl::StrCat(record.op, "/", unnamed[record.op]++);
      } while (by_name_.contains(record.name));
    }
    return std::move(list_);
  }

 private:
  absl::Status add_record(const std::shared_ptr<CaseSource>& source, const JsonRecord& json) {
    auto record = catching([&] {
      require(check_keys(
          json.value, {"name", "op", "args", "kwargs", "unused_outputs", "nonsmooth", "format"}));
      return CaseRecord{.name = member_or(json.value, "name", as_case_name, std::string()),
                        .op = operator_named(member(json.value, "op", as_nonempty_string)),
                        .source = source,
                        .line = json.line,
                        .text = json.text};
    });
    if (!record.ok()) return record.status();
    if (!record->name.empty()) {
      const auto [first, is_new] = by_name_.emplace(record->name, list_.records.size());
      if (!is_new) {
        const CaseRecord& other = list_.records[first->second];
        return absl::InvalidArgumentError(absl::StrCat("the name ", to_line(record->name),
                                                       " is taken by the case at ",
                                                       place(*other.source, other.line)));
      }
    }
    list_.records.push_back(*std::move(record));
    return absl::OkStatus();
  }

  const std::string& operator_named(const std::string& spelling) {
    const auto [known, is_new] = operators_.try_emplace(spelling);
    if (is_new) {
      const auto op = find_operator(spelling);
      known->second = op.ok() ? absl::StatusOr<std::string>(name_of(*op)) : op.status();
    }
    require(known->second.status());
    return *known->second;
  }

  CaseList list_;
  absl::flat_hash_map<std::string, size_t> by_name_;
  absl::flat_hash_map<std::string, absl::StatusOr<std::string>> operators_;
};

// What the case gives for each argument of the schema, or null.
std::vector<const Json*> match_arguments(const Json& json, const c10::FunctionSchema& schema) {
  std::vector<const Json*> given(schema.arguments().size());
  if (const Json* args = find_member(json, "args"); args != nullptr && !args->is_null()) {
    if (!args->is_array()) refuse_value("an array for \"args\"", *args);
    if (args->size() > given.size()) {
      refuse("there are ", args->size(), " arguments, too many for ", c10::toString(schema));
    }
    for (size_t i = 0; i < args->size(); ++i) given[i] = &(*args)[i];
  }
  const Json* kwargs = find_member(json, "kwargs");
  if (kwargs == nullptr || kwargs->is_null()) return given;
  if (!kwargs->is_object()) refuse_value("an object for \"kwargs\"", *kwargs);
  for (const auto& [name, value] : kwargs->get_ref<const Json::object_t&>()) {
    const std::optional<int> index = schema.argumentIndexWithName(name);
    if (!index) {
      std::vector<std::string> names;
      for (const c10::Argument& argument : schema.arguments()) names.push_back(argument.name());
      refuse("there is no argument ", to_line(name), " in ", c10::toString(schema), ".",
             did_you_mean(name, names));
    }
    if (given[*index] != nullptr) refuse("argument '", name, R"(' is in both "args" and "kwargs")");
    given[*index] = &value;
  }
  return given;
}

Stack decode_arguments(const Json& json, const c10::FunctionSchema& schema, ValueDecoder& decoder) {
  const std::vector<const Json*> given = match_arguments(json, schema);
  Stack args;
  args.reserve(given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    if (given[i] != nullptr) {
      auto value = decoder.decode(*given[i], argument);
      if (!value.ok()) refuse("argument '", argument.name(), "': ", value.status().message());
      args.push_back(*std::move(value));
    } else if (const auto& fallback = argument.default_value()) {
      args.push_back(*fallback);
    } else {
      refuse("argument '", argument.name(), "' is missing from the call of ",
             c10::toString(schema));
    }
  }
  return args;
}

Ints as_output_numbers(const Json& json) {
  Ints outputs = as_ints(json);
  if (std::ranges::any_of(outputs, [](int64_t output) { return output < 0; })) {
    refuse_value("outputs counted from 0", json);
  }
  return outputs;
}

Case decode(const CaseRecord& record, uint64_t seed, int64_t max_elements) {
  const auto json = parse_json(record.text);
  require(json.status());
  Case result{.name = record.name, .subject = operator_subject(record.op)};
  ValueDecoder decoder(derive_seed(seed, record.name), max_elements);
  result.sample = {.name = record.name,
                   .args = decode_arguments(*json, *result.subject->schema(), decoder),
                   .unused_outputs = member_or(*json, "unused_outputs", as_output_numbers, Ints{}),
                   .nonsmooth = member_or(*json, "nonsmooth", as_string, std::string())};
  result.dtype = main_dtype(result.sample);
  return result;
}

bool is_default(const Json& json, const c10::Argument& argument) {
  const auto& fallback = argument.default_value();
  if (!fallback) return false;
  const auto usual = ValueEncoder({}).encode(*fallback, argument.real_type());
  return usual.ok() && to_line(*usual) == to_line(json);  // As text, 1 is not 1.0.
}

std::string encode(const Case& test_case) {
  const c10::FunctionSchema* schema = test_case.subject->schema();
  if (schema == nullptr) refuse(test_case.subject->name(), " is not an operator");
  const Sample& sample = test_case.sample;
  if (sample.args.size() != schema->arguments().size())
    refuse("the sample does not fit the schema");

  ValueEncoder encoder(sample.args);
  Json::array_t args;
  size_t needed = 0;
  Json kwargs = Json::object();
  for (size_t i = 0; i < sample.args.size(); ++i) {
    const c10::Argument& argument = schema->arguments()[i];
    auto value = encoder.encode(sample.args[i], argument.real_type());
    if (!value.ok()) refuse("argument '", argument.name(), "': ", value.status().message());
    const bool is_needed = !is_default(*value, argument);
    if (!argument.kwarg_only()) {
      args.push_back(*std::move(value));
      if (is_needed) needed = args.size();
    } else if (is_needed) {
      kwargs[argument.name()] = *std::move(value);
    }
  }
  args.resize(needed);

  Json json = Json::object();
  if (!test_case.name.empty()) json["name"] = test_case.name;
  json["op"] = test_case.subject->name();
  json["args"] = std::move(args);
  if (!kwargs.empty()) json["kwargs"] = std::move(kwargs);
  if (!sample.unused_outputs.empty()) json["unused_outputs"] = sample.unused_outputs;
  if (!sample.nonsmooth.empty()) json["nonsmooth"] = sample.nonsmooth;
  return to_line(json);
}

}  // namespace

CaseList read_case_files(const std::vector<std::string>& paths) {
  CaseLister lister;
  for (const std::string& path : paths) lister.add(path, read_text_file(path));
  return std::move(lister).finish();
}

CaseList read_case_text(std::string path, std::string bytes) {
  auto text = to_utf8(std::move(bytes));
  if (!text.ok()) text = with_context(path, text.status());
  CaseLister lister;
  lister.add(std::move(path), std::move(text));
  return std::move(lister).finish();
}

absl::StatusOr<Case> decode_case(const CaseRecord& record, uint64_t seed, int64_t max_elements) {
  auto result = catching([&] { return decode(record, seed, max_elements); });
  if (!result.ok()) return with_context(place(*record.source, record.line), result.status());
  return result;
}

absl::StatusOr<std::string> encode_case(const Case& test_case) {
  return catching([&] { return encode(test_case); });
}

Call parse_case(std::string_view line, uint64_t seed) {
  const CaseList list = read_case_text("case", std::string(line));
  TORCH_CHECK(list.errors.empty(), list.errors.front());
  TORCH_CHECK(list.records.size() == 1, "expected one case, but found ", list.records.size());
  auto decoded = decode_case(list.records.front(), seed);
  TORCH_CHECK(decoded.ok(), decoded.status().message());
  return {.subject = std::move(decoded->subject), .sample = std::move(decoded->sample)};
}

}  // namespace cct
