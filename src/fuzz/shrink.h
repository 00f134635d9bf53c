#pragma once

#include <absl/functional/function_ref.h>

#include "fuzz/catalog.h"

namespace cct::fuzz {

// A smaller program that `keeps_cause` accepts: fewer nodes first, then smaller tensors, then
// simpler values. It is offered invalid programs too. The same arguments give the same result.
// Where `choice` allows, a node that must be there but could be any other becomes a filler.
Program shrink(Program program, const OperatorChoice& choice,
               absl::FunctionRef<bool(const Program&)> keeps_cause);

// Whether the shrinker uses this operator to stand for "some copy", "some view", "some
// computation" or "some write".
bool is_filler(std::string_view op);

}  // namespace cct::fuzz
