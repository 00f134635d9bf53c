#include "checks/modes/calls.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/graph.h"
#include "base/text.h"
#include "checks/experiment/parts.h"
#include "compare/magnitudes.h"
#include "exec/breadcrumbs.h"
#include "exec/derivatives.h"
#include "exec/meter.h"
#include "subject/forwarding.h"
#include "subject/operators.h"

namespace cct::modes {
namespace {

// Sees the innermost call that an exception comes out of.
class Bystander final : private Observer {
 public:
  std::string op;
  std::string message;

 private:
  void on_call(const c10::OperatorHandle& called, Stack& /*stack*/,
               c10::function_ref<void()> proceed) override try {
    op.clear();
    proceed();
  } catch (const std::exception& error) {
    if (op.empty()) std::tie(op, message) = std::pair(name_of(called), message_of(error));
    throw;
  }

  ObserverScope scope_{*this};
};

// Offsets stay in order, with the same ends. Other integers change places, which keeps a
// permutation, a set of indices and the sum of some lengths. Each column keeps its own, since the
// next may have another range.
at::Tensor other_integers(const at::Tensor& tensor) {
  const at::Tensor flat = tensor.flatten().to(at::kLong);
  const int64_t count = flat.numel();
  if (count == 1) return at::zeros_like(tensor);
  if (count != tensor.size(-1)) return tensor.roll(1, 0);
  if (count < 3 || tensor.scalar_type() == at::kBool || (flat.diff() < 0).any().item<bool>())
    return tensor.roll(1, -1);
  const at::Tensor moved = flat.clone();
  const at::Tensor inner = moved.narrow(0, 1, count - 2);
  inner.add_((flat.narrow(0, 2, count - 2) - inner + 1).floor_divide(2));
  return moved.view(tensor.sizes()).to(tensor.scalar_type());
}

}  // namespace

Calls::Calls(Baseline& plain, const Options& options, Ledger& ledger, Role role)
    : plain_(plain),
      options_(options),
      ledger_(ledger),
      role_(role),
      reference_(plain, options, {}, Sides::OtherKernels),
      execution_(
          plain.subject(), plain.sample(),
          {.seed = options.seed, .gradients = has_backward(), .writes_like = &plain.execution()}) {
  execution_.find_writes();
}

bool Calls::is_users() const { return cct::is_users(plain_.subject().name()); }

bool Calls::has_kernel() {
  if (plain_.subject().schema() != nullptr) return true;
  if (has_kernel_) return *has_kernel_;
  Meter meter;
  const SubjectPtr metered = meter.limited(borrowed(plain_.subject()), DBL_MAX);
  bool has_function = false;
  // A Function leaves no trace unless something requires grad.
  const auto call = [&] {
    Execution execution(*metered, requiring_grad(plain_.sample()), {.writes_like = &execution_});
    execution.find_writes();
    Tensors inputs = execution.fresh_inputs();
    execution.require_grad(inputs);
    has_function = !custom_functions_behind(execution.call(std::move(inputs)).tensors).empty();
  };
  throw_in(call);
  has_kernel_ = has_function || meter.saw_kernel();
  return *has_kernel_;
}

Tensors Calls::next_inputs(const Tensors& earlier) const {
  Tensors inputs = fresh_inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_argument(i) && !slots()[i].written) inputs[i] = earlier[i];
  }
  return inputs;
}

Call Calls::forward(Tensors inputs, Draws draws) {
  return forward(std::move(inputs), std::bind_front(&Execution::call, &execution_), draws);
}

Call Calls::forward(Tensors inputs, MakeCall make, Draws draws) {
  leave_breadcrumb(absl::StrCat(phase_ = "forward", " ", setting_));
  if (draws == Draws::TheSame) execution_.rewind();
  Tensors leaves = execution_.require_grad(inputs);
  std::erase_if(leaves, [](const at::Tensor& leaf) { return !leaf.defined(); });
  const c10::AutoGradMode grad_mode(role_ == Role::Training);
  return {std::move(leaves), make(std::move(inputs))};
}

Tensors Calls::backward(const Call& call) {
  leave_breadcrumb(absl::StrCat(phase_ = "backward", " ", setting_));
  const Step& step = plain_.steps()[1];
  Tensors outputs;
  for (const size_t i : step.gradient_of) outputs.push_back(call.effects.tensors.at(i));
  const Tensors cotangents = copy_slots(step.slots);
  Tensors gradients;
  execution_.resume(
      [&] { gradients = last_vjp(outputs, call.leaves, [&](size_t i) { return cotangents[i]; }); });
  return gradients;
}

Results Calls::finish(const Call& call) {
  if (!has_backward()) return {call.effects.tensors};
  Results results = {is_locating_ ? call.effects.tensors : copy_results(call.effects.tensors)};
  results.push_back(backward(call));
  return results;
}

Results Calls::in_succession(Run body) {
  if (!has_succession_) return body();
  Results results;
  execution_.in_succession([&] { results = body(); });
  return results;
}

std::optional<Fault> Calls::exception_in(std::string_view setting, c10::function_ref<void()> run) {
  setting_ = absl::StrCat(role_ == Role::Serving ? "under no_grad, " : "", setting);
  const std::optional<Throw> thrown = throw_in(run);
  if (!thrown) {
    ledger_.count_run();
    return std::nullopt;
  }
  Fault fault{.what = absl::StrCat("the ", phase_, " throws: ", thrown->message),
              .phase = phase_,
              .site = thrown->site};
  Bystander bystander;
  if (const std::optional<Throw> again = throw_in(run)) {
    fault.site = again->site;
    // The subject may have caught that one, and raised its own.
    if (fault.site.op.empty() && again->message.starts_with(bystander.message))
      fault.site.op = bystander.op;
  }
  return fault;
}

std::optional<Fault> Calls::fault_in(std::string_view setting, Run run, Reference* reference) {
  Results results;
  if (auto thrown = exception_in(setting, [&] { results = run(); })) return thrown;
  if (reference == nullptr) reference = &reference_;
  for (size_t step = 0; step < results.size(); ++step) {
    const auto found = reference->compare(step, results[step]);
    if (!found) continue;
    if (!found->doubt.empty()) {
      ledger_.doubt(absl::StrCat(setting_, ", ", found->text, ", but ", found->doubt));
      return std::nullopt;
    }
    Fault fault{found->text, plain_.experiment().names(step).at(found->index),
                plain_.steps()[step].phase};
    if (!options_.explain) return fault;
    is_locating_ = true;
    const absl::Cleanup done = [this] { is_locating_ = false; };
    fault.site = where_made([&] { return run().at(step).at(found->index); });
    return fault;
  }
  return std::nullopt;
}

void Calls::report(const char* rule, const Fault& fault, std::string fix) {
  std::string message =
      absl::StrCat(setting_, ", ", fault.what, fault.what.ends_with('.') ? "" : ".");
  message.front() = absl::ascii_toupper(message.front());
  ledger_.add(located({.rule = rule,
                       .message = std::move(message),
                       .at = fault.at,
                       .phase = fault.phase,
                       .fix = std::move(fix)},
                      fault.site));
}

Sample requiring_grad(Sample sample) {
  if (asks_for_gradients(sample)) return sample;
  sample.args = map_tensors(sample.args, [](const at::Tensor& tensor) {
    return tensor.detach().requires_grad_(has_arithmetic(tensor.scalar_type()));
  });
  return sample;
}

Sample with_more_rows(Sample sample) {
  std::optional<int64_t> rows;
  sample.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
    if (!is_dense(tensor) || tensor.dim() == 0) return tensor;
    if (!rows) rows = tensor.size(0);
    if (tensor.size(0) != *rows) return tensor;
    at::Tensor more = at::cat(Tensors(4, tensor.detach()));
    if (more.is_floating_point()) {
      // Equal rows would hide a mix-up, and their roundings would add up in a sum.
      Ints sizes(more.dim(), 1);
      sizes[0] = more.size(0);
      more.mul_(Random(*rows).tensor(sizes, at::kFloat, {.low = 0.9, .high = 1}).to(more.device()));
    }
    return more.requires_grad_(tensor.requires_grad());
  });
  return sample;
}

at::Tensor other_values(const at::Tensor& tensor, Change change) {
  const at::Tensor values = tensor.detach();
  if (!is_inexact(values)) return change == Change::Bold ? other_integers(values) : values;
  if (!has_arithmetic(values.scalar_type()))
    return other_values(values.view(at::kByte), change).view(values.scalar_type());
  // That keeps signs, order, symmetry and most ranges.
  const at::Tensor scaled = values * 0.75;
  return change == Change::Bold && values.dim() > 0 ? scaled.roll(1, 0) : scaled;
}

bool overwrite(const at::Tensor& tensor, Change change) {
  if (!is_dense(tensor) || tensor.is_meta() ||
      at::has_internal_overlap(tensor) == at::MemOverlap::Yes)
    return false;
  bool has_written = false;
  // Some dtypes lack the kernels for it.
  throw_in([&] {
    const at::Tensor values = other_values(tensor, change);
    has_written = has_changed(values, tensor.detach());
    if (has_written) tensor.detach().copy_(values);
  });
  return has_written;
}

}  // namespace cct::modes
