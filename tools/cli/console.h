#pragma once

#include <chrono>
#include <iosfwd>
#include <string_view>

#include "command.h"
#include "report/report.h"
#include "report/text.h"

namespace cct::cli {

// What a person watching a run sees: results on standard output, unless a report is going there,
// and progress on standard error.
class Console {
 public:
  explicit Console(const Arguments& arguments);

  std::ostream& out();

  // Prints a failure, or with --verbose any result.
  void show(const Result& result);
  void show_input_error(std::string_view error);
  // One line that is redrawn on a terminal, and an occasional plain line in a log.
  void show_progress(size_t done, size_t total);
  void show_progress(const std::function<std::string()>& describe);
  void show_summary(const Report& report);

 private:
  using Clock = std::chrono::steady_clock;

  void erase_progress();

  std::ostream* out_;
  TextStyle style_;
  bool verbose_;
  bool redraws_;
  bool progress_drawn_ = false;
  size_t results_ = 0;
  size_t failures_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_progress_ = start_;
};

}  // namespace cct::cli
