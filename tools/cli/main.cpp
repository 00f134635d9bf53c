#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <iostream>

#include "command.h"
#include "common_flags.h"
#include "core/text.h"
#include "interruption.h"
#include "parser.h"
#include "report/text.h"
#include "report_files.h"
#include "run/libraries.h"

namespace cct::cli {
namespace {

using Words = std::vector<std::string>;

void print_overview(std::ostream& out) {
  out << "Checks LibTorch operators for composite compliance, correct gradients and parity.\n\n"
      << "Usage: cct COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands()) {
    out << "  " << std::left << std::setw(10) << command.name << command.summary << '\n';
  }
  out << "\n'cct COMMAND --help' lists a command's options. 'cct --version' prints the version.\n";
}

Command find_command(const std::string& name) {
  Words names;
  for (const Command& command : commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw UsageError(absl::StrCat("there is no command '", name, "'.", did_you_mean(name, names)));
}

void add_implied_values(const Command& command, Words& words) {
  for (const Flag& flag : command.flags) {
    const auto word = std::ranges::find(words, "--" + flag.name);
    if (flag.implied.empty() || word == words.end()) continue;
    if (word + 1 == words.end() || word[1].starts_with("--")) words.insert(word + 1, flag.implied);
  }
}

// The parser leaves what it does not know among the operands.
void refuse_unknown_flags(const Command& command, Arguments& arguments) {
  const auto end_of_flags = std::ranges::find(arguments.operands, "--");
  for (auto word = arguments.operands.begin(); word != end_of_flags; ++word) {
    if (word->size() < 2 || word->front() != '-') continue;
    Words known{"--help"};
    for (const Flag& flag : command.flags) known.push_back("--" + flag.name);
    const std::string name = word->substr(0, word->find('='));
    throw UsageError(absl::StrCat("'cct ", command.name, "' has no flag '", name, "'.",
                                  did_you_mean(name, known)));
  }
  if (end_of_flags != arguments.operands.end()) arguments.operands.erase(end_of_flags);
}

void check_values(const Command& command, const Arguments& arguments) {
  for (const Flag& flag : command.flags) {
    const Words values = arguments.all(flag.name);
    if (values.size() > 1 && !flag.repeatable) {
      throw UsageError(absl::StrCat("--", flag.name, " is given more than once."));
    }
    for (const std::string& value : values) {
      if (value.empty() || value.starts_with("--")) {
        throw UsageError(absl::StrCat("--", flag.name, " needs its ", flag.value_name, "."));
      }
    }
  }
}

void check_operands(const Command& command, const Arguments& arguments) {
  const Operands& wanted = command.operands;
  const auto count = std::ssize(arguments.operands);
  if (count < wanted.min) {
    throw UsageError(absl::StrCat("'cct ", command.name, "' needs ", wanted.name, "."));
  }
  if (const int max = wanted.name.empty() ? 0 : wanted.max; max >= 0 && count > max) {
    throw UsageError(
        absl::StrCat("'cct ", command.name, "' did not expect '", arguments.operands[max], "'."));
  }
}

// A library may add checks that have flags, so the rest can be parsed only once it is loaded. But
// it may also print, or take long, so the reports are seen to first.
void load_libraries(Command command, Words words) {
  if (command.runs_checks) add_common_flags(command.flags);
  std::erase_if(words, [](const std::string& word) { return word == "--help" || word == "-h"; });
  const Arguments arguments = parse(command, words).value_or(Arguments{});
  check_values(command, arguments);
  claim_files(command, arguments);
  if (command.write_unfinished) {
    set_last_resort([write = command.write_unfinished, arguments] { write(arguments); });
  } else {
    set_last_resort(
        [arguments, report = blank_report(arguments)] { write_reports(arguments, report); });
  }
  for (const std::string& path : arguments.all("load")) require(load_library(path));
}

int dispatch(Words words) {
  if (words.empty()) {
    print_overview(std::cerr);
    return kExitUsage;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(std::cout);
    return kExitClean;
  }
  if (words[0] == "--version") {
    std::cout << "cct " << CCT_VERSION << " (LibTorch " << torch_version() << ")\n";
    return kExitClean;
  }
  Command command = find_command(words[0]);
  words.erase(words.begin());
  add_implied_values(command, words);
  load_libraries(command, words);
  if (command.runs_checks) add_common_flags(command.flags);
  std::optional<Arguments> arguments = parse(command, words);
  if (!arguments) return kExitClean;
  refuse_unknown_flags(command, *arguments);
  check_values(command, *arguments);
  check_operands(command, *arguments);
  claim_files(command, *arguments);
  exit_if_interrupted();
  return command.run(*arguments);
}

}  // namespace
}  // namespace cct::cli

int main(int argc, char** argv) {
  cct::cli::watch_for_interruptions();
  int status = cct::cli::kExitUsage;
  try {
    status = cct::cli::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    cct::cli::exit_if_interrupted();  // Work that was cut short says nothing of the input.
    std::cerr << "cct: " << cct::printable(cct::message_of(error)) << '\n';
  }
  if (!std::cout.flush() || std::fflush(nullptr) != 0) {
    std::cerr << "cct: cannot write to standard output.\n";
    status = cct::cli::kExitUsage;
  }
  cct::cli::exit_if_interrupted();
  _exit(status);  // Unregistering LibTorch's operators would take longer than many a run.
}
