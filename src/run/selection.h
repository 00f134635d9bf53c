#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "run/guessing.h"

// From patterns to targets. A pattern that matches nothing is refused with its nearest match.
namespace cct {

// One target for each operator, in the order of their first cases. No patterns means all. None
// `awaits_search`.
absl::StatusOr<std::vector<Target>> select_records(std::vector<CaseRecord> records,
                                                   const std::vector<std::string>& patterns);

struct RegistryQuery {
  std::vector<std::string> patterns{};
  Guessing guessing{};
  // Operators with no entry get guessed samples if they are among these, or if the pattern that
  // matches them matches no entry.
  std::set<std::string> users_operators{};
  // No patterns means those and these, or every entry if the user has neither.
  std::set<std::string> users_entries{};
  std::vector<CaseRecord> corpus{};  // Its cases join those of their operators.
  bool searches_entries = false;
  bool ignores_entries = false;  // Those of operators, which are searched as if they had none.
};

// The whole of one entry or operator, whatever the patterns.
Target target_named(const std::string& op, const Registry& registry, const RegistryQuery& query);

// Entries by name, and operators with none among them, which then await a search. Finding the
// cases that a pattern names happens in workers.
absl::StatusOr<std::vector<Target>> select_entries(const Registry& registry,
                                                   const RegistryQuery& query);

// The same for the same work, on every machine.
std::string fingerprint(const std::vector<Target>& targets, const Job& job);

}  // namespace cct
