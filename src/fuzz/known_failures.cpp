#include "fuzz/known_failures.h"

#include <algorithm>

#include "core/operators.h"
#include "core/text.h"
#include "fuzz/catalog.h"

namespace cct::fuzz {
namespace {

bool excuses(const ExpectedFailure& expected, const std::string& check, const Finding& failure) {
  return matches_any(expected.rule, failure.rule) && matches_any(expected.checks, check) &&
         matches_any(expected.at, failure.at) && matches_any(expected.node, failure.node);
}

}  // namespace

void KnownFailures::add(ProgramFailure known) {
  if (torch_version_within(known.failure.since, known.failure.until)) {
    by_pattern_.push_back(std::move(known));
  }
}

void KnownFailures::add(const Expectation& line) {
  const ExpectedFailure& failure = line.failure;
  const std::optional<c10::OperatorHandle> op = exact_operator(line.op);
  if (!op || !torch_version_within(failure.since, failure.until)) return;
  if (matches_any(failure.variants, "base")) by_operator_.emplace(name_of(*op), failure);
  if (const auto inplace = inplace_form(*op); inplace && matches_any(failure.variants, "inplace")) {
    by_operator_.emplace(name_of(*inplace), failure);
  }
}

void KnownFailures::add(const Registry& registry) {
  for (const OpInfo& entry : registry.entries()) {
    for (const ExpectedFailure& failure : entry.expected_failures) {
      add(Expectation{.op = entry.name, .failure = failure});
    }
  }
}

const std::string* KnownFailures::find(const std::string& check, const Finding& failure,
                                       const std::vector<std::string>& operators) const {
  for (const ProgramFailure& known : by_pattern_) {
    const auto is_named = [&](const std::string& op) { return matches_any(known.operators, op); };
    if (excuses(known.failure, check, failure) && matches_glob(known.message, failure.message) &&
        std::ranges::any_of(operators, is_named)) {
      return &known.failure.reason;
    }
  }
  for (const std::string& op : operators) {
    for (auto [entry, end] = by_operator_.equal_range(op); entry != end; ++entry) {
      if (excuses(entry->second, check, failure)) return &entry->second.reason;
    }
  }
  return nullptr;
}

}  // namespace cct::fuzz
