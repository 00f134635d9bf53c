#pragma once

#include <torch/csrc/autograd/function.h>

#include <string>

namespace cct {

// An autograd node's name as findings give it: "MulBackward0", "CppNode<Square>".
inline std::string node_name(const torch::autograd::Node& node) {
  constexpr std::string_view kNamespace = "torch::autograd::";
  const std::string name = node.name();
  return name.starts_with(kNamespace) ? name.substr(kNamespace.size()) : name;
}

}  // namespace cct
