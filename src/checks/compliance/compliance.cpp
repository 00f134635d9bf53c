// The four compliance checks. They differ only in their experiment.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <cct/check.h>

#include "base/text.h"
#include "checks/compliance/confirm.h"
#include "checks/compliance/dropped_tangent.h"
#include "checks/compliance/explain.h"
#include "checks/compliance/fixes.h"
#include "checks/experiment/autograd_kernel.h"
#include "checks/experiment/default_check.h"
#include "compare/closeness.h"
#include "exec/breadcrumbs.h"
#include "exec/device.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/rule_book.h"
#include "subject/settings.h"
#include "wrapper/rules.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

constexpr std::string_view kNoWrapFlag = "no-wrap";
constexpr std::string_view kNoReuseFlag = "no-reuse";
// With fewer permutations, storing kernel results costs more than reusing them saves.
constexpr int64_t kFewestToReuse = 4;

// The benchmark's floor: as many runs of each step, on plain tensors, with nothing compared.
Result run_unwrapped(Baseline& plain, const PermutationPlan& plan, bool with_mode_run) {
  Permutation last = plan.permutations.front();
  for (const Permutation& permutation : plan.permutations) {
    const size_t agree = std::ranges::mismatch(permutation, last).in1 - permutation.begin();
    size_t slots = 0;
    for (size_t step = 0; step < plain.steps().size(); ++step) {
      slots += plain.steps()[step].slots.size();
      if (slots > agree) plain.run_step(step, copy_slots(plain.steps()[step].slots));
    }
    last = permutation;
  }
  if (with_mode_run) plain.repeat();
  Result result = verdict_because(Verdict::Inconclusive, "nothing was wrapped, as --no-wrap asks");
  result.permutations = std::ssize(plan.permutations);
  return result;
}

// Narrows the plan to the permutation that the user names.
void select(PermutationPlan& plan, const std::string& wanted,
            const std::vector<std::string>& slots) {
  TORCH_CHECK(wanted == kModeRun || (wanted.size() == slots.size() &&
                                     wanted.find_first_not_of("wp") == std::string::npos),
              "the permutation '", wanted, "' is neither 'mode' nor one w or p for each of ",
              absl::StrJoin(slots, ", "));
  plan = {.exhaustive = false};
  if (wanted != kModeRun) plan.permutations.push_back(wanted);
}

// A covering set is too sparse to say which slots a failure needs. Its neighbours say that.
void add_neighbours(PermutationPlan& plan, const std::vector<Finding>& findings,
                    const std::vector<Step>& steps) {
  for (const Finding& finding : findings) {
    for (Permutation& neighbour : neighbours_of(finding.examples.front(), steps)) {
      if (!contains(plan.permutations, neighbour)) {
        plan.permutations.push_back(std::move(neighbour));
      }
    }
  }
}

Result judge(Baseline& plain, PermutationPlan plan, bool with_mode_run, const Options& options) {
  Result result{.slots = slot_names(plain.steps())};
  if (!options.permutation.empty()) {
    select(plan, options.permutation, result.slots);
    with_mode_run = options.permutation == kModeRun;
  }
  result.permutations = std::ssize(plan.permutations);
  result.left_out = plan.left_out;
  result.exhaustive = plan.exhaustive;

  Referee referee;
  const bool reuse = result.permutations >= kFewestToReuse && !is_on(options, kNoReuseFlag);
  PermutationRuns runs(plain, referee, options, reuse);
  FaultGroups groups(plain.steps(), plan.permutations);
  std::optional<size_t> running;
  const InterruptionScope interruption([&]() -> std::optional<Result> {
    const std::vector<Fault> faults = runs.interrupt();
    if (faults.empty() || !faults.back().violation.fatal) return std::nullopt;
    groups.add(running, faults);
    result.verdict = Verdict::Violation;
    result.reason = "the violation threw inside code that cannot throw, which ended the check";
    result.exhaustive = false;
    result.findings = groups.findings();
    for (Finding& finding : result.findings) finding.fix = suggest_fix(finding);
    return result;
  });

  const auto run_from = [&](size_t first) {
    for (size_t i = first; i < plan.permutations.size(); ++i) {
      running = i;
      groups.add(i, runs.run(plan.permutations[i]));
    }
    result.permutations = std::ssize(plan.permutations);
  };
  // The all-plain permutation is the plain run itself.
  run_from(options.permutation.empty() ? 1 : 0);
  if (!plan.exhaustive && options.permutation.empty()) {
    const size_t covering = plan.permutations.size();
    add_neighbours(plan, groups.findings(), plain.steps());
    run_from(covering);
  }
  running.reset();
  if (with_mode_run) groups.add(std::nullopt, runs.run(Permutation(kModeRun)));

  result.findings = groups.findings();
  for (Finding& finding : result.findings) {
    if (options.explain) explain(finding, groups, runs, plain);
    if (options.confirm) confirm(finding, plain);
  }
  if (!result.findings.empty()) {
    result.verdict = Verdict::Violation;
  } else if (!runs.doubt().empty()) {
    result.verdict = Verdict::Inconclusive;
    result.reason = runs.doubt();
  }
  return result;
}

// A clean run is no pass of what it did not try.
void qualify_pass(Result& result, const Baseline& plain) {
  if (plain.kind() == ExperimentKind::ForwardAd) {
    result.reason = why_tangent_is_dropped(plain);
    if (!result.reason.empty()) {
      result.verdict = Verdict::NotApplicable;
      return;
    }
  }
  const c10::ArrayRef outputs(plain.results(0).data(), plain.execution().output_names().size());
  const auto has_no_values = [](const at::Tensor& tensor) {
    return tensor.defined() &&
           (tensor.is_meta() || (is_dense(tensor) && is_inexact(tensor) && tensor.numel() > 0 &&
                                 as_doubles(tensor).isnan().all().item<bool>()));
  };
  if (is_users(plain.subject().name()) && std::ranges::any_of(outputs, has_no_values)) {
    result.verdict = Verdict::Inconclusive;
    result.reason = "an output is a Meta tensor or nothing but NaN, so it has no values to compare";
    return;
  }
  std::vector<std::string> unwrapped;
  for (const Slot& slot : plain.execution().slots()) {
    if (!is_wrappable(slot.tensor)) unwrapped.push_back(slot.name);
  }
  if (unwrapped.empty()) return;
  result.reason = absl::StrCat(join_as_prose(unwrapped),
                               " stayed plain, as quantized, nested and MKL-DNN tensors do");
  if (unwrapped.size() == plain.execution().slots().size()) result.verdict = Verdict::Inconclusive;
}

// A derivative that only a kernel's own calls record is lost under a subclass, and shows as one
// that differs.
void blame_missing_autograd_kernel(std::vector<Finding>& findings, const Baseline& plain) {
  const auto is_symptom = [](const Finding& finding) {
    return finding.rule == rules::kValueMismatch && finding.phase != "forward";
  };
  if (std::ranges::none_of(findings, is_symptom)) return;
  if (std::optional<Finding> cause = find_missing_autograd_kernel(plain.execution())) {
    std::erase_if(findings, is_symptom);
    findings.push_back(*std::move(cause));
  }
}

class ComplianceCheck final : public DefaultCheck {
 public:
  ComplianceCheck(std::string name, ExperimentKind kind) : name_(std::move(name)), kind_(kind) {}

  std::string name() const override { return name_; }
  bool needs_gradients() const override { return kind_ != ExperimentKind::Operator; }
  bool always_applies(const Options& /*options*/) const override {
    return kind_ == ExperimentKind::Operator;
  }

  std::vector<Flag> flags() const override {
    return {{std::string(kNoWrapFlag), "",
             "Wrap no tensor, to measure what the compliance checks' runs cost without that",
             /*lessens=*/true},
            {std::string(kNoReuseFlag), "", "Run every kernel again in every permutation"},
            device_flag()};
  }

  std::vector<Rule> rules() const override {
    return documented_rules({rules::kInplaceIntoPlain, rules::kOutIntoPlain, rules::kItem,
                             rules::kDataPtr, rules::kResize, rules::kSetStorage, rules::kMetadata,
                             rules::kValueMismatch, rules::kThrowsWhenWrapped,
                             rules::kNoAutogradKernel, rules::kPlainFactory, rules::kValueEscape,
                             rules::kPlainOutput});
  }

 private:
  ExperimentKind kind() const override { return kind_; }

  Result examine_sample(const Subject& subject, const Sample& sample,
                        const Options& options) const override {
    Baseline plain(kind_, subject, sample, {.seed = options.seed});
    if (const std::optional<Result>& failure = plain.failure()) return *failure;

    PermutationPlan plan = plan_permutations(plain.steps(), options.max_permutations);

    const bool with_mode_run = kind_ != ExperimentKind::ForwardAd;
    if (is_on(options, kNoWrapFlag)) return run_unwrapped(plain, plan, with_mode_run);
    const ShownAsSubclass for_guards(is_users(subject.name()));
    Result result = judge(plain, std::move(plan), with_mode_run, options);
    if (result.verdict == Verdict::Pass) qualify_pass(result, plain);
    if (kind_ != ExperimentKind::Operator) blame_missing_autograd_kernel(result.findings, plain);
    return result;
  }

  std::string name_;
  ExperimentKind kind_;
};

bool add(const char* name, ExperimentKind kind) {
  return register_check(std::make_unique<ComplianceCheck>(name, kind));
}

[[maybe_unused]] const bool has_compliance_checks =
    add("operator", ExperimentKind::Operator) && add("backward", ExperimentKind::Backward) &&
    add("forward_ad", ExperimentKind::ForwardAd) &&
    add("double_backward", ExperimentKind::DoubleBackward);

}  // namespace
}  // namespace cct
