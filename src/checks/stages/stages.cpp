#include "checks/stages/stages.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <utility>

#include "base/dtypes.h"
#include "base/text.h"
#include "checks/stages/divergence.h"
#include "checks/stages/pipeline.h"
#include "exec/breadcrumbs.h"
#include "exec/filled_memory.h"
#include "subject/checks.h"

namespace cct {
namespace {

NamedTrace trace_eager(Execution& execution, bool with_sources) {
  const c10::AutoGradMode grad_mode(true);
  return trace_with_names(eager_model(execution), with_sources);
}

// Everything that a stage may be compared on, for the judge.
NamedTensors all_goldens(Execution& execution) {
  return record_graph(execution, trace_eager(execution, /*with_sources=*/false).graph).named();
}

std::string file_stem(const Subject& subject, const Sample& sample) {
  std::string stem = absl::StrCat(subject.name(), ".", sample.name, sample.name.empty() ? "" : ".",
                                  dtype_name(main_dtype(sample)));
  std::ranges::replace_if(
      stem, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '+' && c != '-'; },
      '_');
  return stem;
}

// Takes one sample's graph through the pipeline.
class StageRun {
 public:
  StageRun(const Subject& subject, const Sample& sample, const StageOptions& options,
           const ParitySettings& settings)
      : options_(&options),
        settings_(&settings),
        pending_(selected_stages(options)),
        execution_(subject, sample,
                   {.seed = settings.seed, .gradients = settings.level == Level::Gradients}),
        reference_(observe_reference(execution_)) {}

  Result run() {
    if (!leaves_tensors(reference_.observation)) return nothing_to_compare();
    try {
      traced_ = trace_eager(execution_, settings_->explain);
    } catch (const Unsupported& refusal) {
      return verdict_because(Verdict::NotApplicable, refusal.what());
    }
    bool going = run_stage({.name = kTraceStage});
    for (const Stage& stage : options_->pipeline) {
      if (!going || pending_.empty()) break;
      going = run_stage(stage);
    }
    if (!pending_.empty()) add_reason(result_, "not reached: " + absl::StrJoin(pending_, ", "));
    note_no_gradients(result_, *settings_, reference_.no_gradients);
    if (result_.findings.empty()) return result_;
    result_.verdict = Verdict::Violation;
    if (!result_.reason.empty()) add_reason(result_, std::exchange(result_.reason, ""));
    return result_;
  }

  void save(const std::filesystem::path& directory) const {
    std::filesystem::create_directories(directory);
    const std::string stem = file_stem(execution_.subject(), execution_.sample());
    const auto write = [&](std::string_view what, NamedTensors tensors) {
      std::erase_if(tensors, [](const NamedTensor& item) { return !item.tensor.defined(); });
      save_tensors(directory / absl::StrCat(stem, ".", what, ".pt"), tensors);
    };
    if (!goldens_to_save_.empty()) write("goldens", goldens_to_save_);
    for (const auto& [stage, tensors] : mismatches_to_save_) write(stage, tensors);
  }

 private:
  bool by_operator() const { return options_->intermediates && settings_->level != Level::Run; }

  // Returns whether to go on.
  bool run_stage(const Stage& stage) {
    const bool selected = pending_.erase(stage.name) > 0;
    const size_t found_before = result_.findings.size();
    if (!stage.gradients) stop_differentiating(stage.name);
    bool passed = false;
    try {
      apply(stage);
      passed = true;
      if (selected) verify(stage.name);
    } catch (const std::exception& error) {
      result_.findings.push_back(thrown(stage.name, error, passed));
      return false;
    }
    if (result_.findings.size() > found_before && !unverified_.empty()) {
      result_.findings[found_before].notes.push_back({absl::StrCat(
          "Not verified, and so as likely to be the cause: ", absl::StrJoin(unverified_, ", "),
          ".")});
    }
    if (selected) {
      unverified_.clear();
    } else {
      unverified_.push_back(stage.name);
    }
    if (!options_->stop_at_first || result_.findings.empty()) return true;
    result_.findings.resize(1);
    return false;
  }

  void stop_differentiating(const std::string& stage) {
    if (!reference_.observation.gradients.empty()) {
      add_reason(result_, absl::StrCat("forward only from ", stage, " on"));
    }
    execution_.drop_gradients();
    reference_.observation.gradients.clear();
  }

  void apply(const Stage& stage) {
    leave_breadcrumb(stage.name);
    if (stage.pass) {
      specialize_types(traced_.graph, eager_model(execution_).inputs);
      stage.pass(traced_.graph);
      TORCH_CHECK(traced_.graph != nullptr, "the pass left no graph");
      return;
    }
    if (by_operator()) previous_ = golden_ = record_graph(execution_, traced_.graph);
    NamedTensors goldens = reference_.observation.all();
    for (NamedTensor& value : golden_.named()) {
      if (!find_tensor(goldens, value.name).defined()) goldens.push_back(std::move(value));
    }
    goldens_to_save_ = std::move(goldens);
  }

  Finding thrown(const std::string& stage, const std::exception& error, bool passed) {
    Finding finding = candidate_threw("the stage " + stage, stage, error);
    if (const std::optional<GraphStep> step =
            passed ? throwing_step(execution_, traced_.graph) : std::nullopt) {
      finding.node = step->op;
      finding.notes.push_back({absl::StrCat("It throws at ", step->text, ".")});
    }
    return finding;
  }

  void verify(const std::string& stage) {
    const Observation& expected = reference_.observation;
    const Observation actual = observe(execution_, [&](const Tensors& slots) {
      return named_outputs(execution_, interpret(traced_.graph, slots));
    });
    if (settings_->level == Level::Run) return;
    NamedTensors mismatches;
    if (by_operator() && stage != kTraceStage) verify_nodes(stage, mismatches);

    Judge judge(settings_->comparison, observed_reruns(execution_));
    compare_observations(judge, actual, expected);
    Result outcome = judge.result();
    if (outcome.verdict == Verdict::Inconclusive && result_.verdict == Verdict::Pass) {
      result_.verdict = Verdict::Inconclusive;
      add_reason(result_, absl::StrCat("after ", stage, ", ", outcome.reason));
    }
    for (Finding& finding : outcome.findings) {
      const NamedTensor mismatch{finding.at, find_tensor(actual.all(), finding.at)};
      if (add(std::move(finding), stage)) mismatches.push_back(mismatch);
    }
    if (!mismatches.empty()) mismatches_to_save_.emplace_back(stage, std::move(mismatches));
  }

  void verify_nodes(const std::string& stage, NamedTensors& mismatches) {
    GraphValues actual = record_graph(execution_, traced_.graph);
    const std::vector<std::string> removed = removed_values(golden_, previous_, actual);
    if (!removed.empty()) {
      add_reason(result_, absl::StrCat(stage, " removed ", absl::StrJoin(removed, ", ")));
    }

    Judge judge(settings_->comparison, observed_reruns(execution_, all_goldens));
    const std::vector<Divergence> divergences =
        find_divergences(execution_, traced_.graph, actual, golden_, judge);
    previous_ = std::move(actual);
    std::optional<size_t> latest;
    for (const Divergence& divergence : divergences) {
      if (!divergence.culprits.empty()) {
        if (!add(wrong_node(divergence), stage)) continue;
        latest = result_.findings.size() - 1;
      } else if (latest) {
        result_.findings[*latest].notes.push_back({absl::StrCat(
            divergence.name, " only inherits an error: it ", divergence.description, ".")});
      }
      if (latest) mismatches.push_back({divergence.name, divergence.tensor});
    }
  }

  Finding wrong_node(const Divergence& divergence) const {
    const GraphStep& step = divergence.culprits.front();
    const GraphStep* original = golden_.producer(divergence.name);
    std::vector<std::string> texts;
    texts.reserve(divergence.culprits.size());
    for (const GraphStep& culprit : divergence.culprits) texts.push_back(culprit.text);
    Finding finding{.rule = kWrongNode,
                    .message = absl::StrCat(original == nullptr ? "The backward of " : "",
                                            absl::StrJoin(texts, " or of "),
                                            " is wrong on golden inputs: ", divergence.name, " ",
                                            divergence.description, "."),
                    .at = divergence.name,
                    .node = step.op,
                    .frames = source_of(traced_, original != nullptr ? *original : step)};
    if (original != nullptr && original->text != step.text) {
      finding.notes.push_back({absl::StrCat("In the trace: ", original->text, ".")});
    }
    if (!step.inputs.empty()) finding.notes.push_back({describe_inputs(step)});
    return finding;
  }

  std::string describe_inputs(const GraphStep& step) const {
    std::vector<std::string> inputs;
    for (const std::string& name : step.inputs) {
      const auto slot = std::ranges::find(execution_.slots(), name, &Slot::name);
      const at::Tensor tensor =
          slot != execution_.slots().end() ? slot->tensor : previous_.find(name);
      inputs.push_back(tensor.defined() ? c10::str(name, " (", dtype_name(tensor.scalar_type()),
                                                   " ", tensor.sizes(), ")")
                                        : name);
    }
    return absl::StrCat("It reads ", join_as_prose(inputs), ".");
  }

  // A mismatch lasts through the later stages, and is reported at its first.
  bool add(Finding finding, const std::string& stage) {
    if (std::ranges::any_of(result_.findings, [&](const Finding& earlier) {
          return earlier.rule == finding.rule && earlier.at == finding.at;
        })) {
      return false;
    }
    finding.phase = stage;
    result_.findings.push_back(std::move(finding));
    return true;
  }

  const StageOptions* options_;
  const ParitySettings* settings_;
  std::set<std::string> pending_;
  std::vector<std::string> unverified_;  // The stages since the last one that was verified.
  Execution execution_;
  EagerRun reference_;
  NamedTrace traced_;
  GraphValues golden_;
  GraphValues previous_;
  NamedTensors goldens_to_save_;
  std::vector<std::pair<std::string, NamedTensors>> mismatches_to_save_;
  Result result_;
};

}  // namespace

Result compare_stages(const Subject& subject, const Sample& sample, const StageOptions& options,
                      const ParitySettings& settings) {
  const FilledMemory memory;
  StageRun run(subject, sample, options, settings);
  Result result = run.run();
  if (!options.save_to.empty()) run.save(options.save_to);
  return result;
}

}  // namespace cct
