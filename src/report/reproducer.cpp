#include "report/reproducer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <set>

#include "base/files.h"
#include "base/python.h"
#include "base/random.h"
#include "checks/dynamo/flags.h"
#include "checks/subclass/classes.h"
#include "exec/device.h"
#include "report/cpp_literals.h"
#include "report/python_script.h"
#include "sample/case_file.h"
#include "sample/python_literals.h"
#include "subject/operators.h"
#include "subject/options_table.h"
#include "subject/settings.h"
#include "subject/slots.h"

namespace cct {
namespace {

namespace fs = std::filesystem;

using Lines = std::vector<std::string>;
using Spelling = absl::StatusOr<std::string>;

constexpr size_t kColumns = 100;
constexpr size_t kLongestFileStem = 120;

// A variable for each of a sample's tensors, named after its slot.
class Variables {
 public:
  Variables(const Case& test_case, Lines& lines)
      : slots_(Inputs(*test_case.subject, test_case.sample, {}).slots()), lines_(&lines) {}

  // Declares the tensor when it is first used.
  Spelling name_of(const at::Tensor& tensor) {
    std::string& name = names_[tensor.unsafeGetTensorImpl()];
    if (!name.empty()) return name;
    Spelling value = cpp_tensor(tensor);
    if (!value.ok()) return value;
    if (is_aliased(tensor)) value = cpp_view(storage_of(tensor), tensor);
    const auto slot =
        std::ranges::find_if(slots_, [&](const Slot& each) { return each.tensor.is_same(tensor); });
    return name = declare(slot == slots_.end() ? "tensor" : slot->name, *value);
  }

 private:
  struct Storage {
    std::string name{};
    c10::ScalarType dtype{};
  };

  bool is_aliased(const at::Tensor& tensor) const {
    return tensor.has_storage() && std::ranges::any_of(slots_, [&](const Slot& slot) {
             return !slot.tensor.is_same(tensor) && slot.tensor.has_storage() &&
                    slot.tensor.is_alias_of(tensor);
           });
  }

  std::string storage_of(const at::Tensor& tensor) {
    Storage& storage = storages_[tensor.storage().unsafeGetStorageImpl()];
    const c10::ScalarType dtype = tensor.scalar_type();
    if (storage.name.empty()) {
      storage = {.name = declare("storage", cpp_storage(tensor)), .dtype = dtype};
    }
    // Detached, so that one view's `requires_grad` is not another's.
    return absl::StrCat(storage.name, ".detach()",
                        storage.dtype == dtype ? "" : ".view(" + cpp_dtype(dtype) + ")");
  }

  std::string declare(std::string_view wanted, std::string_view value) {
    const std::string base = cpp_identifier(wanted);
    std::string name = base;
    for (int i = 2; !taken_.insert(name).second; ++i) name = absl::StrCat(base, "_", i);
    lines_->push_back(absl::StrCat("const at::Tensor ", name, " = ", value, ";"));
    return name;
  }

  std::vector<Slot> slots_;
  Lines* lines_;
  std::set<std::string> taken_ = {"entry", "options", "result", "sample", "subject", "I"};
  std::map<const c10::TensorImpl*, std::string> names_;
  std::map<const c10::StorageImpl*, Storage> storages_;
};

// An IValue holds these as integers, and only the schema says what they mean.
std::optional<std::string> cpp_enumerator(const c10::IValue& value, const c10::Argument& formal) {
  if (!value.isInt()) return std::nullopt;
  c10::TypePtr type = formal.real_type();
  if (type->kind() == c10::TypeKind::OptionalType) type = type->containedType(0);
  switch (type->kind()) {
    case c10::TypeKind::ScalarTypeType:
      return cpp_dtype(value.toScalarType());
    case c10::TypeKind::LayoutType:
      return c10::str("at::k", value.toLayout());
    case c10::TypeKind::MemoryFormatType:
      return c10::str("at::MemoryFormat::", value.toMemoryFormat());
    default:
      return std::nullopt;
  }
}

absl::Status add_sample(const Case& test_case, Lines& lines) {
  const Sample& sample = test_case.sample;
  const c10::FunctionSchema* schema = test_case.subject->schema();
  Variables variables(test_case, lines);
  Lines args;
  for (size_t i = 0; i < sample.args.size(); ++i) {
    Spelling arg =
        cpp_value(sample.args[i], [&](const at::Tensor& t) { return variables.name_of(t); });
    if (!arg.ok()) return arg.status();
    if (schema != nullptr) {
      const c10::Argument& formal = schema->arguments().at(i);
      arg = cpp_enumerator(sample.args[i], formal).value_or(*arg);
      if (formal.kwarg_only()) {
        arg = absl::StrCat("cct::kw(", cpp_string(formal.name()), ", ", *arg, ")");
      }
    }
    args.push_back(*std::move(arg));
  }
  lines.push_back(absl::StrCat("cct::Sample sample = cct::make_sample(*subject, ",
                               cpp_string(sample.name), ", {", absl::StrJoin(args, ", "), "});"));
  if (!sample.unused_outputs.empty()) {
    lines.push_back("sample.unused_outputs = " + cpp_ints(sample.unused_outputs) + ";");
  }
  if (!sample.on_cpu.empty()) lines.push_back("sample.on_cpu = " + cpp_ints(sample.on_cpu) + ";");
  if (sample.autocast)
    lines.push_back(c10::str("sample.autocast = c10::ScalarType::", *sample.autocast, ";"));
  if (!sample.nonsmooth.empty()) {
    lines.push_back("sample.nonsmooth = " + cpp_string(sample.nonsmooth) + ";");
  }
  return absl::OkStatus();
}

absl::Status add_subject(const Case& test_case, const ReproducerContext& context, Lines& lines) {
  for (const std::string& library : context.libraries) {
    // A bare name may be one that the loader finds on its search path.
    const std::string path = fs::exists(library) ? fs::absolute(library).string() : library;
    lines.push_back(absl::StrCat("ASSERT_NE(dlopen(", cpp_string(path),
                                 ", RTLD_NOW | RTLD_GLOBAL), nullptr) << dlerror();"));
  }
  if (test_case.subject->schema() != nullptr) {
    lines.push_back("const cct::SubjectPtr subject = cct::operator_subject(" +
                    cpp_string(test_case.subject->name()) + ");");
  } else if (test_case.entry != nullptr) {
    lines.push_back("const cct::OpInfo* entry = cct::Registry::global().find(" +
                    cpp_string(test_case.entry->name) + ");");
    lines.emplace_back(
        R"(ASSERT_NE(entry, nullptr) << "Link what registers it: cct::opinfo for cct's entries.";)");
    lines.emplace_back("const cct::SubjectPtr subject = entry->subject();");
  } else {
    return absl::FailedPreconditionError(
        "it is neither an operator nor a registry entry, so a source could not name it");
  }
  return absl::OkStatus();
}

// Indents a statement, and breaks it after commas that are outside string literals.
std::string layout(std::string_view statement) {
  if (statement.empty()) return "\n";
  if (statement.find("//") != std::string_view::npos) return absl::StrCat("  ", statement, "\n");
  std::string out = "  ";
  size_t line_start = 0;
  size_t last_space = 0;
  bool quoted = false;
  bool escaped = false;
  for (const char c : statement) {
    if (c == '"' && !escaped) quoted = !quoted;
    escaped = c == '\\' && !escaped;
    if (c == ' ' && !quoted && out.back() == ',') last_space = out.size();
    out += c;
    if (out.size() - line_start > kColumns && last_space > line_start) {
      out.replace(last_space, 1, "\n      ");
      line_start = last_space + 1;
    }
  }
  return out + "\n";
}

std::string preamble(const Result& result, const ReproducerContext& context) {
  std::string out;
  for (const std::string_view line : absl::StrSplit(to_string(result), '\n')) {
    absl::StrAppend(&out, "// ", cpp_comment(line), "\n");
  }
  absl::StrAppend(
      &out,
      "//\n"
      "// This test fails until that is fixed. Link cct::cct and GTest::gtest_main.\n",
      context.libraries.empty() ? "// Link what defines your operators and entries too.\n" : "",
      "#include <ATen/ATen.h>\n"
      "#include <cct/cct.h>\n",
      context.libraries.empty() ? "" : "#include <dlfcn.h>\n",
      "#include <gtest/gtest.h>\n\n"
      "#include <limits>\n\n");
  return out;
}

// Readable, safe in a shell, and with a hash wherever two names could come to the same.
std::string file_stem(const std::string& name) {
  const std::string readable = absl::StrReplaceAll(name, {{"::", "."}, {"/", "-"}});
  std::string stem = readable.substr(0, kLongestFileStem);
  const auto is_unsafe = [](char c) {
    return !absl::ascii_isalnum(c) && c != '.' && c != '-' && c != '+';
  };
  std::ranges::replace_if(stem, is_unsafe, '_');
  if (stem.empty() || stem.front() == '.' || stem.front() == '-') stem.insert(0, "_");
  if (stem == readable && name.find('-') == std::string::npos) return stem;
  return absl::StrFormat("%s-%08x", stem, static_cast<uint32_t>(derive_seed(0, name)));
}

}  // namespace

std::vector<std::string> options_statements(const Check& check, const Options& of_the_run) {
  const Options options = options_for(check, of_the_run);
  Lines lines;
  const auto set = [&](std::string_view field, const auto& value) {
    lines.push_back(absl::StrCat("options.", field, " = ", value, ";"));
  };
  lines.emplace_back("cct::Options options;");
  set("checks", "{" + cpp_string(check.name()) + "}");
  for (const Flag& flag : options_table()) {
    if (flag.member_name.empty() || !reads_flag(check, flag)) continue;
    if (const std::string value = flag.literal(options); !value.empty())
      set(flag.member_name, value);
  }
  if (const std::optional<Tolerance>& tolerance = options.tolerance) {
    set("tolerance", absl::StrCat("cct::Tolerance{.rtol = ", cpp_double(tolerance->rtol),
                                  ", .atol = ", cpp_double(tolerance->atol), "}"));
  }
  for (const auto& [name, value] : options.settings) {
    set("settings[" + cpp_string(name) + "]", cpp_string(value));
  }
  std::ranges::move(check.reproducer_lines(options), std::back_inserter(lines));
  return lines;
}

Spelling reproducer_source(const Case& test_case, const Check& check, const Result& result,
                           const ReproducerContext& context) {
  Lines lines;
  absl::Status status = add_subject(test_case, context, lines);
  lines.emplace_back();
  if (status.ok()) status = add_sample(test_case, lines);
  if (!status.ok()) {
    return absl::Status(status.code(), absl::StrCat("cannot write a reproducer for ",
                                                    test_case.name, ": ", status.message()));
  }
  lines.emplace_back();
  Options options = context.options;
  if (!options.tolerance && test_case.entry != nullptr)
    options.tolerance = test_case.entry->tolerance;
  std::ranges::move(options_statements(check, options), std::back_inserter(lines));
  lines.emplace_back("const cct::Result result = cct::check(*subject, sample, options);");
  lines.emplace_back("EXPECT_FALSE(cct::is_failure(result.verdict)) << result;");

  std::string source =
      absl::StrCat(preamble(result, context), "TEST(Reproducer, ",
                   cpp_identifier(file_stem(test_case.name) + "_" + check.name()), ") {\n");
  for (const std::string& line : lines) source += layout(line);
  return source + "}\n";
}

Lines python_setup(const std::vector<std::string>& operators, const ReproducerContext& context) {
  Lines setup = names_of(context.libraries, [](const std::string& library) {
    return "torch.ops.load_library(" + python_string(fs::absolute(library).string()) + ")";
  });
  for (const std::string& op : python() == nullptr ? Lines() : operators) {
    for (std::string& statement : python()->imports_of(op)) {
      if (!contains(setup, statement)) setup.push_back(std::move(statement));
    }
  }
  if (setup.empty() && std::ranges::any_of(operators, is_users)) {
    setup.emplace_back(
        "# Load the operator here, as with torch.ops.load_library(\"libmyops.so\").");
  }
  return setup;
}

fs::path reproducer_case_file(const fs::path& directory, const std::string& case_name) {
  return directory / (file_stem(case_name) + ".jsonl");
}

absl::StatusOr<Lines> write_reproducer(const fs::path& directory, const Case& test_case,
                                       const Check& check, const Result& result,
                                       const ReproducerContext& context) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot make " + directory.string());

  Lines said;
  absl::Status status;
  const auto save = [&](const fs::path& path, const Spelling& text, std::string_view end) {
    status.Update(text.status());
    if (!text.ok()) return;
    said.push_back("Wrote " + path.string());
    status.Update(write_atomically(path, [&](std::ostream& out) { out << *text << end; }));
  };
  const std::string stem = absl::StrCat(file_stem(test_case.name), ".", file_stem(check.name()));
  const Subject& subject = *test_case.subject;
  const Options options = options_for(check, context.options);
  const bool is_compiled = uses_torch_compile(options);
  if (!is_compiled && !subclass::is_in_python(options) &&
      (python() == nullptr || python()->imports_of(subject.name()).empty())) {
    save(directory / (stem + ".cpp"), reproducer_source(test_case, check, result, context), "");
  }
  if (subject.schema() != nullptr) {
    save(reproducer_case_file(directory, test_case.name), encode_case(test_case), "\n");
    const Lines setup = python_setup({subject.name()}, context);
    Case there = test_case;
    if (check.name() != "device") {
      there.sample = sample_on(device_of_samples(options), subject, there.sample);
    }
    const std::string title = absl::StrCat(result.name, ", ", result.check);
    const Spelling script = is_compiled
                                ? torch_compile_script(subject, there.sample, options, title, setup)
                                : python_script(there, result, options, setup);
    if (script.ok()) {
      save(directory / (stem + ".py"), script, "");
    } else {
      said.push_back(absl::StrCat("No Python script for ", stem, ": ", script.status().message()));
    }
  }
  if (!status.ok()) return status;
  return said;
}

}  // namespace cct
