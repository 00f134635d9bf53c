#pragma once

#include <optional>

#include "report/report.h"
#include "run/expectations/update.h"
#include "subject/options_table.h"

// What a run leaves at its end: its reports, and its exit status.
namespace cct {

inline constexpr int kExitClean = 0;
inline constexpr int kExitFindings = 1;
inline constexpr int kExitUsage = 2;  // Also for any exception that a command lets out.

// The names of the flags whose files a run writes at its end.
std::vector<std::string> output_flags();

// One for each report format.
std::vector<Flag> report_flags();

// Whether a report goes to standard output, which then has room for nothing else.
bool reports_to_standard_output(const Arguments& arguments);

Shard read_shard(const Arguments& arguments);

// The report of a run with these flags, before it has done anything.
Report blank_report(const Arguments& arguments);

// Nothing without --write-expect.
std::optional<ExpectationUpdate> open_expectation_update(
    const Arguments& arguments, ExpectationList given, UnknownNames unknown = UnknownNames::Refuse);

// Writes all that it can, and returns whether that was all that it should. The expectations are
// left alone unless the run was complete, and read all of its input.
bool write_reports(const Arguments& arguments, const Report& report,
                   const std::optional<ExpectationUpdate>& update = std::nullopt);

// Says what is wrong, if anything is. Returns `status.ok()`.
bool mention(const absl::Status& status);

int exit_status(const Report& report);

}  // namespace cct
