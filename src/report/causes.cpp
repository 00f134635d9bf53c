#include "report/causes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "checks/subclass/breach.h"
#include "report/locations.h"
#include "report/raw_kernels.h"
#include "report/text_parts.h"
#include "search/sketch_name.h"
#include "subject/checks.h"
#include "subject/codec.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

constexpr size_t kOperatorsNamed = 8;

// One error names other sizes and values for each sample.
std::string letters_of(std::string_view text) {
  std::string out(text);
  std::erase_if(out, [](char c) { return !absl::ascii_isalpha(c); });
  return out;
}

// The innermost frame, or null. An autograd kernel only repeats its caller's fault on the tangents.
const Frame* culprit_frame(const Finding& finding) {
  const auto found = std::ranges::find_if(finding.frames, [](const Frame& frame) {
    return !frame.function.starts_with("torch::autograd::VariableType::");
  });
  return found == finding.frames.end() ? nullptr : &*found;
}

// See Note [One cause].
std::vector<std::string> identity_of(const Problem& problem) {
  const Result& result = *problem.result;
  const std::string rule(problem.rule());
  if (problem.finding == nullptr) {
    return {rule, result.op,
            result.verdict == Verdict::Error ? letters_of(result.reason) : result.reason};
  }
  // Its stack shows only where the loop happened to be.
  if (rule == to_string(Verdict::Timeout))
    return {rule, is_subclass_check(result.check) ? "a subclass" : result.op};

  const Finding& finding = *problem.finding;
  // It names the operator to mend, whoever calls that.
  if (rule == rules::kNoAutogradKernel && absl::StrContains(finding.message, "::")) {
    return {rule, finding.message};
  }
  // A forward that does not check its arguments lets in many that its backward refuses, each in
  // other words.
  if (result.verdict == Verdict::Error && search::guess_in(result.name, result.op) &&
      finding.phase == "backward") {
    return {rule, result.op, finding.phase};
  }
  // One input that a kernel is not made for spoils all that depends on it.
  if (result.check == kReferenceCheck && search::guess_in(result.name, result.op) &&
      rule.ends_with("_mismatch")) {
    const Finding& first = *std::ranges::find_if(result.findings, [&](const Finding& each) {
      return each.rule.ends_with("_mismatch") && each.expected == finding.expected;
    });
    if (&first != &finding) return identity_of({&result, &first});
  }
  if (is_subclass_check(result.check) && finding.frames.empty())
    return {rule, finding.at.empty() ? result.op : finding.at};
  // Its frame is only where to begin.
  if (rule == subclass::kRoundTrip) return {rule, result.op};
  const Frame* frame = source_frame(finding);
  const Frame* culprit = culprit_frame(finding);
  const std::string& function = culprit == nullptr ? finding.phase : culprit->function;
  // One wrong node of a compiled graph makes many tensors differ.
  if (frame == nullptr && !finding.node.empty() &&
      matches_any("compiled,stages,reference", result.check)) {
    return {rule, result.op, finding.node};
  }
  if (frame == nullptr) return {rule, result.op, finding.node, finding.at, function};
  // Only compliance stops at the faulty line. Another check's first frame may be a helper that many
  // faulty kernels share.
  if (!is_compliance_check(origin_of(finding, result.check)) && !parse_verdict(rule)) {
    std::vector<std::string> identity = names_of(finding.frames, [](const Frame& each) {
      return absl::StrCat(each.function, ":", each.line);
    });
    identity.insert(identity.begin(), rule);
    if (is_subclass_check(result.check)) {
      // Many of a class's handlers lead to one line, but its caller tells a shared helper's apart.
      identity.resize(3);
      identity.push_back(finding.fix);
    }
    return identity;
  }
  // One line may call many functions that have no lines, each with a fault of its own.
  return {rule, std::filesystem::path(frame->file).lexically_normal().string(),
          absl::StrCat(frame->line), frame == culprit ? "" : function};
}

class CheckOrder {
 public:
  // A check that is not registered here comes last.
  ptrdiff_t operator()(const std::string& check) const {
    return std::ranges::find(names_, check) - names_.begin();
  }

 private:
  std::vector<std::string> names_ = check_names_in(kAllGroup);
};

std::vector<std::string> in_check_order(const std::set<std::string>& checks) {
  std::vector<std::string> ordered(checks.begin(), checks.end());
  const CheckOrder order;
  std::ranges::stable_sort(ordered, {}, std::cref(order));
  return ordered;
}

// An earlier check runs less. The name's length puts "op/2" before "op/10".
auto difficulty(const Problem& problem, const CheckOrder& order) {
  const Result& result = *problem.result;
  const bool needs_mode = problem.finding != nullptr && problem.finding->only_under_mode;
  const bool is_indirect = is_subclass_check(result.check) && problem.finding != nullptr &&
                           problem.finding->at != result.op;
  return std::tuple_cat(
      std::tuple(is_indirect, result.name != result.op, !result.name.ends_with(search::kShrunk),
                 needs_mode, order(result.check), result.slots.size(), result.name.size()),
      std::tie(result.name, result.op, result.check));
}

}  // namespace

std::string name_operators(const std::set<std::string>& operators) {
  std::vector<std::string> names(operators.begin(), operators.end());
  if (names.size() == 1) return names[0];
  if (names.size() > kOperatorsNamed + 1) {
    names.resize(kOperatorsNamed);
    names.push_back(absl::StrCat(operators.size() - kOperatorsNamed, " more"));
  }
  return absl::StrCat(operators.size(), " operators: ", join_as_prose(names));
}

std::vector<Cause> causes_of(std::span<const Result> results) {
  std::map<std::vector<std::string>, std::vector<Problem>> groups;
  const RawKernels raw_kernels(results);
  for (const Result& result : results) {
    for (const Problem& problem : problems_of(result)) {
      const std::string function = raw_kernels.behind(problem);
      groups[function.empty() ? identity_of(problem)
                              : std::vector<std::string>{"data_ptr", function}]
          .push_back(problem);
    }
  }
  const CheckOrder order;
  std::vector<Cause> causes;
  causes.reserve(groups.size());
  for (auto& [parts, problems] : groups) {
    const std::string_view rule = parts.front();
    std::ranges::stable_sort(problems, {}, [&](const Problem& problem) {
      return std::pair(problem.rule() != rule, difficulty(problem, order));
    });
    causes.push_back({absl::StrJoin(parts, "|"), std::move(problems)});
  }
  std::ranges::stable_sort(causes, {}, [&](const Cause& cause) {
    const Result& example = *cause.example().result;
    // A finding is more to act on than a failure that has none.
    return std::tuple(cause.is_fragile(), cause.example().finding == nullptr,
                      std::string_view(example.op), order(example.check));
  });
  return causes;
}

std::string describe_extent(const Cause& cause) {
  std::set<const Result*> results;
  std::set<std::pair<std::string_view, std::string_view>> cases;
  std::set<std::string> checks;
  std::set<std::string> operators;
  std::set<std::string> reaching;  // A subclass.
  for (const Problem& problem : cause.problems) {
    const Result& result = *problem.result;
    if (is_subclass_check(result.check) && problem.finding != nullptr &&
        absl::StrContains(problem.finding->at, "::"))
      reaching.insert(problem.finding->at);
    results.insert(&result);
    // A result with its operator's name is about no case.
    if (result.name != result.op) cases.emplace(result.op, result.name);
    checks.insert(result.check);
    operators.insert(result.op);
  }
  if (results.size() == 1) return "";
  std::string consequences;
  std::set<std::string_view> rules{cause.example().rule()};
  for (const Problem& problem : cause.problems) {
    if (problem.finding == nullptr || !rules.insert(problem.rule()).second) continue;
    absl::StrAppend(&consequences, "It also causes ", problem.rule(), " [",
                    problem.finding->severity, "]: ", one_line(problem.finding->message), "\n  ");
  }
  if (!reaching.empty() && reaching != operators)
    absl::StrAppend(&consequences, "It goes wrong in ", name_operators(reaching), ".\n  ");
  const std::string in_cases =
      cases.empty() ? "" : absl::StrCat("in ", counted(std::ssize(cases), "case"), " ");
  return consequences +
         one_line(absl::StrCat("Seen ", in_cases, "under ", counted(std::ssize(checks), "check"),
                               " (", join_as_prose(in_check_order(checks)), "), for ",
                               name_operators(operators), "."));
}

std::vector<std::string> checks_of(std::span<const Result> results) {
  std::set<std::string> checks;
  for (const Result& result : results) checks.insert(result.check);
  return in_check_order(checks);
}

}  // namespace cct
