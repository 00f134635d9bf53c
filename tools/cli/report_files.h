#pragma once

#include "command.h"
#include "report/report.h"

namespace cct::cli {

// Whether a report goes to standard output, which then has room for nothing else.
bool reports_to_standard_output(const Arguments& arguments);

// The report files that the command line asks for.
class ReportFiles {
 public:
  // Refuses a path that cannot be written, or that another flag names too.
  explicit ReportFiles(const Arguments& arguments);

  // Writes all that it can, and returns whether that was all of them.
  bool write(const Report& report) const;

 private:
  const Arguments* arguments_;
};

int exit_status(const Report& report);

}  // namespace cct::cli
