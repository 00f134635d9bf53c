#include "console.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "report/summary.h"

namespace cct::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(100);
constexpr std::chrono::seconds kLogInterval(15);
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_terminal(int descriptor) {
  return isatty(descriptor) != 0 && environment("TERM") != "dumb";
}

}  // namespace

Console::Console(const Arguments& arguments)
    : Audience(arguments),
      verbose_(arguments.has(flags::kVerbose)),
      redraws_(is_terminal(STDERR_FILENO) && !arguments.has(flags::kTrace) &&
               !arguments.has(flags::kBreak)) {
  const bool report_on_stdout = reports_to_standard_output(arguments);
  style_.color = environment("NO_COLOR").empty() &&
                 is_terminal(report_on_stdout ? STDERR_FILENO : STDOUT_FILENO);
}

Console::~Console() { print_held(); }

std::ostream& Console::out() {
  erase_progress();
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
  erase_progress();
  std::cerr << "cct: " << printable(error) << '\n';
}

void Console::show_progress(size_t done, size_t total) {
  draw_progress([&] {
    return absl::StrCat("[", done, "/", total, "] ", results_, " results, ", failures_, " failing");
  });
}

void Console::show_progress(const std::function<std::string()>& describe) {
  print_held();
  draw_progress(describe);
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

void Console::draw_progress(const std::function<std::string()>& describe) {
  const Clock::time_point now = Clock::now();
  if (now - last_progress_ < (redraws_ ? kRedrawInterval : kLogInterval)) return;
  last_progress_ = now;
  const std::string line = absl::StrCat(
      describe(), ", ", std::chrono::round<std::chrono::seconds>(now - start_).count(), " s");
  std::cerr << (redraws_ ? absl::StrCat(kEraseLine, line) : line + "\n");
  progress_drawn_ = redraws_;
}

void Console::erase_progress() {
  if (std::exchange(progress_drawn_, false)) std::cerr << kEraseLine;
}

}  // namespace cct::cli
