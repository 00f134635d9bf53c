#include "checks/subclass/blame.h"

#include <ATen/record_function.h>
#include <absl/cleanup/cleanup.h>

#include "base/python.h"
#include "base/text.h"
#include "checks/experiment/forensics.h"
#include "checks/subclass/classes.h"
#include "intercept/arguments.h"
#include "subject/operators.h"
#include "wrapper/referee.h"

namespace cct::subclass {
namespace {

RawStack users_part_of(RawStack stack) {
  std::erase_if(stack, std::not_fn(is_in_users_code));
  return stack;
}

// PyTorch keeps observers out of `__torch_dispatch__`, but not the profiler.
struct InnerCalls {
  static std::unique_ptr<at::ObserverContext> note(const at::RecordFunction& call) {
    const bool is_the_op = call.name() == current->op;
    if ((is_the_op ? current->has_the_op : !current->stack.empty()) ||
        any_tensor({call.inputs().begin(), call.inputs().size()}, current->kind->is_instance))
      return nullptr;
    current->stack = users_part_of(capture_stack());
    current->has_the_op = is_the_op;
    return nullptr;
  }

  static inline thread_local InnerCalls* current = nullptr;

  const Subclass* kind;
  std::string_view op;
  RawStack stack{};
  bool has_the_op = false;
};

}  // namespace

std::optional<Refusal> refusal_in(const std::exception& error, const std::string& op) {
  if (const auto* raised = dynamic_cast<const PythonError*>(&error)) {
    if (!raised->refuses || (raised->refuses->empty() && op.empty())) return std::nullopt;
    return Refusal{raised->refuses->empty() ? op : canonical_operator_name(*raised->refuses),
                   message_of(error)};
  }
  if (op.empty() || dynamic_cast<const c10::NotImplementedError*>(&error) == nullptr)
    return std::nullopt;
  return Refusal{op, message_of(error)};
}

RawStack where_thrown(const std::exception& error) {
  const auto* raised = dynamic_cast<const PythonError*>(&error);
  return users_part_of(raised != nullptr ? raised->stack
                                         : Referee::current()->origin_of(error).stack);
}

RawStack where_handled(const Subclass& kind, std::string_view op, c10::function_ref<void()> call) {
  InnerCalls calls{&kind, op.substr(0, op.find('.'))};
  InnerCalls::current = &calls;
  const absl::Cleanup stop = [handle = at::addThreadLocalCallback(
                                  at::RecordFunctionCallback(InnerCalls::note).needsInputs(true))] {
    at::removeCallback(handle);
  };
  throw_in([&] { through_python(call); });
  return std::move(calls.stack);
}

RawStack where_defined(const at::Tensor& instance, std::vector<std::string> methods) {
  if (python_classes() == nullptr) return {};
  methods.emplace_back("__torch_dispatch__");
  return python_classes()->where_defined(instance, methods);
}

}  // namespace cct::subclass
