#include "compare/judge.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <utility>

#include "compare/closeness.h"
#include "compare/values.h"
#include "core/text.h"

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

}  // namespace

std::string gradient_name(std::string_view of) { return absl::StrCat("grad(", of, ")"); }

at::Tensor find_tensor(const NamedTensors& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? at::Tensor() : found->tensor;
}

at::Tensor Judge::LazyRun::find(std::string_view name, at::IntArrayRef sizes) {
  if (run_) {
    try {
      tensors_ = std::exchange(run_, nullptr)();
    } catch (const std::exception&) {
      tensors_.clear();  // A run that cannot be made excuses nothing.
    }
  }
  const at::Tensor found = find_tensor(tensors_, name);
  return found.defined() && found.sizes() == sizes ? found : at::Tensor();
}

Judge::Judge(Comparison comparison, Reruns reruns)
    : comparison_(std::move(comparison)),
      precise_(std::move(reruns.precise)),
      again_(std::move(reruns.again)) {}

bool Judge::is_waived(std::string_view name) const {
  const std::optional<std::string_view> of = differentiated(name);
  return of && std::ranges::any_of(comparison_.waived, [&](const std::string& pattern) {
           return matches_glob(pattern, *of) || matches_glob(pattern, name);
         });
}

std::optional<Difference> Judge::difference(const std::string& name, const at::Tensor& actual,
                                            const at::Tensor& expected) {
  if (is_waived(name)) return std::nullopt;
  if (!actual.defined() || !expected.defined()) {
    return comparison_.count ? absence(name, actual, expected) : std::nullopt;
  }
  if (differentiated(name) && share_memory(actual, expected)) {
    return Difference{kAliased, "shares its memory with the reference's, so it proves nothing"};
  }
  if (!comparison_.comparer && identical(actual, expected)) return std::nullopt;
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
  return value_difference(name, same_sizes ? actual : actual.reshape(expected.sizes()), expected);
}

std::optional<Difference> Judge::value_difference(const std::string& name, const at::Tensor& actual,
                                                  const at::Tensor& expected) {
  if (comparison_.comparer) {
    std::optional<std::string> said = comparison_.comparer(name, actual, expected);
    if (!said) return std::nullopt;
    return Difference{kValues, std::move(*said)};
  }
  if (std::optional<std::string> said = describe_values(comparison_, name, actual, expected)) {
    return Difference{kValues, std::move(*said), doubt(name, actual, expected)};
  }
  const bool by_default = !comparison_.min_correlation && expected.scalar_type() != c10::kBool &&
                          !chosen_tolerance(comparison_, name, expected.scalar_type()) &&
                          !chosen_tolerance(comparison_, name, actual.scalar_type());
  const std::optional<double> factor = by_default ? scale_factor(actual, expected) : std::nullopt;
  if (!factor || !is_signal(name, expected)) return std::nullopt;
  return Difference{kValues, absl::StrFormat("is %.4g times the reference's", *factor)};
}

// Whether small values are more than what rounding leaves of a zero.
bool Judge::is_signal(const std::string& name, const at::Tensor& expected) {
  const at::Tensor values = as_doubles(expected);
  const auto size = values.norm().item<double>();
  if (c10::toRealValueType(expected.scalar_type()) == c10::kDouble) return size > 1e-12;
  const at::Tensor truth = precise_.find(name, expected.sizes());
  if (!truth.defined()) return values.ne(0).sum().item<int64_t>() >= 8;
  return (as_doubles(truth) - values).norm().item<double>() < 0.01 * size;
}

std::string Judge::doubt(const std::string& name, const at::Tensor& actual,
                         const at::Tensor& expected) {
  const at::Tensor again = again_.find(name, expected.sizes());
  if (again.defined() && describe_values(comparison_, name, again, expected)) {
    return "it also differs between two runs of the reference";
  }
  const at::Tensor truth = precise_.find(name, expected.sizes());
  if (!truth.defined()) return "";
  // A comparison or an index that rounding decides comes out otherwise in double precision.
  const bool is_exact = c10::isIntegralType(expected.scalar_type(), /*includeBool=*/true);
  if (is_exact ? identical(actual, truth) : is_rounding(actual, expected, truth)) {
    return "the reference is as far from a double-precision run";
  }
  return "";
}

void Judge::record(const std::string& name, const at::Tensor& actual, const at::Tensor& expected,
                   std::string_view phase) {
  if (std::ranges::find(findings_, name, &Finding::at) != findings_.end()) return;
  const std::optional<Difference> found = difference(name, actual, expected);
  if (!found) return;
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
                    std::string_view phase) {
  for (const auto& [name, tensor] : expected) {
    record(name, find_tensor(actual, name), tensor, phase);
  }
  for (const auto& [name, tensor] : actual) {
    if (!find_tensor(expected, name).defined()) record(name, tensor, {}, phase);
  }
}

Result Judge::result() const {
  if (!findings_.empty()) return {.verdict = Verdict::Violation, .findings = findings_};
  if (!first_doubt_.empty()) return {.verdict = Verdict::Inconclusive, .reason = first_doubt_};
  return {};
}

std::vector<Check::Rule> comparison_rules() {
  return {{kValues, "Outputs or gradients whose values differ from the reference's"},
          {kDtype, "A tensor whose dtype is not the reference's"},
          {kShape, "A tensor whose sizes are not the reference's"},
          {kMissing, "An output or gradient that only the reference has"},
          {kExtra, "An output or gradient that only the candidate has"},
          {kAliased, "A gradient that shares its memory with the reference's"}};
}

}  // namespace cct
