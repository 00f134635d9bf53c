#pragma once

#include <cct/result.h>

#include "exec/execution.h"

namespace cct {

// The finding for an operator that has no autograd kernel, met on the way to this phase.
Finding no_autograd_kernel(std::string phase, std::string_view who = "An operator in the graph");

// Runs the forward, and looks for a user's operator whose result requires grad although it has no
// autograd kernel. If its kernel is made of ATen calls, the graph alone does not show that.
std::optional<Finding> find_missing_autograd_kernel(const Execution& like);

// A baseline sees only that some operator in its graph has none. This says which.
void name_missing_autograd_kernel(Result& result, const Subject& subject, const Sample& sample);

// Whether it is a user's operator that returns nothing and offers autograd no formula, which is how
// PyTorch asks for one that writes its arguments to be registered.
bool is_outside_autograd(const Subject& subject, const Sample& sample);

}  // namespace cct
