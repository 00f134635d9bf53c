#include "pipeline/progress.h"

#include <absl/strings/str_cat.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <utility>

#include "report/text_parts.h"

namespace cct {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(100);
constexpr std::chrono::seconds kLogInterval(15);
constexpr std::string_view kEraseLine = "\r\x1b[K";

// A line that wraps cannot be erased.
std::string within_terminal(std::string line) {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 &&
      line.size() >= size.ws_col) {
    line.resize(size.ws_col - 1);
  }
  return line;
}

}  // namespace

bool is_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void Progress::draw(const std::function<std::string()>& describe) {
  const Clock::time_point now = Clock::now();
  const bool redraws = style_ == Style::Redrawn;
  if (now - last_ < (redraws ? kRedrawInterval : kLogInterval)) return;
  last_ = now;
  const std::string line =
      absl::StrCat(one_line(describe()), ", ",
                   std::chrono::round<std::chrono::seconds>(now - start_).count(), " s");
  std::cerr << (redraws ? absl::StrCat(kEraseLine, within_terminal(line)) : line + "\n");
  is_drawn_ = redraws;
}

void Progress::erase() {
  if (std::exchange(is_drawn_, false)) std::cerr << kEraseLine;
}

}  // namespace cct
