#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <iosfwd>
#include <string>
#include <string_view>

#include "report/report.h"

namespace cct {

inline constexpr int kReportFormat = 1;

// One line of JSON. A byte that is not valid UTF-8 becomes U+FFFD.
std::string result_to_json(const Result& result);
absl::StatusOr<Result> result_from_json(std::string_view json);

// Both hold one result's JSON at a time, however many there are.
void write_json(const Report& report, std::ostream& out);
absl::StatusOr<Report> read_json(std::istream& in);

// An error starts with the path.
absl::StatusOr<Report> read_report(const std::filesystem::path& path);

}  // namespace cct
