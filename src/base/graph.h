#pragma once

#include <absl/container/flat_hash_set.h>
#include <c10/util/Type.h>
#include <torch/csrc/autograd/function.h>

#include <string>

namespace cct {

// An autograd node's name as findings give it: "MulBackward0", "CppNode<Square>".
inline std::string node_name(const torch::autograd::Node& node) {
  constexpr std::string_view kNamespace = "torch::autograd::";
  const std::string name = node.name();
  return name.starts_with(kNamespace) ? name.substr(kNamespace.size()) : name;
}

// Whether it is the node of an autograd Function, in C++ or in Python.
inline bool is_custom_function(const torch::autograd::Node& node) {
  const std::string type = c10::demangle(typeid(node).name());
  return type.starts_with("torch::autograd::CppNode<") || type == "torch::autograd::PyNode";
}

// Whether it is the node that LibTorch gives an operator with no autograd kernel. That node warns,
// and passes no gradient on.
inline bool is_autograd_fallback(const torch::autograd::Node& node) {
  return std::string_view(typeid(node).name()).find("WarnNotImplemented") != std::string_view::npos;
}

// The leaf whose gradient the node accumulates, or an undefined tensor.
at::Tensor leaf_of(const torch::autograd::Node* node);

// That of the node whose backward this thread is running, or nothing.
inline std::string current_node_name() {
  const auto node = torch::autograd::get_current_node();
  return node ? node_name(*node) : "";
}

// These nodes, and every one that a backward pass from them may reach.
inline std::vector<const torch::autograd::Node*> nodes_from(
    const std::vector<const torch::autograd::Node*>& roots) {
  std::vector<const torch::autograd::Node*> nodes;
  absl::flat_hash_set<const torch::autograd::Node*> seen;
  const auto add = [&](const torch::autograd::Node* node) {
    if (node != nullptr && seen.insert(node).second) nodes.push_back(node);
  };
  std::ranges::for_each(roots, add);
  for (size_t next = 0; next < nodes.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    for (const auto& edge : nodes[next]->next_edges()) add(edge.function.get());
  }
  return nodes;
}

inline std::vector<const torch::autograd::Node*> nodes_behind(c10::ArrayRef<at::Tensor> tensors) {
  std::vector<const torch::autograd::Node*> roots;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.defined()) roots.push_back(tensor.grad_fn().get());
  }
  return nodes_from(roots);
}

inline std::vector<const torch::autograd::Node*> custom_functions_behind(
    c10::ArrayRef<at::Tensor> tensors) {
  std::vector<const torch::autograd::Node*> nodes = nodes_behind(tensors);
  std::erase_if(nodes, [](const auto* node) { return !is_custom_function(*node); });
  return nodes;
}

}  // namespace cct
