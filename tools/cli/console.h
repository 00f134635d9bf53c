#pragma once

#include <iosfwd>
#include <string_view>
#include <vector>

#include "pipeline/audience.h"
#include "pipeline/progress.h"
#include "report/text.h"

namespace cct::cli {

// What a person watching a run sees: results on standard output, unless a report is going there,
// and progress on standard error.
class Console final : public Audience {
 public:
  explicit Console(const Arguments& arguments);
  // Prints the failures that are still held, for a command that ends with no summary.
  ~Console() override;

  std::ostream& out() override;

  // Holds a failure, to print each cause once. With --verbose, prints any result at once.
  void show(const Result& result) override;
  void show_input_error(std::string_view error) override;
  // One line that is redrawn on a terminal, and an occasional plain line in a log.
  void show_progress(size_t done, size_t total, std::string_view running) override;
  // For work with no known end, whose failures cannot wait for one: prints those that are held.
  void show_progress(const std::function<std::string()>& describe) override;
  // The causes of the failures that are held, the table and the counts.
  void show_summary(const Report& report) override;

 private:
  void print(const Result& result);
  void print_held();

  TextStyle style_;
  bool verbose_;
  Progress progress_;
  std::vector<Result> held_;
  size_t results_ = 0;
  size_t failures_ = 0;
};

}  // namespace cct::cli
