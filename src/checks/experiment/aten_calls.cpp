#include "checks/experiment/aten_calls.h"

#include <absl/cleanup/cleanup.h>

#include "base/graph.h"
#include "base/python.h"
#include "exec/autocast.h"
#include "intercept/arguments.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct {
namespace {

c10::DeviceType device_of(const Stack& args) { return main_device({.args = args}).type(); }

std::string sizes_and_options_of(std::span<const c10::IValue> args) {
  std::string text;
  for (const c10::IValue& arg : args) {
    const size_t before = text.size();
    for_each_tensor(arg, [&](const at::Tensor& tensor) {
      text += tensor.is_nested() ? "nested" : c10::str(tensor.sym_sizes());
    });
    if (text.size() == before && !arg.isTensor() && !arg.isObject()) text += c10::str(arg);
    text += ';';
  }
  return text;
}

class AtenCallCollector final : public OutermostCalls {
 public:
  void begin_forward() override {
    OutermostCalls::begin_forward();
    calls.clear();
  }

  std::vector<AtenCall> calls;

 private:
  static Stack copies_of(std::span<const c10::IValue> values) {
    const Unobserved own_work;
    return snapshot_of({values.begin(), values.end()}, c10::GradMode::is_enabled());
  }

  void on_outermost(AtenCall call, Stack& stack, c10::function_ref<void()> proceed) override {
    call.args = copies_of(arguments_of(call.op, stack));
    call.autocast = autocast_on(device_of(call.args));
    proceed();
    call.results = copies_of(results_of(call.op, stack));
    calls.push_back(std::move(call));
  }
};

}  // namespace

std::string AtenCall::name() const {
  if (name_of(op) != kLayerOperator) return name_of(op);
  const std::string& key = args.front().toStringRef();
  return key.substr(0, key.find(' '));
}

SubjectPtr AtenCall::alone() const {
  const c10::DeviceType device = device_of(args);
  // A check may put the call under an autocast of its own, as it does the subject.
  const bool is_subjects = autocast != autocast_on(device);
  const auto call = [op = op, autocast = autocast, device, is_subjects](Stack stack) {
    std::optional<AutocastScope> scope;
    if (is_subjects) scope.emplace(device, autocast);
    op.callBoxed(stack);
    return stack;
  };
  // Not under its own name, since LibTorch's operators are spared some trials.
  return boxed_subject("a call of " + name_of(op), call);
}

void OutermostCalls::on_call(const c10::OperatorHandle& op, Stack& stack,
                             c10::function_ref<void()> proceed) {
  const bool is_users_operator = is_users(op.operator_name().name);
  if (is_inside_ || (is_users_operator && decomposes(op))) return proceed();
  is_inside_ = true;
  const absl::Cleanup leave = [this] { is_inside_ = false; };
  const auto node = torch::autograd::get_current_node();
  if (is_users_operator || (is_in_backward_ && !(node && is_custom_function(*node)))) {
    return proceed();
  }
  AtenCall call{.op = op, .is_in_backward = is_in_backward_};
  const auto is_tensor = [](const c10::Argument& result) {
    return result.type()->str().find("Tensor") != std::string::npos;
  };
  // Who asks for a value matters, and asking Python is slow.
  call.is_made_by_pytorch = python() != nullptr &&
                            std::ranges::none_of(op.schema().returns(), is_tensor) &&
                            python()->is_running_pytorchs_line();
  const char* phase = is_in_backward_                                   ? "backward"
                      : c10::GradMode::is_enabled() == began_with_grad_ ? ""
                                                                        : "no_grad";
  call.signature = c10::str(name_of(op), phase, call.is_made_by_pytorch,
                            sizes_and_options_of(arguments_of(op, stack)));
  on_outermost(std::move(call), stack, proceed);
}

std::vector<AtenCall> aten_calls_of(ExperimentKind kind, const Subject& subject,
                                    const Sample& sample, uint64_t seed) {
  AtenCallCollector collector;
  const ObservedSubject observed(subject, collector);
  const bool has_backward =
      kind != ExperimentKind::Operator &&
      !Baseline(kind == ExperimentKind::ForwardAd ? ExperimentKind::Backward : kind, observed,
                sample, {.seed = seed})
           .results()
           .empty();
  if (!has_backward) Baseline(ExperimentKind::Operator, observed, sample, {.seed = seed}).failure();
  if (kind == ExperimentKind::ForwardAd)
    std::erase_if(collector.calls, std::mem_fn(&AtenCall::is_in_backward));
  return std::move(collector.calls);
}

}  // namespace cct
