#pragma once

#include <ATen/core/Tensor.h>
#include <cct/options.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cct {

/// Says how `actual` differs from `expected`, in words that follow the tensor's name ("is off by
/// 3"), or nothing if they match. The two have the same sizes.
using Comparer = std::function<std::optional<std::string>(
    const std::string& name, const at::Tensor& actual, const at::Tensor& expected)>;

/// How `compiled`, `device`, `stages` and `verify` compare a candidate with its reference.
/// Tensors are named "output", "output[1]", "grad(weight)" and so on, and patterns are globs.
struct Comparison {
  bool count = true;  ///< Whether a missing or extra tensor is a finding.
  bool dtype = true;
  bool shape = true;
  bool values = true;
  bool squeeze = false;  ///< Ignores dimensions of size 1.

  /// The first of these three that applies replaces the default. Integers are exact unless a
  /// tolerance names them or their dtype.
  std::vector<std::pair<std::string, Tolerance>> tolerance_by_name{};
  std::map<c10::ScalarType, Tolerance> tolerance_by_dtype{};
  std::optional<Tolerance> tolerance{};

  /// Also passes floating-point values whose Pearson correlation is at least this.
  std::optional<double> min_correlation{};
  /// Correlation is blind to scale and offset, so it needs norms and means this close as well.
  double max_scale_error = 0.1;
  /// The Rogers-Tanimoto dissimilarity that booleans may have, from 0 to 1.
  double max_dissimilarity = 0;

  /// Patterns for the inputs and parameters whose gradients are not compared.
  std::vector<std::string> waived{};
  /// Replaces the comparison of values.
  Comparer comparer{};
};

/// Offers a comparison to the checks: `--comparison NAME`, or `options.settings["comparison"]`.
/// Returns true, so that it can initialize a static. Throws if the name is taken.
bool register_comparison(std::string name, Comparison comparison);

}  // namespace cct
