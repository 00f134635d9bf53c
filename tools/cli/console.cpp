#include "console.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "common_flags.h"
#include "report/files.h"
#include "report/formats.h"
#include "run/expectations.h"

namespace cct::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(100);
constexpr std::chrono::seconds kLogInterval(15);
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_terminal(int descriptor) {
  return isatty(descriptor) != 0 && environment("TERM") != "dumb";
}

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

Console::Console(const Arguments& arguments)
    : verbose_(arguments.has("verbose")),
      redraws_(is_terminal(STDERR_FILENO) && !arguments.has("trace") && !arguments.has("break")) {
  const bool report_on_stdout = std::ranges::any_of(output_flags(), [&](const std::string& flag) {
    return arguments.text(flag) == "-" || arguments.text(flag) == "/dev/stdout";
  });
  out_ = report_on_stdout ? &std::cerr : &std::cout;
  style_.color = environment("NO_COLOR").empty() &&
                 is_terminal(report_on_stdout ? STDERR_FILENO : STDOUT_FILENO);
}

std::ostream& Console::out() {
  erase_progress();
  return *out_;
}

void Console::show(const Result& result) {
  ++results_;
  const bool failed = is_failure(result.verdict);
  if (failed) ++failures_;
  if (!failed && !verbose_) return;
  out() << format_result(result, style_) << (result.findings.empty() ? "\n" : "\n\n") << std::flush;
}

void Console::show_input_error(std::string_view error) {
  erase_progress();
  std::cerr << "cct: " << printable(error) << '\n';
}

void Console::show_progress(size_t done, size_t total) {
  show_progress([&] {
    return absl::StrCat("[", done, "/", total, "] ", results_, " results, ", failures_, " failing");
  });
}

void Console::show_progress(const std::function<std::string()>& describe) {
  const Clock::time_point now = Clock::now();
  if (now - last_progress_ < (redraws_ ? kRedrawInterval : kLogInterval)) return;
  last_progress_ = now;
  const std::string line = absl::StrCat(
      describe(), ", ", std::chrono::round<std::chrono::seconds>(now - start_).count(), " s");
  std::cerr << (redraws_ ? absl::StrCat(kEraseLine, line) : line + "\n");
  progress_drawn_ = redraws_;
}

void Console::show_summary(const Report& report) {
  out() << format_summary(report, style_) << std::flush;
}

void Console::erase_progress() {
  if (std::exchange(progress_drawn_, false)) std::cerr << kEraseLine;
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
