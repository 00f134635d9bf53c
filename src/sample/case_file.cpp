#include "sample/case_file.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <cct/case_file.h>

#include <algorithm>

#include "base/files.h"
#include "base/json_text.h"
#include "base/random.h"
#include "sample/scale_down.h"
#include "sample/value_codec.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct {
namespace {

std::string place_of(const CaseRecord& record) {
  return absl::StrCat(record.source->path, ":", record.line);
}

// What a record's own arrays and objects hold is checked, and kept only by the worker that runs it.
bool is_in_head(std::span<const Json> around, const Json& /*value*/) { return around.size() == 1; }

std::string as_case_name(const Json& json) {
  std::string name = as_nonempty_string(json);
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
    const auto visit = [&](const JsonRecord& json) { add_record(source, json); };
    read_records(source->path, source->text, kCaseFormat, visit, list_.errors, {is_in_head});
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
  void add_record(const std::shared_ptr<CaseSource>& source, const JsonRecord& json) {
    check_keys(json.value, {"name", "op", "args", "kwargs", "unused_outputs", "nonsmooth", "on_cpu",
                            "autocast", "format"});
    CaseRecord record{.name = member_or(json.value, "name", as_case_name, std::string()),
                      .op = operator_named(member(json.value, "op", as_nonempty_string)),
                      .source = source,
                      .line = json.line,
                      .text = json.text};
    if (!record.name.empty() && !by_name_.emplace(record.name, list_.records.size()).second) {
      refuse("the name ", in_quotes(record.name), " is taken by the case at ",
             place_of(list_.records[by_name_[record.name]]));
    }
    list_.records.push_back(std::move(record));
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
  if (const Json* args = find_member(json, "args"); args != nullptr && !args->IsNull()) {
    if (!args->IsArray()) refuse_value("an array for \"args\"", *args);
    if (args->Size() > given.size()) {
      refuse("there are ", args->Size(), " arguments, too many for ", c10::toString(schema));
    }
    for (size_t i = 0; i < args->Size(); ++i) given[i] = args->Begin() + i;
  }
  const Json* kwargs = find_member(json, "kwargs");
  if (kwargs == nullptr || kwargs->IsNull()) return given;
  if (!kwargs->IsObject()) refuse_value("an object for \"kwargs\"", *kwargs);
  for (const auto& [key, value] : kwargs->GetObject()) {
    const std::string name = as_string(key);
    const size_t index = argument_named(schema, name);
    if (given[index] != nullptr) refuse("argument '", name, R"(' is in both "args" and "kwargs")");
    given[index] = &value;
  }
  return given;
}

Stack decode_arguments(const Json& json, const c10::FunctionSchema& schema,
                       TensorDecoder& tensors) {
  const std::vector<const Json*> given = match_arguments(json, schema);
  Stack args;
  args.reserve(given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    if (given[i] != nullptr) {
      args.push_back(within([&] { return decode_argument(*given[i], argument, tensors); },
                            "argument '", argument.name(), "'"));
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

Ints as_argument_numbers(const c10::FunctionSchema& schema, const Json& json) {
  if (!json.IsArray()) refuse_value("a list of names of arguments", json);
  Ints numbers;
  for (const Json& name : json.GetArray())
    numbers.push_back(static_cast<int64_t>(argument_named(schema, as_string(name))));
  return numbers;
}

c10::ScalarType as_autocast_dtype(const Json& json) {
  const c10::ScalarType dtype = as_dtype(json);
  if (dtype != at::kHalf && dtype != at::kBFloat16) refuse_value("float16 or bfloat16", json);
  return dtype;
}

Case decode(const CaseRecord& record, uint64_t seed, int64_t max_elements) {
  const Json json = parse_json(std::string(record.text));
  Case result{.name = record.name,
              .subject = operator_subject(record.op),
              .speculative = absl::StrContains(record.name, kScaledDown)};
  TensorDecoder tensors(derive_seed(seed, record.name), max_elements);
  result.sample = {.name = record.name,
                   .args = decode_arguments(json, *result.subject->schema(), tensors),
                   .unused_outputs = member_or(json, "unused_outputs", as_output_numbers, Ints{}),
                   .nonsmooth = member_or(json, "nonsmooth", as_string, std::string())};
  if (json.HasMember("on_cpu")) {
    result.sample.on_cpu = member(
        json, "on_cpu", std::bind_front(as_argument_numbers, std::cref(*result.subject->schema())));
  }
  if (json.HasMember("autocast"))
    result.sample.autocast = member(json, "autocast", as_autocast_dtype);
  result.dtype = main_dtype(result.sample);
  return result;
}

bool is_default(const Json& json, const c10::Argument& argument) {
  const auto& fallback = argument.default_value();
  if (!fallback) return false;
  TensorEncoder tensors({});
  const auto usual =
      catching([&] { return encode_value(*fallback, argument.real_type(), tensors); });
  return usual.ok() && to_line(*usual) == to_line(json);  // As text, 1 is not 1.0.
}

std::string encode(const Case& test_case) {
  const c10::FunctionSchema* schema = test_case.subject->schema();
  if (schema == nullptr) refuse(test_case.subject->name(), " is not an operator");
  const Sample& sample = test_case.sample;
  if (sample.args.size() != schema->arguments().size())
    refuse("the sample does not fit the schema");

  TensorEncoder tensors(sample.args);
  Json args = json_array();
  Json kwargs = json_object();
  size_t needed = 0;
  for (size_t i = 0; i < sample.args.size(); ++i) {
    const c10::Argument& argument = schema->arguments()[i];
    Json value = within([&] { return encode_value(sample.args[i], argument.real_type(), tensors); },
                        "argument '", argument.name(), "'");
    const bool is_needed = !is_default(value, argument);
    if (!argument.kwarg_only()) {
      append(args, std::move(value));
      if (is_needed) needed = args.Size();
    } else if (is_needed) {
      put(kwargs, argument.name(), std::move(value));
    }
  }
  while (args.Size() > needed) args.PopBack();

  Json json = test_case.name.empty() ? json_object() : json_object("name", test_case.name);
  put(json, "op", test_case.subject->name(), "args", std::move(args));
  if (!kwargs.ObjectEmpty()) put(json, "kwargs", std::move(kwargs));
  if (!sample.unused_outputs.empty()) put(json, "unused_outputs", sample.unused_outputs);
  if (!sample.nonsmooth.empty()) put(json, "nonsmooth", sample.nonsmooth);
  if (!sample.on_cpu.empty()) {
    put(json, "on_cpu",
        names_of(sample.on_cpu, [&](int64_t i) { return schema->arguments().at(i).name(); }));
  }
  if (sample.autocast) put(json, "autocast", dtype_name(*sample.autocast));
  return to_line(json);
}

}  // namespace

CaseList read_case_files(const std::vector<std::string>& paths) {
  CaseLister lister;
  for (const std::string& path : paths) lister.add(path, read_text_file(path));
  return std::move(lister).finish();
}

CaseList read_case_text(const std::string& path, std::string bytes) {
  CaseLister lister;
  lister.add(path, catching([&] { return to_utf8(std::move(bytes)); }, path));
  return std::move(lister).finish();
}

absl::StatusOr<Case> decode_case(const CaseRecord& record, uint64_t seed, int64_t max_elements) {
  return catching([&] { return decode(record, seed, max_elements); }, place_of(record));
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
