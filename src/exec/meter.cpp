#include "exec/meter.h"

#include <absl/cleanup/cleanup.h>

#include "intercept/arguments.h"
#include "intercept/registration.h"
#include "subject/forwarding.h"
#include "subject/operators.h"
#include "subject/slots.h"
#include "subject/vast_memory.h"

namespace cct {
namespace {

constexpr double kWorkOfACall = 0.04;
constexpr double kElementsInOneWork = 50'000;
constexpr double kWorkOfAnInterpretedAccess = 4;  // With the arithmetic around it.

constexpr double kProductsInOneWork = 500'000;
// A call of a subject brings its copies, and in a comparison their perturbation and their weighing.
constexpr double kWorkOfARun = 2;
constexpr double kElementsOfARunInOneWork = 4000;

// The few kinds of operator whose time is not that of their tensors' sizes.
double products_in(const c10::FunctionSchema& schema, std::span<const c10::IValue> arguments) {
  const std::string& name = schema.name();
  const bool is_attention = name.find("attention") != std::string::npos;
  if (!is_attention && !name.ends_with("mm")) return 0;
  Tensors matrices;
  any_tensor(arguments, [&](const at::Tensor& tensor) {
    if (is_dense(tensor) && tensor.dim() > 1) matrices.push_back(tensor);
    return false;
  });
  if (matrices.size() < 2 || is_users(name)) return 0;
  const auto& [left, right] = is_attention ? std::tie(matrices[0], matrices[1])
                                           : std::tie(matrices.end()[-2], matrices.back());
  return static_cast<double>(left.numel()) *
         static_cast<double>(right.size(is_attention ? -2 : -1)) * (is_attention ? 8 : 1);
}

double work_of_a_run(const Stack& values) {
  double work = kWorkOfARun;
  for (const auto& [name, tensor] : flatten_outputs(values)) {
    if (is_dense(tensor) && !is_vast(tensor))
      work += static_cast<double>(tensor.numel()) / kElementsOfARunInOneWork;
  }
  return work;
}

}  // namespace

class Meter::Limited final : public AlteredSubject {
 public:
  Limited(SubjectPtr subject, Meter& meter, double most_work)
      : AlteredSubject(std::move(subject)), meter_(&meter), most_work_(most_work) {}

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return std::make_unique<Metered>(inner_->instantiate(device, dtype), *this);
  }

 private:
  struct Metered final : ForwardingInstance {
    Metered(std::unique_ptr<Instance> inner, const Limited& its_subject)
        : ForwardingInstance(std::move(inner)), subject(&its_subject) {}

    Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
      Meter& meter = *subject->meter_;
      meter.work_ += work_of_a_run(args) + work_of_a_run(Stack(state.begin(), state.end()));
      meter.limit_ = meter.work_ + subject->most_work_;
      const absl::Cleanup conclude = [&meter, start = meter.work_] {
        meter.limit_ = INFINITY;
        meter.work_of_a_call_ = std::max(meter.work_of_a_call_, meter.work_ - start);
      };
      return inner_->call(std::move(args), state);
    }

    const Limited* subject;
  };

  Meter* meter_;
  double most_work_;
};

Meter::Meter()
    : triton_({.on_access =
                   [this](uintptr_t /*stored_at*/) {
                     saw_interpreter_ = true;
                     add(kWorkOfAnInterpretedAccess);
                   },
               .on_autotune = [this](int64_t count) { configs_ = std::max(configs_, count); }}) {}

SubjectPtr Meter::limited(SubjectPtr subject, double most_work) {
  return std::make_shared<Limited>(std::move(subject), *this, most_work);
}

void Meter::on_call(const c10::OperatorHandle& op, Stack& stack,
                    c10::function_ref<void()> proceed) {
  // What PyTorch's own kernel calls in turn is part of its time.
  if (is_in_pytorchs_kernel_) return proceed();
  const std::string& name = op.schema().name();
  // torch.tensor hides its own memory from every mode.
  const bool is_hidden = c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::Python);
  if (std::isfinite(limit_) && !is_in_pytorchs_composite_ && !is_hidden)
    saw_kernel_ = saw_kernel_ || (is_users(name) && !decomposes(op)) || only_allocates(name);
  if (decomposes(op)) {
    const absl::Cleanup leave = [this, outer = is_in_pytorchs_composite_] {
      is_in_pytorchs_composite_ = outer;
    };
    is_in_pytorchs_composite_ = is_in_pytorchs_composite_ || !is_users(name);
    return proceed();
  }
  add(products_in(op.schema(), arguments_of(op, stack)) / kProductsInOneWork);
  {
    is_in_pytorchs_kernel_ = !is_users(name);
    const absl::Cleanup leave = [this] { is_in_pytorchs_kernel_ = false; };
    proceed();
  }
  int64_t elements = 0;
  // A view costs nothing, however large it is.
  if (!op.schema().hasAnyAliasInfo() || op.schema().is_mutable()) {
    any_tensor(results_of(op, stack), [&](const at::Tensor& tensor) {
      if (is_dense(tensor) && !is_vast(tensor)) elements += tensor.numel();
      return false;
    });
  }
  add(kWorkOfACall + (static_cast<double>(elements) / kElementsInOneWork));
}

void Meter::add(double work) {
  work_ += work;
  if (work_ <= limit_) return;
  has_refused_ = true;
  TORCH_CHECK(false, "it takes too long for a search");
}

}  // namespace cct
