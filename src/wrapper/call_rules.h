#pragma once

#include <span>

#include "wrapper/operator_facts.h"

namespace cct {

// Reports each rule that a call breaks by its arguments, of which at least one is wrapped.
void judge_call(const OperatorFacts& op, std::span<const c10::IValue> arguments);

// Reports a written wrapper that the call has resized. Its element has changed and it has not yet.
void judge_written(const OperatorFacts& op, const at::Tensor& written);

}  // namespace cct
