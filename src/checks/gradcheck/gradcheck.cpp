// The check that compares backward formulas with finite differences.

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <cct/check.h>
#include <cct/registry.h>

#include "base/text.h"
#include "checks/experiment/autograd_kernel.h"
#include "checks/experiment/default_check.h"
#include "checks/experiment/parts.h"
#include "checks/gradcheck/diagnosis.h"
#include "checks/gradcheck/dropped.h"
#include "checks/gradcheck/examination.h"
#include "checks/gradcheck/precision.h"
#include "checks/gradcheck/tangents.h"
#include "checks/gradcheck/uses.h"
#include "compare/closeness.h"
#include "compare/judge.h"
#include "compare/magnitudes.h"
#include "compare/policy.h"
#include "exec/conditions.h"
#include "exec/device.h"
#include "sample/variants.h"
#include "subject/case.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/rule_book.h"
#include "subject/settings.h"

namespace cct {
namespace {

// With no two elements at one address, so that each can be shifted alone.
at::Tensor shiftable(const at::Tensor& tensor) {
  if (!tensor.requires_grad() || tensor.layout() != at::kStrided ||
      at::has_internal_overlap(tensor) == at::MemOverlap::No) {
    return tensor;
  }
  const at::Tensor whole =
      at::arange(static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize()));
  const at::Tensor addresses =
      whole.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
  if (std::get<0>(at::_unique(addresses)).numel() == tensor.numel()) return tensor;
  return tensor.detach().clone(at::MemoryFormat::Contiguous).requires_grad_();
}

// What the sample says, or else what the registry knows of its operator.
std::string why_nonsmooth(const Subject& subject, const Sample& sample) {
  if (!sample.nonsmooth.empty() || subject.schema() == nullptr) return sample.nonsmooth;
  const Registry& registry = Registry::global();
  const OpInfo* entry = registry.find(subject.name());
  if (entry == nullptr) entry = registry.find(functional_name(*subject.schema()));
  const bool fits = entry != nullptr && !entry->nonsmooth.empty() &&
                    entry->subject()->schema()->arguments().size() == sample.args.size();
  return fits ? why_nonsmooth(*entry, sample.args) : "";
}

// The types to take finite differences in, before the sample's own. Many kernels have no double.
std::vector<c10::ScalarType> wider_types(const Execution& execution) {
  double coarsest = 0;
  for (const Slot& slot : execution.slots()) {
    if (has_arithmetic(slot.tensor.scalar_type()))
      coarsest = std::max(coarsest, epsilon(slot.tensor.scalar_type()));
  }
  std::vector<c10::ScalarType> types = {at::kDouble, at::kFloat};
  std::erase_if(types, [&](c10::ScalarType type) { return epsilon(type) >= coarsest; });
  return types;
}

// One finding must hide no other, since it may be expected. But one for each tensor is enough.
void add_findings(Result& result, std::vector<Finding> findings) {
  for (Finding& finding : findings) {
    const auto is_alike = [&](const Finding& known) {
      return known.rule == finding.rule && known.at == finding.at;
    };
    if (std::ranges::any_of(result.findings, is_alike)) continue;
    if (result.verdict != Verdict::Violation)
      result = {.verdict = Verdict::Violation, .permutations = 1};
    result.findings.push_back(std::move(finding));
  }
}

// One sample under one setting of the flags.
class Attempt {
 public:
  Attempt(const Subject& subject, Sample sample, const Options& options,
          std::optional<Evidence>& evidence)
      : subject_(subject),
        sample_(std::move(sample)),
        options_(options),
        evidence_(evidence),
        mode_(setting(options, "gradcheck") == "full" ? JacobianMode::Whole
                                                      : JacobianMode::Projected) {
    sample_.args = map_tensors(sample_.args, shiftable);
  }

  // Finite differences judge the widest type that the subject takes, and that judges the sample's
  // own.
  Result run(size_t order) const {
    const ExperimentKind kind =
        order == 1 ? ExperimentKind::Backward : ExperimentKind::DoubleBackward;
    Baseline own(kind, subject_, sample_, setup_in(std::nullopt));
    if (!has_function(own, order)) return *own.failure();
    for (const c10::ScalarType type : wider_types(own.execution())) {
      Result result;
      {
        Baseline wide(kind, subject_, sample_, setup_in(type));
        if (!has_function(wide, order)) continue;
        result = judge(wide, order);
      }
      if (result.verdict == Verdict::Inconclusive) return result;
      Result narrow =
          compare_with_wider(own, std::min(order, own.results().size() - 1), type, evidence_);
      // A wider type says nothing of the gradients of a forward that is another there.
      const bool is_other =
          std::ranges::count(narrow.findings, kPrecisionMismatch, &Finding::rule) > 0;
      if (order > 1)
        std::erase_if(narrow.findings,
                      [](const Finding& f) { return f.phase != "double_backward"; });
      add_findings(result, std::move(narrow.findings));
      if (narrow.verdict != Verdict::Inconclusive && !is_other) {
        result.resolution =
            result.findings.empty() ? std::max(result.resolution, narrow.resolution) : 0;
        return result;
      }
      Result alone = judge(own, order);
      // Where rounding is that loud, it may as well swallow a step of finite differences whole.
      if (narrow.resolution > 0 &&
          (alone.verdict != Verdict::Pass || alone.resolution > policy::kCoarsestAlone)) {
        alone = verdict_because(Verdict::Inconclusive, narrow.reason);
      }
      if (result.findings.empty()) return alone;
      add_findings(result, std::move(alone.findings));
      return result;
    }
    return judge(own, order);
  }

  // For a subject with no derivative to compare.
  std::vector<Finding> findings_of_forward() const {
    if (!is_users(subject_.name())) return {};
    Baseline own(ExperimentKind::Operator, subject_, sample_, setup_in(std::nullopt));
    for (const c10::ScalarType type :
         own.failure() ? std::vector<c10::ScalarType>() : wider_types(own.execution())) {
      Result result = compare_with_wider(own, 0, type, evidence_);
      if (result.verdict != Verdict::Inconclusive) return std::move(result.findings);
    }
    return {};
  }

  // What lies beyond the formula's values. Forward AD is judged only `with_tangents`.
  std::vector<Finding> other_findings(bool with_tangents) const {
    Ledger ledger;
    const auto examine = [&](std::optional<c10::ScalarType> type) {
      Baseline plain(ExperimentKind::Backward, subject_, sample_, setup_in(type));
      if (plain.failure()) return false;
      examine_uses(plain, options_, ledger);
      if (with_tangents) {
        Derivative function(plain, 1);
        examine_tangents(function, options_.seed, ledger);
      }
      return true;
    };
    if (!examine(at::kDouble)) examine(std::nullopt);
    return std::move(ledger.findings());
  }

 private:
  Execution::Setup setup_in(std::optional<c10::ScalarType> type) const {
    return {.seed = options_.seed, .widened = type, .change_state = shiftable};
  }

  // That nothing requires grad is no reason to stop: the derivative may have been dropped.
  static bool has_function(Baseline& plain, size_t order) {
    if (!plain.failure()) return true;
    return plain.steps().size() == order && plain.obstacle() &&
           plain.obstacle()->kind == Obstacle::Kind::NothingToDifferentiate &&
           (order > 1 || !dropped_outputs(plain).empty());
  }

  Result judge(Baseline& plain, size_t order) const {
    Derivative function(plain, order, order == 1 ? dropped_outputs(plain) : std::vector<size_t>());
    return examine(function, mode_, options_.seed, evidence_);
  }

  const Subject& subject_;
  Sample sample_;
  const Options& options_;
  std::optional<Evidence>& evidence_;
  JacobianMode mode_;
};

// The sample without the gradients that are declared to be surrogates, whose names go in
// `declared`.
Narrowed without_surrogates(const Subject& subject, const Sample& sample, const Options& options,
                            std::vector<std::string>& declared) {
  const std::string patterns = setting(options, kSurrogateFlag);
  std::vector<std::string> frozen;
  Ints unused;
  if (!patterns.empty()) {
    const Baseline plain(ExperimentKind::Operator, subject, sample, {});
    for (const Slot& slot : plain.execution().slots()) {
      if (matches_any(patterns, slot.name) || matches_any(patterns, subject.name()))
        frozen.push_back(slot.name);
    }
    declared = frozen;
    for (int64_t i = 0; const std::string& output : plain.execution().output_names()) {
      if (matches_any(patterns, output)) {
        unused.push_back(i);
        declared.push_back(output);
      }
      ++i;
    }
  }
  return {subject, sample, frozen, unused};
}

Result with_second_order(const Subject& subject, const Sample& sample, const Options& options,
                         std::optional<Evidence>& evidence, Result first) {
  Result second = examine_in_parts(ExperimentKind::DoubleBackward, subject, sample,
                                   [&](auto& part, auto& its_sample) {
                                     return Attempt(part, its_sample, options, evidence).run(2);
                                   });
  if (first.verdict == Verdict::Violation) {
    // The derivative by a grad_output only repeats the first formula.
    std::erase_if(second.findings, [](const Finding& f) { return f.at.starts_with("grad_"); });
    if (second.verdict == Verdict::Violation) add_findings(first, std::move(second.findings));
    return first;
  }
  if (is_failure(second.verdict)) return second;
  if (second.verdict != Verdict::Pass) {
    first.reason = "only the first order was compared: " + second.reason;
  } else if (first.reason.empty()) {
    first.reason = second.reason;
  }
  first.exhaustive = first.exhaustive && (second.exhaustive || second.verdict != Verdict::Pass);
  return first;
}

Result gradcheck(const Subject& subject, const Sample& sample, const Options& options,
                 std::optional<Evidence>& evidence) {
  std::vector<std::string> surrogates;
  const Narrowed honest = without_surrogates(subject, sample, options, surrogates);
  const Attempt whole(subject, sample, options, evidence);
  const std::string why = why_nonsmooth(subject, sample);
  Result result;
  if (is_outside_autograd(subject, sample)) {
    result = verdict_because(Verdict::NotApplicable,
                             "no such derivative: it returns nothing, and has no formula");
  } else if (!why.empty()) {
    result = verdict_because(Verdict::NotApplicable, "not differentiable here: " + why);
  } else {
    result = Attempt(*honest.subject, honest.sample, options, evidence).run(1);
  }
  // What else is wrong with one of LibTorch's formulas that is known to be wrong helps no user.
  if (result.verdict == Verdict::Error || (is_failure(result.verdict) && !is_users(subject.name())))
    return result;

  const bool has_passed = result.verdict == Verdict::Pass;
  const bool was_judged = has_passed || result.verdict == Verdict::Violation;
  std::vector<Finding> others = was_judged ? std::vector<Finding>() : whole.findings_of_forward();
  if (result.verdict != Verdict::NotApplicable || !why.empty() || !surrogates.empty()) {
    std::ranges::move(whole.other_findings(/*with_tangents=*/has_passed && surrogates.empty()),
                      std::back_inserter(others));
  }
  if (was_judged && setting(options, "gradcheck-order") != "1") {
    result =
        with_second_order(*honest.subject, honest.sample, options, evidence, std::move(result));
  }
  if (!surrogates.empty() && !is_failure(result.verdict)) {
    add_caveat(result, "the gradient of " + join_as_prose(surrogates) +
                           " is declared a surrogate, and is not compared");
    result.reason =
        absl::StrCat("the gradient is declared a surrogate for ", join_as_prose(surrogates),
                     has_passed && !result.reason.empty() ? "; " + result.reason : "");
  }
  remark_on_resolution(result);
  if (others.empty()) return result;
  if (!is_failure(result.verdict)) result = {.verdict = Verdict::Violation};
  std::ranges::move(others, std::back_inserter(result.findings));
  return result;
}

// An operator with no autograd kernel has no formula to mend, whatever its gradients come out as.
void blame_missing_formula(Result& result, const Subject& subject, const Sample& sample,
                           const Options& options) {
  const auto is_symptom = [](const Finding& finding) { return finding.rule == kGradientMismatch; };
  if (subject.schema() == nullptr || std::ranges::none_of(result.findings, is_symptom)) return;
  const Execution execution(subject, sample, {.seed = options.seed});
  const std::optional<Finding> cause = find_missing_autograd_kernel(execution);
  if (!cause || !cause->message.starts_with(subject.name() + " ")) return;
  std::erase_if(result.findings, is_symptom);
  result.findings.push_back(no_autograd_kernel("backward", subject.name()));
}

class Gradcheck final : public DefaultCheck {
 public:
  std::string name() const override { return "gradcheck"; }
  bool needs_gradients() const override { return true; }

  std::vector<Flag> flags() const override {
    return {{"gradcheck", "MODE",
             "fast (the default) projects Jacobians, and full compares them whole"},
            {"gradcheck-order", "N", "The highest derivative to compare: 1, or 2 (the default)",
             /*lessens=*/true},
            {std::string(kSurrogateFlag), "GLOB,...",
             "Inputs, outputs or operators whose gradient differs from the derivative on purpose",
             /*lessens=*/true},
            device_flag()};
  }

  std::vector<Rule> rules() const override {
    return documented_rules({kGradientMismatch, kPrecisionMismatch, kTangentMismatch,
                             kUndefinedGradient, kGradientSubset, kGradientDtype, kSecondBackward});
  }

  void validate(const Options& options) const override {
    DefaultCheck::validate(options);
    const std::string mode = setting(options, "gradcheck", "fast");
    TORCH_CHECK(mode == "full" || mode == "fast", "--gradcheck is full or fast, not '", mode, "'");
    const std::string order = setting(options, "gradcheck-order", "2");
    TORCH_CHECK(order == "1" || order == "2", "--gradcheck-order is 1 or 2, not '", order, "'");
  }

 private:
  Result examine_sample(const Subject& subject, const Sample& sample,
                        const Options& options) const override {
    std::optional<Evidence> evidence;
    Result result = gradcheck(subject, sample, options, evidence);
    blame_missing_formula(result, subject, sample, options);
    return result;
  }

  bool compares_formulas() const override { return true; }
};

[[maybe_unused]] const bool has_gradcheck = register_check(std::make_unique<Gradcheck>());

}  // namespace

std::optional<Evidence> find_evidence(const Subject& subject, const Sample& sample,
                                      const Options& options) {
  const StandardConditions conditions(main_device(sample));
  std::optional<Evidence> evidence;
  examine_in_parts(
      ExperimentKind::Backward, subject, with_implied_gradients(subject, sample),
      [&](auto& part, auto& its_sample) { return gradcheck(part, its_sample, options, evidence); });
  return evidence;
}

}  // namespace cct
