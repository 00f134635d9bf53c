#pragma once

#include "command.h"
#include "report/report.h"
#include "subject/case.h"

// `cct verify`, for a front that has the models and shows the report itself. Mistakes throw.
namespace cct::cli {

std::vector<Flag> verify_flags();

Report run_verify_command(const Arguments& arguments, const Case& reference, SubjectPtr candidate);

}  // namespace cct::cli
