#include "compare/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <limits>

#include "base/dtypes.h"
#include "base/text.h"
#include "subject/settings.h"

namespace cct {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

std::map<std::string, Comparison>& registered() {
  static std::map<std::string, Comparison> comparisons;
  return comparisons;
}

Comparison named_comparison(const std::string& name) {
  if (name.empty()) return {};
  TORCH_CHECK(registered().contains(name), "--comparison: no comparison is registered as '", name,
              "'.", did_you_mean(name, names_of(std::views::keys(registered()))));
  return registered().at(name);
}

double parse_number(std::string_view flag, std::string_view text, double low, double high) {
  double number = 0;
  TORCH_CHECK(absl::SimpleAtod(text, &number) && number >= low && number <= high, "--", flag, ": '",
              text, "' is not a number from ", low, " to ", high, ".");
  return number;
}

std::optional<double> number_setting(const Options& options, std::string_view flag, double low,
                                     double high) {
  const std::string text = setting(options, flag);
  if (text.empty()) return std::nullopt;
  return parse_number(flag, text, low, high);
}

// One item of --allclose: RTOL:ATOL, DTYPE=RTOL:ATOL or NAME=RTOL:ATOL.
void add_tolerance(std::string_view item, Comparison& comparison) {
  const size_t equals = item.rfind('=');
  const bool keyed = equals != std::string_view::npos;
  const std::vector<std::string> numbers =
      absl::StrSplit(keyed ? item.substr(equals + 1) : item, ':');
  TORCH_CHECK(numbers.size() == 2, "--allclose: '", item,
              "' is not RTOL:ATOL, DTYPE=RTOL:ATOL or NAME=RTOL:ATOL.");
  const Tolerance tolerance{.rtol = parse_number("allclose", numbers[0], 0, kUnbounded),
                            .atol = parse_number("allclose", numbers[1], 0, kUnbounded)};
  const std::string_view key = absl::StripAsciiWhitespace(item.substr(0, equals));
  if (!keyed) {
    comparison.tolerance = tolerance;
  } else if (const std::optional<c10::ScalarType> dtype = parse_dtype(key)) {
    comparison.tolerance_by_dtype[*dtype] = tolerance;
  } else {
    comparison.tolerance_by_name.emplace_back(key, tolerance);
  }
}

void switch_off(const std::string& aspect, Comparison& comparison) {
  const std::map<std::string, bool*> switches = {{"count", &comparison.count},
                                                 {"dtype", &comparison.dtype},
                                                 {"shape", &comparison.shape},
                                                 {"values", &comparison.values}};
  const auto found = switches.find(aspect);
  TORCH_CHECK(found != switches.end(), "--no-compare: '", aspect,
              "' is not count, dtype, shape or values.");
  *found->second = false;
}

}  // namespace

bool register_comparison(std::string name, Comparison comparison) {
  TORCH_CHECK(!registered().contains(name), "a comparison is registered as '", name, "' already");
  registered().emplace(std::move(name), std::move(comparison));
  return true;
}

std::vector<Check::Flag> comparison_flags() {
  return {
      {"comparison", "NAME", "Start from a comparison that a loaded library registers"},
      {"allclose", "[KEY=]RTOL:ATOL,...", "Tolerances: for all, for a dtype, or for a name's glob"},
      {"correlation", "MIN", "Also pass values with at least this Pearson correlation"},
      {"scale-error", "MAX", "The error of scale that correlated values may have (0.1)"},
      {"dissimilarity", "MAX", "The dissimilarity that booleans may have (0)"},
      {"no-compare", "LIST", "Leave out any of count, dtype, shape and values", /*lessens=*/true},
      {"squeeze", "", "Ignore dimensions of size 1"},
      {"waive", "GLOB,...", "Do not compare the gradients of these inputs and parameters",
       /*lessens=*/true}};
}

Comparison comparison_from(const Options& options) {
  Comparison comparison = named_comparison(setting(options, "comparison"));
  if (options.tolerance) comparison.tolerance = options.tolerance;
  for (const std::string& item : split_list(setting(options, "allclose"))) {
    add_tolerance(item, comparison);
  }
  if (const std::optional<double> minimum = number_setting(options, "correlation", -1, 1)) {
    comparison.min_correlation = minimum;
  }
  comparison.max_scale_error =
      number_setting(options, "scale-error", 0, kUnbounded).value_or(comparison.max_scale_error);
  comparison.max_dissimilarity =
      number_setting(options, "dissimilarity", 0, 1).value_or(comparison.max_dissimilarity);
  for (const std::string& aspect : split_list(setting(options, "no-compare"))) {
    switch_off(aspect, comparison);
  }
  if (options.settings.contains("squeeze")) comparison.squeeze = is_on(options, "squeeze");
  for (std::string& pattern : split_list(setting(options, "waive"))) {
    comparison.waived.push_back(std::move(pattern));
  }
  return comparison;
}

}  // namespace cct
