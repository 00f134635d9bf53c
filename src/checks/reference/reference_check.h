#pragma once

#include <cct/check.h>

namespace cct {

// The check `reference` on `options.reference`, for a search: in fewer runs, and with no guards of
// its own. What it finds is only a suspicion. The tensors that are `left_out` by name are not
// compared.
Result compare_quickly(const Subject& candidate, const Sample& sample, const Options& options,
                       const std::vector<std::string>& left_out);

// The same check in full, with a stage for the phase of each finding in a compiled candidate.
Result compare_by_stage(const Subject& candidate, const Sample& sample, const Options& options);

}  // namespace cct
