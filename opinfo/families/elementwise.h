#pragma once

#include <functional>
#include <string>
#include <vector>

#include "families/common.h"

// Operators that treat each element alone. In every helper, `extra` follows the operands.
namespace cct::opinfo {

/// One tensor for each domain, all of one shape: a matrix, 0-dim and empty.
Entry same_shape(Registry& registry, const std::string& name, const std::vector<Domain>& domains,
                 const Arguments& extra = {});

/// One tensor of any shape.
Entry unary(Registry& registry, const std::string& name, Domain domain = {},
            const Arguments& extra = {});

/// A number and then one tensor of any shape.
Entry number_first(Registry& registry, const std::string& name, const c10::Scalar& number,
                   Domain domain = {});

/// One tensor for each domain, of one dtype, that broadcast together.
Entry broadcasting(Registry& registry, const std::string& name, const std::vector<Domain>& domains,
                   const Arguments& extra = {});

/// Two tensors that broadcast together and may differ in dtype.
Entry binary(Registry& registry, const std::string& name, Domain left = {}, Domain right = {},
             const Arguments& extra = {});

/// A unary operator's sample at exactly these points. `nonsmooth` says why, if it has a kink there.
std::function<void(SampleBuilder&)> at_points(Doubles points, std::string nonsmooth = {},
                                              Arguments extra = {});

/// The same for a binary operator, at the pairs (left[i], right[i]).
std::function<void(SampleBuilder&)> at_pairs(Doubles left, Doubles right,
                                             std::string nonsmooth = {});

/// Values of a dtype that promotes to the builder's: real for complex, float32 for float64 and
/// int64 for float32.
at::Tensor narrower(SampleBuilder& s, at::IntArrayRef sizes, Domain domain = {});

}  // namespace cct::opinfo
