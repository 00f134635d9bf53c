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

namespace cct {
namespace {

// Zero if it has no value but that.
double usual_size(const at::Tensor& tensor) {
  const at::Tensor magnitudes = magnitudes_of(tensor);
  const auto* first = magnitudes.const_data_ptr<double>();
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
  if (sample.origin == nullptr || says(thrown.message, TorchError::ReturnsAlias)) return false;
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

DerivedInputs::DerivedInputs(const Execution& reference, const Observation& expected,
                             const Comparison& comparison)
    : reference_(&reference),
      comparison_(&comparison),
      infinities_(role_of_infinities(reference, expected)) {}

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
  return holds_infinity(expected.tensor) && infinities_ == Infinities::Absent &&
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
  // Most of a gradient may be residues, and it holds no mask.
  const double mean = name.starts_with("grad(") ? magnitudes_of(own).mean().item<double>() : 0;
  const double size = std::max(usual_size(own), mean);
  return size < policy::kElementUnits * Format(own.scalar_type()).unit * largest ? largest : size;
}

double DerivedInputs::growth() {
  if (!growth_) growth_ = growth_of(reference_->sample());
  return *growth_;
}

// Under autocast, that is not the dtype of its results.
c10::ScalarType DerivedInputs::narrowest() {
  if (!narrowest_)
    narrowest_ = arithmetic_of([&] { throw_in([&] { reruns_.reference({}); }); }).narrowest;
  return *narrowest_;
}

double DerivedInputs::residue_in(c10::ScalarType dtype) {
  const double rounding = policy::kElementUnits * policy::kScaleOfZero * Format(dtype).unit;
  const double residue = std::max(rounding * growth(), policy::kResidueOfExample);
  return at::isReducedFloatingType(dtype) ? std::min(residue, policy::kMostResidueInHalf) : residue;
}

// A fused backward takes differences with its rounded output, as flash attention does, which leaves
// a residue that no run of the reference shows. Unlike a wrong formula's error, that is another
// one once the inputs have moved by a few roundings.
bool DerivedInputs::is_erratic(const NamedTensor& expected, const at::Tensor& actual) {
  const at::Tensor error = as_doubles(actual) - as_doubles(expected.tensor);
  const auto size = error.norm().item<double>();
  if (!expected.name.starts_with("grad(") || !reruns_.candidate || !std::isfinite(size))
    return false;
  if (!beside_) {
    beside_.emplace();
    throw_in([&] {
      const auto moved = [&] {
        return Perturbation{.move = moving(policy::kMoveUnits * Format(narrowest()).unit, 0)};
      };
      beside_ = {reruns_.candidate(moved()).at(0), reruns_.reference(moved()).at(0)};
    });
  }
  const at::Tensor found = find_tensor(beside_->first, expected.name);
  const at::Tensor wanted = find_tensor(beside_->second, expected.name);
  return are_paired(found, wanted) && found.sizes() == error.sizes() &&
         (as_doubles(found) - as_doubles(wanted) - error).norm().item<double>() >
             policy::kErraticShare * size;
}

at::Tensor DerivedInputs::allowance_for(const NamedTensor& expected) {
  const double size = size_on_example(expected.name);
  const c10::ScalarType dtype = expected.tensor.scalar_type();
  const double residue = residue_in(dtype);
  const Tolerance chosen =
      chosen_tolerance(*comparison_, expected.name, dtype).value_or(Tolerance{});
  const double scale = size > 0 ? std::max(usual_size(expected.tensor) / size, 1.0) : 1;
  return (chosen.rtol * magnitudes_of(expected.tensor) + chosen.atol * scale)
      .clamp_min(residue * size);
}

// Only exact ties, which a move by far less than any rounding breaks.
bool DerivedInputs::is_decided_by_ties(const NamedTensor& expected) {
  if (!off_ties_) {
    off_ties_.emplace();
    const RunAgain again = observed_reruns(*reference_).reference;
    throw_in([&] {
      for (size_t i = 0; i <= policy::kFirstRuns; ++i) {
        const TensorChange move = i == 0 ? nullptr : moving(policy::kOffATie, i, Ties::Broken);
        off_ties_->push_back(again({.widened = at::kDouble, .move = move}).at(0));
      }
    });
  }
  return std::ranges::any_of(*off_ties_, [&](const NamedTensors& run) {
    const at::Tensor exact = find_tensor(off_ties_->front(), expected.name);
    const double least = has_values(exact) ? policy::kSecondLook * usual_size(exact) : 0;
    return find_mismatch(find_tensor(run, expected.name), exact, {policy::kSecondLook, least})
        .has_value();
  });
}

void DerivedInputs::excuse_indices(const NamedTensor& expected, at::Tensor& actual) {
  const at::Tensor& other = expected.tensor;
  if (!is_dense(actual) || !is_dense(other) || is_inexact(other) ||
      actual.sizes() != other.sizes() || actual.dtype() != other.dtype() ||
      identical(actual, other)) {
    return;
  }
  // Infinities tie, and so does what has saturated.
  if (infinities_ != Infinities::Absent || growth() > policy::kSaturatingGrowth ||
      is_decided_by_ties(expected)) {
    actual = other;
    has_left_out_results_ = true;
  }
}

void DerivedInputs::excuse_values(Judge& judge, const NamedTensor& expected, at::Tensor& actual) {
  const auto& [name, other] = expected;
  const at::Tensor given = actual;
  const auto excuse_all_but_nan = [&] {
    actual = taken_from(other, ~as_doubles(actual).isnan(), actual);
  };
  if (infinities_ == Infinities::Carried)
    actual = taken_from(other, as_doubles(other).isinf(), actual);
  if (infinities_ != Infinities::Absent && name.starts_with("grad(")) return excuse_all_but_nan();
  const double share = std::min(residue_in(other.scalar_type()), policy::kSecondLook);
  actual =
      agreeing_within(magnitudes_of(other).clamp_min(usual_size(other)) * share, other, actual);
  // The rest takes more runs, and the example may be large.
  if (!judge.difference(name, actual, other)) return;
  actual = agreeing_within(allowance_for(expected), other, actual);
  if (!judge.difference(name, actual, other) ||
      !(is_erratic(expected, given) || is_decided_by_ties(expected)))
    return;
  excuse_all_but_nan();
  has_left_out_results_ = true;
}

void DerivedInputs::excuse(Judge& judge, const Reruns& reruns, Observation& actual,
                           Observation& expected) {
  reruns_ = reruns;
  if (has_gained(reference_->sample(), holds_nan)) {
    actual = expected = {};
    return;
  }
  const auto leaves_range = [&](const NamedTensors& tensors) {
    return std::ranges::any_of(tensors,
                               [&](const NamedTensor& each) { return is_out_of_range(each); });
  };
  const bool has_no_answer = leaves_range(expected.outputs) || leaves_range(expected.inputs_after);
  if (has_no_answer || leaves_range(expected.gradients) || infinities_ == Infinities::Carried ||
      (!expected.gradients.empty() && growth() > policy::kGrowthPastAllDigits))
    actual.gradients = expected.gradients = {};

  const NamedTensors wanted = expected.all();
  for (NamedTensors* tensors : {&actual.outputs, &actual.inputs_after, &actual.gradients}) {
    for (auto& [name, tensor] : *tensors) {
      const at::Tensor other = find_tensor(wanted, name);
      excuse_indices({name, other}, tensor);
      if (!are_paired(tensor, other) || identical(tensor, other)) continue;
      if (has_no_answer)
        tensor = taken_from(other, ~(as_doubles(tensor).isfinite() & as_doubles(other).isfinite()),
                            tensor);
      excuse_values(judge, {name, other}, tensor);
    }
  }
}

}  // namespace cct
