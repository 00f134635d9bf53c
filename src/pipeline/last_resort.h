#pragma once

#include <functional>
#include <mutex>

// What writes the reports of a run that is interrupted where it cannot look. See Note
// [Interruptions].
namespace cct {

// Null once the run has written them itself.
void set_last_resort(std::function<void()> write_reports);

void take_last_resort();

// Keeps the last resort waiting. Hold it to change what that reads, or to write the reports.
std::unique_lock<std::recursive_mutex> hold_reports();

}  // namespace cct
