#pragma once

#include <functional>
#include <iostream>

#include "pipeline/report_files.h"

namespace cct {

// Whoever watches a run. Each front has its own. This one shows only what is written to `out`, for
// a caller that takes the report at the end.
class Audience {
 public:
  explicit Audience(const Arguments& arguments)
      : out_(reports_to_standard_output(arguments) ? &std::cerr : &std::cout) {}
  Audience(const Audience&) = delete;
  Audience& operator=(const Audience&) = delete;
  virtual ~Audience() = default;

  // Standard output, unless a report is going there.
  virtual std::ostream& out() { return *out_; }

  virtual void show(const Result& /*result*/) {}
  virtual void show_input_error(std::string_view /*error*/) {}
  // Called many times a second. `running` names what a worker is busy with.
  virtual void show_progress(size_t /*done*/, size_t /*total*/, std::string_view /*running*/) {}
  // For work with no known end. `describe` is called only when a line is due.
  virtual void show_progress(const std::function<std::string()>& /*describe*/) {}
  virtual void show_summary(const Report& /*report*/) {}

 private:
  std::ostream* out_;
};

}  // namespace cct
