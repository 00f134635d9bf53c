#include "report/merge.h"

#include "command.h"
#include "console.h"
#include "fuzz_flags.h"
#include "pipeline/report_files.h"
#include "report/json.h"
#include "run/worker_pool.h"

namespace cct::cli {
namespace {

int merge(const Arguments& arguments) {
  Console console(arguments);
  // The shards may have had libraries loaded, whose names are unknown here.
  std::optional<ExpectationUpdate> update =
      open_expectation_update(arguments, {}, UnknownNames::Keep);
  std::vector<ShardReport> shards;
  shards.reserve(arguments.operands.size());
  for (const std::string& path : arguments.operands) {
    shards.push_back({.path = path, .report = require(read_report(path))});
  }
  Report report = require(merge_reports(std::move(shards)));
  if (report.selection.starts_with(kFuzzSelection)) {
    arguments.refuse_any({flags::kWriteExpect}, "on a report of 'cct fuzz'");
  }
  if (update) update->learn_judged(report.results);
  if (InterruptScope::signal() != 0) report.complete = false;
  const bool written = write_reports(arguments, report, update);
  for (const std::string& error : report.input_errors) console.show_input_error(error);
  for (const Result& result : report.results) console.show(result);
  console.show_summary(report);
  return written ? exit_status(report) : kExitUsage;
}

const bool has_merge = register_command({
    .name = "merge",
    .summary = "Join the JSON reports of a run's shards",
    .operands = {.name = "REPORT", .help = "a file that --json wrote", .min = 1, .are_files = true},
    .flags =
        [] { return std::vector<Flag>{flags::kVerbose, flags::kWriteExpect} + report_flags(); },
    .run = merge,
});

}  // namespace
}  // namespace cct::cli
