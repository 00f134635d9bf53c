#include "checks/reference/compare_models.h"

#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>

#include "base/graph.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/overruns.h"
#include "checks/experiment/parts.h"
#include "checks/reference/compared_model.h"
#include "checks/reference/derived_inputs.h"
#include "checks/reference/observation.h"
#include "checks/schema/promises.h"
#include "compare/closeness.h"
#include "exec/breadcrumbs.h"
#include "exec/captured.h"
#include "exec/derivatives.h"
#include "exec/filled_memory.h"
#include "exec/threads.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/forwarding.h"
#include "subject/severity.h"

namespace cct {
namespace {

const ComparedModel* as_model(const Subject& subject) { return subject_as<ComparedModel>(subject); }

Compiler::Abilities abilities_of(const Subject& subject) {
  return as_model(subject) != nullptr ? as_model(subject)->abilities() : Compiler::Abilities{};
}

bool is_python(const Subject& subject) {
  return as_model(subject) != nullptr && as_model(subject)->is_python();
}

SubjectPtr optimized_form(const Subject& subject) {
  return as_model(subject) != nullptr ? as_model(subject)->optimized() : nullptr;
}

// Whether the outputs are a lone tensor or a plain row of them, as a compiler leaves them.
bool is_flat(const NamedTensors& outputs) {
  if (outputs.size() == 1) return outputs.front().name == "output";
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].name != absl::StrCat("output[", i, "]")) return false;
  }
  return true;
}

Observation observe_candidate(Execution& candidate, const Execution& reference,
                              const Observation& expected) {
  return observe(candidate, [&](const Tensors& slots) {
    const NamedTensors outputs = flatten_outputs(candidate.call(slots).returned);
    const bool by_position = is_flat(outputs) || is_flat(expected.outputs);
    return by_position ? named_outputs(reference, tensors_of(outputs)) : outputs;
  });
}

// One of the two, as it was given and as it is run.
struct Side {
  const Subject* given = nullptr;
  SubjectPtr subject{};
};

std::pair<Side, Side> sides_of(const Subject& reference, const Subject& candidate,
                               const Sample& sample, bool is_quick) {
  const SubjectPtr optimized = optimized_form(candidate);
  const auto may_capture = [](const Subject& side) {
    return as_model(side) == nullptr || is_python(side);
  };
  std::vector<SubjectPtr> subjects = {borrowed(reference),
                                      optimized ? optimized : borrowed(candidate)};
  if (!is_quick && may_capture(reference) && may_capture(candidate)) {
    leave_breadcrumb("forward");
    without_compiling(candidate,
                      [&] { subjects = with_captured_tensors({&reference, &candidate}, sample); });
  }
  return {{&reference, subjects[0]}, {&candidate, subjects[1]}};
}

// The candidate's runs, up to an exception.
struct CandidateRuns {
  std::vector<Observation> observations{};
  std::optional<Finding> thrown{};
  std::string refusal{};  // The message of that.
  NamedTensors before{};  // Its slots, under the names that they have after a call.
};

NamedTensors before_call(const Execution& execution) {
  Tensors tensors;
  for (const Slot& slot : execution.slots()) tensors.push_back(slot.tensor);
  return named_after_call(execution.slots(), tensors);
}

CandidateRuns run_candidate(const Side& candidate, const Execution& reference,
                            Execution::Setup setup, const Observation& expected) {
  CandidateRuns runs;
  try {
    Execution execution(*candidate.subject, reference.sample(), std::move(setup));
    runs.before = before_call(execution);
    // That call has no gradients, so torch.compile would make a graph for it alone. If it throws,
    // the candidate's own run does too.
    if (execution.setup().gradients) {
      without_compiling(*candidate.given, [&] { throw_in([&] { execution.find_writes(); }); });
    }
    while (std::ssize(runs.observations) <= abilities_of(*candidate.given).warmup_runs) {
      runs.observations.push_back(observe_candidate(execution, reference, expected));
    }
  } catch (const RunError& error) {
    runs.thrown = candidate_threw("the candidate", error.phase(), error);
    runs.refusal = error.what();
    runs.thrown->frames = resolve_stack(error.stack());
  }
  return runs;
}

// State that one side lacks may have been folded away, unless the other side changes it.
void drop_folded(NamedTensors& after, const NamedTensors& before, const NamedTensors& other_side) {
  std::erase_if(after, [&](const NamedTensor& item) {
    return !find_tensor(other_side, item.name).defined() &&
           !has_changed(item.tensor, find_tensor(before, item.name));
  });
}

Reruns reruns_of_both(const Side& reference, const Side& candidate, const Execution& execution,
                      const Observation& expected, bool draws_alike) {
  // A package computes in the dtypes that it was compiled for.
  const auto widens = [](const Side& side) { return abilities_of(*side.given).gradients; };
  Reruns reruns = observed_reruns(execution);
  reruns.reference = [again = reruns.reference, draws_alike,
                      can_widen = widens(reference)](Perturbation perturbation) {
    // Other random numbers would excuse nearly any fault of a model with dropout.
    if (draws_alike) perturbation.draw = 0;
    return perturbation.widened && !can_widen ? Steps{} : again(perturbation);
  };
  reruns.may_be_random = reruns.may_be_random && !draws_alike;
  if (!widens(candidate) || !draws_alike) return reruns;
  reruns.candidate = run_again(execution.setup(), [&](Execution::Setup setup) {
    // A search asks about half precision, and few kernels for that were ever meant for double.
    const Sample& sample = execution.sample();
    if (sample.origin != nullptr && setup.widened == at::kDouble &&
        at::isReducedFloatingType(main_dtype(sample)))
      return Steps{};
    const CandidateRuns runs = run_candidate(candidate, execution, std::move(setup), expected);
    return runs.thrown ? Steps{} : Steps{runs.observations.back().all()};
  });
  return reruns;
}

// Parameters that only one side has may be derived from the other's, and would not follow them.
bool have_same_state(const Side& reference, const Side& candidate, const Sample& sample) {
  const auto shapes_of = [&](const Side& side) {
    std::map<std::string, std::pair<Ints, bool>> shapes;
    for (const auto& [name, tensor] :
         side.subject->instantiate(main_device(sample), main_dtype(sample))->state()) {
      if (is_dense(tensor)) shapes[name] = {tensor.sizes().vec(), tensor.requires_grad()};
    }
    return shapes;
  };
  const auto of_reference = shapes_of(reference);
  return of_reference == shapes_of(candidate) &&
         std::ranges::none_of(of_reference, [](auto& each) { return is_captured(each.first); });
}

Finding overwrites_gradient(const std::string& output) {
  return {
      .rule = schema::kBackwardOverwrites,
      .message = absl::StrCat("The candidate's backward overwrites the gradient that it gets for ",
                              output, ", which other nodes may share."),
      .at = gradient_name(output),
      .phase = "backward",
      .fix = advice("backward_overwrites")};
}

// Says which inputs the candidate alone writes, and which of a Triton kernel's lines is at work.
void explain_findings(Result& result, const Side& candidate, const Execution& reference,
                      const Observation& expected) {
  const NamedTensors given = before_call(reference);
  for (Finding& finding : result.findings) {
    const at::Tensor after = find_tensor(expected.inputs_after, finding.at);
    const at::Tensor before = find_tensor(given, finding.at);
    if (after.defined() && !has_changed(after, before)) {
      finding.notes.push_back(
          {"The candidate overwrites it, and the reference leaves it as it was."});
      finding.fix = advice("reference/overwrites");
    }
    if (!matches_any("value_mismatch,swallowed_nan,backward_overwrites", finding.rule) ||
        !is_python(*candidate.given))
      continue;
    Execution::Setup setup = reference.setup();
    setup.gradients = setup.gradients && !finding.at.starts_with("output");
    without_compiling(*candidate.given, [&] {
      finding.frames = resolve_stack(where_stored([&] {
        Execution execution(*candidate.subject, reference.sample(), setup);
        const Observation seen = observe_candidate(execution, reference, expected);
        return finding.rule == schema::kBackwardOverwrites ? seen.overwritten_gradient
                                                           : find_tensor(seen.all(), finding.at);
      }));
    });
    if (finding.frames.empty()) break;  // It has no such kernel.
  }
}

void excuse_swallowed_nan(Result& result, const Side& candidate, const Execution& reference,
                          const Observation& expected) {
  const auto swallowed = std::ranges::find(result.findings, kSwallowedNan, &Finding::rule);
  if (swallowed == result.findings.end()) return;
  const std::optional<std::string> culprit = attention_that_swallows_nan([&] {
    run_candidate(candidate, reference, {.seed = reference.setup().seed, .gradients = false},
                  expected);
  });
  if (!culprit) return;
  swallowed->expected =
      absl::StrCat("it is PyTorch's own fault: ", *culprit, " drops the NaN that it is given");
  add_caveat(result, absl::StrCat("PyTorch's own ", *culprit, " has a fault (", kSwallowedNan,
                                  "), which does not fail this run"));
  expect_if_excused(result);
}

enum class Gradients : uint8_t {
  AskedFor,
  Implied,  // Only those are compared that a backward of the candidate's own gives.
};

Result judge_candidate(const Side& reference, const Side& candidate, const Execution& execution,
                       const Observation& expected, const ParitySettings& settings,
                       Gradients gradients) {
  const Sample& sample = execution.sample();
  std::optional<DerivedInputs> derived;
  if (sample.origin != nullptr) derived.emplace(execution, expected, settings.comparison);
  if (derived && derived->is_spoiled())
    return verdict_because(Verdict::NotApplicable,
                           absl::StrCat(kReferenceRefuses, "it does not treat -inf as a mask"));
  CandidateRuns runs = run_candidate(candidate, execution, execution.setup(), expected);
  if (runs.thrown && gradients == Gradients::AskedFor && is_a_refusal(*runs.thrown, sample)) {
    return verdict_because(Verdict::NotApplicable, absl::StrCat(kCandidateRefuses, runs.refusal));
  }
  const bool draws_alike = !runs.observations.empty() &&
                           runs.observations.front().next_draw == expected.next_draw &&
                           (is_python(*candidate.given) || expected.next_draw == 0);
  const Reruns reruns = reruns_of_both(reference, candidate, execution, expected, draws_alike);
  Judge judge(derived ? without_tolerances(settings.comparison) : settings.comparison, reruns);
  for (Observation& actual : runs.observations) {
    if (settings.level == Level::Run) break;
    Observation common = expected;
    // What only the candidate captures may be a workspace.
    std::erase_if(actual.inputs_after, [&](const NamedTensor& item) {
      return is_captured(item.name) && !find_tensor(expected.inputs_after, item.name).defined();
    });
    drop_folded(actual.inputs_after, runs.before, expected.inputs_after);
    drop_folded(common.inputs_after, before_call(execution), runs.before);
    if (gradients == Gradients::Implied) {
      if (!actual.has_own_backward) return {};
      std::erase_if(common.gradients, [&](auto& each) {
        return !find_tensor(actual.gradients, each.name).defined();
      });
    }
    for (Observation* side : {&actual, &common}) side->leave_out(settings.left_out);
    if (!actual.overwritten.empty() && expected.overwritten.empty())
      judge.add(overwrites_gradient(actual.overwritten));
    if (auto swallowed = settings.comparison.values && !settings.comparison.comparer
                             ? find_swallowed_nan(execution, actual, common)
                             : std::nullopt)
      judge.add(*std::move(swallowed));
    if (derived) derived->excuse(judge, reruns, actual, common);
    compare_observations(judge, actual, common);
  }
  if (runs.thrown && (gradients == Gradients::AskedFor ||
                      (runs.thrown->phase == "backward" && !is_a_refusal(*runs.thrown, sample) &&
                       !says(runs.thrown->message, TorchError::NoSuchDerivative)))) {
    judge.add(*std::move(runs.thrown));
  }
  Result result = judge.result();
  if (derived && derived->has_left_out_results() && result.verdict == Verdict::Pass)
    result = verdict_because(Verdict::Inconclusive,
                             "ties among the inputs, or their last digits, decide its result");
  remark_on_resolution(result);
  excuse_swallowed_nan(result, candidate, execution, expected);
  if (settings.guards && settings.explain) explain_findings(result, candidate, execution, expected);
  return result;
}

// A backward that was written by hand is judged though no argument asks for it.
std::optional<Result> judge_implied_gradients(const Side& reference, const Side& candidate,
                                              const Execution& usual,
                                              const ParitySettings& settings) {
  const Sample& sample = usual.sample();
  const bool is_made_complex = sample.origin != nullptr && c10::isComplexType(main_dtype(sample));
  if (settings.level != Level::Gradients || !usual.setup().gradients ||
      asks_for_gradients(sample) || is_made_complex)
    return std::nullopt;
  std::optional<Result> result;
  without_compiling(*candidate.given, [&] {
    Sample implied = with_implied_gradients(*candidate.subject, sample);
    if (!asks_for_gradients(implied)) return;
    if (settings.guards)
      result = overrun_result(*candidate.subject, implied, usual.setup(), settings.explain);
    if (result) return;
    Execution execution(*reference.subject, implied, usual.setup());
    const EagerRun expected = observe_reference(execution);
    if (!expected.no_gradients.empty()) return;
    result = judge_candidate(reference, candidate, execution, expected.observation, settings,
                             Gradients::Implied);
  });
  return result;
}

// It comes before any other run, whose overrun would damage the heap. A derived call on which the
// reference has one is not valid: PyTorch's own attention takes fewer keys than values so.
std::optional<Result> judge_bounds(const Subject& reference, const Subject& candidate,
                                   const Sample& sample, const ParitySettings& settings) {
  const Execution::Setup setup{
      .seed = settings.seed,
      .gradients = settings.level == Level::Gradients && abilities_of(candidate).gradients,
      .names = &reference};
  if (sample.origin != nullptr && overrun_result(reference, sample, setup, /*explain=*/false)) {
    return verdict_because(Verdict::NotApplicable,
                           absl::StrCat(kReferenceRefuses, "it leaves its tensors"));
  }
  if (refusal_of(reference, sample, /*gradients=*/false)) return std::nullopt;
  std::optional<Result> overrun;
  without_compiling(candidate,
                    [&] { overrun = overrun_result(candidate, sample, setup, settings.explain); });
  return overrun;
}

Result run_and_compare(const Subject& given_reference, const Subject& given_candidate,
                       const Sample& sample, const ParitySettings& settings) {
  const FilledMemory memory;
  if (auto result = settings.guards
                        ? judge_bounds(given_reference, given_candidate, sample, settings)
                        : std::nullopt)
    return *std::move(result);
  std::string no_gradients;
  for (const Subject* side : {&given_reference, &given_candidate}) {
    if (settings.level == Level::Gradients && !abilities_of(*side).gradients) {
      no_gradients = side->name() + " has none";
    }
  }
  const auto [reference, candidate] =
      sides_of(given_reference, given_candidate, sample, settings.is_quick);
  const auto* altered = dynamic_cast<const AlteredSubject*>(&given_candidate);
  if (altered != nullptr && altered->alters_state() &&
      !have_same_state(reference, candidate, sample)) {
    return verdict_because(
        Verdict::NotApplicable,
        absl::StrCat(kReferenceRefuses, "its parameters are not the candidate's"));
  }
  Execution execution(*reference.subject, sample,
                      {.seed = settings.seed,
                       .gradients = settings.level == Level::Gradients && no_gradients.empty(),
                       .numbers = true,
                       .names = &given_reference});
  const EagerRun expected = observe_reference(execution);
  Result result = judge_candidate(reference, candidate, execution, expected.observation, settings,
                                  Gradients::AskedFor);
  if (result.verdict == Verdict::NotApplicable) return result;
  if (result.findings.empty() && !leaves_tensors(expected.observation)) return nothing_to_compare();
  if (result.verdict == Verdict::Pass &&
      (is_python(given_candidate) || as_model(given_candidate) == nullptr)) {
    if (std::optional<Result> implied =
            judge_implied_gradients(reference, candidate, execution, settings)) {
      if (implied->verdict == Verdict::NotApplicable) return result;
      add_reason(
          *implied,
          "no argument requires grad, so cct turned that on for the candidate's own backward");
      return *std::move(implied);
    }
  }
  if (expected.is_broken && result.verdict == Verdict::Pass) result.verdict = Verdict::Inconclusive;
  // Beside a finding, that there was no gradient to compare is noise.
  if (result.verdict == Verdict::Violation && expected.observation.gradients.empty() &&
      !asks_for_gradients(sample))
    return result;
  note_no_gradients(result, settings, no_gradients.empty() ? expected.no_gradients : no_gradients);
  return result;
}

}  // namespace

void without_compiling(const Subject& subject, c10::function_ref<void()> body) {
  if (as_model(subject) == nullptr) return body();
  as_model(subject)->without_compiling(body);
}

Result compare_models(const Subject& reference, const Subject& candidate, const Sample& sample,
                      const ParitySettings& settings) {
  // Thousands of small runs would each wait for threads to start.
  if (settings.is_quick) return run_and_compare(reference, candidate, sample, settings);
  Result result;
  with_usual_threads([&] { result = run_and_compare(reference, candidate, sample, settings); });
  return result;
}

}  // namespace cct
