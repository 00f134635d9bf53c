#include "subject/options_table.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <typeinfo>

#include "base/stack_trace.h"
#include "subject/checks.h"

namespace cct {
namespace {

// Its value in `options`, in some form. Empty for the default.
std::string value_in(const Options& options, const Flag& flag) {
  if (flag.literal) return flag.literal(options);
  const auto found = options.settings.find(flag.name);
  return found == options.settings.end() ? "" : "=" + found->second;
}

void refuse_if_idle(const Flag& flag, std::string_view spelling,
                    std::span<const Check* const> checks) {
  std::vector<std::string> readers;
  for (const Check* check : all_checks()) {
    if (!reads_flag(*check, flag)) continue;
    if (contains(checks, check)) return;
    readers.push_back(check->name());
  }
  refuse(spelling, " has no effect on the checks that were chosen. It is for ",
         join_as_prose(readers), ".");
}

}  // namespace

std::pair<int, int> flags::part_of_a_whole(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('/', 1));
  std::pair<int, int> numbers;
  auto& [index, count] = numbers;
  if (!absl::SimpleAtoi(parts.first, &index) || !absl::SimpleAtoi(parts.second, &count) ||
      index < 1 || index > count) {
    throw WrongValue("I/N with I from 1 to N");
  }
  return numbers;
}

std::vector<Flag> options_table(unsigned traits) {
  std::vector<Flag> table = flags::common();
  absl::StrAppend(&std::ranges::find(table, flags::kChecks.name, &Flag::name)->help, ": any of ",
                  absl::StrJoin(check_names_in(kAllGroup), ", "), ", or the groups ",
                  join_as_prose(group_names()));
  for (const Check* check : all_checks()) {
    for (const Check::Flag& own : check->flags()) {
      auto flag = std::ranges::find(table, own.name, &Flag::name);
      if (flag == table.end()) {
        flag = table.insert(flag, {own.name, own.value_name, own.help, flags::kChecksGroup});
      }
      flag->traits |= flags::kSetting | flags::kRerun | (own.lessens ? flags::kLessens : 0);
    }
  }
  std::erase_if(table, [&](const Flag& flag) { return (flag.traits & traits) != traits; });
  return table;
}

Options read_options(const Arguments& arguments, std::ostream& trace) {
  Options options{.checks = arguments.all(flags::kChecks)};
  if (arguments.has(flags::kTrace)) options.trace = &(trace << std::unitbuf);
  for (const Flag& flag : options_table()) {
    if (!arguments.has(flag.name)) continue;
    if (flag.store) flag.store(arguments, options);
    if (flag.traits & flags::kSetting)
      options.settings[flag.name] = arguments.texts(flag.name).back();
  }
  options.checks = checks_asked_for(options);
  return options;
}

bool reads_flag(const Check& check, const Flag& flag) {
  if (flag.traits & flags::kWrapper) {
    const bool chooses_mixes =
        flag.name == flags::kMaxPermutations.name || flag.name == flags::kPermutation.name;
    return is_compliance_check(check.name()) ||
           (chooses_mixes && is_subclass_check(check.name())) ||
           !is_in_checker(reinterpret_cast<uintptr_t>(&typeid(check)));
  }
  const auto is_it = [&](const auto& other) { return other.name == flag.name; };
  return std::ranges::any_of(check.flags(), is_it) || std::ranges::any_of(flags::common(), is_it);
}

void refuse_idle_flags(const Arguments& arguments, std::span<const Check* const> checks) {
  for (const Flag& flag : options_table()) {
    if (!arguments.has(flag.name)) continue;
    refuse_if_idle(flag, arguments.spell(flag.name), checks);
    // --max-permutations still says how many runs to make.
    const bool needs_wrapper =
        flag.name == "no-reuse" ||
        ((flag.traits & flags::kWrapper) && flag.name != flags::kMaxPermutations.name);
    if (!needs_wrapper || !arguments.has("no-wrap")) continue;
    arguments.refuse_any({flag.name},
                         "with " + arguments.spell("no-wrap") + ", under which nothing is wrapped");
  }
}

void refuse_idle_settings(const Options& options, std::span<const Check* const> checks) try {
  for (const auto& [name, value] : options.settings) {
    const std::vector<Flag> table = options_table(flags::kSetting);
    const auto flag = std::ranges::find(table, name, &Flag::name);
    if (flag == table.end()) {
      refuse("there is no setting '", name, "'.", did_you_mean(name, names_of(table, &Flag::name)));
    }
    if (flag->value_name.empty() && value != "true" && value != "false") {
      refuse(name, " is true or false, and not '", value, "'.");
    }
    refuse_if_idle(*flag, name, checks);
  }
} catch (const std::invalid_argument& mistake) {
  TORCH_CHECK(false, mistake.what());  // As the rest of the public API throws.
}

std::string rerun_flags(const Arguments& arguments, const Check* check) {
  std::string words;
  for (const Flag& flag : options_table(flags::kRerun)) {
    const bool is_read = check != nullptr && arguments.has(flag.name) && reads_flag(*check, flag);
    if (is_read || (flag.traits & flags::kWorkers)) words += arguments.repeat(flag);
  }
  return words;
}

Options options_for(const Check& check, Options options) {
  std::erase_if(options.settings,
                [&](const auto& setting) { return !reads_flag(check, {setting.first}); });
  return options;
}

std::string fingerprint(const Options& options) {
  std::string text;
  for (const Flag& flag : options_table()) {
    const std::string value = value_in(options, flag);
    // A report has the seed in a field of its own.
    const bool counts =
        (flag.traits & (flags::kRerun | flags::kLessens)) && flag.name != flags::kSeed.name;
    if (counts && !value.empty()) absl::StrAppend(&text, " ", flag.name, " ", value);
  }
  return text;
}

bool looks_at_less(const Options& options) {
  return options.max_permutations < Options::kDefaultMaxPermutations ||
         std::ranges::any_of(
             options_table(flags::kLessens),
             [&](const Flag& flag) { return !value_in(options, flag).empty(); });
}

}  // namespace cct
