#include "core/flag_readers.h"

#include <algorithm>
#include <typeinfo>

#include "core/checks.h"
#include "core/settings.h"
#include "core/stack_trace.h"
#include "core/text.h"

namespace cct {
namespace {

struct WrapperFlag {
  std::string_view name{};
  bool (*take)(Options&) = nullptr;  // Resets it, and returns whether it was set.
};

template <auto kMember>
bool take(Options& options) {
  return std::exchange(options.*kMember, Options{}.*kMember) != Options{}.*kMember;
}

constexpr auto kWrapperFlags = std::to_array<WrapperFlag>({
    {"strict", take<&Options::strict>},
    {"max-permutations", take<&Options::max_permutations>},
    {"permutation", take<&Options::permutation>},
    {"trace", take<&Options::trace>},
    {"confirm", take<&Options::confirm>},
    {"break", take<&Options::trap>},
});

bool is_built_in(const Check& check) {
  return is_in_checker(reinterpret_cast<uintptr_t>(&typeid(check)));
}

}  // namespace

bool is_compliance_check(std::string_view name) {
  return std::ranges::count(check_names_in(kComplianceGroup), name) > 0;
}

bool reads_flag(const Check& check, std::string_view flag) {
  if (std::ranges::count(kWrapperFlags, flag, &WrapperFlag::name) > 0) {
    return is_compliance_check(check.name()) || !is_built_in(check);
  }
  return std::ranges::count(check.flags(), flag, &Check::Flag::name) > 0;
}

Options options_for(const Check& check, Options options) {
  for (const WrapperFlag& flag : kWrapperFlags) {
    if (!reads_flag(check, flag.name)) flag.take(options);
  }
  std::erase_if(options.settings, [&](const auto& item) { return !reads_flag(check, item.first); });
  return options;
}

void refuse_idle_flags(const Options& options, std::span<const Check* const> checks,
                       std::string_view prefix) {
  refuse_idle_settings(options, checks, prefix);
  const auto refuse_if_unwrapped = [&](std::string_view flag) {
    TORCH_CHECK(!is_on(options, "no-wrap"), prefix, flag, " has no effect with ", prefix,
                "no-wrap, under which nothing is wrapped.");
  };
  if (is_on(options, "no-reuse")) refuse_if_unwrapped("no-reuse");
  Options rest = options;
  for (const WrapperFlag& flag : kWrapperFlags) {
    if (!flag.take(rest)) continue;
    const auto reads = [&](const Check* check) { return reads_flag(*check, flag.name); };
    TORCH_CHECK(std::ranges::any_of(checks, reads), prefix, flag.name,
                " has no effect on the checks that were chosen. It is for ",
                join_as_prose(check_names_in(kComplianceGroup)), ".");
    // That one still says how many runs to make.
    if (flag.name != "max-permutations") refuse_if_unwrapped(flag.name);
  }
}

}  // namespace cct
