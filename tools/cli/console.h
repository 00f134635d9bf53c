#pragma once

#include <chrono>
#include <iosfwd>
#include <string_view>
#include <vector>

#include "command.h"
#include "report/report.h"
#include "report/text.h"

namespace cct::cli {

// The end of a run's output: the causes of `failures`, the table and the counts.
std::string format_conclusion(const std::vector<Result>& failures, const Report& report,
                              bool verbose, TextStyle style = {});

// What a person watching a run sees: results on standard output, unless a report is going there,
// and progress on standard error. A program that gave keywords is shown neither.
class Console {
 public:
  explicit Console(const Arguments& arguments);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  // Prints the failures that are still held, for a command that ends with no summary.
  ~Console();

  std::ostream& out();

  // Holds a failure, to print each cause once. With --verbose, prints any result at once.
  void show(const Result& result);
  void show_input_error(std::string_view error);
  // One line that is redrawn on a terminal, and an occasional plain line in a log.
  void show_progress(size_t done, size_t total);
  // For work with no known end, whose failures cannot wait for one: prints those that are held.
  void show_progress(const std::function<std::string()>& describe);
  // The causes of the failures that are held, the table and the counts.
  void show_summary(const Report& report);

 private:
  using Clock = std::chrono::steady_clock;

  void print(const Result& result);
  void print_held();
  void draw_progress(const std::function<std::string()>& describe);
  void erase_progress();

  std::ostream* out_;
  TextStyle style_;
  bool silent_;
  bool verbose_;
  bool redraws_;
  bool progress_drawn_ = false;
  std::vector<Result> held_;
  size_t results_ = 0;
  size_t failures_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_progress_ = start_;
};

}  // namespace cct::cli
