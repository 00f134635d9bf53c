#include "fuzz/source.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <set>

#include "fuzz/listing.h"
#include "report/cpp_literals.h"
#include "subject/operators.h"

namespace cct::fuzz {
namespace {

constexpr std::string_view kPreamble =
    R"(// Build it against cct::cct. It exits with 1 until the fault is mended.
#include <ATen/ATen.h>
#include <cct/cct.h>
#include <dlfcn.h>

#include <iostream>

// Calls an operator by name, and returns the tensors among its results.
static cct::Tensors call(const char* name, std::vector<cct::Argument> args) {
  const cct::SubjectPtr op = cct::operator_subject(name);
  const cct::Stack stack = cct::make_sample(*op, "", std::move(args)).args;
  cct::Tensors tensors;
  for (const c10::IValue& result : op->instantiate(at::kCPU, at::kFloat)->call(stack, {})) {
    if (result.isTensor()) tensors.push_back(result.toTensor());
    if (!result.isTensorList()) continue;
    for (const at::Tensor& element : result.toTensorVector()) tensors.push_back(element);
  }
  return tensors;
}

)";

class SourceWriter {
 public:
  explicit SourceWriter(const Program& program) : program_(&program), text_(kPreamble) {}

  void write_program() {
    for (size_t i = 0; i < program_->leaves.size(); ++i) {
      if (!program_->leaves[i].is_input) line("static const at::Tensor ", leaf_definition(i));
    }
    line("static cct::Stack program(const cct::Stack& inputs) {");
    const std::vector<size_t> inputs = input_leaves();
    for (size_t i = 0; i < inputs.size(); ++i) {
      line("  const at::Tensor& ", name({.index = inputs[i]}), " = inputs[", i, "].toTensor();");
    }
    for (size_t i = 0; i < program_->nodes.size(); ++i) write_node(i);
    std::vector<std::string> outputs;
    outputs.reserve(program_->outputs.size());
    for (const Value output : program_->outputs) outputs.push_back(name(output));
    line("  return {", absl::StrJoin(outputs, ", "), "};\n}\n");
  }

  void write_main(const Check* check, const ReproducerContext& context) {
    line("int main() {");
    for (const std::string& library : context.libraries) {
      const std::string path = cpp_string(std::filesystem::absolute(library).string());
      line("  TORCH_CHECK(dlopen(", path, ", RTLD_NOW | RTLD_GLOBAL), dlerror());");
    }
    std::vector<std::string> names;
    std::vector<std::string> quoted_names;
    for (const size_t leaf : input_leaves()) {
      line("  const at::Tensor ", leaf_definition(leaf));
      names.push_back(name({.index = leaf}));
      quoted_names.push_back(cpp_string(names.back()));
    }
    if (check == nullptr) {
      line("  program({", absl::StrJoin(names, ", "), "});\n}");
      return;
    }

    line();
    for (const std::string& statement : options_statements(*check, context.options))
      line("  ", statement);
    line("  const cct::SubjectPtr subject = cct::boxed_subject(",
         cpp_string(program_name(program_->seed)), ", program, {",
         absl::StrJoin(quoted_names, ", "), "});");
    line("  const cct::Result result = cct::check(options, subject, ", absl::StrJoin(names, ", "),
         ");");
    line("  std::cout << result << '\\n';");
    line("  return cct::is_failure(result.verdict) ? 1 : 0;\n}");
  }

  absl::StatusOr<std::string> finish(std::string_view title) const {
    if (!status_.ok()) return status_;
    return absl::StrCat("// ", cpp_comment(title), "\n", text_);
  }

 private:
  template <class... Parts>
  void line(const Parts&... parts) {
    absl::StrAppend(&text_, parts..., "\n");
  }

  std::string name(Value value) const { return value_name(*program_, value); }

  std::string literal(const absl::StatusOr<std::string>& spelled) {
    status_.Update(spelled.status());
    return spelled.value_or("");
  }

  std::vector<size_t> input_leaves() const {
    std::vector<size_t> inputs;
    for (size_t i = 0; i < program_->leaves.size(); ++i) {
      if (program_->leaves[i].is_input) inputs.push_back(i);
    }
    return inputs;
  }

  std::string leaf_definition(size_t leaf) {
    return absl::StrCat(name({.index = leaf}), " = ",
                        literal(cpp_tensor(program_->leaves[leaf].tensor)), ";");
  }

  void write_node(size_t index) {
    const Spelling cpp{.constant = [&](const c10::IValue& value,
                                       const c10::Argument&) { return literal(cpp_value(value)); },
                       .open_tensors = "cct::Tensors{",
                       .open_optional_tensors = "cct::OptionalTensors{",
                       .close = "}"};
    const Node& node = program_->nodes[index];
    const std::string call =
        absl::StrCat("call(", cpp_string(name_of(node.op)), ", {",
                     absl::StrJoin(spell_arguments(*program_, node, cpp), ", "), "})");
    std::set<size_t> used;
    Program uses = *program_;
    for_each_use(uses, [&](Value value) {
      if (value.node == index) used.insert(value.index);
    });

    if (used.empty()) {
      line("  ", call, ";");
    } else if (used.size() == 1) {
      line("  const at::Tensor ", name({index, *used.begin()}), " = ", call, "[", *used.begin(),
           "];");
    } else {
      line("  const cct::Tensors results", index, " = ", call, ";");
      for (const size_t i : used)
        line("  const at::Tensor& ", name({index, i}), " = results", index, "[", i, "];");
    }
  }

  const Program* program_;
  std::string text_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::string> standalone_source(const Program& program, const Check* check,
                                              const ReproducerContext& context,
                                              std::string_view title) {
  SourceWriter writer(program);
  writer.write_program();
  writer.write_main(check, context);
  return writer.finish(title);
}

}  // namespace cct::fuzz
