#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace cct {

bool is_terminal(int descriptor);

// A line on standard error that says how far a run is, and how long it has taken.
class Progress {
 public:
  enum class Style : uint8_t {
    Redrawn,  // For a terminal.
    Logged,   // A new line now and then.
  };

  // Nothing is shown of a run that is over within `patience`.
  explicit Progress(Style style, std::chrono::milliseconds patience = {})
      : style_(style), last_(start_ + patience) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  // Calls `describe` only when a line is due.
  void draw(const std::function<std::string()>& describe);
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  Style style_;
  bool is_drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_;
};

}  // namespace cct
