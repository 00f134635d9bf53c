#pragma once

#include "fuzz/program.h"

// Programs for people to read.
namespace cct::fuzz {

// A line for each leaf and node, and one for the outputs. No final newline.
std::string listing(const Program& program);

// A Graphviz graph, in which the `offending` node is red.
std::string graphviz(const Program& program, size_t offending, std::string_view caption);

// How a language writes an argument that holds no operand, and the ends of a list that holds one.
struct Spelling {
  std::function<std::string(const c10::IValue&, const c10::Argument&)> constant{};
  std::string open_tensors = "[";
  std::string open_optional_tensors = "[";
  std::string close = "]";
};

// The node's arguments as text, without the trailing ones that have their defaults.
std::vector<std::string> spell_arguments(const Program& program, const Node& node,
                                         const Spelling& spelling);

}  // namespace cct::fuzz
