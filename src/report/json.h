#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <iosfwd>
#include <string>

#include "report/report.h"

namespace cct {

inline constexpr int kReportFormat = 1;

void write_json(const Report& report, std::ostream& out);

// Throws, with the cause.
Report parse_report(std::string text);

// An error starts with the path.
absl::StatusOr<Report> read_report(const std::filesystem::path& path);

}  // namespace cct
