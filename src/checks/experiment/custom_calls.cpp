#include "checks/experiment/custom_calls.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "base/graph.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/operators.h"

namespace cct {
namespace {

std::string signature_of(const std::string& op, const Stack& args) {
  std::string signature = op;
  for (const c10::IValue& arg : args) {
    const NamedTensors tensors = flatten_outputs({arg});
    if (tensors.empty() && !arg.isObject()) signature += c10::str(arg);
    for (const auto& [name, tensor] : tensors) {
      if (!is_dense(tensor)) continue;
      signature += c10::str(tensor.scalar_type(), tensor.sizes(), tensor.strides());
    }
    signature += ';';
  }
  return signature;
}

class CustomCallCollector final : public Observer {
 public:
  explicit CustomCallCollector(std::string subject) : subject_(std::move(subject)) {}

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (!is_users(op.operator_name().name)) {
      const Unobserved inside;
      return proceed();
    }
    std::optional<CustomCall> call = describe(op, stack);
    const absl::Cleanup finish = [&, outer = std::exchange(in_flight_, name_of(op))] {
      in_flight_ = outer;
      if (call) calls.push_back(*std::move(call));
    };
    proceed();
  }

  std::string phase;
  std::vector<CustomCall> calls;

 private:
  std::optional<CustomCall> describe(const c10::OperatorHandle& op, Stack& stack) {
    const std::string name = name_of(op);
    // An autograd kernel calls its own operator again, below autograd.
    if (name == in_flight_ || (name == subject_ && phase == "forward")) return std::nullopt;
    const Unobserved own_work;
    const std::span<const c10::IValue> args = arguments_of(op, stack);
    Sample sample{.args = {args.begin(), args.end()}};
    if (!seen_.insert(signature_of(name, sample.args)).second) return std::nullopt;
    SubjectPtr subject = operator_subject(name);
    const Inputs inputs(*subject, sample, {});
    sample.args = inputs.arguments(inputs.copies());
    return CustomCall{op,
                      std::move(subject),
                      std::move(sample),
                      phase,
                      {name, current_node_name(), capture_stack()}};
  }

  std::string subject_;
  std::string in_flight_;
  absl::flat_hash_set<std::string> seen_;
};

}  // namespace

std::vector<CustomCall> custom_calls_of(Baseline& plain, const Given& given) {
  if (!is_users(plain.subject().name())) return {};
  CustomCallCollector collector(plain.subject().name());
  throw_in([&] {
    for (size_t step = 0; step < given.size(); ++step) {
      collector.phase = plain.steps()[step].phase;
      Tensors tensors = copy_tensors(given[step]);
      const ObserverScope scope(collector);
      plain.run_step(step, std::move(tensors));
    }
  });
  return std::move(collector.calls);
}

void judge_custom_call(const CustomCall& call, Ledger& ledger, c10::function_ref<void()> judge) {
  std::vector<Finding> earlier = std::exchange(ledger.findings(), {});
  judge();
  for (Finding& finding : std::exchange(ledger.findings(), std::move(earlier))) {
    finding.at = absl::StrCat(call.site.op, finding.at == call.site.op ? "" : " " + finding.at);
    finding.phase = call.phase;
    finding.node = call.site.node;
    std::ranges::move(resolve_stack(call.site.stack), std::back_inserter(finding.frames));
    ledger.add(std::move(finding));
  }
}

}  // namespace cct
