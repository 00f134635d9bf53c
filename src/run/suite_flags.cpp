#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "core/checks.h"
#include "core/text.h"
#include "run/suite.h"

namespace cct {
namespace {

constexpr std::string_view kPrefix = "--cct_";

std::vector<Check::Flag> known_flags() {
  std::vector<Check::Flag> flags{
      {"list_families", "", "Print the families, one a line"},
      {"family", "NAME", "Run only this family's tests"},
      {"checks", "A,B", "Make tests of these checks, and not the default ones"},
      {"seed", "N", "The seed of every random value"},
      {"expect", "FILE", "Known failures"},
      {"strict", "", "Add the rules for DTensor, vmap and FakeTensor"},
      {"timeout", "SECONDS", "The limit on one result, or 0"},
      {"memory", "MB", "The limit on the worker, or 0"},
      {"in_process", "", "Use no worker, so that a debugger sees a crash"},
  };
  for (const Check* check : all_checks()) {
    for (const Check::Flag& flag : check->flags()) {
      if (std::ranges::count(flags, flag.name, &Check::Flag::name) == 0) flags.push_back(flag);
    }
  }
  return flags;
}

std::string spelling(const Check::Flag& flag) {
  return absl::StrCat(kPrefix, flag.name, flag.value_name.empty() ? "" : "=", flag.value_name);
}

}  // namespace

SuiteFlags parse_suite_flags(const std::vector<std::string>& words) {
  const std::vector<Check::Flag> known = known_flags();
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const Check::Flag& flag : known) names.push_back(absl::StrCat(kPrefix, flag.name));

  SuiteFlags flags{.program = words.empty() ? "" : words[0]};
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--help" || word == "-h") {
      flags.help = true;
      continue;
    }
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const auto found = std::ranges::find(names, name);
    TORCH_CHECK(found != names.end(), "there is no flag '", name, "'.",
                name.starts_with("--gtest") ? "" : did_you_mean(name, names));
    const Check::Flag& flag = known[found - names.begin()];
    const bool has_value = equals != std::string::npos && equals + 1 < word.size();
    TORCH_CHECK(has_value != flag.value_name.empty(), "write ", name, " as ", spelling(flag), ".");
    const std::string value = has_value ? word.substr(equals + 1) : "true";
    if (flag.name == "list_families") {
      flags.list_families = true;
    } else if (flag.name == "family") {
      flags.family = value;
    } else {
      TORCH_CHECK(flags.values.emplace(flag.name, value).second, name, " is given more than once.");
    }
  }
  return flags;
}

std::string suite_flags_help() {
  std::string help = "The tests of cct's registry take these flags too:\n";
  for (const Check::Flag& flag : known_flags()) {
    absl::StrAppendFormat(&help, "  %s\n      %s\n", spelling(flag), flag.help);
  }
  return help;
}

}  // namespace cct
