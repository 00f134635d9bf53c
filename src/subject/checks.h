#pragma once

#include <absl/status/statusor.h>
#include <cct/check.h>

namespace cct {

inline constexpr std::string_view kComplianceGroup = "compliance";
inline constexpr std::string_view kAllGroup = "all";
inline constexpr std::string_view kSubclassGroup = "subclass";
inline constexpr std::string_view kSubclassFlag = "subclass";
inline constexpr auto kSubclassChecks =
    std::to_array<std::string_view>({"subclass_forward", "subclass_backward", "subclass_inference",
                                     "subclass_serving", "subclass_function"});
inline constexpr std::string_view kVmapCheck = "vmap";
inline constexpr std::string_view kModesCheck = "modes";
inline constexpr std::string_view kDeviceCheck = "device";
inline constexpr std::string_view kReferenceCheck = "reference";

// Every registered check: the default ones and a subclass's in order, then the others by name.
std::vector<const Check*> all_checks();

std::vector<std::string> default_check_names();

// The checks of the group of that name, or else the name alone.
std::vector<std::string> check_names_in(std::string_view name);

// Those of the groups.
std::vector<std::string> group_names();

// The names in `options.checks`. With none there, a subclass brings its own. Empty for the
// defaults.
std::vector<std::string> checks_asked_for(const Options& options);

bool is_compliance_check(std::string_view name);
bool is_subclass_check(std::string_view name);

// The compliance check that ends with this phase.
std::string compliance_check_of(std::string_view phase);

// The check whose finding it is. `vmap` passes on those of a compliance check that explain its own.
std::string origin_of(const Finding& finding, const std::string& reporter);

// The named checks and groups, or the default checks for none. An unknown name is refused with its
// nearest match.
absl::StatusOr<std::vector<const Check*>> find_checks(const std::vector<std::string>& names);

// The rules of every registered check, each once.
std::vector<Check::Rule> all_rules();

// `check.run` with the result's names and severities filled in, and an exception turned into the
// verdict `error`.
Result run_check(const Check& check, const Subject& subject, const Sample& sample,
                 const Options& options);

// Orders verdicts from `not_applicable` up to `violation`.
int gravity_of(Verdict verdict);

bool is_same_fault(const Finding& a, const Finding& b);

// The worst result, with the findings of all. A later check meets an earlier one's faults again on
// its way, and those are said once.
Result join_results(std::vector<Result> results);

// A result that has only a verdict and its reason.
Result verdict_because(Verdict verdict, std::string reason);

// Adds a clause to the result's reason or, once it is a violation, a note to its first finding.
void add_reason(Result& result, std::string_view reason);

// Adds to `Result::caveats`, unless it is there.
void add_caveat(Result& result, std::string caveat);

}  // namespace cct
