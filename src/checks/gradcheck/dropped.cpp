#include "checks/gradcheck/dropped.h"

#include <map>

#include "base/stack_trace.h"
#include "base/text.h"
#include "checks/experiment/forensics.h"
#include "exec/derivatives.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct {
namespace {

// One in Python turns forward AD off too, which no_grad does not.
bool is_in_a_functions_forward() {
  if (c10::GradMode::is_enabled() || c10::InferenceMode::is_enabled()) return false;
  return !c10::AutogradState::get_tls_state().get_fw_grad_mode() ||
         stack_has_function(capture_stack(), "torch::autograd::Function<");
}

// Follows the tensors that have lost their gradient.
class LostGradients final : public Observer {
 public:
  enum class Loss : uint8_t { None, Declared, Dropped };

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (decomposes(op)) return proceed();
    Loss loss = Loss::None;
    bool takes_gradient = false;
    any_tensor(arguments_of(op, stack), [&](const at::Tensor& tensor) {
      takes_gradient = takes_gradient || tensor.requires_grad();
      if (!tensor.requires_grad()) loss = std::max(loss, loss_of(tensor));
      return false;
    });
    // What a Function's forward makes gets a gradient, unless the Function says otherwise.
    if (is_in_a_functions_forward()) {
      loss = std::max(loss, Loss::Declared);
    } else if (takes_gradient && !matches_any("aten::*_like,aten::new_*", op.schema().name())) {
      const bool cuts =
          !c10::GradMode::is_enabled() || op.schema().name().starts_with("aten::detach");
      loss = std::max(loss, cuts ? Loss::Dropped : Loss::Declared);
    }
    // No formula can give a gradient to what a user's operator writes: that is left to its caller.
    const bool drops =
        takes_gradient && is_users(op.schema().name()) && !is_in_a_functions_forward();
    for (size_t i = 0; const c10::IValue& argument : arguments_of(op, stack)) {
      if (!is_written(op.schema().arguments()[i++])) continue;
      for_each_tensor(argument, [&](const at::Tensor& tensor) {
        note_write(tensor, drops ? Loss::Dropped : loss);
      });
    }
    {
      const Unobserved inside;
      proceed();
    }
    any_tensor(results_of(op, stack), [&](const at::Tensor& tensor) {
      if (!tensor.requires_grad()) known_[tensor.unsafeGetTensorImpl()] = {tensor, loss};
      return false;
    });
  }

  Loss loss_of(const at::Tensor& tensor) const {
    if (const auto found = known_.find(tensor.unsafeGetTensorImpl()); found != known_.end()) {
      return found->second.second;
    }
    // Autograd hands out a marked tensor as a detached alias.
    for (const auto& [other, loss] : std::views::values(known_)) {
      if (are_aliases(other, tensor)) return loss;
    }
    return Loss::None;
  }

 private:
  static bool are_aliases(const at::Tensor& a, const at::Tensor& b) {
    return a.has_storage() && b.has_storage() && a.is_alias_of(b);
  }

  void note_write(const at::Tensor& written, Loss loss) {
    for (auto& [other, its_loss] : std::views::values(known_)) {
      if (are_aliases(other, written)) its_loss = std::max(its_loss, loss);
    }
  }

  std::map<const c10::TensorImpl*, std::pair<at::Tensor, Loss>> known_;
};

}  // namespace

std::vector<size_t> dropped_outputs(Baseline& plain) {
  if (!is_users(plain.subject().name()) || plain.results().empty()) return {};
  std::vector<size_t> places;
  for (size_t i = 0; i < plain.execution().output_names().size(); ++i) {
    const at::Tensor& output = plain.results(0)[i];
    const bool has_gradient = plain.steps().size() > 1 && contains(plain.steps()[1].gradient_of, i);
    if (!has_gradient && plain.execution().is_used(i) && is_dense(output) && is_inexact(output) &&
        !output.is_meta()) {
      places.push_back(i);
    }
  }
  if (places.empty()) return {};

  LostGradients lost;
  Tensors results;
  {
    const ObserverScope scope(lost);
    results = plain.run_up_to(0, plain.given());
  }
  std::erase_if(places, [&](size_t i) {
    return lost.loss_of(results.at(i)) == LostGradients::Loss::Declared;
  });
  return places;
}

}  // namespace cct
