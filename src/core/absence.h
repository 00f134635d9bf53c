#pragma once

#include <ATen/core/Tensor.h>

#include <exception>
#include <string>

// Tells a derivative that is declared not to exist from one that is broken. Words alone do not: a
// broken formula may well end in a kernel's "not implemented".

namespace cct {

// Whether a message of LibTorch's own says that it has no such derivative.
bool says_no_such_derivative(const std::string& message);

// For an exception from a forward call that works without gradients or tangents. There an operator
// may also refuse them in its own words.
bool forward_declares_no_derivative(const std::exception& error);

// For an exception from a backward pass that starts at `roots`. Only LibTorch can declare it, or
// one of its nodes that stand for a missing derivative: `NotImplemented` and `once_differentiable`.
bool backward_declares_no_derivative(const std::exception& error, c10::ArrayRef<at::Tensor> roots);

}  // namespace cct
