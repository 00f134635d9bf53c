#include "checks/compiled/compiled.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "base/torch_errors.h"
#include "checks/compiled/second_size.h"
#include "checks/reference/observation.h"
#include "checks/torchscript/graph.h"
#include "exec/breadcrumbs.h"
#include "exec/filled_memory.h"
#include "subject/checks.h"

namespace cct {
namespace {

// One compilation of one sample, held to eager.
class Compilation {
 public:
  Compilation(const Subject& subject, const Sample& sample, const Compiler& compiler,
              const ParitySettings& settings)
      : compiler_(&compiler),
        settings_(&settings),
        execution_(
            subject, sample,
            {.seed = settings.seed,
             .gradients = settings.level == Level::Gradients && compiler.abilities().gradients}),
        reference_(observe_reference(execution_)) {}

  Execution& execution() { return execution_; }

  Result run(bool try_second_size) {
    if (!leaves_tensors(reference_.observation)) return nothing_to_compare();
    Result result;
    try {
      result = compile_and_compare(try_second_size);
    } catch (const Unsupported& refusal) {
      return verdict_because(Verdict::NotApplicable,
                             absl::StrCat(compiler_->name(), " declines it: ", refusal.what()));
    }
    const bool forward_only = settings_->level == Level::Gradients && !abilities().gradients;
    note_no_gradients(result, *settings_,
                      forward_only ? compiler_->name() + " has none" : reference_.no_gradients);
    return result;
  }

 private:
  Compiler::Abilities abilities() const { return compiler_->abilities(); }

  Result compile_and_compare(bool try_second_size) {
    leave_breadcrumb("compile");
    Executable compiled;
    try {
      const c10::AutoGradMode grad_mode(true);
      compiled = compiler_->compile(eager_model(execution_));
    } catch (const Unsupported&) {
      throw;
    } catch (const std::exception& error) {
      return {.verdict = Verdict::Violation,
              .findings = {candidate_threw(compiler_->name(), "compile", error)}};
    }
    Result result =
        compare(compiled, execution_, reference_.observation, abilities().warmup_runs + 1);
    if (result.verdict != Verdict::Pass || !try_second_size || !abilities().dynamic_sizes) {
      return result;
    }
    const std::optional<SecondSize> second = find_second_size(execution_);
    if (!second) return result;
    result = compare(compiled, *second->execution, second->expected, 1);
    for (Finding& finding : result.findings) {
      finding.notes.push_back(
          {absl::StrCat("Only at a second size, after compiling for the first: ",
                        describe_sizes(*second->execution), ".")});
    }
    return result;
  }

  Result compare(const Executable& compiled, Execution& execution, const Observation& expected,
                 int runs) const {
    Judge judge(settings_->comparison, observed_reruns(execution));
    try {
      for (int run = 0; run < runs; ++run) {
        const Observation actual = observe(execution, [&](const Tensors& slots) {
          return named_outputs(execution, compiled(slots));
        });
        if (settings_->level != Level::Run) compare_observations(judge, actual, expected);
      }
    } catch (const RunError& error) {
      // A rewrite may come to an operator that LibTorch says it has no derivative for.
      if (std::string_view(error.phase()) == "backward" &&
          says(error.what(), TorchError::NoSuchDerivative) && judge.result().findings.empty()) {
        throw Unsupported(absl::StrCat("no such derivative: ", error.what()));
      }
      judge.add(candidate_threw(compiler_->name(), error.phase(), error));
    }
    return judge.result();
  }

  const Compiler* compiler_;
  const ParitySettings* settings_;
  Execution execution_;
  EagerRun reference_;
};

// Compiles each operator of a trace alone, on the inputs that it has in eager.
class Suspects : public GraphObserver {
 public:
  struct Culprit {
    GraphStep step{};
    std::vector<Finding> findings{};
  };

  Suspects(const Compiler& compiler, ParitySettings settings, const std::vector<Finding>& sought)
      : compiler_(&compiler), settings_(std::move(settings)), sought_(&sought) {
    // These go by the names of the whole model's tensors.
    settings_.comparison.tolerance_by_name.clear();
    settings_.comparison.waived.clear();
  }

  void before(const GraphStep& step, const Tensors& inputs, const Executable& alone) override {
    findings_.clear();
    if (std::ranges::all_of(*sought_, [this](const Finding& f) { return alike(f) != nullptr; }))
      return;
    const SubjectPtr subject = boxed_subject(step.op, [&](const Stack& args) {
      return Stack{c10::IValue(alone(tensors_of(flatten_outputs(args))))};
    });
    const Sample sample{.args = Stack(inputs.begin(), inputs.end())};
    findings_ = Compilation(*subject, sample, *compiler_, settings_).run(false).findings;
  }

  void after(const GraphStep& step, const Tensors& /*inputs*/, Tensors& /*outputs*/) override {
    if (!findings_.empty()) culprits_.push_back({step, std::move(findings_)});
  }

  // The first operator that fails as `finding` says, or else the first that fails at all.
  const Culprit* explain(const Finding& finding) const {
    const Culprit* culprit = alike(finding);
    return culprit != nullptr || culprits_.empty() ? culprit : &culprits_.front();
  }

 private:
  const Culprit* alike(const Finding& finding) const {
    const auto found = std::ranges::find_if(culprits_, [&](const Culprit& culprit) {
      return std::ranges::any_of(culprit.findings, [&](const Finding& own) {
        return own.rule == finding.rule && own.phase == finding.phase;
      });
    });
    return found == culprits_.end() ? nullptr : &*found;
  }

  const Compiler* compiler_;
  ParitySettings settings_;
  const std::vector<Finding>* sought_;
  std::vector<Finding> findings_;
  std::vector<Culprit> culprits_;
};

void name_culprits(std::vector<Finding>& findings, Execution& execution, const Compiler& compiler,
                   const ParitySettings& settings) {
  const c10::AutoGradMode grad_mode(true);
  Suspects suspects(compiler, settings, findings);
  NamedTrace traced;
  try {
    traced = trace_with_names(eager_model(execution), settings.explain);
    evaluate(traced.graph, named_slots(execution, eager_model(execution).inputs), suspects);
  } catch (const std::exception&) {
    return;  // The findings stand without a culprit.
  }
  for (Finding& finding : findings) {
    const Suspects::Culprit* culprit = suspects.explain(finding);
    if (culprit == nullptr) {
      finding.notes.push_back({"No operator fails when it is compiled alone."});
      continue;
    }
    finding.node = culprit->step.op;
    finding.notes.push_back(
        {absl::StrCat(culprit->step.text, " fails when it is compiled alone.")});
    finding.frames = source_of(traced, culprit->step);
  }
}

}  // namespace

Result compare_compiled(const Subject& subject, const Sample& sample, const Compiler& compiler,
                        const ParitySettings& settings) {
  const FilledMemory memory;
  Compilation compilation(subject, sample, compiler, settings);
  Result result = compilation.run(/*try_second_size=*/true);
  if (result.findings.empty()) return result;
  if (subject.schema() != nullptr) {
    for (Finding& finding : result.findings) finding.node = subject.schema()->name();
  } else if (compiler.abilities().quick && settings.explain) {
    name_culprits(result.findings, compilation.execution(), compiler, settings);
  }
  return result;
}

}  // namespace cct
