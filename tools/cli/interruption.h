#pragma once

#include <functional>
#include <mutex>

// Note [Interruptions]
// SIGINT and SIGTERM only set a flag (see `InterruptScope`), and a command that sees it ends its
// workers and writes its reports. But it may be held up where it cannot look: in a library's static
// initializer, on a pipe, or in an operator under --in-process. After a moment's grace a thread
// then writes the reports as they stand, and ends the process.
namespace cct::cli {

// Holds the signals back, and needs nothing to be initialized.
void defer_interruptions();

// For the rest of the process. A signal that was held back is seen now.
void watch_for_interruptions();

// Sets what writes the reports if the command does not get to. Null once it has.
void set_last_resort(std::function<void()> write_reports);

// Keeps the last resort waiting. Hold it to change what that reads, or to write the reports.
std::unique_lock<std::recursive_mutex> hold_reports();

// If a signal has come, takes the last resort and exits as a shell would report that signal.
void exit_if_interrupted();

}  // namespace cct::cli
