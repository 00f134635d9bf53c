#pragma once

#include <cct/sample.h>

namespace cct {

// Whether an entry's sample of that name is one of those below.
inline bool is_variation(std::string_view sample) {
  return sample.find('+') != std::string_view::npos;
}

// The sample in other memory layouts: "name+strided", "name+channels_last" and "name+conj".
std::vector<Sample> layout_variations(const Sample& sample);

// The sample with one input alone requiring grad ("name+grad_weight"), and with one output alone
// used ("name+output1").
std::vector<Sample> gradient_variations(const Subject& subject, const Sample& sample);

}  // namespace cct
