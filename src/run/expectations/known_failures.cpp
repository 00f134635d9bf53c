#include "run/expectations/known_failures.h"

#include <algorithm>

#include "base/text.h"
#include "subject/operators.h"

namespace cct {
namespace {

// The rest of `torch::autograd` holds templates that a user's function may be inlined into.
constexpr auto kAutogradsCode = std::to_array<std::string_view>(
    {"torch::autograd::VariableType::", "torch::autograd::generated::",
     "torch::autograd::CopySlices::", "torch::autograd::AutogradMeta::"});

bool has_any(const std::vector<std::string>& names, const std::string& patterns) {
  return patterns == "*" || std::ranges::any_of(names, [&](const std::string& name) {
           return matches_any(patterns, name);
         });
}

// Whether the failure can only be `owner`'s or LibTorch's. See Note [Whose fault].
bool is_attributable(const ExpectedFailure& expected, std::string_view owner,
                     const Finding& failure, const Ingredients& program) {
  const auto is_another_users = [&](const std::string& op) { return op != owner && is_users(op); };
  return std::ranges::none_of(program.operators, is_another_users) ||
         (expected.at != "*" && !is_users(owner) && is_autograds_call(failure));
}

}  // namespace

bool is_autograds_call(const Finding& failure) {
  return !failure.frames.empty() && std::ranges::any_of(kAutogradsCode, [&](std::string_view code) {
    return failure.frames.front().function.starts_with(code);
  });
}

KnownFailures::KnownFailures(const Options& options) : scope_(scope_of("", nullptr, {}, options)) {}

void KnownFailures::add(ProgramFailure known) {
  known.failure.phase = known.phase;
  known.failure.message = known.message;
  if (holds_in({.failure = known.failure}, scope_)) by_pattern_.push_back(std::move(known));
}

void KnownFailures::add(const Expectation& line) {
  ExpectedFailure failure = line.failure;
  // That names one of the operator's arguments, and a program's finding one of its own inputs.
  if (matches_any("gradient_*,tangent_*,layout_*,vmap_*", failure.rule)) failure.at = "*";
  // In a program, one node's wrong result is the next one's error.
  for (const std::string check : {"layout", "vmap"}) {
    if (failure.rule.starts_with(check + "_")) failure.rule = check + "_*";
  }
  const std::optional<c10::OperatorHandle> op = operator_if_known(line.op);
  if (!op || !holds_in(line, scope_)) return;
  if (matches_any(failure.variants, "base")) by_operator_.emplace(name_of(*op), failure);
  if (const auto inplace = inplace_form(*op); inplace && matches_any(failure.variants, "inplace")) {
    by_operator_.emplace(name_of(*inplace), failure);
  }
}

void KnownFailures::add_built_in() {
  for (ProgramFailure& failure : libtorch_program_failures(scope_.compiler))
    add(std::move(failure));
  for (const OpInfo& entry : Registry::global().entries()) {
    for (const ExpectedFailure& failure : entry.expected_failures) {
      add(Expectation{.op = entry.name, .failure = failure});
    }
  }
}

const std::string* KnownFailures::find(const std::string& check, const Finding& failure,
                                       const Ingredients& program) const {
  if (program.operators.empty()) return nullptr;
  for (const ProgramFailure& known : by_pattern_) {
    if (expects(known.failure, check, failure) && has_any(program.operators, known.operators) &&
        has_any(program.kinds, known.kinds) &&
        is_attributable(known.failure, "aten::", failure, program)) {
      return &known.failure.reason;
    }
  }
  for (const std::string& op : program.operators) {
    for (auto [entry, end] = by_operator_.equal_range(op); entry != end; ++entry) {
      ExpectedFailure expected = entry->second;
      // The backward node of a write to a view runs inside this one, which hides its name.
      if (failure.node == "CopySlices") expected.node = "*";
      if (expects(expected, check, failure) && is_attributable(expected, op, failure, program)) {
        return &entry->second.reason;
      }
    }
  }
  return nullptr;
}

}  // namespace cct
