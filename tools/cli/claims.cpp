#include "claims.h"

#include "base/files.h"
#include "base/text.h"
#include "pipeline/last_resort.h"
#include "pipeline/report_files.h"

namespace cct::cli {
namespace {

bool names_an_input(const Flag& flag) {
  return (flag.value_name == "FILE" || flag.value_name == "LIB") &&
         !contains(output_flags(), flag.name);
}

void protect_inputs(const Command& command, const Arguments& arguments) {
  for (const Flag& flag : command.flags()) {
    if (!names_an_input(flag)) continue;
    for (const std::string& path : arguments.texts(flag.name)) {
      // That one is brought up to date, and loses nothing.
      if (flag.name == flags::kExpect.name &&
          is_same_file(path, arguments.get(flags::kWriteExpect)))
        continue;
      protect_file(path, "--" + flag.name);
    }
  }
  if (!command.operands.are_files) return;
  for (const std::string& path : arguments.operands) protect_file(path, "the input " + path);
}

}  // namespace

void claim_files(const Command& command, const Arguments& arguments) {
  const auto held = hold_reports();
  release_all_files();
  protect_inputs(command, arguments);
  for (const std::string& flag : output_flags()) {
    for (const std::string& path : arguments.texts(flag)) {
      require(check_writable(path));
      protect_file(path, "--" + flag);
    }
  }
  for (const Flag& flag : command.flags()) {
    if (flag.value_name != "DIR") continue;
    for (const std::string& folder : arguments.texts(flag.name)) require(check_unprotected(folder));
  }
  if (reports_to_standard_output(arguments)) reserve_standard_output();
}

}  // namespace cct::cli
