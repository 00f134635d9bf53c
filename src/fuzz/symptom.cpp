#include "fuzz/symptom.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "base/text.h"
#include "fuzz/shrink.h"
#include "run/expectations/known_failures.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "wrapper/rules.h"

namespace cct::fuzz {
namespace {

constexpr std::string_view kError = "error";
constexpr std::string_view kCompilerThrew = "throws_when_compiled";
constexpr size_t kOutlineLength = 130;

bool is_libtorchs(const Frame& frame) {
  return matches_any("at::*,torch::*,*/libtorch*.so),*/libc10.so)", frame.function);
}

const std::string& message_in(const Result& result, const Finding& failure) {
  return failure.rule == kError && !result.reason.empty() ? result.reason : failure.message;
}

}  // namespace

bool needs_stacks(const std::string& check, const std::vector<std::string>& operators) {
  return std::ranges::any_of(operators, is_users) && is_compliance_check(check);
}

std::vector<Finding> failures_of(const Result& result) {
  if (!is_failure(result.verdict)) return {};
  if (result.findings.empty()) {
    return {{.rule = std::string(to_string(result.verdict)), .message = result.reason}};
  }
  std::vector<Finding> failures = result.findings;
  for (Finding& failure : failures) failure.message = message_in(result, failure);
  return failures;
}

Symptom symptom_of(const Result& result, const Finding& failure) {
  // Where a plain run threw is not always known, so its reason alone says which error it is.
  if (failure.rule == kError) {
    return {.check = result.check,
            .rule = failure.rule,
            .detail = outline(message_in(result, failure))};
  }
  const bool is_exception =
      failure.rule == kCompilerThrew || failure.rule == rules::kThrowsWhenWrapped;
  // Edited metadata is only noticed later, by whichever call comes next.
  const bool is_at_fault = absl::StrContains(failure.at, "::") && failure.rule != rules::kMetadata;
  return {.check = result.check,
          .rule = failure.rule,
          .at = is_at_fault ? failure.at : "",
          .node = failure.node,
          .detail = is_exception ? outline(failure.message) : "",
          .in_users_code = is_at_fault && needs_stacks(result.check, result.operators) &&
                           !std::ranges::all_of(failure.frames, is_libtorchs) &&
                           !is_autograds_call(failure)};
}

bool shows(const Result& result, const Symptom& symptom) {
  return std::ranges::any_of(failures_of(result), [&](const Finding& failure) {
    return symptom_of(result, failure) == symptom;
  });
}

std::string outline(std::string_view message) {
  std::string kept;
  int depth = 0;
  for (const char c : message) {
    if (kept.size() == kOutlineLength) break;
    if (c == ']' && depth > 0) --depth;
    const char shown = absl::ascii_isdigit(c) ? '#' : c;
    if (depth == 0 && (shown != '#' || !kept.ends_with('#'))) kept += shown;
    if (c == '[') ++depth;
  }
  return kept;
}

bool Signature::explains(const Symptom& other, const std::vector<std::string>& operators) const {
  // A node, or a compiler's own error, says where the fault is, whichever operator led there.
  const bool is_located = !symptom.node.empty() || symptom.rule == kCompilerThrew;
  const auto is_called = [&](const std::string& op) {
    return std::ranges::count(operators, op) > 0;
  };
  return other == symptom && (is_located || std::ranges::all_of(culprits, is_called));
}

Signature signature_of(Symptom symptom, const std::vector<std::string>& shrunk_operators) {
  std::vector<std::string> culprits = shrunk_operators;
  if (!std::ranges::all_of(culprits, is_filler)) std::erase_if(culprits, is_filler);
  return {std::move(symptom), std::move(culprits)};
}

size_t offending_node(const Program& program, const Symptom& symptom) {
  const std::vector<std::string> operators = operators_of(program);
  const auto suspicion = [&](size_t node) {
    const std::string& op = operators[node];
    return std::tuple(op == symptom.node || op == symptom.at, !is_filler(op),
                      program.nodes[node].writes());
  };
  size_t worst = 0;
  for (size_t node = 1; node < operators.size(); ++node) {
    if (suspicion(node) >= suspicion(worst)) worst = node;
  }
  return worst;
}

}  // namespace cct::fuzz
