#include "compare/judge.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/dtypes.h"
#include "base/text.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "compare/policy.h"
#include "compare/values.h"
#include "subject/checks.h"
#include "subject/rule_book.h"

namespace cct {
namespace {

constexpr const char* kValues = "value_mismatch";
constexpr const char* kDtype = "dtype_mismatch";
constexpr const char* kShape = "shape_mismatch";
constexpr const char* kMissing = "missing_tensor";
constexpr const char* kExtra = "extra_tensor";
constexpr const char* kAliased = "aliased_gradient";

// "weight" for "grad(weight)" and "grad(grad(weight))", and nothing for a name that is no gradient.
std::optional<std::string_view> differentiated(std::string_view name) {
  if (!name.starts_with("grad(") || !name.ends_with(')')) return std::nullopt;
  const std::string_view inner = name.substr(5, name.size() - 6);
  return differentiated(inner).value_or(inner);
}

bool is_zero(const at::Tensor& tensor) { return !as_doubles(tensor).ne(0).any().item<bool>(); }

bool share_memory(const at::Tensor& a, const at::Tensor& b) {
  return a.numel() > 0 && a.has_storage() && b.has_storage() && a.is_alias_of(b);
}

std::vector<int64_t> shape_of(const at::Tensor& tensor, bool squeeze) {
  std::vector<int64_t> sizes = tensor.sizes().vec();
  if (squeeze) std::erase(sizes, 1);
  return sizes;
}

Difference shape_difference(const at::Tensor& actual, const at::Tensor& expected) {
  return {kShape, absl::StrCat("has sizes [", absl::StrJoin(actual.sizes(), ", "), "], expected [",
                               absl::StrJoin(expected.sizes(), ", "), "]")};
}

std::optional<Difference> absence(std::string_view name, const at::Tensor& actual,
                                  const at::Tensor& expected) {
  if (!actual.defined() && !expected.defined()) return std::nullopt;
  if (differentiated(name) && is_zero(actual.defined() ? actual : expected)) return std::nullopt;
  if (actual.defined()) return Difference{kExtra, "is extra: the reference has none"};
  return Difference{kMissing, "is missing: only the reference has it"};
}

// Why it proves nothing that the two sides agree in this tensor. An argument may be left as it
// came.
const char* why_valueless(const at::Tensor& actual, const Witnesses::Place& expected) {
  const at::Tensor& tensor = expected.tensor;
  if (!is_dense(tensor) || tensor.numel() == 0 || expected.name.starts_with("after("))
    return nullptr;
  if (tensor.is_meta()) return " is a Meta tensor on both sides, and has no values to compare";
  const auto has_none = [](const at::Tensor& side) {
    return is_dense(side) && is_inexact(side) && !as_doubles(side).isfinite().any().item<bool>();
  };
  return has_none(tensor) && has_none(actual)
             ? " has no finite value on either side. Give inputs for which it has some"
             : nullptr;
}

}  // namespace

std::string gradient_name(std::string_view of) { return absl::StrCat("grad(", of, ")"); }

Judge::Judge(Comparison comparison, Reruns reruns, Sides sides)
    : comparison_(std::move(comparison)), weighing_(std::move(reruns), sides), sides_(sides) {}

bool Judge::is_waived(std::string_view name) const {
  const std::optional<std::string_view> of = differentiated(name);
  return of && std::ranges::any_of(comparison_.waived, [&](const std::string& pattern) {
           return matches_glob(pattern, *of) || matches_glob(pattern, name);
         });
}

std::optional<Difference> Judge::difference(const std::string& name, const at::Tensor& actual,
                                            const at::Tensor& expected, size_t step) {
  if (is_waived(name)) return std::nullopt;
  if (!actual.defined() || !expected.defined()) {
    return comparison_.count ? absence(name, actual, expected) : std::nullopt;
  }
  if (differentiated(name) && share_memory(actual, expected)) {
    return Difference{kAliased, "shares its memory with the reference's, so it proves nothing"};
  }
  if (!comparison_.comparer && identical(actual, expected)) return std::nullopt;
  if (actual.is_nested() || expected.is_nested() || actual.is_meta() || expected.is_meta() ||
      (sides_ != Sides::OtherKernels && actual.layout() != expected.layout())) {
    const std::optional<Mismatch> mismatch =
        find_mismatch(actual, expected, default_tolerance(expected.scalar_type()));
    return mismatch ? std::optional(Difference{kValues, mismatch->description}) : std::nullopt;
  }
  if (comparison_.shape &&
      shape_of(actual, comparison_.squeeze) != shape_of(expected, comparison_.squeeze)) {
    return shape_difference(actual, expected);
  }
  if (comparison_.dtype && actual.scalar_type() != expected.scalar_type()) {
    return Difference{kDtype, absl::StrCat("is ", dtype_name(actual.scalar_type()), ", expected ",
                                           dtype_name(expected.scalar_type()))};
  }
  if (!comparison_.values) return std::nullopt;
  // Values cannot be paired without as many on each side, whatever the shape switch says.
  if (actual.numel() != expected.numel()) return shape_difference(actual, expected);
  const bool same_sizes = actual.sizes() == expected.sizes();
  return value_difference(same_sizes ? actual : actual.reshape(expected.sizes()),
                          {step, name, expected});
}

std::optional<Difference> Judge::value_difference(const at::Tensor& actual,
                                                  const Witnesses::Place& expected) {
  if (comparison_.comparer) {
    std::optional<std::string> said =
        comparison_.comparer(std::string(expected.name), actual, expected.tensor);
    if (!said) return std::nullopt;
    return Difference{kValues, std::move(*said)};
  }
  if (expected.tensor.numel() == 0) return std::nullopt;
  const c10::ScalarType dtype = coarser(actual.scalar_type(), expected.tensor.scalar_type());
  const std::optional<Tolerance> chosen = chosen_tolerance(comparison_, expected.name, dtype);
  if (epsilon(dtype) > 0 && !chosen && !comparison_.min_correlation) {
    return weigh(actual, expected.tensor, expected);
  }

  const Tolerance tolerance = chosen.value_or(default_tolerance(dtype));
  const at::Tensor allowed = tolerance.rtol * magnitudes_of(expected.tensor) + tolerance.atol;
  const std::optional<std::string> said =
      describe_values(comparison_, actual, expected.tensor, allowed);
  if (!said) return std::nullopt;
  std::optional<Difference> found = weigh(actual, expected.tensor, expected);
  // Between two sides, a tolerance that the user chose is final. Only chance is still a doubt.
  if (!found && (!chosen || sides_ == Sides::SameKernels)) return std::nullopt;
  return Difference{kValues, *said, found ? found->doubt : ""};
}

std::optional<Difference> Judge::weigh(const at::Tensor& actual, const at::Tensor& expected,
                                       const Witnesses::Place& place) {
  Weight weight = weighing_.weigh(actual, expected, place);
  resolution_ = std::max(resolution_, weight.resolution);
  if (weight.kind == Weight::Kind::Rounding) return std::nullopt;
  return Difference{kValues, std::move(weight.description), std::move(weight.doubt)};
}

std::optional<Difference> Judge::error_of(const Witnesses::Place& own, const at::Tensor& truth) {
  if (!weighing_.witnesses().is_repeatable(own))
    return Difference{kValues, "differs", "two runs disagree"};
  // However near an overflow the inputs are, this is what the user gets.
  const at::Tensor is_lost = as_doubles(truth).isfinite() & ~as_doubles(own.tensor).isfinite();
  if (own.step <= 1 && is_lost.any().item<bool>()) {
    const at::Tensor allowed =
        at::full(is_lost.sizes(), INFINITY, at::kDouble).masked_fill_(is_lost, 0);
    return Difference{kValues, describe_values({}, own.tensor, truth, allowed).value_or("")};
  }
  std::optional<Difference> found = weigh(own.tensor, truth, own);
  if (found && found->doubt.empty() &&
      weighing_.is_of_ties(own.tensor, truth, own, /*anywhere=*/false)) {
    found->doubt = "it depends on the inputs' last digits";
  }
  return found;
}

bool Judge::is_of_ties(const at::Tensor& actual, const Witnesses::Place& expected) {
  return is_dense(actual) && is_dense(expected.tensor) && actual.numel() > 0 &&
         actual.sizes() == expected.tensor.sizes() && actual.dtype() == expected.tensor.dtype() &&
         weighing_.is_of_ties(actual, expected.tensor, expected, /*anywhere=*/true);
}

void Judge::record(const at::Tensor& actual, const Witnesses::Place& expected,
                   std::string_view phase) {
  const std::string name(expected.name);
  const auto is_same = [&](const Finding& other) {
    return other.at == name && other.phase == phase;
  };
  if (std::ranges::any_of(findings_, is_same)) return;
  const std::optional<Difference> found = difference(name, actual, expected.tensor, expected.step);
  if (!found) {
    const char* why =
        is_waived(name) || !comparison_.values ? nullptr : why_valueless(actual, expected);
    if (why != nullptr && first_doubt_.empty()) first_doubt_ = absl::StrCat(name, why);
    return;
  }
  if (found->doubt.empty()) {
    findings_.push_back({.rule = found->rule,
                         .message = absl::StrCat(name, " ", found->description, "."),
                         .at = name,
                         .phase = std::string(phase)});
  } else if (first_doubt_.empty()) {
    first_doubt_ = absl::StrCat(name, " ", found->description, ", but ", found->doubt);
  }
}

void Judge::compare(const NamedTensors& actual, const NamedTensors& expected,
                    std::string_view phase, size_t step) {
  for (const auto& [name, tensor] : expected) {
    record(find_tensor(actual, name), {step, name, tensor}, phase);
  }
  for (const auto& [name, tensor] : actual) {
    if (!find_tensor(expected, name).defined()) record(tensor, {step, name}, phase);
  }
}

Result Judge::result() const {
  if (!findings_.empty()) return {.verdict = Verdict::Violation, .findings = findings_};
  if (!first_doubt_.empty()) return {.verdict = Verdict::Inconclusive, .reason = first_doubt_};
  return {.resolution = resolution_};
}

void remark_on_resolution(Result& result) {
  if (result.verdict != Verdict::Pass || result.resolution <= policy::kWorthARemark) return;
  add_reason(result,
             absl::StrFormat("rounding would hide an error below %.0f%%", 100 * result.resolution));
}

std::vector<Check::Rule> comparison_rules() {
  return documented_rules({kValues, kDtype, kShape, kMissing, kExtra, kAliased});
}

}  // namespace cct
