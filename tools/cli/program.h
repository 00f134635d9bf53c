#pragma once

#include <string>
#include <vector>

namespace cct::cli {

// Runs a command line, given without the program's name, and returns its exit status. It takes
// over the process's signals and standard output, so the caller is to `_exit` next.
int run_program(std::vector<std::string> words);

}  // namespace cct::cli
