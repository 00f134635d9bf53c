// The `device` check: one training step on the CPU against the same on --device.
#include "exec/device.h"

#include <absl/strings/str_cat.h>
#include <cct/check.h>

#include <algorithm>

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/device/culprit.h"
#include "checks/device/training_step.h"
#include "compare/flags.h"
#include "compare/judge.h"
#include "exec/filled_memory.h"
#include "exec/full_precision.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/rule_book.h"
#include "subject/settings.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr const char* kThrowsOnDevice = "throws_on_device";
constexpr const char* kWrongDevice = "wrong_device";

Steps steps_of(DeviceRun run) {
  Steps steps;
  for (DeviceStep& step : run.steps) steps.push_back(std::move(step.tensors));
  return steps;
}

class DeviceComparison {
 public:
  DeviceComparison(const Subject& subject, const Sample& sample, const Options& options)
      : subject_(&subject),
        sample_(&sample),
        explain_(options.explain),
        comparison_(comparison_from(options)),
        device_(chosen_device(options)),
        reference_{{.device = host(), .seed = options.seed}},
        on_device_{{.device = device_, .seed = options.seed}} {}

  Result run() && {
    const FullPrecision precision;
    const FilledMemory memory;
    open_device(device_);
    DeviceRun expected = run_training_step(*subject_, *sample_, reference_);
    if (expected.steps.empty() && says(*expected.failure, TorchError::NoSuchDerivative)) {
      reference_.setup.gradients = on_device_.setup.gradients = false;
      DeviceRun forward = run_training_step(*subject_, *sample_, reference_);
      expected.steps = std::move(forward.steps);
      expected.failed_phase = "backward";
    }
    if (expected.steps.empty()) {
      return verdict_because(Verdict::Error, "the run on the CPU throws: " + *expected.failure);
    }

    on_device_.most_steps = expected.failure ? expected.steps.size() : SIZE_MAX;
    const DeviceRun actual = run_training_step(*subject_, *sample_, on_device_);
    compare(actual, expected);
    if (actual.stray) add_stray(*actual.stray);
    if (actual.failure) add_failure(actual);
    if (explain_ && !result_.findings.empty()) explain(actual);
    return conclude(expected);
  }

 private:
  void compare(const DeviceRun& actual, const DeviceRun& expected) {
    const auto rerun = [&](Execution::Setup setup) {
      return steps_of(run_training_step(*subject_, *sample_, {std::move(setup)}));
    };
    Judge judge(comparison_, {.reference = run_again(reference_.setup, rerun),
                              .may_be_random = subject_->may_be_random(),
                              .drew_random_numbers = expected.drew_random_numbers});
    // A side that stopped with no exception had nothing to differentiate: its gradients are absent.
    const size_t count =
        actual.failure ? actual.steps.size() : std::max(actual.steps.size(), expected.steps.size());
    const DeviceStep absent;
    for (size_t i = 0; i < count; ++i) {
      const DeviceStep& found = i < actual.steps.size() ? actual.steps[i] : absent;
      const DeviceStep& wanted = i < expected.steps.size() ? expected.steps[i] : absent;
      judge.compare(found.tensors, wanted.tensors, std::max(found.phase, wanted.phase), i);
      Result judged = judge.result();
      if (result_.reason.empty()) result_.reason = judged.reason;
      result_.resolution = judged.resolution;
      for (Finding& finding : judged.findings) add(std::move(finding), i);
    }
  }

  // The backwards repeat each other's findings.
  void add(Finding finding, size_t step) {
    const auto is_same = [&](const Finding& other) {
      return other.at == finding.at && other.phase == finding.phase && other.rule == finding.rule;
    };
    if (std::ranges::any_of(result_.findings, is_same)) return;
    result_.findings.push_back(std::move(finding));
    steps_.push_back(step);
  }

  void add_stray(const NamedTensor& output) {
    add({.rule = kWrongDevice,
         .message = absl::StrCat(output.name, " is on ", output.tensor.device().str(),
                                 ", and the inputs are on ", device_.str(), "."),
         .at = output.name,
         .phase = "forward"},
        0);
  }

  void add_failure(const DeviceRun& actual) {
    add({.rule = kThrowsOnDevice,
         .message = absl::StrCat("Only on ", device_.str(), ", ", actual.failed_phase,
                                 " throws: ", *actual.failure),
         .at = actual.failed_phase,
         .phase = actual.failed_phase},
        actual.steps.size());
  }

  // Some of the CPU's own kernels take their inputs to be contiguous.
  bool agrees_with_contiguous_run(const DeviceRun& actual) const {
    Sample contiguous = *sample_;
    bool changed = false;
    contiguous.args = map_tensors(sample_->args, [&](const at::Tensor& tensor) {
      if (tensor.layout() != at::kStrided || tensor.is_contiguous()) return tensor;
      changed = true;
      return tensor.detach().contiguous().requires_grad_(tensor.requires_grad());
    });
    if (!changed) return false;
    const DeviceRun expected = run_training_step(*subject_, contiguous, reference_);
    Judge judge(comparison_);
    for (size_t i = 0; i < std::min(actual.steps.size(), expected.steps.size()); ++i) {
      judge.compare(actual.steps[i].tensors, expected.steps[i].tensors, actual.steps[i].phase);
    }
    return !expected.steps.empty() && judge.result().verdict == Verdict::Pass;
  }

  void explain(const DeviceRun& actual) {
    const bool suspect_cpu = agrees_with_contiguous_run(actual);
    const Culprits culprits =
        find_culprits(*subject_, *sample_, on_device_, comparison_, actual.failure.value_or(""));
    const std::string device = device_.str();
    for (size_t i = 0; i < result_.findings.size(); ++i) {
      Finding& finding = result_.findings[i];
      if (suspect_cpu && finding.rule != kThrowsOnDevice && finding.rule != kWrongDevice) {
        finding.fix = advice("device/cpu", device);
        continue;
      }
      // A wrong result may be what a later call trips over.
      const bool is_throw = finding.rule == kThrowsOnDevice && !culprits.differs;
      const std::optional<Culprit>& culprit = is_throw ? culprits.throws : culprits.differs;
      if (!culprit || culprit->step > steps_[i]) {
        finding.fix = advice("device/between_calls", device);
        continue;
      }
      finding.node = culprit->op;
      finding.frames = culprit->frames;
      finding.notes.push_back(
          {.text = absl::StrCat(
               "The first call whose result differs from the CPU's, given the same inputs: ",
               culprit->description, ".")});
      finding.fix = advice("device/call", culprit->op + " on " + device);
    }
  }

  Result conclude(const DeviceRun& expected) {
    if (!result_.findings.empty()) {
      return {.verdict = Verdict::Violation, .findings = std::move(result_.findings)};
    }
    if (!result_.reason.empty()) return verdict_because(Verdict::Inconclusive, result_.reason);
    if (!expected.failure) return {.resolution = result_.resolution};
    // Whether a derivative is missing or broken on the CPU, it is no fault of the device.
    return verdict_because(
        Verdict::Pass,
        absl::StrCat(expected.failed_phase,
                     " was not compared, since it throws on the CPU: ", *expected.failure));
  }

  const Subject* subject_;
  const Sample* sample_;
  bool explain_;
  Comparison comparison_;
  c10::Device device_;
  DeviceRunOptions reference_;
  DeviceRunOptions on_device_;
  Result result_;              // Its reason is the first doubt.
  std::vector<size_t> steps_;  // The step of each finding.
};

// The group "all" takes this check in, whether or not the user has a device in mind.
bool has_no_device(const Options& options) {
  return setting(options, "device").empty() && contains(options.checks, kAllGroup) &&
         !contains(options.checks, "device");
}

class DeviceCheck : public Check {
 public:
  std::string name() const override { return "device"; }
  bool always_applies(const Options& options) const override { return !has_no_device(options); }

  std::vector<Flag> flags() const override {
    std::vector<Flag> flags = comparison_flags();
    flags.push_back(device_flag());
    return flags;
  }

  std::vector<Rule> rules() const override {
    return documented_rules({kThrowsOnDevice, kWrongDevice}, comparison_rules());
  }

  void validate(const Options& options) const override {
    comparison_from(options);
    if (!has_no_device(options)) chosen_device(options);
  }

  Result run(const Subject& subject, const Sample& sample, const Options& options) const override {
    if (has_no_device(options))
      return verdict_because(Verdict::NotApplicable, "no device is named");
    return DeviceComparison(subject, sample, options).run();
  }
};

[[maybe_unused]] const bool kRegistered = register_check(std::make_unique<DeviceCheck>());

}  // namespace
}  // namespace cct
