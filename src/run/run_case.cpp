#include "run/run_case.h"

#include "base/text.h"
#include "exec/execution.h"
#include "subject/checks.h"
#include "subject/settings.h"

namespace cct {

bool may_run_on_device(const OpInfo& entry, const Check& check, const Options& options) {
  return check.name() != "device" || entry.devices.empty() ||
         contains(entry.devices, device_type_of(options));
}

Result run_case(const Case& test_case, const Check& check, const Options& options) {
  if (test_case.entry != nullptr && !may_run_on_device(*test_case.entry, check, options)) {
    return {.name = test_case.name,
            .op = test_case.subject->name(),
            .check = check.name(),
            .verdict = Verdict::NotApplicable,
            .reason = "the entry runs only on " + join_as_prose(test_case.entry->devices)};
  }
  std::optional<Options> with_tolerance;
  if (test_case.entry != nullptr && test_case.entry->tolerance && !options.tolerance) {
    with_tolerance = options;
    with_tolerance->tolerance = test_case.entry->tolerance;
  }
  Result result = run_check(check, *test_case.subject, test_case.sample,
                            with_tolerance ? *with_tolerance : options);
  result.name = test_case.name;
  if (result.verdict == Verdict::Error && test_case.speculative) {
    const bool gradients = test_case.subject->schema() != nullptr &&
                           (check.name() == "device" || check.needs_gradients());
    if (const auto message = refusal_of(*test_case.subject, test_case.sample, gradients)) {
      result.verdict = Verdict::NotApplicable;
      result.findings.clear();
      result.reason = "the subject refuses this derived case: " + *message;
    }
  }
  return result;
}

}  // namespace cct
