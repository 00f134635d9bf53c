#include "checks/subclass/auditor.h"

#include <absl/strings/str_cat.h>
#include <c10/core/InferenceMode.h>

#include "base/graph.h"
#include "base/python.h"
#include "base/refusal.h"
#include "base/torch_errors.h"
#include "checks/subclass/audited_call.h"
#include "intercept/arguments.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct::subclass {
namespace {

Breach breach_by(const std::exception& error, std::string_view where, RawStack stack) {
  const bool is_outside_the_class = stack.empty();
  return {.rule = kThrows,
          .text = absl::StrCat(where, message_of(error)),
          .node = current_node_name(),
          .stack = std::move(stack),
          .may_be_pytorchs = is_outside_the_class};
}

// Python gets such a tensor as a number, and few operators then take that back.
bool is_about_a_wrapped_number(const std::exception& error, const Stack& args) {
  return says(message_of(error), TorchError::NumberIsNoTensor) &&
         any_tensor(args, [](const at::Tensor& tensor) {
           return tensor.unsafeGetTensorImpl()->is_wrapped_number();
         });
}

std::string not_judged(const c10::OperatorHandle& op) {
  return absl::StrCat(name_of(op), " cannot be run on what unwrap gives");
}

}  // namespace

void Auditor::on_call(const c10::OperatorHandle& op, Stack& stack,
                      c10::function_ref<void()> proceed) {
  thrown_.reset();
  if (!any_tensor(arguments_of(op, stack), kind_.is_instance) ||
      (decomposes(op) && !c10::InferenceMode::is_enabled()))
    return proceed();

  const Stack args(arguments_of(op, stack).begin(), arguments_of(op, stack).end());
  std::optional<Unobserved> own_work(std::in_place);
  auto prepared =
      catching([&] { return std::make_unique<AuditedCall>(kind_, comparison_, op, args); });
  own_work.reset();
  // Every instance has been unwrapped before, so this is of another class, which one of those
  // holds.
  if (!prepared.ok()) return proceed();
  AuditedCall& call = **prepared;
  try {
    const StackBase class_begins;
    through_python(proceed);
  } catch (const std::exception& error) {
    own_work.emplace();
    if (thrown_) throw;
    if (std::optional<Refusal> refused = refusal_in(error, name_of(op))) {
      thrown_ = *std::move(refused);
      throw;
    }
    Breach breach = breach_by(
        error,
        call.describe() + " throws, where it does not on plain tensors: ", where_thrown(error));
    breach.op = name_of(op);
    breach.may_be_pytorchs = breach.may_be_pytorchs || call.may_be_noncompliant();
    thrown_ = std::move(breach);
    if (!call.run_reference()) thrown_ = not_judged(op);
    if (is_about_a_wrapped_number(error, args))
      thrown_ = absl::StrCat("Python cannot call ", name_of(op), " with a number, as C++ does");
    throw;
  }
  own_work.emplace();
  audit_.answered.insert(name_of(op));
  if (!call.run_reference()) {
    audit_.is_exact = false;
    audit_.left_out = not_judged(op);
    return;
  }
  call.audit({results_of(op, stack).begin(), results_of(op, stack).end()});
  audit_.is_exact = audit_.is_exact && call.is_exact;
  if (audit_.doubt.empty()) audit_.doubt = call.doubt;
  for (Breach& breach : call.breaches) {
    breach.text = absl::StrCat("In ", call.describe(), ", ", breach.text);
    breach.op = name_of(op);
    breach.node = current_node_name();
    breach.may_be_pytorchs = call.may_be_noncompliant();
    if (breach.methods.empty()) {
      audit_.is_exact = false;  // It is called once more.
      breach.stack = where_handled(kind_, breach.op, [&] {
        const c10::AutoGradMode no_grad(false);
        Stack again = args;
        op.callBoxed(again);
      });
    }
    audit_.breaches.push_back(std::move(breach));
  }
  if (audit_.is_spoiled()) refuse("the class has already failed on this call");
}

void Auditor::end_with(const std::exception& error, const std::string& op) {
  if (audit_.is_spoiled()) return;
  if (!thrown_) audit_.refusal = refusal_in(error, op);
  if (!thrown_ && !audit_.refusal) {
    const bool is_pythons = dynamic_cast<const PythonError*>(&error) != nullptr;
    Breach breach = breach_by(error, "It throws, where it does not on plain tensors: ",
                              is_pythons ? where_thrown(error) : RawStack());
    // What an operator throws passes through the `__torch_function__` that has called it.
    breach.may_be_pytorchs = breach.may_be_pytorchs || !op.empty();
    thrown_ = std::move(breach);
  }
  if (!thrown_) return;
  if (const auto* breach = std::get_if<Breach>(&*thrown_)) audit_.breaches.push_back(*breach);
  if (const auto* refused = std::get_if<Refusal>(&*thrown_)) audit_.refusal = *refused;
  if (const auto* why = std::get_if<std::string>(&*thrown_)) audit_.left_out = *why;
}

}  // namespace cct::subclass
