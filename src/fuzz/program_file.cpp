#include "fuzz/program_file.h"

#include <ATen/ops/empty.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "base/json_text.h"
#include "sample/value_codec.h"
#include "subject/operators.h"

namespace cct::fuzz {
namespace {

void refuse_unless(bool holds, std::string_view wanted, const Json& found) {
  if (!holds) refuse_value(wanted, found);
}

Json encode_leaf(const Program& program, size_t index) {
  const Leaf& leaf = program.leaves[index];
  TensorEncoder tensors({leaf.tensor});
  return json_object("name", value_name(program, {.index = index}),
                     leaf.is_input ? "input" : "constant",
                     encode_value(leaf.tensor, nullptr, tensors));
}

Json encode_node(const Program& program, size_t index) {
  const Node& node = program.nodes[index];
  const Stack args = bind_operands(node, Tensors(node.operands.size(), at::empty({0})));
  TensorEncoder tensors(args);
  Json encoded = json_array();
  for (size_t i = 0; i < args.size(); ++i) {
    append(encoded, encode_value(args[i], node.op.schema().arguments()[i].real_type(), tensors));
  }
  for (const Operand& operand : node.operands) {
    Json& argument = encoded.Begin()[operand.argument];
    Json& place = operand.element ? argument.Begin()[*operand.element] : argument;
    place = json_object("use", value_name(program, operand.value));
  }
  return json_object("name", value_name(program, {.node = index}), "op", name_of(node.op), "args",
                     std::move(encoded));
}

std::string one_a_line(size_t count, const std::function<Json(size_t)>& item) {
  std::vector<std::string> lines;
  lines.reserve(count);
  for (size_t i = 0; i < count; ++i) lines.push_back(to_line(item(i)));
  return absl::StrCat("[\n  ", absl::StrJoin(lines, ",\n  "), "]");
}

Json parse_document(std::string_view text) {
  Json document = parse_json(std::string(text));
  refuse_unless(document.IsObject(), "a program", document);
  check_format(document, kProgramFormat);
  check_keys(document,
             {"format", "seed", "check", "settings", "nonsmooth", "leaves", "nodes", "outputs"});
  return document;
}

class ProgramDecoder {
 public:
  Program decode(const Json& document) && {
    if (const Json* seed = find_member(document, "seed")) {
      refuse_unless(seed->IsUint64(), "a seed", *seed);
      program_.seed = seed->GetUint64();
    }
    if (const Json* why = find_member(document, "nonsmooth")) program_.nonsmooth = as_string(*why);
    for_each_item(document, "leaves", [&](const Json& leaf) { add_leaf(leaf); });
    for_each_item(document, "nodes", [&](const Json& node) { add_node(node); });
    for_each_item(document, "outputs",
                  [&](const Json& name) { program_.outputs.push_back(look_up(name)); });
    return std::move(program_);
  }

 private:
  static void for_each_item(const Json& document, std::string_view key,
                            const std::function<void(const Json&)>& visit) {
    const Json& items = required_member(document, key);
    refuse_unless(items.IsArray() && !items.Empty(), absl::StrCat("a list of ", key), items);
    for (unsigned i = 0; i < items.Size(); ++i) {
      within([&] { visit(items[i]); }, key, "[", i, "]");
    }
  }

  void define(const Json& name, Value value) {
    refuse_unless(names_.emplace(as_string(name), value).second, "a name of its own", name);
  }

  // "v2_1" is the second result of the node "v2".
  Value look_up(const Json& json) const {
    const std::string name = as_string(json);
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    const size_t split = std::min(name.rfind('_'), name.size());
    const auto node = names_.find(name.substr(0, split));
    size_t index = 0;
    refuse_unless(node != names_.end() && !node->second.is_leaf() &&
                      absl::SimpleAtoi(name.substr(split + 1), &index),
                  "the name of an earlier value", json);
    return {node->second.node, index};
  }

  void add_leaf(const Json& json) {
    check_keys(json, {"name", "input", "constant"});
    const bool is_input = find_member(json, "constant") == nullptr;
    const Json& encoded = required_member(json, is_input ? "input" : "constant");
    TensorDecoder tensors(program_.seed + program_.leaves.size());
    const c10::IValue tensor = decode_value(encoded, nullptr, tensors);
    refuse_unless(tensor.isTensor(), "a tensor", encoded);
    define(required_member(json, "name"), {.index = program_.leaves.size()});
    program_.leaves.push_back({tensor.toTensor(), is_input});
  }

  void add_node(const Json& json) {
    check_keys(json, {"name", "op", "args"});
    Node node{.op = require(find_operator(as_string(required_member(json, "op"))))};
    const std::vector<c10::Argument>& parameters = node.op.schema().arguments();
    Json args = to_json(required_member(json, "args"));
    refuse_unless(args.IsArray() && args.Size() == parameters.size(),
                  absl::StrCat(parameters.size(), " arguments"), args);

    for (unsigned i = 0; i < args.Size(); ++i) {
      take_operand(args[i], {.argument = i}, node);
      for (unsigned element = 0; args[i].IsArray() && element < args[i].Size(); ++element) {
        take_operand(args[i][element], {.argument = i, .element = element}, node);
      }
      TensorDecoder tensors(program_.seed);
      node.args.push_back(within([&] { return decode_argument(args[i], parameters[i], tensors); },
                                 parameters[i].name()));
    }
    refuse_unless(!node.operands.empty(), "a use of some value", required_member(json, "args"));
    define(required_member(json, "name"), {.node = program_.nodes.size()});
    program_.nodes.push_back(std::move(node));
  }

  // Leaves a tensor where the use was, so that the schema's type is checked as for any other.
  void take_operand(Json& json, Operand operand, Node& node) const {
    if (find_member(json, "use") == nullptr) return;
    operand.value = look_up(json["use"]);
    node.operands.push_back(operand);
    json = json_object("tensor", json_object("dtype", "float32", "sizes", json_array(0)));
  }

  Program program_;
  std::map<std::string, Value> names_;
};

}  // namespace

absl::StatusOr<std::string> encode_program(const Program& program, const Provenance& provenance) {
  return catching([&] {
    Json head = json_object("format", kProgramFormat, "seed", program.seed);
    if (!provenance.check.empty()) put(head, "check", provenance.check);
    if (!provenance.settings.empty()) put(head, "settings", json_object());
    for (const auto& [name, value] : provenance.settings) put(head["settings"], name, value);
    if (!program.nonsmooth.empty()) put(head, "nonsmooth", program.nonsmooth);
    const Json outputs =
        to_json(program.outputs, [&](Value output) { return value_name(program, output); });

    std::string text = to_line(head);
    text.pop_back();
    return absl::StrCat(
        text,
        ",\n \"leaves\":", one_a_line(program.leaves.size(), std::bind_front(encode_leaf, program)),
        ",\n \"nodes\":", one_a_line(program.nodes.size(), std::bind_front(encode_node, program)),
        ",\n \"outputs\":", to_line(outputs), "}\n");
  });
}

absl::StatusOr<Program> decode_program(std::string_view text) {
  return catching([&] { return ProgramDecoder().decode(parse_document(text)); });
}

absl::StatusOr<Provenance> decode_provenance(std::string_view text) {
  return catching([&] {
    const Json document = parse_document(text);
    Provenance provenance;
    if (const Json* check = find_member(document, "check")) provenance.check = as_string(*check);
    if (const Json* settings = find_member(document, "settings")) {
      for (const auto& [name, value] : as_object(*settings)) {
        provenance.settings[as_string(name)] = as_string(value);
      }
    }
    return provenance;
  });
}

}  // namespace cct::fuzz
