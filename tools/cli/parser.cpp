#include "parser.h"

#include <CLI/CLI.hpp>
#include <iostream>

namespace cct::cli {
namespace {

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  const std::string name = "--" + flag.name;
  if (flag.value_name.empty()) {
    return app.add_flag(name)->description(flag.help)->group(flag.group)->disable_flag_override();
  }
  return app.add_option(name)
      ->description(flag.help)
      ->group(flag.group)
      ->option_text(flag.value_name)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

}  // namespace

std::optional<Arguments> parse(const Command& command, const std::vector<std::string>& words) {
  CLI::App app(command.summary, "cct " + command.name);
  app.set_help_flag("-h,--help", "Print this help")->group("Options");
  for (const Flag& flag : command.flags) declare(app, flag);

  // Operands are taken as extras, since CLI11 would read a pattern such as "[a,b]" as a list.
  app.allow_extras();
  const Operands& operands = command.operands;
  std::string synopsis = operands.name + (operands.max < 0 ? "..." : "");
  if (operands.min == 0) synopsis = "[" + synopsis + "]";
  app.usage("Usage: cct " + command.name + " [OPTIONS]" +
            (operands.name.empty()
                 ? ""
                 : " " + synopsis + "\n\n" + operands.name + ": " + operands.help));
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help() << '\n';
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  Arguments arguments{.operands = app.remaining()};
  for (const Flag& flag : command.flags) {
    const CLI::Option* option = app.get_option("--" + flag.name);
    if (option->count() == 0) continue;
    arguments.flags[flag.name] =
        flag.value_name.empty() ? std::vector<std::string>{"true"} : option->results();
  }
  return arguments;
}

}  // namespace cct::cli
