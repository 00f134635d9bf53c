#include "checks/experiment/default_check.h"

#include "checks/dynamo/dynamo.h"
#include "checks/experiment/autograd_kernel.h"
#include "checks/experiment/effort.h"
#include "checks/experiment/overruns.h"
#include "checks/experiment/pytorchs_faults.h"
#include "exec/captured.h"
#include "exec/conditions.h"
#include "exec/device.h"
#include "subject/checks.h"
#include "subject/forwarding.h"
#include "subject/operators.h"

namespace cct {

std::vector<Check::Flag> DefaultCheck::flags() const { return {device_flag()}; }

void DefaultCheck::validate(const Options& options) const { validate_device(options); }

Result DefaultCheck::run(const Subject& subject, const Sample& sample,
                         const Options& options) const {
  const auto [device, moves_to] = placement_of(*this, sample, options);
  const StandardConditions conditions(device);
  const Sample there = moves_to.empty() ? sample : sample_on(moves_to, subject, sample);
  if (std::optional<Finding> found = judge_first_call(subject, there))
    return {.verdict = Verdict::Violation, .findings = {*std::move(found)}};
  const auto overrun_on = [&](const Subject& each,
                              const Sample& its_sample) -> std::optional<Result> {
    // The search has run its own samples under guards.
    if (!checks_bounds() || !is_users(subject.name()) || sample.origin != nullptr)
      return std::nullopt;
    return overrun_result(each, its_sample, {.seed = options.seed}, options.explain);
  };
  if (std::optional<Result> found = overrun_on(subject, there)) return *std::move(found);
  const SubjectPtr whole =
      compares_formulas() ? with_captured_tensors({&subject}, there).front() : borrowed(subject);
  const Effort effort(*whole, there, options);
  const Subject& part = effort.subject();
  const Sample owed =
      kind() == ExperimentKind::Operator ? there : with_implied_gradients(part, there);
  if (asks_for_gradients(owed) && !asks_for_gradients(there)) {
    if (std::optional<Result> found = overrun_on(part, owed)) return *std::move(found);
  }

  Result result = examine(part, owed, effort.options());
  const auto* written = subject_as<PythonSubject>(subject);
  if (compares_formulas() && written != nullptr && !written->subclass_with_history().empty()) {
    return verdict_because(Verdict::Inconclusive,
                           "finite differences cannot go through the " +
                               written->subclass_with_history() +
                               " that it returns. Give it plain tensors, or use cct.verify");
  }
  name_missing_autograd_kernel(result, part, owed);
  effort.qualify(result);
  if (options.fail_on_pytorch || !is_users(subject.name())) return result;

  if (written != nullptr && written->is_pytorchs()) {
    excuse_all_as_pytorchs(result, subject.name(), compares_formulas());
  } else {
    excuse_faults_of_calls(result, part, owed, effort.options());
  }
  return result;
}

Result DefaultCheck::examine(const Subject& subject, const Sample& sample,
                             const Options& options) const {
  if (kind() == ExperimentKind::Operator || kind() == ExperimentKind::ForwardAd) {
    return examine_sample(subject, sample, options);
  }
  return examine_in_parts(kind(), subject, sample,
                          [&](const Subject& part, const Sample& its_sample) {
                            return examine_sample(part, its_sample, options);
                          });
}

void DefaultCheck::excuse_faults_of_calls(Result& result, const Subject& subject,
                                          const Sample& sample, Options options) const {
  options.trace = nullptr;
  options.trap = false;
  const auto of_subject = [&](const Subject& each, const Sample& its_sample) {
    return examine(each, its_sample, options);
  };
  // A call has other slots and names than the subject's.
  Options for_call = options;
  for_call.permutation.clear();
  for_call.settings.erase("surrogate");
  for_call.explain = for_call.confirm = false;
  const auto of_call = [&](const Subject& call, const Sample& its_sample) {
    Result found = examine(call, its_sample, for_call);
    // It may have no derivative, or be part of one, and still break a rule on the way.
    // vmap may likewise refuse it alone, and still meet such a rule in the subject.
    const bool tells_nothing =
        name() == "vmap" ? found.findings.empty()
                         : is_compliance_check(name()) && found.verdict == Verdict::NotApplicable;
    if (!tells_nothing) return found;
    const Check& forward = *find_checks({compliance_check_of("forward")})->front();
    return static_cast<const DefaultCheck&>(forward).examine(call, its_sample, for_call);
  };
  excuse_pytorchs_calls(
      result, subject, sample,
      {kind(), compares_formulas(), name() == kModesCheck, options.seed, of_subject, of_call});
}

}  // namespace cct
