// The check that holds a subject to what it is meant to compute.
#include "checks/reference/reference_check.h"

#include <absl/strings/str_cat.h>

#include "base/torch_errors.h"
#include "checks/compiled/parity_check.h"
#include "checks/dynamo/dynamo.h"
#include "checks/dynamo/torch_compile.h"
#include "checks/reference/compare_models.h"
#include "checks/reference/derived_inputs.h"
#include "checks/reference/far_offsets.h"
#include "exec/device.h"
#include "exec/filled_memory.h"
#include "exec/quiet.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/forwarding.h"

namespace cct {
namespace {

// Only a sample that was given is compiled for. See `later_rounds`.
Result compare_sides(const Subject& reference, const Subject& candidate, const Sample& sample,
                     const DynamoSettings& settings) {
  if (sample.origin == nullptr) {
    if (subject_as<PythonSubject>(candidate) == nullptr)
      return compare_models(reference, candidate, sample, settings.parity);
    return compare_python_models(reference, candidate, sample, settings);
  }
  const Quiet of_casts_and_the_like;
  Result result;
  without_compiling(
      candidate, [&] { result = compare_models(reference, candidate, sample, settings.parity); });
  for (Finding& finding : result.findings) {
    if (is_exception(finding)) finding.rule = kCandidateThrows;
    if (finding.fix.empty()) finding.fix = advice("reference/derived");
  }
  return result;
}

void add_far_offsets(Result& result, const Subject& candidate, const Sample& sample,
                     const Options& options) {
  const FilledMemory memory;
  Ledger ledger;
  without_compiling(candidate, [&] { judge_far_offsets(candidate, sample, options, ledger); });
  Result far = std::move(ledger).result();
  if (far.verdict == Verdict::Violation) {
    result = std::move(far);
  } else if (!far.reason.empty()) {
    add_caveat(result, far.reason);
  }
}

// An operator may do so. A candidate for `verify` has been asked for its gradients by its example.
bool declares_no_derivative(const Result& result, const Subject& candidate, const Sample& sample) {
  const auto says_so = [](const Finding& finding) {
    return finding.phase == "backward" && says(finding.message, TorchError::NoSuchDerivative);
  };
  return (candidate.schema() != nullptr || !sample.name.empty()) &&
         (std::ranges::any_of(result.findings, says_so) ||
          (result.reason.starts_with(kCandidateRefuses) &&
           says(result.reason, TorchError::NoSuchDerivative)));
}

DynamoSettings settings_of(const Options& options) {
  DynamoSettings settings{.parity = parity_settings(options)};
  settings.parity.guards = true;
  settings.parity.searches = options.search;
  return settings;
}

Result hold_to_reference(const Subject& candidate, const Sample& sample, const Options& options,
                         const DynamoSettings& settings) {
  if (options.reference == nullptr) {
    return verdict_because(Verdict::NotApplicable, "it has no reference");
  }
  const Subject& reference = *options.reference;
  Result result;
  try {
    result = compare_on_device(reference, sample, options, [&](const Sample& there) {
      Result found = compare_sides(reference, candidate, there, settings);
      if (declares_no_derivative(found, candidate, sample)) {
        DynamoSettings forward = settings;
        forward.parity.level = Level::Forward;
        found = compare_sides(reference, candidate, there, forward);
        note_no_gradients(found, forward.parity, "it declares that it has no derivative");
      }
      if (settings.parity.searches && found.verdict == Verdict::Pass &&
          settings.parity.level != Level::Run && settings.parity.comparison.values)
        add_far_offsets(found, candidate, there, options);
      return found;
    });
  } catch (const RunError& error) {
    // The one call that a user gives has to work. An entry's dtypes and variations are many.
    if (sample.name.empty()) throw;
    return verdict_because(Verdict::NotApplicable, absl::StrCat(kReferenceRefuses, error.what()));
  }
  for (std::string& part : reference.unseen()) add_caveat(result, std::move(part));
  return result;
}

class ReferenceCheck final : public Check {
 public:
  std::string name() const override { return std::string(kReferenceCheck); }
  std::vector<Rule> rules() const override { return reference_rules(); }
  bool always_applies(const Options& /*options*/) const override { return true; }

  std::vector<Flag> flags() const override {
    std::vector<Flag> flags = parity_flags();
    flags.push_back(device_flag());
    return flags;
  }

  void validate(const Options& options) const override {
    validate_device(options);
    parity_settings(options);
  }

  Result run(const Subject& subject, const Sample& sample, const Options& options) const override {
    return hold_to_reference(subject, sample, options, settings_of(options));
  }
};

[[maybe_unused]] const bool has_reference_check =
    register_check(std::make_unique<ReferenceCheck>());

}  // namespace

Result compare_quickly(const Subject& candidate, const Sample& sample, const Options& options,
                       const std::vector<std::string>& left_out) {
  DynamoSettings settings = settings_of(options);
  settings.parity.is_quick = true;
  settings.parity.guards = settings.parity.searches = false;
  settings.parity.left_out = left_out;
  return hold_to_reference(candidate, sample, options, settings);
}

Result compare_by_stage(const Subject& candidate, const Sample& sample, const Options& options) {
  DynamoSettings settings = settings_of(options);
  settings.by_stage = true;
  return hold_to_reference(candidate, sample, options, settings);
}

}  // namespace cct
