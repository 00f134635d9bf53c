#pragma once

#include <ATen/core/Tensor.h>

#include <exception>
#include <optional>
#include <string>

// Tells a derivative that is declared not to exist from one that is broken. Words alone do not: a
// broken formula may well end in a kernel's "not implemented".

namespace cct {

// For an exception from a forward call that works without gradients or tangents. There an operator
// may also refuse them in its own words.
bool forward_declares_no_derivative(const std::exception& error);

// For an exception from a backward pass. There only LibTorch's own formulas are believed.
bool backward_declares_no_derivative(const std::exception& error);

// The message of a node in the tensors' history that stands for a missing derivative:
// `NotImplemented`, or that of `once_differentiable`, which cuts the graph and so never throws.
std::optional<std::string> absence_declared_behind(c10::ArrayRef<at::Tensor> tensors);

}  // namespace cct
