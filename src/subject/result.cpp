#include <algorithm>
#include <array>

#include "subject/codec.h"

namespace cct {
namespace {

constexpr std::array<std::string_view, 10> kVerdictNames = {
    "pass",  "violation", "expected_failure", "unexpected_pass", "not_applicable", "inconclusive",
    "error", "crash",     "timeout",          "unchecked"};

}  // namespace

std::string_view to_string(Verdict verdict) {
  return kVerdictNames.at(static_cast<size_t>(verdict));
}

std::optional<Verdict> parse_verdict(std::string_view name) {
  const auto* found = std::ranges::find(kVerdictNames, name);
  if (found == kVerdictNames.end()) return std::nullopt;
  return static_cast<Verdict>(found - kVerdictNames.begin());
}

bool is_failure(Verdict verdict) {
  return verdict == Verdict::Violation || verdict == Verdict::UnexpectedPass ||
         verdict == Verdict::Error || verdict == Verdict::Crash || verdict == Verdict::Timeout ||
         verdict == Verdict::Unchecked;
}

}  // namespace cct
