#include "report_files.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <iostream>

#include "common_flags.h"
#include "core/text.h"
#include "interruption.h"
#include "report/files.h"
#include "report/formats.h"
#include "report/text.h"

namespace cct::cli {
namespace {

std::vector<std::string> output_flags() {
  std::vector<std::string> flags{"write-expect"};
  for (const ReportFormat& format : report_formats()) flags.emplace_back(format.name);
  return flags;
}

bool names_an_input(const Flag& flag) {
  return (flag.value_name == "FILE" || flag.value_name == "LIB") &&
         std::ranges::count(output_flags(), flag.name) == 0;
}

void protect_inputs(const Command& command, const Arguments& arguments) {
  for (const Flag& flag : command.flags) {
    if (!names_an_input(flag)) continue;
    for (const std::string& path : arguments.all(flag.name)) {
      // That one is brought up to date, and loses nothing.
      if (flag.name == "expect" && is_same_file(path, arguments.text("write-expect"))) continue;
      protect_file(path, "--" + flag.name);
    }
  }
  if (!command.operands.are_files) return;
  for (const std::string& path : arguments.operands) protect_file(path, "the input " + path);
}

absl::Status write_expectations(const std::string& path, const Report& report,
                                const std::optional<ExpectationUpdate>& update) {
  if (report.complete && report.input_errors.empty() && update) {
    release_file(path);
    return update->write();
  }
  return absl::AbortedError(absl::StrCat(
      path, " is left as it was, since ",
      report.complete ? "not all of the input could be read." : "the run is incomplete."));
}

}  // namespace

bool reports_to_standard_output(const Arguments& arguments) {
  return std::ranges::any_of(output_flags(), [&](const std::string& flag) {
    return is_standard_output(arguments.text(flag));
  });
}

void claim_files(const Command& command, const Arguments& arguments) {
  const auto held = hold_reports();
  release_all_files();
  protect_inputs(command, arguments);
  for (const std::string& flag : output_flags()) {
    if (!arguments.has(flag)) continue;
    require(check_writable(arguments.text(flag)));
    protect_file(arguments.text(flag), "--" + flag);
  }
  for (const Flag& flag : command.flags) {
    if (flag.value_name != "DIR") continue;
    for (const std::string& folder : arguments.all(flag.name)) require(check_unprotected(folder));
  }
  if (reports_to_standard_output(arguments)) reserve_standard_output();
}

Report blank_report(const Arguments& arguments) {
  return {.torch = torch_version(),
          .seed = read_seed(arguments),
          .shard = read_shard(arguments),
          .complete = false};
}

std::optional<ExpectationUpdate> open_expectation_update(const Arguments& arguments,
                                                         ExpectationList given,
                                                         UnknownNames unknown) {
  if (!arguments.has("write-expect")) return std::nullopt;
  return require(
      ExpectationUpdate::open(arguments.text("write-expect"), std::move(given), unknown));
}

bool write_reports(const Arguments& arguments, const Report& report,
                   const std::optional<ExpectationUpdate>& update) {
  const auto held = hold_reports();
  set_last_resort(nullptr);
  bool all_written = true;
  for (const ReportFormat& format : report_formats()) {
    if (!arguments.has(format.name)) continue;
    const std::string path = arguments.text(format.name);
    release_file(path);
    all_written &= mention(save_report(report, format, path));
  }
  if (arguments.has("write-expect")) {
    all_written &= mention(write_expectations(arguments.text("write-expect"), report, update));
  }
  return all_written;
}

bool mention(const absl::Status& status) {
  if (!status.ok()) std::cerr << "cct: " << printable(status.message()) << '\n';
  return status.ok();
}

int exit_status(const Report& report) {
  if (!report.input_errors.empty()) return kExitUsage;
  const bool failed = std::ranges::any_of(report.results, is_failure, &Result::verdict);
  return failed || !report.complete ? kExitFindings : kExitClean;
}

}  // namespace cct::cli
