#include "checks/subclass/samples.h"

#include "base/text.h"
#include "checks/subclass/round_trips.h"
#include "subject/checks.h"

namespace cct::subclass {

bool is_worth_running(const Case& test_case, std::string_view check, c10::ScalarType usual) {
  const bool is_forward = check == kSubclassChecks.front();
  const std::string& name = test_case.sample.name;
  const bool is_variation = name.find('+') != std::string::npos;
  if (const RoundTrip* trip = round_trip_named(test_case.subject->name())) {
    // PyTorch can copy or save no wrapper that has a storage offset, and drops its conjugate bit.
    return is_forward && (!is_variation || trip->name == "flatten" || trip->name == "parameter");
  }
  if (matches_any("*+grad_*,*+output*", name)) return false;
  const bool is_first = test_case.sample.varied && !is_variation;
  if (is_forward) return test_case.dtype == usual || test_case.dtype != at::kDouble || is_first;
  return test_case.variant != "out" && !is_variation &&
         (test_case.dtype == usual || (is_first && test_case.dtype != at::kDouble));
}

}  // namespace cct::subclass
