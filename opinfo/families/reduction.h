#pragma once

#include <string>

#include "families/common.h"

// Operators that work across elements. Arguments in `extra` must be given by name, with `kw`.
namespace cct::opinfo {

/// Reduces the whole tensor: a matrix and 0-dim.
Entry full_reduction(Registry& registry, const std::string& name, Domain domain = {},
                     const Arguments& extra = {});

/// Reduces one `dim`, with and without `keepdim`.
Entry dim_reduction(Registry& registry, const std::string& name, Domain domain = {},
                    const Arguments& extra = {});

/// Like `dim_reduction`, where `dim` is a list.
Entry multi_dim_reduction(Registry& registry, const std::string& name, Domain domain = {},
                          const Arguments& extra = {});

/// Works along one `dim` and keeps the shape: scans, softmax and sorting.
Entry along_dim(Registry& registry, const std::string& name, Domain domain = {},
                const Arguments& extra = {});

/// Why finite differences do not apply to `tied`.
inline constexpr const char* kTies = "equal elements swap places under any perturbation";

/// A 2x4 matrix whose smallest and largest values occur twice in each row.
at::Tensor tied(const SampleBuilder& s);

/// A 2x3 matrix with a NaN in its first row.
at::Tensor with_nan(const SampleBuilder& s);

/// A 3x3 matrix whose rows have no zero, one zero and two zeros.
at::Tensor with_zeros(const SampleBuilder& s);

}  // namespace cct::opinfo
