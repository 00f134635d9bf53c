#pragma once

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

// If a signal has come, takes the last resort and exits as a shell would report that signal.
void exit_if_interrupted();

}  // namespace cct::cli
