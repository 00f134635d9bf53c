// The check that compares backward formulas with finite differences.

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <cct/check.h>
#include <cct/registry.h>

#include "checks/experiment/autograd_kernel.h"
#include "checks/experiment/default_check.h"
#include "checks/gradcheck/diagnosis.h"
#include "checks/gradcheck/examination.h"
#include "checks/gradcheck/tangents.h"
#include "checks/gradcheck/uses.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "exec/device.h"
#include "sample/variants.h"
#include "subject/case.h"
#include "subject/checks.h"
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

// One sample under one setting of the flags.
class Attempt {
 public:
  Attempt(const Subject& subject, const Sample& sample, const Options& options)
      : subject_(subject),
        own_(sample),
        wide_(to_double(subject, sample)),
        options_(options),
        seed_(options.seed),
        mode_(setting(options, "gradcheck") == "full" ? JacobianMode::Whole
                                                      : JacobianMode::Projected) {
    for (Sample* each : {&own_, &wide_}) each->args = map_tensors(each->args, shiftable);
  }

  // In double precision if the subject takes that, and otherwise in the sample's own.
  Result run(size_t order) const {
    const ExperimentKind kind =
        order == 1 ? ExperimentKind::Backward : ExperimentKind::DoubleBackward;
    Baseline wide(kind, subject_, wide_,
                  {.seed = seed_, .precise = true, .change_state = shiftable});
    Result result = judge(wide, order);
    const bool was_widened = main_dtype(own_) != main_dtype(wide_);
    if (result.verdict != Verdict::Error && (!was_widened || result.verdict != Verdict::Pass)) {
      return result;
    }
    Baseline own(kind, subject_, own_, {.seed = seed_, .change_state = shiftable});
    if (result.verdict == Verdict::Error) return judge(own, order);
    // Each dtype may have a kernel of its own, and double precision speaks only for one.
    if (own.failure() || wide.failure() || has_same_gradients(own, wide, order)) return result;
    Result in_own = judge(own, order);
    return in_own.verdict == Verdict::Violation ? in_own : result;
  }

  // What lies beyond the formula's values. Forward AD is judged only `with_tangents`.
  std::vector<Finding> other_findings(bool with_tangents) const {
    Ledger ledger;
    const auto examine = [&](const Sample& sample, bool precise) {
      Baseline plain(ExperimentKind::Backward, subject_, sample,
                     {.seed = seed_, .precise = precise, .change_state = shiftable});
      if (plain.failure()) return false;
      examine_uses(plain, options_, ledger);
      if (with_tangents) {
        Derivative function(plain, 1);
        examine_tangents(function, seed_, ledger);
      }
      return true;
    };
    if (!examine(wide_, true)) examine(own_, false);
    return std::move(ledger.findings());
  }

 private:
  Result judge(Baseline& plain, size_t order) const {
    // A gradient that requires no grad is no reason to stop: its derivative may have been dropped.
    const bool is_constant = order > 1 && plain.steps().size() == order && plain.obstacle() &&
                             plain.obstacle()->kind == Obstacle::Kind::NothingToDifferentiate;
    if (plain.failure() && !is_constant) return *plain.failure();
    Derivative function(plain, order);
    return examine(function, mode_, seed_);
  }

  // As far as a gross fault goes, and but for rounding.
  static bool has_same_gradients(const Baseline& own, const Baseline& wide, size_t order) {
    Witnesses witnesses(own.reruns());
    const Tensors& found = own.results(order);
    for (size_t i = 0; i < found.size() && i < wide.results(order).size(); ++i) {
      const at::Tensor& precise = wide.results(order)[i];
      if (found[i].defined() != precise.defined()) return false;
      if (!precise.defined() || found[i].sizes() != precise.sizes()) continue;
      const auto is_within = [&](const at::Tensor& allowed) {
        return !find_mismatch(as_doubles(found[i]), as_doubles(precise), allowed);
      };
      const at::Tensor gross =
          element_scales(magnitudes_of(precise)) * (8 * std::sqrt(epsilon(found[i].scalar_type())));
      const std::string name = std::to_string(i);
      if (!is_within(gross) &&
          !is_within(gross + kRoundingFactor * witnesses.rounding_error({order, name, found[i]}))) {
        return false;
      }
    }
    return true;
  }

  const Subject& subject_;
  Sample own_;
  Sample wide_;
  const Options& options_;
  uint64_t seed_;
  JacobianMode mode_;
};

class Gradcheck final : public DefaultCheck {
 public:
  std::string name() const override { return "gradcheck"; }
  bool needs_gradients() const override { return true; }

  std::vector<Flag> flags() const override {
    return {{"gradcheck", "MODE",
             "fast (the default) projects Jacobians, and full compares them whole"},
            {"gradcheck-order", "N", "The highest derivative to compare: 1, or 2 (the default)",
             /*lessens=*/true},
            device_flag()};
  }

  std::vector<Rule> rules() const override {
    return {
        {std::string(kGradientMismatch), "A backward formula disagrees with finite differences"},
        {kTangentMismatch, "Forward AD disagrees with finite differences"},
        {kUndefinedGradient, "A backward does not take an undefined grad_output for zeros"},
        {kGradientSubset, "A derivative depends on which other inputs are differentiated"},
        {kGradientDtype, "A gradient is computed in less precision than its input has"},
        {kSecondBackward, "A second backward through a retained graph differs from the first"}};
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
    if (is_outside_autograd(subject, sample)) {
      return verdict_because(Verdict::NotApplicable,
                             "no such derivative: it returns nothing, and has no formula");
    }
    const Attempt attempt(subject, sample, options);
    const std::string why = why_nonsmooth(subject, sample);
    Result result =
        why.empty() ? attempt.run(1)
                    : verdict_because(Verdict::NotApplicable, "not differentiable here: " + why);
    if (is_failure(result.verdict) || (why.empty() && result.verdict == Verdict::NotApplicable))
      return result;
    std::vector<Finding> others =
        attempt.other_findings(/*with_tangents=*/result.verdict == Verdict::Pass);
    if (result.verdict == Verdict::Pass && setting(options, "gradcheck-order") != "1") {
      result = with_second_order(attempt, std::move(result));
    }
    if (others.empty()) return result;
    if (!is_failure(result.verdict)) result = {.verdict = Verdict::Violation};
    std::ranges::move(others, std::back_inserter(result.findings));
    return result;
  }

  static Result with_second_order(const Attempt& attempt, Result first) {
    Result second = attempt.run(2);
    if (is_failure(second.verdict)) return second;
    if (second.verdict != Verdict::Pass) {
      first.reason = "only the first order was compared: " + second.reason;
    } else if (first.reason.empty()) {
      first.reason = second.reason;
    }
    first.exhaustive = first.exhaustive && (second.exhaustive || second.verdict != Verdict::Pass);
    return first;
  }
};

[[maybe_unused]] const bool has_gradcheck = register_check(std::make_unique<Gradcheck>());

}  // namespace
}  // namespace cct
