// The checks that run operators on a user's tensor subclass. See Note [Auditing a subclass].
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/compliance/fault_groups.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/ledger.h"
#include "checks/experiment/parts.h"
#include "checks/subclass/classes.h"
#include "checks/subclass/mixes.h"
#include "checks/subclass/round_trips.h"
#include "checks/subclass/samples.h"
#include "compare/flags.h"
#include "exec/conditions.h"
#include "exec/device.h"
#include "intercept/registration.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/operators.h"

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

// How the class came to be asked is no part of its fault.
void keep_innermost_dispatch(std::vector<Frame>& frames) {
  const auto entry = std::ranges::find_if(frames, [](const Frame& frame) {
    return matches_any("*__torch_dispatch__,*__torch_function__", frame.function);
  });
  if (entry != frames.end()) frames.erase(entry + 1, frames.end());
}

class Examination {
 public:
  Examination(const Subclass& kind, Baseline& plain, const Options& options, Setting setting)
      : plain_(plain), options_(options), setting_(setting), mixes_(kind, plain, options) {}

  Result run() && {
    PermutationPlan plan = plan_permutations(plain_.steps(), options_.max_permutations);
    std::erase_if(plan.permutations, [&](const Permutation& each) {
      return !mixes_.can_make(each) ||
             (!options_.permutation.empty() && each != options_.permutation);
    });
    FaultGroups groups(plain_.steps(), plan.permutations);
    bool has_wrapped = false;
    for (size_t i = 0; i < plan.permutations.size(); ++i) {
      if (plan.permutations[i].find(kWrapped) == std::string::npos) continue;
      has_wrapped = true;
      groups.add(i, faults_in(plan.permutations[i]));
    }
    if (!has_wrapped) return without_instances();
    ledger_.findings() = groups.findings();
    for (Finding& finding : ledger_.findings()) {
      finding.fix = fix_of(finding);
      keep_innermost_dispatch(finding.frames);
    }
    Result result = std::move(ledger_).result();
    result.slots = slot_names(plain_.steps());
    result.permutations = std::ssize(plan.permutations);
    result.left_out = plan.left_out;
    result.exhaustive = plan.exhaustive;
    std::ranges::set_difference(refused_, answered_, std::back_inserter(result.unsupported));
    return result;
  }

 private:
  const RoundTrip* trip() const { return round_trip_named(plain_.subject().name()); }

  Result without_instances() const {
    const std::string& why = mixes_.why_unwrapped();
    return verdict_because(Verdict::NotApplicable,
                           absl::StrCat(kNothingWrapped, why.empty() ? "" : ": ", why));
  }

  std::vector<Fault> faults_in(const Permutation& permutation) {
    // Such an operator may follow a pointer that an instance does not have.
    const auto op = operator_of(plain_.subject());
    if (op && addresses_memory(name_of(*op)) && decomposes(*op)) {
      if (const std::string why = why_noncompliant(permutation); !why.empty()) {
        ledger_.leave_out(why);
        return {};
      }
    }
    Audit audit = mixes_.run(permutation, setting_);
    if (is_in_inference_mode(setting_) && audit.refusal &&
        mixes_.run(permutation, Setting::Usual).has_ended) {
      audit.breaches.push_back(
          {.rule = kInference,
           .text = absl::StrCat("It works outside inference mode, but there ", audit.refusal->op,
                                " is refused: ", audit.refusal->message),
           .op = audit.refusal->op});
      audit.refusal.reset();
    }
    excuse_noncompliance(permutation, audit);
    answered_.merge(audit.answered);
    if (audit.refusal) {
      const bool is_new = refused_.insert(audit.refusal->op).second;
      if (is_new)
        ledger_.leave_out(
            absl::StrCat("the class refuses ", audit.refusal->op, ": ", audit.refusal->message));
    }
    if (!audit.doubt.empty()) ledger_.doubt(audit.doubt);
    if (!audit.left_out.empty()) ledger_.leave_out(audit.left_out);
    if (audit.has_ended && audit.left_out.empty()) ledger_.count_run();
    std::vector<Fault> faults;
    for (Breach& breach : audit.breaches) faults.push_back(fault_of(std::move(breach)));
    return faults;
  }

  // No class can work for such an operator. Empty if it is compliant on this mix.
  std::string why_noncompliant(const Permutation& permutation) const {
    const std::string check = compliance_check_of(plain_.steps().back().phase);
    const Result found = find_checks({check})->front()->run(plain_.subject(), plain_.sample(),
                                                            {.seed = options_.seed,
                                                             .fail_on_pytorch = true,
                                                             .permutation = permutation,
                                                             .explain = false});
    return found.findings.empty()
               ? ""
               : "the operator itself is not composite compliant: " + found.findings[0].rule;
  }

  void excuse_noncompliance(const Permutation& permutation, Audit& audit) const {
    if (trip() != nullptr || std::ranges::none_of(audit.breaches, &Breach::may_be_pytorchs)) return;
    const std::string why = why_noncompliant(permutation);
    if (why.empty()) return;
    std::erase_if(audit.breaches, std::mem_fn(&Breach::may_be_pytorchs));
    audit.left_out = why;
  }

  Fault fault_of(Breach breach) const {
    if (trip() != nullptr && matches_any(absl::StrCat(kThrows, ",", kMismatch), breach.rule) &&
        !breach.op.starts_with("aten::")) {
      breach.rule = trip()->rule;
      breach.methods = {trip()->method};
      const size_t cause = breach.text.starts_with("It throws") ? breach.text.find(": ") + 2 : 0;
      breach.text = absl::StrCat(trip()->failure, ": ", breach.text.substr(cause));
    }
    if (breach.stack.empty()) breach.stack = where_defined(mixes_.example(), breach.methods);
    return {{.rule = breach.rule,
             .at = breach.op.empty() ? plain_.subject().name() : breach.op,
             .message = absl::StrCat(breach.text, breach.text.ends_with('.') ? "" : "."),
             .node = std::move(breach.node),
             .stack = std::move(breach.stack)},
            breach.step};
  }

  std::string fix_of(const Finding& finding) const {
    if (says(finding.message, TorchError::SetsVersionCounter))
      return advice("subclass_throws/view");
    const std::string special =
        trip() == nullptr ? "" : usual_advice(absl::StrCat(finding.rule, "/", trip()->name));
    return special.empty() ? usual_advice(finding.rule) : special;
  }

  Baseline& plain_;
  const Options& options_;
  Setting setting_;
  Mixes mixes_;
  Ledger ledger_;
  std::set<std::string> refused_;
  std::set<std::string> answered_;
};

// The operator again, by each function of Python's that gives its results on plain tensors.
Result examine_spellings(const Subclass& kind, Baseline& of_op, const Options& options) {
  const at::Tensor example = Mixes(kind, of_op, options).example();
  if (!example.defined()) return Examination(kind, of_op, options, Setting::Function).run();
  if (!is_in_python(options) || !python_classes()->has_torch_function(example))
    return verdict_because(Verdict::NotApplicable,
                           "the class has no __torch_function__ of its own");
  Result worst = verdict_because(Verdict::NotApplicable, "no function of Python's makes this call");
  if (of_op.subject().schema() == nullptr) return worst;
  bool is_first = true;
  for (const auto& [name, function] : python_classes()->spellings_of(of_op.subject())) {
    Baseline plain(of_op.kind(), *function, of_op.sample(), of_op.execution().setup());
    if (plain.failure() ||
        !std::ranges::equal(plain.results(0), of_op.results(0), std::not_fn(has_changed)))
      continue;
    Result result = Examination(kind, plain, options, Setting::Function).run();
    for (Finding& finding : result.findings)
      finding.notes.push_back({"It was called as " + name + "."});
    if (std::exchange(is_first, false) || gravity_of(result.verdict) > gravity_of(worst.verdict))
      worst = std::move(result);
  }
  return worst;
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
    return {
        {kMismatch, "A subclass gives another result than plain tensors do"},
        {kThrows, "A subclass throws, and does not say that it lacks support"},
        {kMetadata, "An instance's sizes, strides, dtype or layout are not those of its contents"},
        {kOffset, "An instance's storage offset is not that of its contents"},
        {kLazyBit, "An instance's conjugate or negative bit is not that of its contents"},
        {kInnerGrad, "A tensor inside an instance requires grad"},
        {kViewCopies, "A view of an instance is a copy"},
        {kCopyShares, "A result that should be new shares an argument's memory"},
        {kAlias, "An instance's own storage does not show what it is a view of"},
        {kLostWrite, "A write to an instance is lost, or misses its views"},
        {kWritesInput, "A subclass changes an argument that the operator only reads"},
        {kRandom, "A subclass draws other random numbers than plain tensors do"},
        {kInference, "A subclass refuses in inference mode a call that it otherwise takes"},
        {kRoundTrip, "An instance does not survive being copied, saved or compiled"},
        {kOtherClass, "A subclass does not leave a class that it does not know its turn"}};
  }

  void validate(const Options& options) const override {
    class_of(options);
    comparison_from(options);
    validate_device(options);
  }

  Result run(const Subject& subject, const Sample& sample, const Options& options) const override {
    if (is_in_inference_mode(setting_) && is_never_dispatched(subject.name()))
      return verdict_because(Verdict::NotApplicable, "a tensor answers that itself");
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
    return Examination(kind, plain, options, setting_).run();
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
