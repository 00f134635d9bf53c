#include "report/json.h"

#include <ostream>

#include "base/files.h"
#include "base/json_text.h"
#include "report/repository.h"
#include "subject/codec.h"
#include "subject/severity.h"

namespace cct {
namespace {

// Where the repository registers each operator that failed.
std::map<std::string, SourceLine> registrations_of(const Report& report) {
  Repository repository(report);
  std::map<std::string, SourceLine> places;
  for (const Result& result : report.results) {
    if (!is_failure(result.verdict)) continue;
    if (const auto& place = repository.registration_of(result.op)) places[result.op] = *place;
  }
  return places;
}

void check_ranges(const Report& report) {
  const auto& [index, count] = report.shard;
  if (index < 1 || index > count) refuse("there is no shard ", index, " of ", count);
  for (const auto& [op, place] : report.registrations) {
    if (place.file.empty() || place.line < 1) refuse("there is no such line as that of ", op);
  }
}

}  // namespace

void write_json(const Report& report, std::ostream& out) {
  Json head = json_object("format", kReportFormat);
  for_each_field<Report>([&](const auto& field) { put(head, field.key, report.*field.member); });
  head["registrations"] = to_json(registrations_of(report));
  const auto line = [&](size_t i) {
    Json result = to_json(report.results[i]);
    // A whole run's report is the same each time. A shard's keeps the times for the merged JUnit.
    if (report.shard.count == 1) result.EraseMember("seconds");
    return result;
  };
  write_with_lines(head, "results", report.results.size(), line,
                   [&](std::string_view text) { out << text; });
  out << '\n';
}

Report parse_report(std::string text) {
  Report report;
  std::string first_error;
  const auto keeps = [&](std::span<const Json> around, const Json& value) {
    const bool is_result = around.size() == 2 && around[0].IsObject() &&
                           (around[0].MemberEnd() - 1)->name == "results";
    if (!is_result || !first_error.empty()) return !is_result;
    try {
      from_json(value, report.results.emplace_back());
      assign_severities(report.results.back());
    } catch (const std::exception& error) {
      first_error = absl::StrCat("result ", report.results.size(), ": ", error.what());
    }
    return false;
  };
  const Json document = parse_json(std::move(text), {.keeps = keeps, .max_keys = 1 << 16});
  as_object(document);
  required_member(document, "format");
  check_format(document, kReportFormat);
  // Only now, since a newer format's results are not malformed.
  if (!first_error.empty()) refuse(first_error);
  member(document, "results", as_array);
  from_json(document, report);
  check_ranges(report);
  return report;
}

absl::StatusOr<Report> read_report(const std::filesystem::path& path) {
  absl::StatusOr<std::string> text = read_text_file(path, /*max_bytes=*/SIZE_MAX);
  if (!text.ok()) return text.status();
  return catching([&] { return parse_report(*std::move(text)); }, path.string());
}

}  // namespace cct
