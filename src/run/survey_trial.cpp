#include "run/survey_trial.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "base/refusal.h"
#include "checks/dynamo/dynamo.h"
#include "checks/experiment/parts.h"
#include "checks/reference/compare_models.h"
#include "checks/reference/derived_inputs.h"
#include "checks/reference/reference_check.h"
#include "compare/closeness.h"
#include "compare/policy.h"
#include "exec/guarded_memory.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "run/run_case.h"
#include "search/sketch_name.h"
#include "subject/checks.h"
#include "subject/forwarding.h"
#include "subject/settings.h"

namespace cct {
namespace {

using search::Outcome;
using search::Trial;

// Code that casts complex numbers to real ones does not take them, though it says nothing.
class CastsToReal final : private Observer {
 public:
  bool has_seen_one() const { return has_seen_one_; }

 private:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (op.schema().name() == "aten::copy_") {
      const std::span<c10::IValue> both = arguments_of(op, stack);
      has_seen_one_ =
          has_seen_one_ || (both[1].toTensor().is_complex() && !both[0].toTensor().is_complex());
    }
    proceed();
  }

  bool has_seen_one_ = false;
  ObserverScope scope_{*this};
};

std::string key_of(const Finding& finding) { return absl::StrCat(finding.rule, " ", finding.at); }

const Subject& candidate_of(const Case& guess) {
  return guess.candidate != nullptr ? *guess.candidate : *guess.subject;
}

// `sum(1)` and `sum(-1)` are one function of a matrix. So another rank counts only for a reference
// to which the leading dimensions are a batch, however they are grouped.
bool keeps_its_meaning(const Case& guess) {
  const Tensors usual = slot_tensors_in(guess.sample.origin->args);
  if (usual.size() != slot_tensors_in(guess.sample.args).size()) return true;
  bool has_other_rank = false;
  size_t next = 0;
  Sample regrouped = guess.sample;
  regrouped.args = map_tensors(guess.sample.args, [&](const at::Tensor& tensor) {
    const int64_t extra = tensor.dim() - usual[next++].dim();
    if (extra == 0) return tensor;
    has_other_rank = true;
    return extra > 0 ? tensor.detach().flatten(0, 1) : tensor.detach().unsqueeze(0);
  });
  if (!has_other_rank) return true;
  const GuardedMemory in_case_it_overruns({.most_bytes = search::kMostBytesInASurvey});
  const auto outputs_on = [&](const Sample& sample) {
    Execution execution(*guess.reference, sample, {.gradients = false});
    return observe(execution).all();
  };
  const auto agree = [](const NamedTensor& a, const NamedTensor& b) {
    return is_dense(a.tensor) && is_dense(b.tensor) &&
           !find_mismatch(a.tensor.flatten(), b.tensor.flatten(),
                          {.rtol = policy::kWorthARemark, .atol = policy::kSecondLook});
  };
  return catching([&] {
           return std::ranges::equal(outputs_on(guess.sample), outputs_on(regrouped), agree);
         })
      .value_or(false);
}

// Nothing if it takes a full comparison to tell.
std::optional<Result> screen(const Case& guess, Trial trial, const std::vector<std::string>& known,
                             Options options, Outcome& outcome) {
  if (trial == Trial::ScreenedForward && setting(options, "level", "") != "run")
    options.settings["level"] = "forward";
  options.reference = guess.reference;
  const GuardedMemory memory(
      {.inside = GuardedMemory::With::Pattern, .most_bytes = search::kMostBytesInASurvey});
  const std::vector<std::string> places = names_of(
      known, [](const std::string& failure) { return failure.substr(failure.find(' ') + 1); });
  Result result = compare_quickly(candidate_of(guess), guess.sample, options, places);
  outcome.is_too_costly = GuardedMemory::has_refused();
  const auto is_new = [&](const Finding& finding) { return !contains(known, key_of(finding)); };
  if (!outcome.is_too_costly &&
      (GuardedMemory::overrun() || std::ranges::any_of(result.findings, is_new)))
    return std::nullopt;
  return result;
}

Outcome compare_in_trial(const Case& guess, Trial trial, const std::vector<std::string>& known,
                         const Options& options) {
  if (search::base_of(guess.sample.name) != search::kGuess && !keeps_its_meaning(guess))
    return {.complaint = "the reference means something else at that rank"};
  const bool is_made_complex =
      c10::isComplexType(guess.dtype) && !c10::isComplexType(main_dtype(*guess.sample.origin));
  std::optional<CastsToReal> casts;
  if (is_made_complex) casts.emplace();
  Outcome outcome;
  std::optional<Result> result;
  if (trial != Trial::Compared) result = screen(guess, trial, known, options, outcome);
  if (!result)
    result = run_case(guess, *find_checks({std::string(kReferenceCheck)})->front(), options);

  for (const Subject* side : {&candidate_of(guess), guess.reference.get()}) {
    const auto* written = subject_as<PythonSubject>(*side);
    if (written == nullptr) continue;
    outcome.is_specialized = outcome.is_specialized || written->is_specialized();
    outcome.is_compiled = outcome.is_compiled || written->is_compiled();
  }
  const bool gives_other_dtype =
      std::ranges::count(result->findings, "dtype_mismatch", &Finding::rule) > 0;
  std::string_view reason = result->reason;
  if (casts && (casts->has_seen_one() || gives_other_dtype)) {
    outcome.complaint = "one side takes complex numbers for real ones";
  } else if (absl::ConsumePrefix(&reason, kCandidateRefuses)) {
    outcome.refusal = reason;
  } else if (result->verdict == Verdict::NotApplicable || result->verdict == Verdict::Error) {
    outcome.complaint = reason.empty() ? "nothing was compared" : reason;
  } else {
    outcome.is_in_doubt = result->verdict == Verdict::Inconclusive;
    outcome.is_differentiable = reason.find(kNoGradientCompared) == std::string_view::npos;
    for (const Finding& finding : result->findings) outcome.failures.push_back(key_of(finding));
  }
  return outcome;
}

Outcome try_alone(Case guess, const Options& options) {
  Outcome outcome;
  without_compiling(*guess.subject, [&] {
    {
      const GuardedMemory in_case_it_overruns({.most_bytes = search::kMostBytesInASurvey});
      const auto refusal = guess.reference == nullptr
                               ? std::nullopt
                               : refusal_of(*guess.reference, guess.sample, /*gradients=*/false);
      if (refusal) {
        outcome.complaint = absl::StrCat(kReferenceRefuses, *refusal);
        return;
      }
      guess.sample = with_implied_gradients(*guess.subject, guess.sample);
    }
    outcome = search::run_trial(guess, Trial::Plain, device_of_samples(options));
  });
  return outcome;
}

Case one_side_of(Case guess, Trial trial) {
  const SubjectPtr candidate = guess.candidate != nullptr ? guess.candidate : guess.subject;
  guess.subject = trial == Trial::Reference ? guess.reference : candidate;
  guess.reference = guess.candidate = nullptr;
  return guess;
}

}  // namespace

Outcome run_survey_trial(const Case& guess, Trial trial, const search::Allowance& allowance,
                         const Options& options) {
  return search::metered_trial(guess, allowance.most_work, [&](const Case& limited) {
    if (trial == Trial::Reference || trial == Trial::Candidate)
      return try_alone(one_side_of(limited, trial), options);
    return trial == Trial::Plain ? try_alone(limited, options)
                                 : compare_in_trial(limited, trial, allowance.failures, options);
  });
}

}  // namespace cct
