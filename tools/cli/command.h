#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cct::cli {

inline constexpr int kExitClean = 0;
inline constexpr int kExitFindings = 1;
inline constexpr int kExitUsage = 2;

// Bad usage or unreadable input. `main` prints the message and exits with `kExitUsage`.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Flag {
  std::string name{};        // Without the dashes.
  std::string value_name{};  // Empty for a switch, whose value is "true".
  std::string help{};
  bool repeatable = false;
  std::string group = "Options";  // Its heading in --help.
  std::string implied{};          // Its value when none follows it. Empty if one must.
};

// The words of a command that are not flags.
struct Operands {
  std::string name{};  // Empty if it takes none.
  std::string help{};
  int min = 0;
  int max = -1;  // Negative for any number.
  bool are_files = false;
};

// A parsed command line. A value of the wrong form throws `UsageError`.
struct Arguments {
  std::vector<std::string> operands{};
  std::map<std::string, std::vector<std::string>, std::less<>> flags{};  // Those that were given.

  bool has(std::string_view flag) const;
  std::string text(std::string_view flag, std::string fallback = "") const;
  // Throws if any of these was given: "--NAME has no effect <why>."
  void refuse(std::initializer_list<std::string_view> idle_flags, std::string_view why) const;
  // Every value of a repeatable flag.
  std::vector<std::string> all(std::string_view flag) const;
  // The same, with each split at its commas.
  std::vector<std::string> list(std::string_view flag) const;
  int64_t integer(std::string_view flag, int64_t fallback, int64_t min = 0,
                  int64_t max = INT64_MAX) const;
  // Finite and not negative.
  double number(std::string_view flag, double fallback) const;
};

// A subcommand. A file in this folder adds one with:
//
//   const bool registered = register_command({.name = "fuzz", ..., .run = fuzz});
struct Command {
  std::string name{};
  std::string summary{};
  Operands operands{};
  std::vector<Flag> flags{};
  // Adds the flags that a `Session` reads, those that checks declare included. A flag of the same
  // name in `flags` takes a common one's place.
  bool runs_checks = false;
  std::function<int(const Arguments&)> run{};  // Returns the exit status.
  // Writes the reports of a run that was interrupted before it had anything to say. Null for a
  // command whose reports are those of a `Report`.
  std::function<void(const Arguments&)> write_unfinished{};
};

// Returns true, so that it can initialize a static.
bool register_command(Command command);
const std::vector<Command>& commands();

}  // namespace cct::cli
