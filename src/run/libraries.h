#pragma once

#include <absl/status/status.h>

#include <set>
#include <string>

namespace cct {

// Loads a shared library for good, and so its operators, entries and checks. An error says what is
// wrong in the user's terms. A library that throws or crashes as it loads cannot be undone: that
// ends the process with a message and status 2.
absl::Status load_library(const std::string& path);

// Imports a Python module, and so its own operators and Functions. Refused in a process that has no
// Python.
absl::Status import_module(const std::string& module);

// The command that checks the operator along with the kernels that Python may add to it. Empty if
// nothing suggests that there are any, or if this process has them.
std::string python_command_for(const std::string& op);

// The operators that libraries and modules have added, and the registry entries.
const std::set<std::string>& loaded_operators();
const std::set<std::string>& loaded_entries();

}  // namespace cct
