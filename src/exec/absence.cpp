#include "exec/absence.h"

#include <torch/csrc/autograd/functions/basic_ops.h>

#include <algorithm>

#include "base/graph.h"
#include "base/python.h"
#include "base/text.h"
#include "base/torch_errors.h"

namespace cct {
namespace {

// LibTorch's own errors are, which goes by the source file that a c10::Error names.
bool is_declaration(const std::exception& error) {
  if (const auto* raised = dynamic_cast<const PythonError*>(&error)) return raised->is_declared;
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  if (torch_error == nullptr || !torch_error->backtrace()) return false;
  return is_raised_by_libtorch(torch_error->backtrace()->get());
}

}  // namespace

bool forward_declares_no_derivative(const std::exception& error) {
  const std::string message = message_of(error);
  if (is_declaration(error)) return says(message, TorchError::NoSuchDerivative);
  return says(message, TorchError::NoSuchDerivative) || mentions_derivatives(message);
}

bool backward_declares_no_derivative(const std::exception& error) {
  return says(message_of(error), TorchError::NoSuchDerivative) && is_declaration(error);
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
