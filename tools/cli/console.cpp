#include "console.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "report/summary.h"

namespace cct::cli {
Console::Console(const Arguments& arguments)
    : Audience(arguments),
      verbose_(arguments.has(flags::kVerbose)),
      progress_(is_terminal(STDERR_FILENO) && !arguments.has(flags::kTrace) &&
                        !arguments.has(flags::kBreak)
                    ? Progress::Style::Redrawn
                    : Progress::Style::Logged) {
  const bool report_on_stdout = reports_to_standard_output(arguments);
  const char* no_color = std::getenv("NO_COLOR");
  style_.color = (no_color == nullptr || *no_color == '\0') &&
                 is_terminal(report_on_stdout ? STDERR_FILENO : STDOUT_FILENO);
}

Console::~Console() { print_held(); }

std::ostream& Console::out() {
  progress_.erase();
  return Audience::out();
}

void Console::show(const Result& result) {
  ++results_;
  const bool failed = is_failure(result.verdict);
  if (failed) ++failures_;
  if (verbose_) {
    print(result);
  } else if (failed) {
    held_.push_back(result);
  }
}

void Console::show_input_error(std::string_view error) {
  progress_.erase();
  std::cerr << "cct: " << printable(error) << '\n';
}

void Console::show_progress(size_t done, size_t total, std::string_view running) {
  progress_.draw([&] {
    return absl::StrCat("[", done, "/", total, "] ", results_, " results, ", failures_, " failing",
                        running.empty() ? "" : ", at ", running);
  });
}

void Console::show_progress(const std::function<std::string()>& describe) {
  print_held();
  progress_.draw(describe);
}

void Console::show_summary(const Report& report) {
  out() << format_conclusion(std::exchange(held_, {}), report, verbose_, style_) << std::flush;
}

void Console::print(const Result& result) {
  out() << format_result(result, style_) << (result.findings.empty() ? "\n" : "\n\n") << std::flush;
}

void Console::print_held() {
  for (const Result& result : std::exchange(held_, {})) print(result);
}

}  // namespace cct::cli
