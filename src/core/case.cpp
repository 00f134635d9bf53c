#include "core/case.h"

#include <algorithm>

#include "core/checks.h"
#include "core/random.h"
#include "core/settings.h"
#include "core/slots.h"
#include "core/text.h"

namespace cct {
namespace {

// The message of the exception with which the subject refuses the sample, if it does.
std::optional<std::string> refusal(const Case& test_case, bool with_grad) {
  try {
    const GeneratorScope generator(0);
    const auto instance = test_case.subject->instantiate(at::kCPU, main_dtype(test_case.sample));
    const Inputs inputs(*test_case.subject, test_case.sample, instance->state());
    Tensors tensors = inputs.copies();
    if (with_grad && test_case.subject->schema() != nullptr) inputs.require_grad(tensors);
    inputs.call(*instance, tensors);
    return std::nullopt;
  } catch (const std::exception& error) {
    return message_of(error);
  }
}

}  // namespace

bool may_run_on_device(const OpInfo& entry, const Check& check, const Options& options) {
  return check.name() != "device" || entry.devices.empty() ||
         std::ranges::count(entry.devices, device_type_of(options)) > 0;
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
    if (const auto message =
            refusal(test_case, check.name() == "device" || check.needs_gradients())) {
      result.verdict = Verdict::NotApplicable;
      result.findings.clear();
      result.reason = "the subject refuses this derived case: " + *message;
    }
  }
  return result;
}

}  // namespace cct
