#pragma once

#include <cct/result.h>

#include "exec/execution.h"

namespace cct {

// The finding for the operator that `who` names, met on the way to this phase.
Finding no_autograd_kernel(std::string_view who, std::string phase);

// Runs the forward, and looks for a user's operator whose result requires grad although it has no
// autograd kernel. If its kernel is made of ATen calls, the graph alone does not show that.
std::optional<Finding> find_missing_autograd_kernel(const Execution& like);

// Whether it is a user's operator that returns nothing and offers autograd no formula, which is how
// PyTorch asks for one that writes its arguments to be registered.
bool is_outside_autograd(const Subject& subject, const Sample& sample);

}  // namespace cct
