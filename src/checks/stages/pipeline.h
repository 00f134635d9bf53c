#pragma once

#include <cct/stages.h>

#include <set>

namespace cct {

// The stage before every pipeline, whose graph gives the goldens of the intermediates.
inline constexpr const char* kTraceStage = "trace";

std::vector<Stage> torchscript_stages();

// The names of the stages that the options select. Throws if one is unknown, or the pipeline is
// malformed.
std::set<std::string> selected_stages(const StageOptions& options);

// The same among any stages, for `StageOptions::stages`.
std::set<std::string> selected_among(const std::vector<std::string>& known,
                                     const std::string& stages);

}  // namespace cct
