#include "program.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <ranges>

#include "base/python.h"
#include "base/text.h"
#include "claims.h"
#include "command.h"
#include "interruption.h"
#include "pipeline/last_resort.h"
#include "pipeline/report_files.h"
#include "run/libraries.h"

namespace cct::cli {
namespace {

using Words = std::vector<std::string>;

std::map<std::string, Command>& commands() {
  static std::map<std::string, Command> by_name;
  return by_name;
}

void print_overview(std::ostream& out) {
  out << "Finds bugs in PyTorch operators: in gradients, schemas, fake kernels, strides,\n"
         "vmap and tensor subclasses, and against a reference, a compiler or a device.\n\n"
      << "Usage: " << program_command() << " COMMAND [OPTIONS]\n\n";
  for (const auto& [name, command] : commands()) {
    out << "  " << std::left << std::setw(10) << command.name << command.summary << '\n';
  }
  out << "\n'cct COMMAND --help' lists a command's options. 'cct --version' prints the version.\n";
}

const Command& find_command(const std::string& name) {
  if (commands().contains(name)) return commands().at(name);
  refuse("there is no command '", name, "'.",
         did_you_mean(name, names_of(std::views::keys(commands()))));
}

Syntax syntax_of(const Command& command) {
  Syntax syntax{.program = program_command() + " " + command.name,
                .summary = command.summary,
                .flags = command.flags()};
  if (const Operands& operands = command.operands; !operands.name.empty()) {
    const std::string synopsis = operands.name + (operands.max < 0 ? "..." : "");
    syntax.operands = absl::StrCat(" ", operands.min == 0 ? "[" + synopsis + "]" : synopsis, "\n\n",
                                   operands.name, ": ", operands.help);
  }
  return syntax;
}

void check_operands(const Command& command, const Arguments& arguments) {
  const Operands& wanted = command.operands;
  const auto count = std::ssize(arguments.operands);
  if (count < wanted.min) {
    refuse("'cct ", command.name, "' needs ", wanted.name, ".");
  }
  if (const int max = wanted.name.empty() ? 0 : wanted.max; max >= 0 && count > max) {
    refuse("'cct ", command.name, "' did not expect '", arguments.operands[max], "'.");
  }
}

// A library may add checks that have flags, so the rest can be parsed only once it is loaded. But
// it may also print, or take long, so the reports are seen to first.
void load_libraries(const Command& command, Words words) {
  std::erase_if(words, [](const std::string& word) { return word == "--help" || word == "-h"; });
  Syntax syntax = syntax_of(command);
  syntax.skips_unknown = true;
  const Arguments arguments = parse_flags(syntax, std::move(words));
  claim_files(command, arguments);
  if (command.write_unfinished) {
    set_last_resort([write = command.write_unfinished, arguments] { write(arguments); });
  } else {
    set_last_resort(
        [arguments, report = blank_report(arguments)] { write_reports(arguments, report); });
  }
  for (const std::string& path : arguments.all(flags::kLoad)) require(load_library(path));
  for (const std::string& module : arguments.all(flags::kImport)) require(import_module(module));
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
  const Command& command = find_command(words[0]);
  words.erase(words.begin());
  load_libraries(command, words);
  const Arguments arguments = parse_flags(syntax_of(command), words);
  if (!arguments.help.empty()) {
    std::cout << arguments.help << '\n';
    return kExitClean;
  }
  check_operands(command, arguments);
  claim_files(command, arguments);
  exit_if_interrupted();
  return command.run(arguments);
}

}  // namespace

bool register_command(Command command) {
  return commands().emplace(std::string(command.name), std::move(command)).second;
}

int run_program(std::vector<std::string> words) {
  watch_for_interruptions();
  int status = kExitUsage;
  try {
    status = dispatch(std::move(words));
  } catch (const std::exception& error) {
    exit_if_interrupted();  // Work that was cut short says nothing of the input.
    std::cerr << "cct: " << printable(message_of(error)) << '\n';
  }
  if (!std::cout.flush() || std::fflush(nullptr) != 0) {
    std::cerr << "cct: cannot write to standard output.\n";
    status = kExitUsage;
  }
  exit_if_interrupted();
  return status;
}

}  // namespace cct::cli
