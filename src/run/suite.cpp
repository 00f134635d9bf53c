#include "run/suite.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "core/checks.h"
#include "core/flag_readers.h"
#include "core/text.h"
#include "run/expectations.h"
#include "run/target.h"
#include "run/unchecked.h"

namespace cct {
namespace {

std::string value_of(const SuiteFlags& flags, std::string_view name) {
  const auto found = flags.values.find(name);
  return found == flags.values.end() ? "" : found->second;
}

template <class Number>
Number number_of(const SuiteFlags& flags, std::string_view name, Number fallback) {
  const std::string text = value_of(flags, name);
  Number number = fallback;
  bool valid = text.empty();
  if constexpr (std::is_integral_v<Number>) {
    valid = valid || absl::SimpleAtoi(text, &number);
  } else {
    valid = valid || absl::SimpleAtod(text, &number);
  }
  TORCH_CHECK(valid && (number > 0 || number == 0), "--cct_", name,
              " takes a number from 0 up, and not '", text, "'.");
  return number;
}

std::vector<const Check*> checks_named(const std::vector<std::string>& names) {
  auto checks = find_checks(names);
  TORCH_CHECK(checks.ok(), checks.status().message());
  return *checks;
}

Options options_of(const SuiteFlags& flags) {
  Options options{.checks = absl::StrSplit(value_of(flags, "checks"), ',', absl::SkipEmpty()),
                  .seed = number_of<uint64_t>(flags, "seed", 0),
                  .strict = flags.values.contains("strict")};
  for (const Check* check : all_checks()) {
    for (const Check::Flag& flag : check->flags()) {
      if (flags.values.contains(flag.name))
        options.settings[flag.name] = value_of(flags, flag.name);
    }
  }
  return options;
}

PoolOptions pool_options_of(const SuiteFlags& flags) {
  for (const char* limit : {"timeout", "memory"}) {
    TORCH_CHECK(!flags.values.contains(limit) || !flags.values.contains("in_process"), "--cct_",
                limit, " has no effect with --cct_in_process, which uses no worker.");
  }
  const PoolOptions defaults;
  return {.timeout_seconds = number_of(flags, "timeout", defaults.timeout_seconds),
          .memory_mb = number_of(flags, "memory", defaults.memory_mb),
          .in_process = flags.values.contains("in_process"),
          .show_warnings = flags.values.contains("in_process")};
}

std::vector<Expectation> expectations_of(const SuiteFlags& flags) {
  if (!flags.values.contains("expect")) return {};
  ExpectationList list = read_expectation_files({value_of(flags, "expect")});
  TORCH_CHECK(list.errors.empty(), absl::StrJoin(list.errors, "; "));
  return std::move(list.lines);
}

}  // namespace

std::string mangle(std::string_view name) {
  std::string mangled = absl::StrReplaceAll(name, {{"::", "_"}});
  std::ranges::replace_if(mangled, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return mangled;
}

class Suite::Runner {
 public:
  explicit Runner(const SuiteFlags& flags)
      : flags_(flags),
        options_(options_of(flags)),
        checks_(checks_named(options_.checks)),
        expectations_(expectations_of(flags)),
        pool_(pool_options_of(flags), [this](size_t unit, Worker& worker) { work(unit, worker); }) {
    refuse_idle_flags(options_, checks_, "--cct_");
    std::set<std::pair<std::string, std::string>> taken;
    for (const OpInfo& entry : Registry::global().entries()) {
      entries_.push_back(&entry);
      const std::string family = mangle(entry.family);
      std::string name = mangle(entry.name);
      for (int n = 2; !taken.emplace(family, name).second; ++n) {
        name = absl::StrCat(mangle(entry.name), "_", n);
      }
      for (const Check* check : checks_) {
        tests_.push_back({family, absl::StrCat(name, "/", mangle(check->name()))});
      }
    }
  }

  const std::vector<Test>& tests() const { return tests_; }

  std::vector<Result> run(size_t number) {
    const size_t place = number / checks_.size();
    const Check* check = checks_[number % checks_.size()];
    std::vector<Result> results = raw_results(place, check);
    for (Result& result : results) {
      for (Finding& finding : result.findings)
        finding.rerun = rerun_command(tests_[number], *check);
    }

    const OpInfo* entry = entries_[place];
    ExpectationScope scope = scope_of(entry->name, entry, {&check, 1}, options_);
    if (std::ranges::count(results, kSamplesCheck, &Result::check) > 0) scope.whole = false;
    if (scope.whole && needs_default_checks(scope, expectations_, results)) {
      for (const Check* other : checks_named({})) {
        if (other == check) continue;
        scope.checks.push_back(other->name());
        std::ranges::move(raw_results(place, other), std::back_inserter(results));
      }
    }
    apply_expectations(scope, expectations_, results);
    std::erase_if(results, [&](const Result& result) {
      return std::find(scope.checks.begin() + 1, scope.checks.end(), result.check) !=
             scope.checks.end();
    });
    return results;
  }

 private:
  // A unit is an entry and any check, tested or not.
  std::vector<Result> raw_results(size_t place, const Check* check) {
    const size_t unit = place * every_check_.size() +
                        (std::ranges::find(every_check_, check) - every_check_.begin());
    std::vector<Result> results;
    pool_.run(unit, unit + 1, [&](UnitOutput output) {
      results = std::move(output.results);
      return true;
    });
    add_if_unchecked(entries_[place]->name, entries_[place], *check, options_, results);
    return results;
  }

  void work(size_t unit, Worker& worker) {
    const OpInfo* entry = entries_[unit / every_check_.size()];
    const Check* check = every_check_[unit % every_check_.size()];
    if (!validated_.contains(check)) {
      worker.preparing({.name = entry->name, .op = entry->name, .check = check->name()});
      check->validate(options_);
      validated_.insert(check);
    }
    check_target({.op = entry->name, .entry = entry},
                 {.checks = {check}, .options = options_, .expansion = {.seed = options_.seed}},
                 worker);
  }

  std::string rerun_command(const Test& test, const Check& check) const {
    std::string command =
        absl::StrCat(shell_quote(flags_.program), " --gtest_filter=", test.family, ".", test.name);
    for (const auto& [name, value] : flags_.values) {
      const bool is_for_checks = name == "strict" || options_.settings.contains(name);
      if (is_for_checks && !reads_flag(check, name)) continue;
      absl::StrAppend(&command, " --cct_", name);
      if (value == "true") continue;
      absl::StrAppend(&command, "=", shell_quote(name == "checks" ? check.name() : value));
    }
    return command;
  }

  SuiteFlags flags_;
  std::vector<const Check*> every_check_ = all_checks();
  Options options_;
  std::vector<const Check*> checks_;
  std::set<const Check*> validated_;
  std::vector<Expectation> expectations_;
  std::vector<const OpInfo*> entries_;
  std::vector<Test> tests_;
  WorkerPool pool_;
};

Suite::Suite(const SuiteFlags& flags) : runner_(std::make_unique<Runner>(flags)) {}
Suite::~Suite() = default;

const std::vector<Suite::Test>& Suite::tests() const { return runner_->tests(); }
std::vector<Result> Suite::run(size_t number) { return runner_->run(number); }

}  // namespace cct
