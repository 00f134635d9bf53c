#pragma once

#include "fuzz/triage.h"
#include "report/report.h"

namespace cct::fuzz {

// Which programs a campaign runs. It stops at whichever limit comes first.
struct Plan {
  uint64_t first_seed = 0;
  uint64_t programs = 1000;  // Of all shards together.
  Shard shard{};
  double seconds = 0;  // Zero means no limit.
  bool stop_at_first = false;
};

// Sees a program's results, one for each check, and the statistics that include them.
using Listener = std::function<void(std::vector<Triage::Sorted>, const Statistics&)>;

// Generates and checks programs in workers. `listen` gets them in the order of their seeds.
Statistics run_campaign(const Setup& setup, const Plan& plan, const TriageOptions& triage,
                        const Listener& listen);

}  // namespace cct::fuzz
