#pragma once

#include "pipeline/report_files.h"

namespace cct::cli {

// The words of a command that are not flags.
struct Operands {
  std::string name{};  // Empty if it takes none.
  std::string help{};
  int min = 0;
  int max = -1;  // Negative for any number.
  bool are_files = false;
};

inline Operands pattern_operands() {
  return {.name = "PATTERN",
          .help = "an entry, operator or case, by name or glob: gather, aten::add, 'myops::*'"};
}

// A subcommand. A file in this folder adds one with:
//
//   const bool has_fuzz = register_command({.name = "fuzz", ..., .run = fuzz});
struct Command {
  std::string name{};
  std::string summary{};
  Operands operands{};
  // Asked for again once the libraries of --load have added their checks.
  std::function<std::vector<Flag>()> flags{};
  std::function<int(const Arguments&)> run{};  // Returns the exit status.
  // Writes the reports of a run that was interrupted before it had anything to say. Null for a
  // command whose reports are those of a `Report`.
  std::function<void(const Arguments&)> write_unfinished{};
};

// Returns true, so that it can initialize a static.
bool register_command(Command command);

}  // namespace cct::cli
