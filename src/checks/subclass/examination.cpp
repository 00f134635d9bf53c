#include "checks/subclass/examination.h"

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/compliance/fault_groups.h"
#include "checks/experiment/ledger.h"
#include "checks/subclass/contents.h"
#include "checks/subclass/round_trips.h"
#include "checks/subclass/samples.h"
#include "intercept/registration.h"
#include "sample/variations.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct::subclass {
namespace {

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
    // A finding's message is of the first mix that shows it, and its condition of the simplest.
    std::ranges::sort(plan.permutations, is_simpler);
    FaultGroups groups(plain_.steps(), plan.permutations);
    bool has_wrapped = false;
    for (size_t i = 0; i < plan.permutations.size(); ++i) {
      if (plan.permutations[i].find(kWrapped) == std::string::npos) continue;
      has_wrapped = true;
      groups.add(i, faults_in(plan.permutations[i]));
    }
    if (!has_wrapped) return noted(without_instances());
    // A mix may get by without the class, which is no pass beside one that it refuses.
    if (has_run_ && (!answered_.empty() || refused_.empty())) ledger_.count_run();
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
    return noted(std::move(result));
  }

 private:
  const RoundTrip* trip() const { return round_trip_named(plain_.subject().name()); }

  Result noted(Result result) const {
    if (mixes_.why_unwrapped().starts_with(kWrapFails)) {
      add_caveat(result,
                 "wrap fails on some tensors by what may be an accident, and those stay plain. "
                 "--verbose gives the reasons");
    }
    return result;
  }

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
    if (audit.has_ended && audit.breaches.empty() && is_worth_repeating(permutation))
      audit.breaches = mixes_.run_after_writes(permutation);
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
    has_run_ = has_run_ || (audit.has_ended && audit.left_out.empty());
    std::vector<Fault> faults;
    faults.reserve(audit.breaches.size());
    for (Breach& breach : audit.breaches) faults.push_back(fault_of(std::move(breach)));
    return faults;
  }

  // Each slot alone, and all together, is enough to meet a cache.
  bool is_worth_repeating(const Permutation& permutation) const {
    const auto wrapped = std::ranges::count(permutation, kWrapped);
    return setting_ == Setting::Usual && plain_.steps().size() == 1 && trip() == nullptr &&
           !is_variation(plain_.sample().name) &&
           (wrapped == 1 || wrapped == std::ssize(permutation));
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
        !matches_any("aten::*,unwrap", breach.op)) {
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
    if (finding.at == "unwrap") return advice("subclass_throws/unwrap");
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
  bool has_run_ = false;
};

}  // namespace

Result examine_mixes(const Subclass& kind, Baseline& plain, const Options& options,
                     Setting setting) {
  return Examination(kind, plain, options, setting).run();
}

}  // namespace cct::subclass
