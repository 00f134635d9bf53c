// The checks that run operators on a user's tensor subclass. See Note [Auditing a subclass].
#include "base/text.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/parts.h"
#include "checks/subclass/classes.h"
#include "checks/subclass/examination.h"
#include "checks/subclass/samples.h"
#include "compare/flags.h"
#include "exec/conditions.h"
#include "exec/device.h"
#include "subject/checks.h"
#include "subject/rule_book.h"

namespace cct::subclass {
namespace {

// Python and C++ answer these from a tensor's own fields, whatever the mode.
bool is_never_dispatched(std::string_view op) {
  return matches_any(
      "aten::size*,aten::stride*,aten::dim,aten::numel,aten::sym_*,aten::storage_offset,"
      "aten::get_device,aten::is_co*,aten::is_neg,aten::is_floating_point,aten::is_signed,"
      "aten::is_inference,aten::is_leaf,aten::_is_zerotensor,aten::_version,aten::output_nr,"
      "aten::retains_grad,aten::requires_grad_,aten::set_data,aten::data,aten::_unpack_dual",
      op);
}

// `how` tells a reader of its findings how the other result came about.
void keep_worse(std::optional<Result>& worst, Result other, const std::string& how) {
  if (worst && gravity_of(other.verdict) <= gravity_of(worst->verdict)) return;
  for (Finding& finding : other.findings) finding.notes.push_back({how});
  worst = std::move(other);
}

Result examine_with_variations(const Subclass& kind, Baseline& plain, const Options& options) {
  std::optional<Result> worst = examine_mixes(kind, plain, options, Setting::Usual);
  for (const auto& [how, sample] : variations_of(plain.subject(), plain.sample())) {
    Baseline varied(plain.kind(), plain.subject(), sample, plain.execution().setup());
    if (varied.failure()) continue;
    Result result = examine_mixes(kind, varied, options, Setting::Usual);
    if (result.verdict != Verdict::Inconclusive)
      keep_worse(worst, std::move(result), "This is the sample " + how + ".");
  }
  return *worst;
}

// The operator again, by each function of Python's that gives its results on plain tensors.
Result examine_spellings(const Subclass& kind, Baseline& of_op, const Options& options) {
  const at::Tensor example = Mixes(kind, of_op, options).example();
  if (!example.defined()) return examine_mixes(kind, of_op, options, Setting::Function);
  if (!is_in_python(options) || !python_classes()->has_torch_function(example))
    return verdict_because(Verdict::NotApplicable,
                           "the class has no __torch_function__ of its own");
  Result unspelled =
      verdict_because(Verdict::NotApplicable, "no function of Python's makes this call");
  if (of_op.subject().schema() == nullptr) return unspelled;
  std::optional<Result> worst;
  for (const auto& [name, function] : python_classes()->spellings_of(of_op.subject())) {
    const std::string how = "It was called as " + name + ".";
    Baseline forward(of_op.kind(), *function, of_op.sample(), of_op.execution().setup());
    if (forward.failure() ||
        !std::ranges::equal(forward.results(0), of_op.results(0), std::not_fn(has_changed)))
      continue;
    keep_worse(worst, examine_mixes(kind, forward, options, Setting::Function), how);
    Baseline reverse(ExperimentKind::Backward, *function, of_op.sample(), {.seed = options.seed});
    if (!reverse.failure())
      keep_worse(worst, examine_mixes(kind, reverse, options, Setting::Function), how);
  }
  return worst.value_or(unspelled);
}

class SubclassCheck final : public Check {
 public:
  SubclassCheck(std::string_view name, ExperimentKind kind, Setting setting)
      : name_(name), kind_(kind), setting_(setting) {}

  std::string name() const override { return name_; }
  bool needs_gradients() const override { return kind_ == ExperimentKind::Backward; }

  std::vector<Flag> flags() const override {
    const std::vector<Flag> of_comparisons = comparison_flags();
    return {
        {std::string(kSubclassFlag), "MODULE:WRAP",
         "Check the tensor subclass that this function makes, or one registered in C++"},
        {std::string(kUnwrapFlag), "MODULE:UNWRAP", "Gives an instance's values, for --subclass"},
        *std::ranges::find(of_comparisons, "allclose", &Flag::name),
        device_flag()};
  }

  std::vector<Rule> rules() const override {
    return documented_rules({kMismatch, kThrows, kMetadata, kOffset, kLazyBit, kInnerGrad,
                             kViewCopies, kCopyShares, kAlias, kLostWrite, kWritesInput, kStale,
                             kRandom, kInference, kRoundTrip, kOtherClass});
  }

  void validate(const Options& options) const override {
    class_of(options);
    comparison_from(options);
    validate_device(options);
  }

  Result run(const Subject& subject, const Sample& sample, const Options& options) const override {
    if (is_in_inference_mode(setting_) && is_never_dispatched(subject.name()))
      return verdict_because(Verdict::NotApplicable, "the call never reaches the class");
    const auto [device, moves_to] = placement_of(*this, sample, options);
    const StandardConditions conditions(device);
    Sample there = sample_on(moves_to, subject, sample);
    if (needs_gradients()) there = with_implied_gradients(subject, there);
    Baseline plain(kind_, subject, there, {.seed = options.seed, .numbers = !needs_gradients()});
    if (const std::optional<Result>& failure = plain.failure()) {
      // The forward's own check says so if that fails. Any other such fault is not the class's.
      if (name_ == kSubclassChecks.front()) return *failure;
      return verdict_because(Verdict::NotApplicable, failure->verdict == Verdict::NotApplicable
                                                         ? failure->reason
                                                         : "it fails on plain tensors too");
    }
    const Subclass kind = class_of(options);
    if (setting_ == Setting::Function) return examine_spellings(kind, plain, options);
    if (name_ == kSubclassChecks.front()) return examine_with_variations(kind, plain, options);
    return examine_mixes(kind, plain, options, setting_);
  }

 private:
  std::string name_;
  ExperimentKind kind_;
  Setting setting_;
};

bool add_check(size_t number, ExperimentKind kind, Setting setting) {
  return register_check(std::make_unique<SubclassCheck>(kSubclassChecks.at(number), kind, setting));
}

[[maybe_unused]] const bool has_subclass_checks =
    add_check(0, ExperimentKind::Operator, Setting::Usual) &&
    add_check(1, ExperimentKind::Backward, Setting::Usual) &&
    add_check(2, ExperimentKind::Operator, Setting::Inference) &&
    add_check(3, ExperimentKind::Operator, Setting::Serving) &&
    add_check(4, ExperimentKind::Operator, Setting::Function);

}  // namespace
}  // namespace cct::subclass
