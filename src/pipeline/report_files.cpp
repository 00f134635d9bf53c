#include "pipeline/report_files.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <iostream>

#include "base/files.h"
#include "base/text.h"
#include "pipeline/last_resort.h"
#include "report/formats.h"

namespace cct {
namespace {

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

std::vector<std::string> output_flags() {
  std::vector<std::string> names{flags::kWriteExpect.name};
  for (const ReportFormat& format : report_formats()) names.emplace_back(format.name);
  return names;
}

std::vector<Flag> report_flags() {
  std::vector<Flag> flags;
  for (const ReportFormat& format : report_formats()) {
    flags.push_back({std::string(format.name), "FILE", std::string(format.help), "Reports"});
  }
  return flags;
}

bool reports_to_standard_output(const Arguments& arguments) {
  return std::ranges::any_of(output_flags(), [&](const std::string& flag) {
    return std::ranges::any_of(arguments.texts(flag), is_standard_output);
  });
}

Shard read_shard(const Arguments& arguments) {
  return std::make_from_tuple<Shard>(arguments.get(flags::kShard));
}

Report blank_report(const Arguments& arguments) {
  return {.torch = torch_version(),
          .seed = arguments.get(flags::kSeed),
          .shard = read_shard(arguments),
          .complete = false};
}

std::optional<ExpectationUpdate> open_expectation_update(const Arguments& arguments,
                                                         ExpectationList given,
                                                         UnknownNames unknown) {
  if (!arguments.has(flags::kWriteExpect)) return std::nullopt;
  return require(
      ExpectationUpdate::open(arguments.get(flags::kWriteExpect), std::move(given), unknown));
}

bool write_reports(const Arguments& arguments, const Report& report,
                   const std::optional<ExpectationUpdate>& update) {
  const auto held = hold_reports();
  set_last_resort(nullptr);
  bool all_written = true;
  for (const ReportFormat& format : report_formats()) {
    if (!arguments.has(format.name)) continue;
    const std::string path = arguments.texts(format.name).back();
    release_file(path);
    all_written &= mention(save_report(report, format, path));
  }
  if (arguments.has(flags::kWriteExpect)) {
    all_written &= mention(write_expectations(arguments.get(flags::kWriteExpect), report, update));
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

}  // namespace cct
