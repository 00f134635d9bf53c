#include "fuzz/known_failures.h"

#include <algorithm>

#include "core/operators.h"
#include "core/text.h"
#include "fuzz/catalog.h"

namespace cct::fuzz {
namespace {

bool excuses(const ExpectedFailure& expected, const std::string& check, const Finding& failure) {
  return matches_any(expected.rule, failure.rule) && matches_any(expected.checks, check) &&
         matches_any(expected.at, failure.at);
}

bool has_any(const std::vector<std::string>& names, const std::string& patterns) {
  return patterns == "*" || std::ranges::any_of(names, [&](const std::string& name) {
           return matches_any(patterns, name);
         });
}

bool calls(const Ingredients& program, const std::string& operators) {
  const auto is_libtorchs = [](const std::string& op) { return op.starts_with("aten::"); };
  if (!operators.empty()) return has_any(program.operators, operators);
  return !program.operators.empty() && std::ranges::all_of(program.operators, is_libtorchs);
}

}  // namespace

void KnownFailures::add(ProgramFailure known) {
  if (torch_version_within(known.failure.since, known.failure.until)) {
    by_pattern_.push_back(std::move(known));
  }
}

void KnownFailures::add(const Expectation& line) {
  ExpectedFailure failure = line.failure;
  // That names one of the operator's arguments, and a program's finding one of its own inputs.
  if (failure.rule == "gradient_mismatch") failure.at = "*";
  const std::optional<c10::OperatorHandle> op = operator_if_known(line.op);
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
                                       const Ingredients& program) const {
  for (const ProgramFailure& known : by_pattern_) {
    if (excuses(known.failure, check, failure) && matches_any(known.failure.node, failure.node) &&
        matches_any(known.phase, failure.phase) && matches_any(known.message, failure.message) &&
        calls(program, known.operators) && has_any(program.kinds, known.kinds)) {
      return &known.failure.reason;
    }
  }
  // The backward node of a write to a view runs inside this one, which hides its name.
  const bool hides_node = failure.node == "CopySlices";
  for (const std::string& op : program.operators) {
    for (auto [entry, end] = by_operator_.equal_range(op); entry != end; ++entry) {
      const ExpectedFailure& expected = entry->second;
      if (excuses(expected, check, failure) &&
          (hides_node || matches_any(expected.node, failure.node))) {
        return &expected.reason;
      }
    }
  }
  return nullptr;
}

}  // namespace cct::fuzz
