#include "checks/reference/derived_inputs.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/forensics.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "compare/policy.h"
#include "compare/values.h"
#include "subject/advice.h"
#include "subject/severity.h"

namespace cct {
namespace {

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

bool any_argument(const Execution& execution, bool (*holds)(const at::Tensor&)) {
  return std::ranges::any_of(tensors_of(flatten_outputs(execution.sample().args)), holds);
}

// `actual`, with the reference's elements where the mask on the CPU is set.
at::Tensor taken_from(const at::Tensor& expected, const at::Tensor& mask,
                      const at::Tensor& actual) {
  return at::where(mask, as_doubles(expected), as_doubles(actual)).to(actual.options());
}

// Zero if it has no value but that.
double usual_size(const at::Tensor& tensor) {
  const at::Tensor magnitudes = magnitudes_of(tensor);
  const double* first = magnitudes.const_data_ptr<double>();
  return typical_magnitude({first, first + magnitudes.numel()}).value_or(0);
}

// Of its first few elements, since an example may be large.
double size_at_a_glance(const at::Tensor& tensor) {
  constexpr int64_t kElementsLookedAt = 4096;
  at::Tensor part = tensor.detach();
  for (int64_t dim = 0; dim < part.dim() && part.numel() > kElementsLookedAt; ++dim) {
    part = part.narrow(dim, 0,
                       std::max<int64_t>(kElementsLookedAt * part.size(dim) / part.numel(), 1));
  }
  return usual_size(part);
}

// How many times larger a product of all the arguments has become.
double growth_of(const Sample& sample) {
  const Tensors now = slot_tensors_in(sample.args);
  const Tensors before = slot_tensors_in(sample.origin->args);
  double growth = 1;
  for (size_t i = 0; now.size() == before.size() && i < now.size(); ++i) {
    const double size =
        has_values(now[i]) && has_values(before[i]) ? size_at_a_glance(before[i]) : 0;
    if (size > 0) growth *= std::max(size_at_a_glance(now[i]) / size, 1.0);
  }
  return growth;
}

at::Tensor agreeing_within(const at::Tensor& allowed, const at::Tensor& expected,
                           const at::Tensor& actual) {
  return taken_from(expected, (as_doubles(actual) - as_doubles(expected)).abs() <= allowed, actual);
}

}  // namespace

bool is_a_refusal(const Finding& thrown, const Sample& sample) {
  if (sample.origin == nullptr) return false;
  // Whatever stops code on a dtype that it was not written for says enough.
  if (!sample.origin->args.empty() && main_dtype(sample) != main_dtype(*sample.origin)) return true;
  // So does whatever stops it on a NaN, or on an empty tensor that is no empty batch.
  const Tensors tensors = slot_tensors_in(sample.args);
  const auto is_empty = [](const at::Tensor& tensor) {
    return is_dense(tensor) && tensor.numel() == 0;
  };
  const bool is_empty_batch = !tensors.empty() && is_empty(tensors[0]) && tensors[0].size(0) == 0;
  if (std::ranges::any_of(tensors, holds_nan) ||
      (std::ranges::any_of(tensors, is_empty) && !is_empty_batch))
    return true;
  return thrown.phase == "forward" && !says(thrown.message, TorchError::InternalAssert) &&
         !matches_any("*ZeroDivisionError*,*(UnboundLocalError),*power of 2*(InterpreterError)",
                      thrown.message);
}

Comparison without_tolerances(Comparison comparison) {
  comparison.tolerance.reset();
  comparison.tolerance_by_dtype.clear();
  comparison.tolerance_by_name.clear();
  return comparison;
}

std::optional<Finding> find_swallowed_nan(const Execution& reference, Observation& actual,
                                          const Observation& expected) {
  if (!any_argument(reference, holds_nan)) return std::nullopt;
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

DerivedInputs::DerivedInputs(const Execution& reference, const Comparison& comparison)
    : reference_(&reference), comparison_(&comparison) {}

at::Tensor DerivedInputs::usual(std::string_view name) {
  if (!on_example_) {
    on_example_.emplace();
    throw_in([&] {
      const Sample& example = *reference_->sample().origin;
      if (example.args.empty()) return;
      Execution execution(reference_->subject(), example, reference_->setup());
      on_example_ = observe_reference(execution).observation.all();
    });
  }
  return find_tensor(*on_example_, name);
}

// An infinity is an answer if it came in as one, or if the example gives some too.
bool DerivedInputs::is_out_of_range(const NamedTensor& expected) {
  if (holds_nan(expected.tensor)) return true;
  return holds_infinity(expected.tensor) && !any_argument(*reference_, holds_infinity) &&
         !holds_infinity(usual(expected.name));
}

// A gradient that is zero in truth, as of a bias before a batch norm, goes by the largest.
double DerivedInputs::size_on_example(std::string_view name) {
  const at::Tensor own = usual(name);
  if (!has_values(own)) return 1;
  double largest = 0;
  for (const auto& [other, tensor] : on_example_.value_or(NamedTensors())) {
    if (name.starts_with("grad(") && other.starts_with("grad(") && has_values(tensor))
      largest = std::max(largest, size_at_a_glance(tensor));
  }
  const double size = usual_size(own);
  return size < policy::kElementUnits * Format(own.scalar_type()).unit * largest ? largest : size;
}

double DerivedInputs::residue_in(c10::ScalarType dtype) {
  if (!growth_) growth_ = growth_of(reference_->sample());
  const double rounding = policy::kElementUnits * policy::kScaleOfZero * Format(dtype).unit;
  return std::clamp(rounding * *growth_, policy::kResidueOfExample, policy::kMostResidueOfExample);
}

at::Tensor DerivedInputs::allowance_for(const NamedTensor& expected) {
  const double size = size_on_example(expected.name);
  const c10::ScalarType dtype = expected.tensor.scalar_type();
  const double residue = residue_in(dtype);
  const Tolerance chosen =
      chosen_tolerance(*comparison_, expected.name, dtype).value_or(Tolerance{});
  const double growth = size > 0 ? std::max(usual_size(expected.tensor) / size, 1.0) : 1;
  return (chosen.rtol * magnitudes_of(expected.tensor) + chosen.atol * growth)
      .clamp_min(residue * size);
}

bool DerivedInputs::is_no_mask(const Observation& expected) const {
  const auto has_nan = [](const NamedTensor& each) { return holds_nan(each.tensor); };
  return any_argument(*reference_, holds_infinity) && !any_argument(*reference_, holds_nan) &&
         (std::ranges::any_of(expected.outputs, has_nan) ||
          std::ranges::any_of(expected.inputs_after, has_nan));
}

void DerivedInputs::excuse(Judge& judge, Observation& actual, Observation& expected) {
  if (any_argument(*reference_, holds_nan) &&
      std::ranges::none_of(tensors_of(flatten_outputs(reference_->sample().origin->args)),
                           holds_nan)) {
    actual = expected = {};
    return;
  }
  const auto leaves_range = [&](const NamedTensors& tensors) {
    return std::ranges::any_of(tensors,
                               [&](const NamedTensor& each) { return is_out_of_range(each); });
  };
  const bool has_no_answer = leaves_range(expected.outputs) || leaves_range(expected.inputs_after);
  if (has_no_answer || leaves_range(expected.gradients)) actual.gradients = expected.gradients = {};

  const NamedTensors wanted = expected.all();
  for (NamedTensors* tensors : {&actual.outputs, &actual.inputs_after, &actual.gradients}) {
    for (auto& [name, tensor] : *tensors) {
      const at::Tensor other = find_tensor(wanted, name);
      if (!are_paired(tensor, other)) continue;
      if (has_no_answer)
        tensor = taken_from(other, ~(as_doubles(tensor).isfinite() & as_doubles(other).isfinite()),
                            tensor);
      if (identical(tensor, other)) continue;
      const double share = std::min(residue_in(other.scalar_type()), policy::kSecondLook);
      tensor =
          agreeing_within(magnitudes_of(other).clamp_min(usual_size(other)) * share, other, tensor);
      // The example may be large, and is run only where that could matter.
      if (judge.difference(name, tensor, other))
        tensor = agreeing_within(allowance_for({name, other}), other, tensor);
    }
  }
}

}  // namespace cct
