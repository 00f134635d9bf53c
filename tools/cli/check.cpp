#include <absl/strings/str_cat.h>

#include "base/python.h"
#include "base/text.h"
#include "command.h"
#include "console.h"
#include "pipeline/checking.h"
#include "pipeline/targets.h"

namespace cct::cli {
namespace {

std::string rerun_command(const Arguments& arguments, const Result& result, const Check* check) {
  const std::string name = shell_quote(result.name);
  const std::string inputs = absl::StrCat(
      program_command(), " check", rerun_flags(arguments, check), arguments.repeat(kCases),
      arguments.repeat(kDtypes), arguments.repeat(kCorpus), arguments.repeat(kIgnoreEntries),
      check == nullptr ? arguments.repeat(kSearch) : "");
  const std::string checks = check == nullptr ? "" : " --checks " + shell_quote(result.check);
  return result.name.starts_with('-') ? absl::StrCat(inputs, checks, " -- ", name)
                                      : absl::StrCat(inputs, " ", name, checks);
}

int check_command(const Arguments& arguments) {
  Console console(arguments);
  Session session(arguments, console);
  return run_checks(session, std::bind_front(rerun_command, std::cref(arguments)));
}

const bool has_check = register_command({
    .name = "check",
    .summary = "Check operators, registry entries or case files",
    .operands = pattern_operands(),
    .flags = check_flags,
    .run = check_command,
});

}  // namespace
}  // namespace cct::cli
