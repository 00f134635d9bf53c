// Another default dtype, and another default device.
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <c10/core/DefaultDtype.h>

#include "base/dtypes.h"
#include "base/graph.h"
#include "base/python.h"
#include "checks/experiment/overruns.h"
#include "checks/modes/modes.h"
#include "intercept/arguments.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct::modes {
namespace {

template <class Body>
auto with_default_dtype(c10::ScalarType dtype, const Body& body) {
  const absl::Cleanup restore = [outer = c10::get_default_dtype()] {
    c10::set_default_dtype(outer);
  };
  c10::set_default_dtype(c10::scalarTypeToTypeMeta(dtype));
  return body();
}

// Finds the first call that gives a tensor of a dtype. A single number does not count, since
// whoever narrows the default expects constants to be rounded.
class FirstOfDtype final : private Observer {
 public:
  explicit FirstOfDtype(c10::ScalarType dtype) : dtype_(dtype) {}

  std::optional<Site> site;

 private:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    proceed();
    const auto is_it = [this](const at::Tensor& made) {
      return made.scalar_type() == dtype_ && made.dim() > 0;
    };
    if (!site && any_tensor(results_of(op, stack), is_it))
      site = {name_of(op), current_node_name(), capture_stack()};
  }

  c10::ScalarType dtype_;
  ObserverScope scope_{*this};
};

std::optional<Site> first_of_dtype(Calls& calls, c10::ScalarType dtype) {
  FirstOfDtype first(dtype);
  throw_in([&] { calls.run(); });
  return first.site;
}

// Returns whether it has found a fault.
bool judge_default_dtype(Calls& calls, c10::ScalarType dtype) {
  const auto has_it = [&](const Slot& slot) { return slot.tensor.scalar_type() == dtype; };
  if (dtype == c10::get_default_dtype_as_scalartype() || std::ranges::any_of(calls.slots(), has_it))
    return false;
  const bool is_narrower = dtype != at::kDouble;
  const std::string setting = absl::StrCat("when the default dtype is ", dtype_name(dtype));
  const auto run = [&] { return with_default_dtype(dtype, [&] { return calls.run(); }); };
  // A workspace that has shrunk must not be overrun outside of guards.
  if (const auto overrun = !is_narrower ? std::nullopt : with_default_dtype(dtype, [&] {
        return overrun_result(calls.plain().subject(), calls.plain().sample(),
                              calls.execution().setup(), calls.options().explain);
      })) {
    Finding finding = overrun->findings.front();
    finding.rule = kDefaultDtype;
    finding.notes.push_back({absl::StrCat("That happens only ", setting, ".")});
    finding.fix = advice("default_dtype");
    calls.ledger().add(std::move(finding));
    return true;
  }
  // Another dtype may get other random numbers.
  std::optional<Fault> fault = calls.plain().drew_random_numbers()
                                   ? calls.exception_in(setting, [&] { run(); })
                                   : calls.fault_in(setting, run);
  if (!fault) return false;
  const std::optional<Site> made =
      with_default_dtype(dtype, [&] { return first_of_dtype(calls, dtype); });
  if (!made && is_narrower && !fault->is_throw()) return false;
  if (made && !first_of_dtype(calls, dtype)) fault->site = *made;
  calls.report(kDefaultDtype, *fault, advice("default_dtype"));
  return true;
}

// Only Python has one, and PyTorch sets it aside within an operator. A backward does not get it
// either, but a tensor that it makes with no device is as wrong on a GPU.
void judge_default_device(Calls& calls) {
  const auto has_dims = [](const Slot& slot) {
    return is_dense(slot.tensor) && slot.tensor.dim() > 0;
  };
  if (python() == nullptr || calls.plain().subject().schema() != nullptr ||
      std::ranges::none_of(calls.slots(), has_dims))
    return;
  std::optional<RawStack> stray;
  const auto run = [&] {
    stray = python()->find_default_device([&] {
      const Call call = calls.forward(calls.fresh_inputs());
      Tensors results = calls.has_backward() ? calls.backward(call) : Tensors();
      std::ranges::copy(call.effects.tensors, std::back_inserter(results));
      return results;
    });
  };
  if (const auto thrown =
          calls.exception_in("when the default device is not that of its arguments", run))
    return calls.ledger().leave_out("under a torch function mode, " + thrown->what);
  if (!stray) return;
  calls.report(kDefaultDevice,
               {.what = "it makes a tensor there, and returns that or combines it with them",
                .phase = "forward",
                .site = {.stack = *stray}},
               advice("default_device"));
}

}  // namespace

void judge_defaults(Calls& calls) {
  // PyTorch's factories are meant to follow the defaults, and so is code that only composes them.
  if (!calls.has_kernel()) return;
  judge_default_device(calls);
  const c10::FunctionSchema* schema = calls.plain().subject().schema();
  if (schema != nullptr && schema->argumentIndexWithName("pin_memory")) return;
  const auto is_of_a_dtype = [](const Slot& slot) { return is_inexact(slot.tensor); };
  if (std::ranges::none_of(calls.slots(), is_of_a_dtype) ||
      judge_default_dtype(calls, at::kDouble) || !calls.is_users())
    return;
  const c10::ScalarType own = main_dtype(calls.plain().sample());
  if (!at::isReducedFloatingType(own)) judge_default_dtype(calls, at::kBFloat16);
}

}  // namespace cct::modes
