#include "run/expectations/update.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "base/files.h"
#include "run/expectations/text.h"
#include "search/sketch_name.h"
#include "subject/codec.h"

namespace cct {
namespace {

bool needs_a_line(const Result& result) {
  return result.verdict == Verdict::ExpectedFailure ||
         (is_failure(result.verdict) && result.verdict != Verdict::UnexpectedPass);
}

// The result before any expectation. One that did not finish has kept its verdict as a finding.
Result raw_form(Result result) {
  const bool was_excused = result.verdict == Verdict::ExpectedFailure;
  if (was_excused) result.verdict = Verdict::Violation;
  for (Finding& finding : result.findings) {
    finding.expected.clear();
    if (was_excused) result.verdict = parse_verdict(finding.rule).value_or(result.verdict);
  }
  return result;
}

// What of a judged result the lines leave unexcused, with the reasons that others gave for it.
std::optional<Result> unexcused_part(const Result& judged, const ExpectationScope& scope,
                                     const std::vector<Expectation>& lines) {
  std::vector<Result> again{raw_form(judged)};
  apply_expectations(scope, lines, again);
  if (!is_failure(again[0].verdict)) return std::nullopt;
  Result rest = judged;
  rest.findings.clear();
  for (size_t i = 0; i < judged.findings.size(); ++i) {
    const Finding& finding = judged.findings[i];
    // A report names neither its device nor its libraries' entries, but shows which line applied.
    const auto did_excuse = [&](const Expectation& line) {
      return scope.checks.empty() && line.op == scope.op &&
             line.failure.reason == finding.expected &&
             expects(line.failure, judged.check, finding);
    };
    if (again[0].findings[i].expected.empty() && std::ranges::none_of(lines, did_excuse)) {
      rest.findings.push_back(finding);
    }
  }
  return rest;
}

}  // namespace

absl::StatusOr<ExpectationUpdate> ExpectationUpdate::open(std::string path, ExpectationList given,
                                                          UnknownNames unknown) {
  ExpectationUpdate update;
  update.path_ = std::move(path);
  update.given_ = std::move(given);
  update.unknown_ = unknown;
  absl::StatusOr<ExpectationList> file = update.read();
  if (!file.ok()) return file.status();
  update.lines_ = std::move(file->lines);
  return update;
}

bool ExpectationUpdate::has_file() const {
  std::error_code error;
  return !is_standard_output(path_) && std::filesystem::is_regular_file(path_, error) &&
         !std::filesystem::is_empty(path_, error);
}

absl::StatusOr<ExpectationList> ExpectationUpdate::read() const {
  if (!has_file()) return given_;
  const auto read_whole = [&] {
    ExpectationList file = read_expectation_text(path_, require(read_text_file(path_)), unknown_);
    if (!file.errors.empty()) refuse(file.errors.front());
    return file;
  };
  return catching(read_whole, path_, " is left as it was, since it does not read as expectations");
}

void ExpectationUpdate::learn(const ExpectationScope& scope, std::vector<Result> results) {
  std::vector<Result> judged = results;
  apply_expectations(scope, lines_, judged);
  note_stale(judged);
  Failures failures{.scope = scope};
  std::ranges::copy_if(results, std::back_inserter(failures.passes), [](const Result& result) {
    return result.verdict == Verdict::Pass && search::guess_in(result.name, result.op);
  });
  std::erase_if(results, std::not_fn(needs_a_line));
  if (results.empty()) return;
  failures.scope.whole = false;
  // For their reasons, which outlive a line that is stale under other checks.
  std::vector<Expectation> lines = lines_;
  lines.insert(lines.end(), given_.lines.begin(), given_.lines.end());
  apply_expectations(failures.scope, lines, results);
  failures.judged = std::move(results);
  failures_.push_back(std::move(failures));
}

void ExpectationUpdate::learn_unclaimed(const std::vector<std::string>& ops,
                                        const std::vector<std::string>& checks) {
  for (const std::string& op : unclaimed_operators(lines_, ops)) {
    learn({.op = op, .checks = checks}, {});
  }
}

void ExpectationUpdate::learn_judged(const std::vector<Result>& results) {
  note_stale(results);
  std::map<std::pair<std::string, bool>, Failures> by_subject;
  for (const Result& result : results) {
    if (!needs_a_line(result)) continue;
    const OpInfo* entry = Registry::global().find(result.entry);
    const std::string& op = entry != nullptr ? entry->name : result.op;
    Failures& failures = by_subject[{op, entry != nullptr}];
    failures.scope = {.op = op, .entry = entry, .whole = false};
    failures.judged.push_back(result);
  }
  for (auto& [subject, failures] : by_subject) failures_.push_back(std::move(failures));
}

void ExpectationUpdate::note_stale(const std::vector<Result>& judged) {
  for (const Result& result : judged) {
    for (const StaleExpectation& each : result.stale) {
      StaleExpectation& all = stale_[each.text];
      all.checks.insert(all.checks.end(), each.checks.begin(), each.checks.end());
      all.mended = all.mended || each.mended;
    }
  }
}

std::string ExpectationUpdate::without_stale_lines(const ExpectationList& file) const {
  return edit_records(file.text, [&](const JsonRecord& record) -> std::string {
    const auto stale = stale_.find(record.text);
    const auto line = std::ranges::find(file.lines, record.text, &Expectation::text);
    if (stale == stale_.end() || line == file.lines.end()) return std::string(record.text);
    const std::vector<std::string> left = checks_left(*line, stale->second.checks);
    if (!left.empty()) {
      Json narrowed = to_json(record.value);
      if (!narrowed.HasMember("check")) put(narrowed, "check", Json());
      narrowed["check"] = left.size() == 1 ? to_json(left[0]) : to_json(left);
      return to_line(narrowed);
    }
    // It would fail the run, but nothing shows that its fault is gone: the cases may be elsewhere.
    return stale->second.mended ? "" : "// Matches no case: " + to_line(record.value);
  });
}

std::string ExpectationUpdate::draft_beyond(const std::vector<Expectation>& kept) const {
  std::string lines;
  for (const Failures& failures : failures_) {
    std::vector<Result> unexcused = failures.passes;
    for (const Result& result : failures.judged) {
      if (auto rest = unexcused_part(result, failures.scope, kept)) {
        unexcused.push_back(*std::move(rest));
      }
    }
    lines += draft_expectations(unexcused, failures.scope);
  }
  return lines;
}

absl::Status ExpectationUpdate::write() const {
  const absl::StatusOr<ExpectationList> file = read();
  if (!file.ok()) return file.status();
  std::string text = file->text.empty() ? absl::StrCat("{\"format\":", kExpectationFormat, "}\n")
                                        : without_stale_lines(*file);
  const std::string draft = draft_beyond(read_expectation_text(path_, text, unknown_).lines);
  text = append_records(std::move(text), draft);
  if (text == file->text && has_file()) return absl::OkStatus();
  return write_atomically(path_, [&](std::ostream& out) { out << text; });
}

}  // namespace cct
