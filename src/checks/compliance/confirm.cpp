#include "checks/compliance/confirm.h"

#include <ATen/ATen.h>
#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/functorch/DynamicLayer.h>
#include <ATen/functorch/TensorWrapper.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "base/python.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/compliance/permutations.h"
#include "compare/judge.h"
#include "exec/breadcrumbs.h"
#include "exec/vmap.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct {
namespace {

namespace functorch = at::functorch;

// A real kind of subclass, standing in for the wrapper.
class Transform {
 public:
  virtual ~Transform() = default;

  // Called before the first step with a wrapped slot, or before the first of all if that step's
  // results are to be differentiated.
  virtual void begin(std::optional<functorch::TransformType> /*derivative*/) {}
  virtual at::Tensor put_on(const at::Tensor& tensor, bool is_wrapped) = 0;
  virtual at::Tensor take_off(const at::Tensor& tensor) = 0;
};

class Functionalization final : public Transform {
 public:
  at::Tensor put_on(const at::Tensor& tensor, bool is_wrapped) override {
    return is_wrapped ? at::functionalization::impl::to_functional_tensor(tensor) : tensor;
  }

  at::Tensor take_off(const at::Tensor& tensor) override {
    if (!at::functionalization::impl::isFunctionalTensor(tensor)) return tensor;
    at::functionalization::impl::sync(tensor);
    return at::functionalization::impl::from_functional_tensor(tensor);
  }
};

// A batch of two copies. Autograd runs below a batched tensor, where no formula would see it, so
// differentiating one takes functorch's own grad or jvp layer on top.
class Vmap final : public Transform {
 public:
  Vmap() = default;
  Vmap(const Vmap&) = delete;
  Vmap& operator=(const Vmap&) = delete;
  ~Vmap() override {
    if (derivative_level_) functorch::popDynamicLayerAndDeleteMetadata();
  }

  void begin(std::optional<functorch::TransformType> derivative) override {
    level_.emplace();
    if (!derivative) return;
    derivative_level_ = functorch::initAndPushDynamicLayer(*derivative, std::nullopt, std::nullopt,
                                                           /*prev_grad_mode=*/true,
                                                           /*prev_fwd_grad_mode=*/true);
  }

  at::Tensor put_on(const at::Tensor& tensor, bool is_wrapped) override {
    const at::Tensor result =
        is_wrapped && level_ ? level_->batch(stack_of_two(tensor, tensor, 0), 0) : tensor;
    return derivative_level_ ? functorch::makeTensorWrapper(result, *derivative_level_) : result;
  }

  at::Tensor take_off(const at::Tensor& tensor) override {
    const auto* wrapper = functorch::maybeGetTensorWrapper(tensor);
    return wrapper != nullptr ? take_off(wrapper->value()) : entry_of(tensor, 1);
  }

 private:
  std::optional<VmapLevel> level_;
  std::optional<int64_t> derivative_level_;
};

// Calls a user's composite kernel itself. vmap has no rule for the operator and would loop over the
// batch, which hides whatever the kernel does. Null for any other subject.
SubjectPtr composite_kernel_of(const Subject& subject) {
  const auto op = is_users(subject.name()) ? operator_of(subject) : std::nullopt;
  if (!op || !decomposes(*op)) return nullptr;
  return boxed_subject(subject.name(), [op](Stack args) {
    through_python(
        [&] { op->callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, args); });
    return args;
  });
}

// The results of every step under the transform.
std::vector<Tensors> run_under(std::unique_ptr<Transform> transform, const Baseline& plain,
                               std::string_view letters) {
  const SubjectPtr kernel = composite_kernel_of(plain.subject());
  Execution::Setup setup = plain.execution().setup();
  setup.names = &plain.subject();
  Execution execution(kernel ? *kernel : plain.subject(), plain.sample(), setup);
  if (!kernel) execution.find_writes();
  const auto experiment = make_experiment(plain.kind(), execution);
  const std::vector<Step>& steps = plain.steps();
  std::vector<Tensors> inputs;
  for (size_t step = 0; step < steps.size(); ++step) {
    experiment->plan(step);
    experiment->run(step, copy_slots(steps[step].slots));
    inputs.push_back(copy_slots(steps[step].slots));
  }

  std::optional<functorch::TransformType> derivative;
  if (letters.find(kWrapped) < letters.size() - steps.back().slots.size()) {
    derivative = functorch::TransformType::Grad;
  }
  if (plain.kind() == ExperimentKind::ForwardAd) derivative = functorch::TransformType::Jvp;

  std::vector<Tensors> results;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (step == (derivative ? 0 : steps.size() - 1)) transform->begin(derivative);
    for (at::Tensor& tensor : inputs[step]) {
      tensor = transform->put_on(tensor, letters.front() == kWrapped);
      letters.remove_prefix(1);
    }
    execution.rewind();
    results.push_back(experiment->run(step, inputs[step]));
    for (at::Tensor& result : results.back()) {
      if (result.defined()) result = transform->take_off(result);
    }
  }
  return results;
}

std::string outcome_under(std::unique_ptr<Transform> transform, const Baseline& plain,
                          const Permutation& permutation) {
  if (permutation == kModeRun) return "could not be tried: it does not wrap what factories make";
  std::vector<Tensors> results;
  try {
    results = run_under(std::move(transform), plain, permutation);
  } catch (const std::exception& error) {
    const std::string message = message_of(error);
    return absl::StrCat(
        says(message, TorchError::GapOfTransform) ? "could not be tried: " : "breaks: ", message);
  }
  // Batched kernels round in their own way.
  Judge judge({}, plain.reruns(), Sides::SameKernels);
  for (size_t step = 0; step < results.size(); ++step) {
    if (results[step].size() != plain.results(step).size()) return "breaks: it has other outputs";
    for (size_t i = 0; i < results[step].size(); ++i) {
      if (const auto mismatch =
              judge.difference(std::to_string(i), results[step][i], plain.results(step)[i], step)) {
        return absl::StrCat("breaks: a result of ", plain.steps()[step].phase, " ",
                            mismatch->description);
      }
    }
  }
  return "works";
}

}  // namespace

void confirm(Finding& finding, const Baseline& plain) {
  const Permutation& permutation = finding.examples.front();
  leave_breadcrumb("confirming with vmap", permutation);
  finding.notes.push_back(
      {"Under vmap it " + outcome_under(std::make_unique<Vmap>(), plain, permutation)});
  leave_breadcrumb("confirming with functionalization", permutation);
  finding.notes.push_back(
      {"Under functionalization it " +
       outcome_under(std::make_unique<Functionalization>(), plain, permutation)});
}

}  // namespace cct
