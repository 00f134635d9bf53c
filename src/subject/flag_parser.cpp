#include <CLI/CLI.hpp>

#include "subject/flag.h"

namespace cct {
namespace {

using Words = std::vector<std::string>;

void declare(CLI::App& app, const Flag& flag, const std::string& spelling) {
  CLI::Option* option = flag.value_name.empty()
                            ? app.add_flag(spelling)->disable_flag_override()
                            : app.add_option(spelling)->option_text(flag.value_name);
  option->description(flag.help)->group(flag.group)->take_all();
}

// Brings the other ways to write a flag to the one that is declared.
void normalize(const Flag& flag, const Arguments& arguments, Words& words) {
  const std::string spelling = arguments.spell(flag.name);
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    if (name == arguments.prefix + flag.name) words[i].replace(0, name.size(), spelling);
    const bool has_no_value = i + 1 == words.size() || words[i + 1].starts_with("--");
    if (words[i] == spelling && has_no_value && !flag.implied.empty())
      words[i] += "=" + flag.implied;
  }
}

void refuse_unknown_flags(const Syntax& syntax, Arguments& arguments) {
  Words known{"--help"};
  for (const Flag& flag : syntax.flags) known.push_back(arguments.spell(flag.name));
  const auto end_of_flags = std::ranges::find(arguments.operands, "--");
  for (const std::string& word : std::ranges::subrange(arguments.operands.begin(), end_of_flags)) {
    if (word.size() < 2 || word.front() != '-') continue;
    const std::string name = word.substr(0, word.find('='));
    refuse("'", syntax.program, "' has no flag '", name, "'.",
           name.starts_with("--gtest") ? "" : did_you_mean(name, known));
  }
  if (end_of_flags != arguments.operands.end()) arguments.operands.erase(end_of_flags);
}

}  // namespace

Arguments parse_flags(const Syntax& syntax, Words words) {
  Arguments arguments{.prefix = syntax.prefix};
  CLI::App app(syntax.summary, syntax.program);
  app.set_help_flag("-h,--help", "Print this help")->group("Options");
  app.usage("Usage: " + syntax.program + " [OPTIONS]" + syntax.operands);
  app.allow_extras();  // As operands, since CLI11 would read a pattern such as "[a,b]" as a list.
  for (const Flag& flag : syntax.flags) {
    declare(app, flag, arguments.spell(flag.name));
    normalize(flag, arguments, words);
  }
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return {.help = app.help()};
  }
  arguments.operands = app.remaining();
  if (!syntax.skips_unknown) refuse_unknown_flags(syntax, arguments);
  for (const Flag& flag : syntax.flags) {
    const std::string spelling = arguments.spell(flag.name);
    Words values = app.get_option(spelling)->results();
    if (flag.value_name.empty() && !values.empty()) values = {"true"};
    if (values.size() > 1 && flag.times == Times::Once)
      refuse(spelling, " is given more than once.");
    for (const std::string& value : values) {
      if (value.empty() || value.starts_with("--"))
        refuse(spelling, " needs its ", flag.value_name, ".");
    }
    if (!values.empty()) arguments.given[flag.name] = std::move(values);
  }
  return arguments;
}

}  // namespace cct
