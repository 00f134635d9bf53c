#include "fuzz/listing.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "sample/describe.h"
#include "subject/operators.h"

namespace cct::fuzz {
namespace {

std::string leaf_text(const Program& program, size_t index) {
  return absl::StrCat(value_name(program, {.index = index}), " = ",
                      tensor_text(program.leaves[index].tensor));
}

std::string node_text(const Program& program, size_t index) {
  const Node& node = program.nodes[index];
  return absl::StrCat(value_name(program, {.node = index}), " = ", name_of(node.op), "(",
                      absl::StrJoin(spell_arguments(program, node, {constant_text}), ", "), ")");
}

std::string dot_string(std::string_view text) {
  return absl::StrCat(
      "\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}), "\"");
}

bool has_default(const c10::IValue& value, const c10::Argument& parameter) {
  return !value.isTensor() && parameter.default_value() && *parameter.default_value() == value;
}

}  // namespace

std::vector<std::string> spell_arguments(const Program& program, const Node& node,
                                         const Spelling& spelling) {
  const std::vector<c10::Argument>& parameters = node.op.schema().arguments();
  size_t count = node.args.size();
  while (count > node.operands.back().argument + 1 &&
         has_default(node.args[count - 1], parameters[count - 1])) {
    --count;
  }

  std::vector<std::string> words;
  for (size_t i = 0; i < count; ++i) {
    const auto spell = [&](const c10::IValue& value, std::optional<size_t> element) {
      const auto operand = std::ranges::find_if(node.operands, [&](const Operand& each) {
        return each.argument == i && each.element == element;
      });
      return operand == node.operands.end() ? spelling.constant(value, parameters[i])
                                            : value_name(program, operand->value);
    };
    const c10::IValue& arg = node.args[i];
    if (!arg.isList() || std::ranges::count(node.operands, i, &Operand::argument) == 0) {
      words.push_back(spell(arg, std::nullopt));
      continue;
    }
    std::vector<std::string> elements;
    for (const c10::IValue& element : arg.toListRef())
      elements.push_back(spell(element, elements.size()));
    words.push_back(
        absl::StrCat(arg.isTensorList() ? spelling.open_tensors : spelling.open_optional_tensors,
                     absl::StrJoin(elements, ", "), spelling.close));
  }
  return words;
}

std::string listing(const Program& program) {
  std::string text;
  for (size_t i = 0; i < program.leaves.size(); ++i)
    absl::StrAppend(&text, leaf_text(program, i), "\n");
  for (size_t i = 0; i < program.nodes.size(); ++i)
    absl::StrAppend(&text, node_text(program, i), "\n");
  const auto append_name = [&](std::string* out, Value value) {
    *out += value_name(program, value);
  };
  return absl::StrCat(text, "return ", absl::StrJoin(program.outputs, ", ", append_name));
}

std::string graphviz(const Program& program, size_t offending, std::string_view caption) {
  std::string dot = absl::StrCat("digraph program {\n  label=", dot_string(caption),
                                 ";\n  node [shape=box, fontname=monospace];\n");
  const auto add_edge = [&](Value from, std::string_view to, bool written) {
    const Value source = from.is_leaf() ? from : Value{.node = from.node};
    absl::StrAppend(&dot, "  ", value_name(program, source), " -> ", to,
                    written ? " [style=dashed, label=\" written\"]" : "", ";\n");
  };
  for (size_t i = 0; i < program.leaves.size(); ++i) {
    absl::StrAppend(&dot, "  ", value_name(program, {.index = i}),
                    " [style=rounded, label=", dot_string(leaf_text(program, i)), "];\n");
  }
  for (size_t i = 0; i < program.nodes.size(); ++i) {
    const Node& node = program.nodes[i];
    const std::string name = value_name(program, {.node = i});
    absl::StrAppend(&dot, "  ", name, " [",
                    i == offending ? "style=filled, color=red, fillcolor=mistyrose, " : "",
                    "label=", dot_string(node_text(program, i)), "];\n");
    for (const Operand& operand : node.operands)
      add_edge(operand.value, name, node.writes() && operand.argument == 0);
  }
  dot += "  return [shape=plaintext];\n";
  for (const Value output : program.outputs) add_edge(output, "return", /*written=*/false);
  return dot + "}\n";
}

}  // namespace cct::fuzz
