#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <iosfwd>
#include <span>
#include <string_view>

#include "report/report.h"

namespace cct {

// A kind of report file. The command line has a flag `--<name> FILE` for each.
struct ReportFormat {
  std::string_view name{};
  std::string_view help{};
  void (*write)(const Report& report, std::ostream& out) = nullptr;
};

std::span<const ReportFormat> report_formats();

// Writes as `write_atomically` does.
absl::Status save_report(const Report& report, const ReportFormat& format,
                         const std::filesystem::path& path);

void write_junit(const Report& report, std::ostream& out);
void write_sarif(const Report& report, std::ostream& out);
void write_github_annotations(const Report& report, std::ostream& out);
void write_html(const Report& report, std::ostream& out);

}  // namespace cct
