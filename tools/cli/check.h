#pragma once

#include "command.h"
#include "report/report.h"
#include "subject/case.h"

// `cct check`, for a front that shows the report itself. Mistakes throw.
namespace cct::cli {

std::vector<Flag> check_flags();

// Checks the case, or else what the arguments select.
Report run_check_command(const Arguments& arguments, std::optional<Case> given);

// Applies the expectations to what several such runs found with none, and writes the reports.
// `whole` says that no case was left out, so that an expectation may be stale.
Report conclude_checks(const Arguments& arguments, const std::vector<Report>& parts, bool whole);

}  // namespace cct::cli
