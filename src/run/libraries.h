#pragma once

#include <absl/status/status.h>

#include <set>
#include <string>

namespace cct {

// Loads a shared library for good, and so its operators, entries and checks. An error says what is
// wrong in the user's terms. A library that throws or crashes as it loads cannot be undone: that
// ends the process with a message and status 2.
absl::Status load_library(const std::string& path);

// The operators that `load_library` has added, and the registry entries.
const std::set<std::string>& loaded_operators();
const std::set<std::string>& loaded_entries();

}  // namespace cct
