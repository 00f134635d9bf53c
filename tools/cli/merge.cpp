#include "report/merge.h"

#include "command.h"
#include "common_flags.h"
#include "console.h"
#include "report/json.h"
#include "report_files.h"

namespace cct::cli {
namespace {

int merge(const Arguments& arguments) {
  Console console(arguments);
  const ReportFiles files(arguments);
  std::vector<ShardReport> shards;
  shards.reserve(arguments.operands.size());
  for (const std::string& path : arguments.operands) {
    shards.push_back({.path = path, .report = require(read_report(path))});
  }
  const Report report = require(merge_reports(std::move(shards)));
  const bool written = files.write(report);
  for (const std::string& error : report.input_errors) console.show_input_error(error);
  for (const Result& result : report.results) console.show(result);
  console.show_summary(report);
  return written ? exit_status(report) : kExitUsage;
}

const bool registered = register_command({
    .name = "merge",
    .summary = "Join the JSON reports of a run's shards",
    .operands = {.name = "REPORT", .help = "a file that --json wrote", .min = 1},
    .flags =
        std::vector<Flag>{{"verbose", "", "Print every result, and not only failures"},
                          {"write-expect", "FILE", "Write the failures as a file for --expect"}} +
        report_flags(),
    .run = merge,
});

}  // namespace
}  // namespace cct::cli
