#pragma once

#include <cct/registry.h>
#include <cct/sample.h>

#include <limits>
#include <string>
#include <vector>

namespace cct::opinfo {

using Arguments = std::vector<Argument>;

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr c10::complex<double> kComplexNumber(0.5, -1);

inline constexpr Domain kAnywhere{};
inline constexpr Domain kPositive{.low = 0.3, .high = 3};
inline constexpr Domain kNonzero{.min_magnitude = 0.3};
inline constexpr Domain kProbability{.low = 0.1, .high = 0.9};

/// Adds an entry that is a copy of `target`'s, for another name of the same operator.
Entry alias(Registry& registry, const std::string& name, const std::string& target);

/// A computed tensor as a sample's input: a copy with no history that requires grad.
at::Tensor leaf(const at::Tensor& tensor);

/// Adds a sample whose arguments are `args` and then `extra`.
SampleBuilder::Added add_with(SampleBuilder& s, std::string name, Arguments args,
                              const Arguments& extra);

}  // namespace cct::opinfo
