#include "checks/dynamo/torch_compile.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "checks/compiled/compiled.h"
#include "checks/dynamo/diagnosis.h"
#include "checks/reference/compare_models.h"
#include "checks/reference/observation.h"
#include "exec/breadcrumbs.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/forwarding.h"
#include "subject/operators.h"

namespace cct {
namespace {

using enum Reach::Stage;

// What torch.compile has made of a transcript already, so that each round does not compile it anew.
class Precompiled : public Compiler {
 public:
  explicit Precompiled(Executable executable) : executable_(std::move(executable)) {}

  std::string name() const override { return "torch.compile"; }
  Executable compile(const EagerModel& /*model*/) const override { return executable_; }

 private:
  Executable executable_;
};

// Those to verify. A backend that is only the first of them has no others.
std::vector<Reach::Stage> chosen_stages(const std::string& backend,
                                        const DynamoSettings& settings) {
  std::vector<Reach::Stage> chosen;
  for (const Reach::Stage stage : {Dynamo, AotAutograd, Backend}) {
    const std::string name = stage_name(stage, backend);
    const bool is_repeat = stage != Backend && name == stage_name(Backend, backend);
    if (!is_repeat && (settings.stages.empty() || settings.stages.contains(name))) {
      chosen.push_back(stage);
    }
  }
  return chosen;
}

Finding wrong_node(const FxNode& node, const Finding& symptom) {
  return {.rule = kWrongNode,
          .message = absl::StrCat(symptom.phase == "backward" ? "The backward of " : "", node.text,
                                  " is the first node to go wrong: ", symptom.message),
          .at = symptom.at,
          .phase = symptom.phase,
          .node = node.op,
          .frames = node.frames,
          .notes = symptom.notes,
          .fix = symptom.fix};
}

std::string advice_for_stage(const std::string& stage, const FxNode* node, const Finding& finding) {
  if (stage == "dynamo") {
    return advice("compiled/dynamo");
  }
  if (node == nullptr) return "";
  if (absl::StrContains(node->op, "::") && is_users(node->op)) {
    return advice("compiled/operator", node->op);
  }
  return advice("compiled/node",
                absl::StrCat(stage, " compiles ",
                             finding.phase == "backward" ? "the backward of " : "", node->op));
}

// A report shows one finding for a node, so that one names the others.
void name_the_others(std::vector<Finding>& findings) {
  std::set<std::pair<std::string, std::string>> seen;
  for (Finding& first : findings) {
    if (first.node.empty() || !seen.emplace(first.rule, first.node).second) continue;
    std::vector<std::string> others;
    for (const Finding& other : findings) {
      if (&other != &first && other.rule == first.rule && other.node == first.node) {
        others.push_back(other.at);
      }
    }
    if (others.empty()) continue;
    first.notes.push_back({"The same goes for " + join_as_prose(others) + "."});
  }
}

// Gives each finding of the run that went as far as `last` its stage and its node.
Result locate(Diagnosis& diagnosis, Reach::Stage last, const DynamoSettings& settings) {
  const Diagnosis::Outcome& outcome = diagnosis.run({last});
  const std::string& backend = outcome.captured.backend;
  Result result = outcome.result;
  std::vector<Finding> wrong_nodes;
  std::set<std::string> named;
  for (Finding& finding : result.findings) {
    if (outcome.round > 0) finding.notes.push_back({diagnosis.round(outcome.round).note});
    if (!settings.parity.explain && !settings.by_stage) continue;
    const std::vector<Reach::Stage> stages = chosen_stages(backend, settings);
    const auto first = std::ranges::find_if(stages, [&](Reach::Stage stage) {
      return stage == last || diagnosis.shows({stage}, finding);
    });
    const Reach::Stage stage = first == stages.end() ? last : *first;
    const std::string name = stage_name(stage, backend);
    const FxNode* node = settings.finds_nodes && settings.parity.explain && name != "dynamo"
                             ? diagnosis.node_behind(stage, finding)
                             : nullptr;
    if (node != nullptr) {
      finding.node = node->op;
      finding.frames = node->frames;
    }
    finding.fix = advice_for_stage(name, node, finding);
    if (!settings.by_stage) {
      finding.notes.push_back({absl::StrCat("The first stage to go wrong is ", name,
                                            node == nullptr ? "" : ", at " + node->text, ".")});
      continue;
    }
    if (node != nullptr && named.insert(node->text).second) {
      wrong_nodes.push_back(wrong_node(*node, finding));
      wrong_nodes.back().phase = name;
    }
    finding.phase = name;
  }
  name_the_others(result.findings);
  result.findings.insert(result.findings.begin(), wrong_nodes.begin(), wrong_nodes.end());
  return result;
}

bool fails_uncompiled(Diagnosis& diagnosis, const Diagnosis::Outcome& outcome) {
  return outcome.result.verdict == Verdict::Violation &&
         diagnosis.run({Nothing}).result.verdict == Verdict::Violation;
}

Diagnosis::Compare comparison_under(const Compiling& compiling, Execution& execution,
                                    const ParitySettings& settings) {
  const Subject& subject = execution.subject();
  if (const auto* written = subject_as<PythonSubject>(subject)) {
    return [&settings, reference = written->side(std::nullopt),
            candidate = written->side(compiling)](const Sample& sample) {
      return compare_models(*reference, *candidate, sample, settings);
    };
  }
  const auto compiler =
      std::make_shared<Precompiled>(dynamo()->compile(transcribe(execution), compiling));
  return [&settings, &subject, compiler](const Sample& sample) {
    return compare_compiled(subject, sample, *compiler, settings);
  };
}

Result compile_once(Execution& execution, bool dynamic, const DynamoSettings& settings) {
  leave_breadcrumb("compile");
  Diagnosis diagnosis(comparison_under({settings.backend, dynamic}, execution, settings.parity),
                      execution.sample(),
                      [&] { return later_rounds(execution, /*resize=*/dynamic); });
  const Reach::Stage last = chosen_stages(settings.backend, settings).back();
  const Diagnosis::Outcome& outcome = diagnosis.run({last});
  if (fails_uncompiled(diagnosis, outcome)) {
    throw Unsupported("it is more than the operators that it calls, as with an autograd Function");
  }
  if (outcome.result.verdict == Verdict::Pass && outcome.captured.backend.empty()) {
    throw Unsupported("Dynamo captured no graph");
  }
  return locate(diagnosis, last, settings);
}

}  // namespace

std::vector<std::string> stages_of(const std::string& backend) {
  return names_of(chosen_stages(backend, {}),
                  [&](Reach::Stage stage) { return stage_name(stage, backend); });
}

Result compare_torch_compiled(const Subject& subject, const Sample& sample,
                              const DynamoSettings& settings) try {
  Execution execution(
      subject, sample,
      {.seed = settings.parity.seed, .gradients = settings.parity.level == Level::Gradients});
  observe_reference(execution);
  Result overall;
  for (size_t i = 0; i < settings.dynamic.size(); ++i) {
    Result result = compile_once(execution, settings.dynamic[i], settings);
    if (i > 0 && result.verdict == Verdict::NotApplicable) {
      add_reason(overall, "with dynamic sizes, " + result.reason);
      continue;
    }
    for (Finding& finding : result.findings) {
      if (i > 0) finding.notes.push_back({"Only with dynamic sizes."});
    }
    if (result.verdict == Verdict::Violation || result.verdict == Verdict::NotApplicable) {
      return result;
    }
    if (overall.verdict == Verdict::Pass) overall = std::move(result);
  }
  return overall;
} catch (const Unsupported& refusal) {
  return verdict_because(Verdict::NotApplicable,
                         absl::StrCat("torch.compile declines it: ", refusal.what()));
}

Result compare_python_models(const Subject& reference, const Subject& candidate,
                             const Sample& sample, const DynamoSettings& settings) {
  const auto compare = [&](const Sample& round) {
    if (round.origin == nullptr)
      return compare_models(reference, candidate, round, settings.parity);
    // A compiler's sums are in another order, which extreme values make a gradient show.
    ParitySettings forward = settings.parity;
    forward.comparison.waived = {"*"};
    try {
      return compare_models(reference, candidate, round, forward);
    } catch (const RunError&) {
      return Result{};  // The reference does not take those values.
    }
  };
  Diagnosis diagnosis(compare, sample, [&] {
    Execution execution(
        reference, sample,
        {.seed = settings.parity.seed, .gradients = settings.parity.level == Level::Gradients});
    observe_reference(execution);
    std::vector<Round> rounds;
    if (settings.parity.searches) rounds = rounds_on_other_values(sample, settings.parity.seed);
    std::ranges::move(later_rounds(execution, /*resize=*/true), std::back_inserter(rounds));
    return rounds;
  });
  const Diagnosis::Outcome& outcome = diagnosis.run({});
  const bool has_thrown = std::ranges::any_of(outcome.result.findings, is_exception);
  if (outcome.captured.backend.empty() && !has_thrown) return outcome.result;
  if (!fails_uncompiled(diagnosis, outcome)) return locate(diagnosis, Backend, settings);
  // The candidate itself differs. If only at another size, it never claimed to take that.
  Result result = outcome.round == 0 ? outcome.result : outcome.first;
  for (Finding& finding : result.findings) {
    if (is_exception(finding)) finding.rule = kCandidateThrows;
  }
  return result;
}

}  // namespace cct
