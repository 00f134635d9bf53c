#pragma once

#include <cct/cct.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "families/common.h"

namespace cct::opinfo {

/// Makes samples. Operators with the same arguments share one.
using Samples = std::function<void(SampleBuilder&)>;

/// Adds an entry for each operator, all with the same samples.
void aliases(Registry& registry, std::initializer_list<const char*> names, const Samples& samples);

/// Adds an operator whose only required argument is one tensor of any shape.
Entry any_shape(Registry& registry, const std::string& name);

/// Only the first of `samples`, for an operator that forwards to one that has them all.
Samples first_of(Samples samples);

/// The samples that `samples` makes for `subject`, in the dtype of `s` and seeded from it.
std::vector<Sample> samples_for(const Subject& subject, const Samples& samples, SampleBuilder& s);

/// Whether the operator has an argument of this name.
bool takes(const SampleBuilder& s, std::string_view argument);

/// `leading`, then the last `dims` of `spatial`: one sample serves the 1-d, 2-d and 3-d operator.
Ints spatial_sizes(Ints leading, const Ints& spatial, int64_t dims);

}  // namespace cct::opinfo
