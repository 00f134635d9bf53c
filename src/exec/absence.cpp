#include "exec/absence.h"

#include <absl/strings/match.h>
#include <torch/csrc/autograd/functions/basic_ops.h>

#include <algorithm>

#include "base/graph.h"
#include "base/python.h"
#include "base/text.h"

namespace cct {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return absl::StrContainsIgnoreCase(text, phrase); });
}

// LibTorch's own errors are, which goes by the source file that a c10::Error names.
bool is_declaration(const std::exception& error) {
  if (const auto* raised = dynamic_cast<const PythonError*>(&error)) return raised->is_declared;
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  if (torch_error == nullptr || !torch_error->backtrace()) return false;
  const std::string_view trace = torch_error->backtrace()->get();
  return has_any(trace.substr(0, trace.find('\n')), {"torch/csrc/", "/ATen/", "/c10/"});
}

}  // namespace

bool says_no_such_derivative(const std::string& message) {
  // It is a kernel that is missing, for a dtype or a backend.
  if (has_any(message, {"not implemented for '", "could not run '"})) return false;
  return has_any(message, {"not differentiable", "non-differentiable", "you must implement",
                           "no autograd formula was registered"}) ||
         (has_any(message, {"not implemented", "not yet implemented", "not support", "n't support",
                            "not currently support", "unsupported", "ill-defined"}) &&
          has_any(message, {"derivative", "backward", "differentia", "forward ad", "mode ad", "jvp",
                            "autograd"}));
}

bool forward_declares_no_derivative(const std::exception& error) {
  const std::string message = message_of(error);
  if (is_declaration(error)) return says_no_such_derivative(message);
  return says_no_such_derivative(message) ||
         has_any(message, {"grad", "derivative", "differentia", "tangent"});
}

bool backward_declares_no_derivative(const std::exception& error) {
  return says_no_such_derivative(message_of(error)) && is_declaration(error);
}

std::optional<std::string> absence_declared_behind(c10::ArrayRef<at::Tensor> tensors) {
  for (const torch::autograd::Node* node : nodes_behind(tensors)) {
    if (const auto* stand_in = dynamic_cast<const torch::autograd::Error*>(node)) {
      return message_of(std::runtime_error(stand_in->msg));
    }
  }
  return std::nullopt;
}

}  // namespace cct
