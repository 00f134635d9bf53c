#include "checks/reference/compare_models.h"

#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>

#include <algorithm>

#include "base/graph.h"
#include "base/text.h"
#include "checks/reference/compared_model.h"
#include "checks/reference/observation.h"
#include "checks/reference/unsteady.h"
#include "exec/breadcrumbs.h"
#include "exec/filled_memory.h"
#include "exec/threads.h"

namespace cct {
namespace {

const ComparedModel* as_model(const Subject& subject) {
  return dynamic_cast<const ComparedModel*>(&subject);
}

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

// State that one side lacks may have been folded away, which only its gradient can tell.
void keep_common(NamedTensors& these, const NamedTensors& those) {
  std::erase_if(these,
                [&](const NamedTensor& item) { return !find_tensor(those, item.name).defined(); });
}

// How many leaves the outputs depend on that are no slots, as in a lambda that captures weights.
size_t count_captured_leaves(const Observation& observation) {
  const size_t leaves =
      std::ranges::count_if(nodes_behind(tensors_of(observation.outputs)), [](const auto* node) {
        return dynamic_cast<const torch::autograd::AccumulateGrad*>(node) != nullptr;
      });
  return leaves - std::min(leaves, observation.requiring_grad);
}

Observation observe_candidate(Execution& candidate, const Execution& reference,
                              const Observation& expected) {
  return observe(candidate, [&](const Tensors& slots) {
    const NamedTensors outputs = flatten_outputs(candidate.call(slots).returned);
    const bool by_position = is_flat(outputs) || is_flat(expected.outputs);
    return by_position ? named_outputs(reference, tensors_of(outputs)) : outputs;
  });
}

// That call has no gradients, so torch.compile would make a graph for it alone.
void find_writes_uncompiled(Execution& candidate) try {
  leave_breadcrumb("forward");
  as_model(candidate.subject())->without_compiling([&] { candidate.find_writes(); });
} catch (const std::exception&) {
  return;  // The candidate's own run tries again, and reports it.
}

// Other random numbers would excuse nearly any fault of a model with dropout.
Reruns with_the_same_draws(Reruns reruns) {
  reruns.again = [again = std::move(reruns.again)](uint64_t /*draw*/) { return again(0); };
  reruns.may_be_random = false;
  return reruns;
}

bool has_own_measure(const Comparison& comparison) {
  return comparison.tolerance || comparison.min_correlation || comparison.comparer ||
         !comparison.tolerance_by_name.empty() || !comparison.tolerance_by_dtype.empty();
}

// The candidate's runs, up to an exception.
struct CandidateRuns {
  std::vector<Observation> observations{};
  std::optional<Finding> thrown{};
};

CandidateRuns run_candidate(const Subject& candidate, const Execution& reference,
                            const Observation& expected) {
  CandidateRuns runs;
  try {
    const SubjectPtr optimized = optimized_form(candidate);
    Execution execution(optimized ? *optimized : candidate, reference.sample(), reference.setup());
    if (is_python(candidate) && execution.setup().gradients) find_writes_uncompiled(execution);
    while (std::ssize(runs.observations) <= abilities_of(candidate).warmup_runs) {
      runs.observations.push_back(observe_candidate(execution, reference, expected));
    }
  } catch (const RunError& error) {
    runs.thrown = candidate_threw("the candidate", error.phase(), error);
    runs.thrown->frames = resolve_stack(error.stack());
  }
  return runs;
}

Observation only(const std::vector<std::string>& names, Observation observation) {
  for (NamedTensors* tensors :
       {&observation.outputs, &observation.inputs_after, &observation.gradients}) {
    std::erase_if(*tensors, [&](const NamedTensor& item) { return !contains(names, item.name); });
  }
  return observation;
}

InDouble run_in_double(const Subject& candidate, const Execution& usual,
                       const Comparison& comparison, const std::vector<std::string>& names) try {
  Execution::Setup setup = usual.setup();
  setup.precise = true;
  Execution execution(usual.subject(), usual.sample(), setup);
  const Observation expected = observe(execution);
  const std::vector<Observation> runs = run_candidate(candidate, execution, expected).observations;
  if (runs.empty() || runs.front().next_draw != expected.next_draw) return {};
  // As closely as in single precision, which some formulas keep to throughout.
  Comparison loosely = comparison;
  loosely.tolerance = Tolerance{.rtol = 1e-4, .atol = 1e-5};
  Judge judge(std::move(loosely), with_the_same_draws(observed_reruns(execution)));
  compare_observations(judge, only(names, runs.front()), only(names, expected));
  return {runs.front().all(), expected.all(), judge.result().findings};
} catch (const RunError&) {
  return {};
}

std::string first_few(std::vector<std::string> names) {
  constexpr size_t kNamed = 6;
  if (const size_t count = names.size(); count > kNamed + 1) {
    names.resize(kNamed);
    names.push_back(absl::StrCat(count - kNamed, " more"));
  }
  return join_as_prose(names);
}

Result judge_candidate(const Subject& candidate, const Execution& reference,
                       const Observation& expected, const ParitySettings& settings) {
  CandidateRuns runs = run_candidate(candidate, reference, expected);
  const bool draws_alike = is_python(candidate) && !runs.observations.empty() &&
                           runs.observations.front().next_draw == expected.next_draw;
  Reruns reruns = observed_reruns(reference);
  // A package computes in the dtypes that it was compiled for.
  if (!abilities_of(reference.subject()).gradients) reruns.precise = nullptr;
  Judge judge(settings.comparison, draws_alike ? with_the_same_draws(reruns) : reruns);

  Unsteady unsteady;
  for (Observation& actual : runs.observations) {
    if (settings.level == Level::Run) break;
    Observation common = expected;
    keep_common(actual.inputs_after, common.inputs_after);
    keep_common(common.inputs_after, actual.inputs_after);
    if (draws_alike && !has_own_measure(settings.comparison)) {
      unsteady = settle_unsteady(actual, common, reference, judge, [&](const auto& names) {
        return run_in_double(candidate, reference, settings.comparison, names);
      });
    }
    compare_observations(judge, actual, common);
  }
  if (runs.thrown) judge.add(*std::move(runs.thrown));
  for (Finding& finding : unsteady.hidden) judge.add(std::move(finding));
  Result result = judge.result();
  if (result.verdict == Verdict::Pass && !unsteady.names.empty()) {
    add_reason(result,
               "beyond the tolerance, as far as rounding explains: " + first_few(unsteady.names));
  }
  return result;
}

Result run_and_compare(const Subject& reference, const Subject& candidate, const Sample& sample,
                       const ParitySettings& settings) {
  const FilledMemory memory;
  std::string no_gradients;
  for (const Subject* side : {&reference, &candidate}) {
    if (settings.level == Level::Gradients && !abilities_of(*side).gradients) {
      no_gradients = side->name() + " has none";
    }
  }
  Execution execution(reference, sample,
                      {.seed = settings.seed,
                       .gradients = settings.level == Level::Gradients && no_gradients.empty(),
                       .numbers = true,
                       .names = &reference});
  const EagerRun expected = observe_reference(execution);
  Result result = judge_candidate(candidate, execution, expected.observation, settings);
  if (result.findings.empty() && !leaves_tensors(expected.observation)) return nothing_to_compare();
  note_no_gradients(result, settings, no_gradients.empty() ? expected.no_gradients : no_gradients);
  const size_t captured =
      execution.setup().gradients ? count_captured_leaves(expected.observation) : 0;
  if (captured > 0) {
    add_reason(result, absl::StrCat("the reference captures ", captured,
                                    " tensors that require grad, which have no name to compare "
                                    "their gradients by"));
  }
  return result;
}

}  // namespace

Result compare_models(const Subject& reference, const Subject& candidate, const Sample& sample,
                      const ParitySettings& settings) {
  Result result;
  with_usual_threads([&] { result = run_and_compare(reference, candidate, sample, settings); });
  return result;
}

}  // namespace cct
