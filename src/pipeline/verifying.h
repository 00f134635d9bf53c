#pragma once

#include "pipeline/session.h"

// A run that holds one model to another, or to what a compiler makes of it. Mistakes throw.
namespace cct {

// The reference first, and then any candidate.
struct Comparand {
  std::vector<SubjectPtr> models{};
  Sample sample{};
};

inline constexpr std::string_view kWithCandidate =
    "with a candidate, which is what the reference is compared with";

// Throws for a flag that has no effect on such a run.
void refuse_idle_in_verify(const Arguments& arguments, bool has_candidate);

// Gives the session a result for each of its checks. `get` runs in the worker. `name` is what
// expectations know the run by, and `candidate` is for headings if that is the reference's.
void run_comparison(Session& session, const std::string& name,
                    const std::function<Comparand()>& get, const std::string& candidate = "");

}  // namespace cct
