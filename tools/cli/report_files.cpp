#include "report_files.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "common_flags.h"
#include "report/files.h"
#include "report/formats.h"
#include "report/text.h"
#include "run/expectations.h"

namespace cct::cli {
namespace {

bool is_narrowed(const Arguments& arguments) {
  return !arguments.operands.empty() || arguments.has("shard") || arguments.has("dtypes") ||
         arguments.has("permutation");
}

std::vector<std::string> output_flags() {
  std::vector<std::string> flags{"write-expect"};
  for (const ReportFormat& format : report_formats()) flags.emplace_back(format.name);
  return flags;
}

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code error;
  if (std::filesystem::is_character_file(first, error)) return false;
  return first == second || std::filesystem::equivalent(first, second, error);
}

}  // namespace

bool reports_to_standard_output(const Arguments& arguments) {
  return std::ranges::any_of(output_flags(), [&](const std::string& flag) {
    return arguments.text(flag) == "-" || arguments.text(flag) == "/dev/stdout";
  });
}

ReportFiles::ReportFiles(const Arguments& arguments) : arguments_(&arguments) {
  std::vector<std::string> earlier{"cases", "load", "expect", "against", "allow-missing"};
  for (const std::string& flag : output_flags()) {
    if (!arguments.has(flag)) continue;
    const std::string path = arguments.text(flag);
    for (const std::string& other : earlier) {
      // That brings the file up to date. A narrower run would lose the lines that it left out.
      if (flag == "write-expect" && other == "expect" && !is_narrowed(arguments)) continue;
      for (const std::string& other_path : arguments.all(other)) {
        if (!is_same_file(path, other_path)) continue;
        throw UsageError(absl::StrCat("--", flag, " and --", other, " both name ", path, ".",
                                      other == "expect"
                                          ? " Only a run with no patterns, --shard, --dtypes or "
                                            "--permutation may replace that file."
                                          : ""));
      }
    }
    require(check_writable(path));
    earlier.push_back(flag);
  }
}

bool ReportFiles::write(const Report& report) const {
  bool all_written = true;
  const auto note = [&](const absl::Status& status) {
    if (status.ok()) return;
    std::cerr << "cct: " << printable(status.message()) << '\n';
    all_written = false;
  };
  for (const ReportFormat& format : report_formats()) {
    if (arguments_->has(format.name))
      note(save_report(report, format, arguments_->text(format.name)));
  }
  if (arguments_->has("write-expect")) {
    const std::string path = arguments_->text("write-expect");
    note(report.complete
             ? write_atomically(
                   path, [&](std::ostream& out) { out << draft_expectations(report.results); })
             : absl::AbortedError(path + " is left as it was, since the run is incomplete."));
  }
  return all_written;
}

int exit_status(const Report& report) {
  if (!report.input_errors.empty()) return kExitUsage;
  const bool failed = std::ranges::any_of(report.results, is_failure, &Result::verdict);
  return failed || !report.complete ? kExitFindings : kExitClean;
}

}  // namespace cct::cli
