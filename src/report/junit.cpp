#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "base/text.h"
#include "report/formats.h"
#include "report/problems.h"
#include "report/text.h"

namespace cct {
namespace {

std::string escape_text(std::string_view text) {
  return absl::StrReplaceAll(printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string attribute(std::string_view name, std::string_view value) {
  // A parser would turn a literal newline or tab in an attribute into a space.
  const std::string escaped =
      absl::StrReplaceAll(escape_text(value), {{"\"", "&quot;"}, {"\n", "&#10;"}, {"\t", "&#9;"}});
  return absl::StrCat(" ", name, "=\"", escaped, "\"");
}

// The schemas that CI servers hold a report to allow three decimals.
std::string time_attribute(double seconds) { return absl::StrFormat(" time=\"%.3f\"", seconds); }

// The element inside a `testcase`. Empty for a pass.
std::string_view element_for(Verdict verdict) {
  if (verdict == Verdict::Pass) return "";
  if (verdict == Verdict::Violation || verdict == Verdict::UnexpectedPass) return "failure";
  return is_failure(verdict) ? "error" : "skipped";
}

struct Totals {
  int64_t tests = 0;
  int64_t failures = 0;
  int64_t errors = 0;
  int64_t skipped = 0;
  double seconds = 0;

  void add(const Result& result) {
    const std::string_view element = element_for(result.verdict);
    ++tests;
    failures += element == "failure" ? 1 : 0;
    errors += element == "error" ? 1 : 0;
    skipped += element == "skipped" ? 1 : 0;
    seconds += result.seconds;
  }

  std::string attributes() const {
    return absl::StrCat(" tests=\"", tests, "\" failures=\"", failures, "\" errors=\"", errors,
                        "\" skipped=\"", skipped, "\"", time_attribute(seconds));
  }
};

struct Suite {
  Totals totals{};
  std::vector<const Result*> results{};
};

std::string short_message(const Result& result) {
  std::string message = result.reason;
  for (const Finding& finding : result.findings) {
    absl::StrAppend(&message, message.empty() ? "" : "; ", finding.rule, ": ",
                    finding.expected.empty() ? finding.message : finding.expected);
  }
  return absl::StrCat(to_string(result.verdict), message.empty() ? "" : ": ", message);
}

void write_test_case(const Result& result, std::ostream& out) {
  out << "    <testcase" << attribute("classname", result.op)
      << attribute("name", absl::StrCat(result.name, " [", result.check, "]"))
      << time_attribute(result.seconds);
  const std::string_view element = element_for(result.verdict);
  if (element.empty()) {
    out << "/>\n";
    return;
  }
  out << "><" << element << attribute("message", short_message(result));
  if (element == "skipped") {
    out << "/>";
  } else {
    out << attribute("type", to_string(result.verdict)) << ">" << escape_text(to_string(result))
        << "</" << element << ">";
  }
  out << "</testcase>\n";
}

// What went wrong with the run itself, as tests, so that a CI page cannot show it green.
std::vector<Result> run_errors(const Report& report) {
  std::vector<Result> errors;
  const auto add = [&](std::string name, std::string_view reason) {
    errors.push_back({.name = std::move(name),
                      .op = "cct",
                      .check = "run",
                      .verdict = Verdict::Error,
                      .reason = std::string(reason)});
  };
  for (const std::string& error : report.input_errors) {
    add(absl::StrCat("input_error/", errors.size() + 1), error);
  }
  if (!report.complete) add("incomplete", kInterrupted);
  return errors;
}

}  // namespace

void write_junit(const Report& report, std::ostream& out) {
  const std::vector<Result> errors = run_errors(report);
  Totals totals;
  std::map<std::string_view, Suite> suites;
  for (const std::vector<Result>* results : {&report.results, &errors}) {
    for (const Result& result : *results) {
      Suite& suite = suites[result.op];
      suite.results.push_back(&result);
      suite.totals.add(result);
      totals.add(result);
    }
  }
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      << "<testsuites name=\"cct\"" << totals.attributes() << ">\n";
  std::vector<std::pair<std::string_view, Suite>> wrong_first(suites.begin(), suites.end());
  const auto is_wrong = [](const Result* result) {
    return !std::ranges::all_of(problems_of(*result), &Problem::is_fragile);
  };
  std::ranges::stable_partition(wrong_first, [&](const auto& each) {
    return std::ranges::any_of(each.second.results, is_wrong);
  });
  for (const auto& [op, suite] : wrong_first) {
    out << "  <testsuite" << attribute("name", op) << suite.totals.attributes() << ">\n";
    for (const Result* result : suite.results) write_test_case(*result, out);
    out << "  </testsuite>\n";
  }
  out << "</testsuites>\n";
}

}  // namespace cct
