#include "run/run_case.h"

#include "base/python.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/meta/meta_call.h"
#include "exec/device.h"
#include "exec/execution.h"
#include "run/libraries.h"
#include "run/safe_guesses.h"
#include "search/sketch_name.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/options_table.h"
#include "subject/settings.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

// A kernel that is missing here is no fault if Python registers it, and no pass either.
void leave_to_python(Result& result) {
  const auto lacks_kernel = [](const Finding& finding) {
    return finding.rule == meta::kMissing || finding.rule == rules::kNoAutogradKernel;
  };
  const bool cannot_run =
      result.verdict == Verdict::Error && says(result.reason, TorchError::NoKernel);
  if (!cannot_run && std::ranges::none_of(result.findings, lacks_kernel)) return;
  const std::string command = python_command_for(result.op);
  if (command.empty()) return;
  std::erase_if(result.findings, lacks_kernel);
  if (cannot_run) result.findings.clear();
  if (!result.findings.empty()) return;
  result.verdict = Verdict::Inconclusive;
  result.reason = "it needs a kernel that Python may register. Check it with: " + command;
}

Options fitted(Options options, const Case& test_case) {
  if (test_case.entry != nullptr && !options.tolerance)
    options.tolerance = test_case.entry->tolerance;
  if (SubjectPtr own = reference_of(test_case)) options.reference = std::move(own);
  // An entry says itself which failures it expects.
  if (test_case.entry != nullptr) options.fail_on_pytorch = true;
  // An operator has dozens of guesses, and some are large.
  constexpr int64_t kPermutationsOfAGuess = 256;
  constexpr int64_t kPermutationsOfALargeGuess = 32;
  constexpr int64_t kManyElements = 4096;
  if (options.max_permutations == Options::kDefaultMaxPermutations &&
      search::guess_in(test_case.name, test_case.subject->name())) {
    const bool is_large = std::ranges::any_of(
        flatten_outputs(test_case.sample.args),
        [](auto& named) { return named.tensor.defined() && named.tensor.numel() > kManyElements; });
    options.max_permutations = is_large ? kPermutationsOfALargeGuess : kPermutationsOfAGuess;
  }
  return options;
}

}  // namespace

Result with_device_lost(Result result, std::string cause, std::string_view after) {
  result.verdict = Verdict::Crash;
  result.reason = std::move(cause);
  result.findings = {{.rule = std::string(to_string(result.verdict)),
                      .message = absl::StrCat("After ", after, ", ", result.reason),
                      .fix = advice("crash/device")}};
  return result;
}

bool may_run_on_device(const OpInfo& entry, const Check& check, const Options& options) {
  return entry.devices.empty() || contains(entry.devices, device_type_of(options)) ||
         !uses_named_device(check, options);
}

Result run_case(const Case& test_case, const Check& check, const Options& options) {
  if (test_case.entry != nullptr && !may_run_on_device(*test_case.entry, check, options)) {
    return {.name = test_case.name,
            .op = test_case.subject->name(),
            .check = check.name(),
            .verdict = Verdict::NotApplicable,
            .reason = "the entry runs only on " + join_as_prose(test_case.entry->devices)};
  }
  const auto [device, moves_to] = placement_of(check, test_case.sample, options);
  if (const auto why = test_case.speculative && test_case.entry != nullptr &&
                               is_tagged_for_strides(*test_case.subject)
                           ? why_not_promised(test_case, device)
                           : std::nullopt) {
    return {.name = test_case.name,
            .op = test_case.subject->name(),
            .check = check.name(),
            .verdict = Verdict::NotApplicable,
            .reason = *why};
  }
  const bool was_usable = is_working(device);
  const bool has_other_form = check.name() == kReferenceCheck && test_case.candidate != nullptr;
  SubjectPtr subject = has_other_form ? test_case.candidate : test_case.subject;
  Sample sample = test_case.sample;
  if (subject->schema() != nullptr && python() != nullptr &&
      python()->stands_for_function(subject->name())) {
    std::tie(subject, sample.args) = python()->function_behind(subject->name(), sample.args);
  }
  Result result = run_check(check, *subject, sample, fitted(options, test_case));
  result.name = test_case.name;
  leave_to_python(result);
  if (const auto cause = was_usable ? why_lost(device) : std::nullopt) {
    return with_device_lost(std::move(result), *cause, "this check");
  }
  if (result.verdict == Verdict::Error && test_case.speculative) {
    const bool gradients =
        subject->schema() != nullptr && (compares_devices(check) || check.needs_gradients());
    if (const auto message =
            refusal_of(*subject, sample_on(moves_to, *subject, sample), gradients)) {
      result.verdict = Verdict::NotApplicable;
      result.findings.clear();
      result.reason = "the subject refuses this derived case: " + *message;
    }
  }
  return result;
}

}  // namespace cct
