#pragma once

#include "fuzz/campaign.h"
#include "pipeline/session.h"

// The flags of `cct fuzz`, and what they mean. Bad values throw.
namespace cct::cli {

// How the `selection` of the fuzzer's reports starts.
inline constexpr std::string_view kFuzzSelection = "fuzz";

inline constexpr TextFlag kReplay{.name = "replay",
                                  .value_name = "FILE",
                                  .help = "Check a saved program, and generate none. Repeatable",
                                  .group = "Programs",
                                  .times = Times::Many};
inline constexpr TextFlag kOut{.name = "out",
                               .value_name = "DIR",
                               .help = "Where to save them",
                               .fallback = "fuzz-findings",
                               .group = "Findings"};

std::vector<Flag> fuzz_flags();

// For --replay, which has no use for them.
void refuse_campaign_flags(const Arguments& arguments);

fuzz::GeneratorOptions read_generator_options(const Arguments& arguments);
fuzz::Plan read_plan(const Arguments& arguments);
fuzz::TriageOptions read_triage_options(const Arguments& arguments, const Session& session);
PoolOptions read_fuzz_pool_options(const Arguments& arguments, const Options& options);

// Guesses samples for the operators that have no entry, and says which of them it had to leave out.
fuzz::Catalog read_catalog(const Arguments& arguments, Session& session);

}  // namespace cct::cli
