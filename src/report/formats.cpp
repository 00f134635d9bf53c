#include "report/formats.h"

#include <array>

#include "base/files.h"
#include "report/json.h"

namespace cct {

std::span<const ReportFormat> report_formats() {
  static constexpr auto kFormats = std::to_array<ReportFormat>({
      {.name = "json", .help = "Write every result as JSON", .write = write_json},
      {.name = "junit", .help = "Write a JUnit XML report", .write = write_junit},
      {.name = "sarif", .help = "Write the failures as SARIF 2.1.0", .write = write_sarif},
      {.name = "html", .help = "Write a self-contained HTML report", .write = write_html},
      {.name = "github",
       .help = "Write GitHub Actions annotations ('-' is standard output)",
       .write = write_github_annotations},
  });
  return kFormats;
}

absl::Status save_report(const Report& report, const ReportFormat& format,
                         const std::filesystem::path& path) {
  return write_atomically(path, [&](std::ostream& out) { format.write(report, out); });
}

}  // namespace cct
