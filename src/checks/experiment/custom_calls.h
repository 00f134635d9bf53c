#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/ledger.h"

namespace cct {

// A call that a subject makes of a user's operator, with copies of its arguments.
struct CustomCall {
  c10::OperatorHandle op;
  SubjectPtr subject{};
  Sample sample{};
  std::string phase{};
  Site site{};
};

// Those in a run of the baseline's steps on `given`, as far as it gets, innermost first. Of the
// calls that differ only in their tensors' values it keeps the first.
std::vector<CustomCall> custom_calls_of(Baseline& plain, const Given& given);

// Has `judge` add findings about the call alone, and adds to those where the subject makes it.
void judge_custom_call(const CustomCall& call, Ledger& ledger, c10::function_ref<void()> judge);

}  // namespace cct
