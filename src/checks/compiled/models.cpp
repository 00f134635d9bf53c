#include "checks/compiled/models.h"

#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>

#include <algorithm>

#include "base/graph.h"
#include "checks/compiled/dynamo/dynamo.h"
#include "checks/compiled/observation.h"
#include "checks/compiled/saved_model.h"
#include "exec/filled_memory.h"

namespace cct {
namespace {

Compiler::Abilities abilities_of(const Subject& subject) {
  const auto* saved = dynamic_cast<const SavedModel*>(&subject);
  return saved != nullptr ? saved->abilities() : Compiler::Abilities{};
}

SubjectPtr optimized_form(const Subject& subject) {
  const auto* saved = dynamic_cast<const SavedModel*>(&subject);
  return saved != nullptr ? saved->optimized() : nullptr;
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
  dynamo()->uncompiled([&] { candidate.find_writes(); });
} catch (const std::exception&) {
  return;  // The candidate's own run tries again, and reports it.
}

// Other random numbers would excuse nearly any fault of a model with dropout.
Reruns with_the_same_draws(Reruns reruns) {
  reruns.again = [again = std::move(reruns.again)](uint64_t /*draw*/) { return again(0); };
  reruns.may_be_random = false;
  return reruns;
}

}  // namespace

Result compare_models(const Subject& reference, const Subject& candidate, const Sample& sample,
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

  const bool is_python = dynamic_cast<const PythonSubject*>(&candidate) != nullptr;
  std::vector<Observation> runs;
  std::optional<Finding> thrown;
  try {
    const SubjectPtr optimized = optimized_form(candidate);
    Execution other(optimized ? *optimized : candidate, sample, execution.setup());
    if (is_python && other.setup().gradients) find_writes_uncompiled(other);
    while (std::ssize(runs) <= abilities_of(candidate).warmup_runs) {
      runs.push_back(observe_candidate(other, execution, expected.observation));
    }
  } catch (const RunError& error) {
    thrown = candidate_threw("the candidate", error.phase(), error);
  }

  Reruns reruns = observed_reruns(execution);
  // A package computes in the dtypes that it was compiled for.
  if (!abilities_of(reference).gradients) reruns.precise = nullptr;
  if (is_python && !runs.empty() && runs[0].next_draw == expected.observation.next_draw) {
    reruns = with_the_same_draws(std::move(reruns));
  }
  Judge judge(settings.comparison, std::move(reruns));
  for (Observation& actual : runs) {
    Observation common = expected.observation;
    keep_common(actual.inputs_after, common.inputs_after);
    keep_common(common.inputs_after, actual.inputs_after);
    if (settings.level != Level::Run) compare_observations(judge, actual, common);
  }
  if (thrown) judge.add(*std::move(thrown));

  Result result = judge.result();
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

}  // namespace cct
