#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.h"

namespace cct::cli {

// Reads the words after the command's name, by `command.flags` alone. Returns nothing if they asked
// for help, which it has then printed. Throws `UsageError`.
std::optional<Arguments> parse(const Command& command, const std::vector<std::string>& words);

}  // namespace cct::cli
