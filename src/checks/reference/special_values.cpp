#include "checks/reference/special_values.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "checks/experiment/forensics.h"
#include "compare/closeness.h"
#include "intercept/arguments.h"
#include "subject/advice.h"
#include "subject/operators.h"
#include "subject/severity.h"

namespace cct {
namespace {

constexpr double kFarBelowZero = -30'000;  // Even float16 holds it.

int64_t count_infinities(const Tensors& tensors) {
  int64_t count = 0;
  for (const at::Tensor& tensor : tensors) {
    if (has_values(tensor)) count += as_doubles(tensor).isinf().sum().item<int64_t>();
  }
  return count;
}

// The reference's outputs with the first of the new infinities alone, or a number far below zero in
// its place. None if it throws.
Tensors outputs_with_one_infinity(const Execution& reference, bool is_finite) {
  Sample sample = reference.sample();
  const Tensors before = slot_tensors_in(sample.origin->args);
  size_t place = 0;
  bool has_one = false;
  sample.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
    if (holds_infinity(before.at(place++)) || !holds_infinity(tensor)) return tensor.detach();
    const at::Tensor is_infinite = tensor.detach().isinf();
    const at::Tensor is_first = is_infinite.flatten().cumsum(0).view(tensor.sizes()) == 1;
    const at::Tensor with_one = tensor.detach().masked_fill(
        std::exchange(has_one, true) ? is_infinite : is_infinite & ~is_first, 0);
    return is_finite ? with_one.masked_fill(with_one.isinf(), kFarBelowZero) : with_one;
  });
  Tensors outputs;
  throw_in([&] {
    Execution execution(reference.subject(), sample, {.gradients = false});
    outputs = tensors_of(observe(execution).outputs);
  });
  return outputs;
}

// Attention may turn the NaN that an infinite query makes into zeros, which no number would give.
bool is_a_limit(const Tensors& at_infinity, const Tensors& far_out) {
  return std::ranges::equal(at_infinity, far_out, [](const at::Tensor& a, const at::Tensor& b) {
    return !are_paired(a, b) || at::allclose(as_doubles(a), as_doubles(b), 0.05, 0.01);
  });
}

class SwallowingAttention final : private Observer {
 public:
  std::optional<std::string> op;

 private:
  void on_call(const c10::OperatorHandle& called, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const std::string name = name_of(called);
    if (name != "aten::scaled_dot_product_attention") return proceed();
    const at::Tensor query = arguments_of(called, stack)[0].toTensor();
    const at::Tensor key = arguments_of(called, stack)[1].toTensor();
    proceed();
    const Unobserved own_work;
    // A NaN in a query belongs in all of its row of the result, and one in a key in all rows of its
    // head.
    const auto rows_with_nan = [](const at::Tensor& each) { return each.isnan().any(-1); };
    const at::Tensor owed = rows_with_nan(query) | rows_with_nan(key).any(-1, /*keepdim=*/true);
    if ((owed & ~stack.back().toTensor().isnan().all(-1)).any().item<bool>()) op = name;
  }

  ObserverScope scope_{*this};
};

}  // namespace

bool has_values(const at::Tensor& tensor) {
  return is_dense(tensor) && !tensor.is_meta() && is_inexact(tensor) && tensor.numel() > 0;
}

bool are_paired(const at::Tensor& actual, const at::Tensor& expected) {
  return has_values(actual) && has_values(expected) && actual.sizes() == expected.sizes() &&
         actual.dtype() == expected.dtype() && actual.device() == expected.device();
}

bool holds_nan(const at::Tensor& tensor) {
  return has_values(tensor) && as_doubles(tensor).isnan().any().item<bool>();
}

bool holds_infinity(const at::Tensor& tensor) {
  return has_values(tensor) && as_doubles(tensor).isinf().any().item<bool>();
}

bool has_gained(const Sample& sample, bool (*holds)(const at::Tensor&)) {
  const Tensors now = slot_tensors_in(sample.args);
  const Tensors before = slot_tensors_in(sample.origin->args);
  for (size_t i = 0; i < now.size(); ++i) {
    if (holds(now[i]) && (before.size() != now.size() || !holds(before[i]))) return true;
  }
  return false;
}

at::Tensor taken_from(const at::Tensor& expected, const at::Tensor& mask,
                      const at::Tensor& actual) {
  return at::where(mask, as_doubles(expected), as_doubles(actual)).to(actual.options());
}

std::optional<Finding> find_swallowed_nan(const Execution& reference, Observation& actual,
                                          const Observation& expected) {
  if (std::ranges::none_of(slot_tensors_in(reference.sample().args), holds_nan))
    return std::nullopt;
  std::optional<Finding> first;
  for (NamedTensors* tensors : {&actual.outputs, &actual.inputs_after}) {
    for (auto& [name, tensor] : *tensors) {
      const at::Tensor wanted = find_tensor(expected.all(), name);
      if (!are_paired(tensor, wanted)) continue;
      const at::Tensor values = as_doubles(tensor).flatten();
      const at::Tensor is_swallowed = as_doubles(wanted).isnan().flatten() & values.isfinite();
      if (!is_swallowed.any().item<bool>()) continue;
      const auto place = is_swallowed.nonzero()[0].item<int64_t>();
      tensor = taken_from(wanted, is_swallowed.view(wanted.sizes()), tensor);
      if (first) continue;
      first = {
          .rule = kSwallowedNan,
          .message = absl::StrCat("The reference passes a NaN among the inputs on to ", name,
                                  index_text(place, wanted.sizes()), ", where the candidate has ",
                                  values[place].item().toComplexDouble().real(), "."),
          .at = name,
          .phase = "forward",
          .fix = advice("swallowed_nan")};
      mark_fragile(*first, "a run that has diverged, which it hides");
    }
  }
  return first;
}

std::optional<std::string> attention_that_swallows_nan(c10::function_ref<void()> run) {
  SwallowingAttention watch;
  throw_in(run);
  return watch.op;
}

Infinities role_of_infinities(const Execution& reference, const Observation& expected) {
  const Sample& sample = reference.sample();
  if (!has_gained(sample, holds_infinity) || has_gained(sample, holds_nan))
    return Infinities::Absent;
  Tensors results = tensors_of(expected.outputs);
  const int64_t in_outputs = count_infinities(results);
  std::ranges::copy(tensors_of(expected.inputs_after), std::back_inserter(results));
  if (std::ranges::any_of(results, holds_nan)) return Infinities::Spoiling;
  const Tensors with_one = outputs_with_one_infinity(reference, /*is_finite=*/false);
  if (!with_one.empty() && count_infinities(with_one) == 0) {
    return is_a_limit(with_one, outputs_with_one_infinity(reference, /*is_finite=*/true))
               ? Infinities::Mask
               : Infinities::Spoiling;
  }
  const int64_t given = count_infinities(slot_tensors_in(sample.args));
  return in_outputs <= given ? Infinities::Carried : Infinities::Spoiling;
}

}  // namespace cct
