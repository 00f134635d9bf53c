#include <cct/stages.h>
#include <cct/verify.h>

#include "base/text.h"
#include "checks/compiled/compiled.h"
#include "checks/reference/compare_models.h"
#include "checks/saved/model_file.h"
#include "checks/saved/saved_model.h"
#include "checks/stages/pipeline.h"
#include "checks/stages/stages.h"
#include "subject/checks.h"
#include "subject/severity.h"
#include "subject/slots.h"

namespace cct {
namespace {

// A module that keeps its own dtype whatever its inputs' are, but for a run in double precision.
class InOwnDtype : public Subject {
 public:
  InOwnDtype(SubjectPtr module, c10::ScalarType dtype)
      : module_(std::move(module)), dtype_(dtype) {}

  std::string name() const override { return module_->name(); }

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return module_->instantiate(device, dtype == c10::kDouble ? dtype : dtype_);
  }

 private:
  SubjectPtr module_;
  c10::ScalarType dtype_;
};

// Names the result, and gives an exception from the reference the verdict `error`.
Result run_on(const Model& model, const Stack& inputs, const char* check,
              const std::function<Result(const Subject&, const Sample&)>& run) {
  const Subject& subject = *model.subject();
  const Sample sample =
      make_sample(subject, "", std::vector<Argument>(inputs.begin(), inputs.end()));
  Result result;
  try {
    result = run(subject, sample);
  } catch (const std::exception& error) {
    result = verdict_because(Verdict::Error, message_of(error));
  }
  // There is no other sample to conclude on.
  if (result.verdict == Verdict::Inconclusive) result.verdict = Verdict::Unchecked;
  result.name = result.op = subject.name();
  result.check = check;
  assign_severities(result);
  return result;
}

Result compare_with(const Subject& reference, const Model& candidate, const Sample& sample,
                    const ParitySettings& settings) {
  return compare_models(reference, *candidate.subject(), sample, settings);
}

Result compare_with(const Subject& reference, const Compiler& candidate, const Sample& sample,
                    const ParitySettings& settings) {
  return compare_compiled(reference, sample, candidate, settings);
}

template <class Candidate>
Result verify_at(Level level, const Model& reference, const Candidate& candidate,
                 const Stack& inputs, const VerifyOptions& options) {
  const ParitySettings settings{.comparison = options.comparison,
                                .level = level,
                                .needs_gradients = level == Level::Gradients,
                                .seed = options.seed};
  return run_on(reference, inputs, "compiled", [&](const Subject& subject, const Sample& sample) {
    return compare_with(subject, candidate, sample, settings);
  });
}

}  // namespace

Model::Model(SubjectPtr subject) : subject_(std::move(subject)) {
  TORCH_CHECK(subject_ != nullptr, "a model needs a subject, and this one is null");
}

Model::Model(SubjectPtr subject, const Tensors& parameters)
    : Model(parameters.empty()
                ? std::move(subject)
                : std::make_shared<InOwnDtype>(std::move(subject),
                                               main_dtype({.args = {c10::IValue(parameters)}}))) {}

Model::Model(const torch::jit::Module& module) : Model(script_subject(module, "script_module")) {}

Model load_model(const std::filesystem::path& path) { return load_model_file(path); }

Result verify(const Model& reference, const Model& candidate, const Stack& inputs,
              const VerifyOptions& options) {
  return verify_at(Level::Forward, reference, candidate, inputs, options);
}

Result verify(const Model& reference, const Compiler& candidate, const Stack& inputs,
              const VerifyOptions& options) {
  return verify_at(Level::Forward, reference, candidate, inputs, options);
}

Result verify_backward(const Model& reference, const Model& candidate, const Stack& inputs,
                       const VerifyOptions& options) {
  return verify_at(Level::Gradients, reference, candidate, inputs, options);
}

Result verify_backward(const Model& reference, const Compiler& candidate, const Stack& inputs,
                       const VerifyOptions& options) {
  return verify_at(Level::Gradients, reference, candidate, inputs, options);
}

Result verify_stages(const Model& model, const Stack& inputs, const StageOptions& options) {
  selected_stages(options);
  const ParitySettings settings{.comparison = options.comparison,
                                .level = options.gradients ? Level::Gradients : Level::Forward,
                                .seed = options.seed};
  return run_on(model, inputs, "stages", [&](const Subject& subject, const Sample& sample) {
    return compare_stages(subject, sample, options, settings);
  });
}

}  // namespace cct
