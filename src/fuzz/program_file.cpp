#include "fuzz/program_file.h"

#include <ATen/ops/empty.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "core/operators.h"
#include "sample/refusal.h"
#include "sample/value_codec.h"

namespace cct::fuzz {
namespace {

template <class T>
T require(absl::StatusOr<T> value) {
  cct::require(value.status());
  return *std::move(value);
}
using cct::require;

void refuse_unless(bool holds, std::string_view wanted, const Json& found) {
  if (!holds) refuse_value(wanted, found);
}

Json encode_leaf(const Program& program, size_t index) {
  const Leaf& leaf = program.leaves[index];
  return {{"name", value_name(program, {.index = index})},
          {leaf.is_input ? "input" : "constant",
           require(ValueEncoder({leaf.tensor}).encode(leaf.tensor))}};
}

Json encode_node(const Program& program, size_t index) {
  const Node& node = program.nodes[index];
  const Stack args = bind_operands(node, Tensors(node.operands.size(), at::empty({0})));
  ValueEncoder encoder(args);
  Json encoded = Json::array();
  for (size_t i = 0; i < args.size(); ++i) {
    encoded.push_back(
        require(encoder.encode(args[i], node.op.schema().arguments()[i].real_type())));
  }
  for (const Operand& operand : node.operands) {
    Json& argument = encoded[operand.argument];
    Json& place = operand.element ? argument[*operand.element] : argument;
    place = Json::object({{"use", value_name(program, operand.value)}});
  }
  return {
      {"name", value_name(program, {.node = index})}, {"op", name_of(node.op)}, {"args", encoded}};
}

std::string one_a_line(size_t count, const std::function<Json(size_t)>& item) {
  std::vector<std::string> lines;
  lines.reserve(count);
  for (size_t i = 0; i < count; ++i) lines.push_back(to_line(item(i)));
  return absl::StrCat("[\n  ", absl::StrJoin(lines, ",\n  "), "]");
}

Json parse_document(std::string_view text) {
  Json document = require(parse_json(text));
  refuse_unless(document.is_object(), "a program", document);
  require(check_format(document, kProgramFormat));
  require(check_keys(document, {"format", "seed", "check", "settings", "nonsmooth", "leaves",
                                "nodes", "outputs"}));
  return document;
}

class ProgramDecoder {
 public:
  Program decode(const Json& document) && {
    if (const Json* seed = find_member(document, "seed")) {
      refuse_unless(seed->is_number_integer() && *seed >= 0, "a seed", *seed);
      program_.seed = seed->get<uint64_t>();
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
    refuse_unless(items.is_array() && !items.empty(), absl::StrCat("a list of ", key), items);
    for (size_t i = 0; i < items.size(); ++i) {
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
    require(check_keys(json, {"name", "input", "constant"}));
    const bool is_input = find_member(json, "constant") == nullptr;
    const Json& encoded = required_member(json, is_input ? "input" : "constant");
    const c10::IValue tensor =
        require(ValueDecoder(program_.seed + program_.leaves.size()).decode(encoded));
    refuse_unless(tensor.isTensor(), "a tensor", encoded);
    define(required_member(json, "name"), {.index = program_.leaves.size()});
    program_.leaves.push_back({tensor.toTensor(), is_input});
  }

  void add_node(const Json& json) {
    require(check_keys(json, {"name", "op", "args"}));
    Node node{.op = require(find_operator(as_string(required_member(json, "op"))))};
    const std::vector<c10::Argument>& parameters = node.op.schema().arguments();
    Json args = required_member(json, "args");
    refuse_unless(args.is_array() && args.size() == parameters.size(),
                  absl::StrCat(parameters.size(), " arguments"), args);

    for (size_t i = 0; i < args.size(); ++i) {
      take_operand(args[i], {.argument = i}, node);
      for (size_t element = 0; args[i].is_array() && element < args[i].size(); ++element) {
        take_operand(args[i][element], {.argument = i, .element = element}, node);
      }
      node.args.push_back(within(
          [&] { return require(ValueDecoder(program_.seed).decode(args[i], parameters[i])); },
          parameters[i].name()));
    }
    refuse_unless(!node.operands.empty(), "a use of some value", required_member(json, "args"));
    define(required_member(json, "name"), {.node = program_.nodes.size()});
    program_.nodes.push_back(std::move(node));
  }

  // Leaves a tensor where the use was, so that the schema's type is checked as for any other.
  void take_operand(Json& json, Operand operand, Node& node) const {
    if (!json.is_object() || !json.contains("use")) return;
    operand.value = look_up(json["use"]);
    node.operands.push_back(operand);
    json = {{"tensor", {{"dtype", "float32"}, {"sizes", Json::array({0})}}}};
  }

  Program program_;
  std::map<std::string, Value> names_;
};

}  // namespace

absl::StatusOr<std::string> encode_program(const Program& program, const Provenance& provenance) {
  return catching([&] {
    Json head = {{"format", kProgramFormat}, {"seed", program.seed}};
    if (!provenance.check.empty()) head["check"] = provenance.check;
    for (const auto& [name, value] : provenance.settings) head["settings"][name] = value;
    if (!program.nonsmooth.empty()) head["nonsmooth"] = program.nonsmooth;
    Json outputs = Json::array();
    for (const Value output : program.outputs) outputs.push_back(value_name(program, output));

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
      refuse_unless(settings->is_object(), "an object of settings", *settings);
      for (const auto& setting : settings->items()) {
        provenance.settings[setting.key()] = as_string(setting.value());
      }
    }
    return provenance;
  });
}

}  // namespace cct::fuzz
