#include "common_flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "core/checks.h"
#include "core/flag_readers.h"
#include "core/text.h"
#include "report/formats.h"

namespace cct::cli {
namespace {

constexpr int kMaxJobs = 1024;

std::vector<Flag> in_group(const std::string& group, std::vector<Flag> flags) {
  for (Flag& flag : flags) flag.group = group;
  return flags;
}

void add_missing(std::vector<Flag>& flags, const std::vector<Flag>& more) {
  for (const Flag& flag : more) {
    if (std::ranges::count(flags, flag.name, &Flag::name) == 0) flags.push_back(flag);
  }
}

std::vector<Flag> declared_flags() {
  std::vector<Flag> flags;
  for (const Check* check : all_checks()) {
    for (const Check::Flag& flag : check->flags()) {
      add_missing(flags, {{flag.name, flag.value_name, flag.help}});
    }
  }
  return flags;
}

// Those that a verdict depends on.
std::vector<Flag> judging_flags() {
  return std::vector<Flag>{
             {"strict", "", "Add the rules for DTensor, vmap and FakeTensor"},
             {"max-permutations", "N",
              absl::StrCat("Run a covering set for a sample with more than N (default ",
                           Options{}.max_permutations, ")")},
         } +
         declared_flags();
}

std::vector<Flag> check_flags() {
  const Flag checks{"checks", "A,B",
                    absl::StrCat("Any of ", absl::StrJoin(check_names_in(kAllGroup), ", "),
                                 ", or the groups ", kComplianceGroup, " and ", kAllGroup),
                    /*repeatable=*/true};
  return in_group("Checks", std::vector{checks} + judging_flags());
}

std::vector<Flag> ci_flags() {
  return in_group(
      "Continuous integration",
      {
          {"shard", "I/N", "Run part I of N, counting from 1"},
          {"expect", "FILE", "Known failures. Repeatable", /*repeatable=*/true},
          {"write-expect", "FILE", "Bring a file for --expect up to date, or start one"},
      });
}

std::vector<Flag> debugging_flags() {
  return in_group("Debugging",
                  {
                      {"verbose", "", "Print every result, and not only failures"},
                      {"permutation", "P", "Run this permutation alone, such as wpw or mode"},
                      {"trace", "", "Print each dispatched call"},
                      {"confirm", "", "Try each finding under vmap and functionalization"},
                      {"break", "", "Run in process, and trap at each violation for a debugger"},
                      {"in-process", "", "Use no workers, so that a crash ends the run"},
                  });
}

}  // namespace

std::vector<Flag> operator+(std::vector<Flag> first, const std::vector<Flag>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Flag> worker_flags() {
  const PoolOptions defaults;
  return {
      {"load", "LIB", "Load a library's operators, entries and checks. Repeatable",
       /*repeatable=*/true},
      {"seed", "N", "The seed of every random value (default 0)"},
      {"jobs", "N", "How many workers to run (default: one for each processor)"},
      {"timeout", "SECONDS",
       absl::StrCat("The limit on one result, or 0 (default ", defaults.timeout_seconds, ")")},
      {"memory", "MB",
       absl::StrCat("The limit on one worker, or 0 (default ", defaults.memory_mb, ")")},
  };
}

std::vector<Flag> report_flags() {
  std::vector<Flag> flags;
  for (const ReportFormat& format : report_formats()) {
    flags.push_back({std::string(format.name), "FILE", std::string(format.help)});
  }
  return in_group("Reports", flags);
}

void add_common_flags(std::vector<Flag>& flags) {
  add_missing(flags,
              worker_flags() + check_flags() + report_flags() + ci_flags() + debugging_flags());
}

uint64_t read_seed(const Arguments& arguments) {
  const std::string text = arguments.text("seed", "0");
  uint64_t seed = 0;
  if (!absl::SimpleAtoi(text, &seed)) {
    throw UsageError(absl::StrCat("--seed takes a whole number from 0 up, and not '", text, "'."));
  }
  return seed;
}

PoolOptions read_pool_options(const Arguments& arguments) {
  PoolOptions pool;
  pool.jobs = static_cast<int>(arguments.integer("jobs", available_cores(), 1, kMaxJobs));
  if (arguments.has("trace")) {
    if (pool.jobs > 1) arguments.refuse({"jobs"}, "with --trace, which uses one worker");
    pool.jobs = 1;  // Or the traces would interleave.
  }
  pool.timeout_seconds = arguments.number("timeout", pool.timeout_seconds);
  pool.memory_mb = arguments.integer("memory", pool.memory_mb);
  pool.in_process = arguments.has("in-process") || arguments.has("break");
  if (pool.in_process) {
    arguments.refuse({"jobs", "timeout", "memory"},
                     absl::StrCat("with ", arguments.has("break") ? "--break" : "--in-process",
                                  ", which uses no workers"));
  }
  pool.show_warnings = arguments.has("trace") || pool.in_process;
  return pool;
}

Options read_options(const Arguments& arguments) {
  Options options;
  options.checks = arguments.list("checks");
  options.seed = read_seed(arguments);
  options.max_permutations = arguments.integer("max-permutations", options.max_permutations, 1);
  options.permutation = arguments.text("permutation");
  if (options.permutation != "mode" &&
      options.permutation.find_first_not_of("wp") != std::string::npos) {
    throw UsageError(absl::StrCat("--permutation takes 'mode', or a 'w' (wrapped) or 'p' (plain) ",
                                  "for each slot, and not '", options.permutation, "'."));
  }
  options.strict = arguments.has("strict");
  options.confirm = arguments.has("confirm");
  options.trap = arguments.has("break");
  for (const Flag& flag : declared_flags()) {
    if (arguments.has(flag.name)) options.settings[flag.name] = arguments.text(flag.name);
  }
  return options;
}

Shard read_shard(const Arguments& arguments) {
  const std::string text = arguments.text("shard", "1/1");
  const std::vector<std::string> parts = absl::StrSplit(text, '/');
  Shard shard;
  if (parts.size() != 2 || !absl::SimpleAtoi(parts[0], &shard.index) ||
      !absl::SimpleAtoi(parts[1], &shard.count) || shard.index < 1 || shard.index > shard.count) {
    throw UsageError(absl::StrCat("--shard takes I/N with I from 1 to N, and not '", text, "'."));
  }
  return shard;
}

std::string repeat_flag(const Arguments& arguments, const Flag& flag) {
  std::string words;
  for (const std::string& value : arguments.all(flag.name)) {
    absl::StrAppend(&words, " --", flag.name);
    if (!flag.value_name.empty()) absl::StrAppend(&words, " ", shell_quote(value));
  }
  return words;
}

std::string repeat_verdict_flags(const Arguments& arguments, const Check* check) {
  std::string words;
  for (const Flag& flag : worker_flags()) {
    if (flag.name != "jobs") words += repeat_flag(arguments, flag);
  }
  for (const Flag& flag : judging_flags()) {
    if (check != nullptr && reads_flag(*check, flag.name)) words += repeat_flag(arguments, flag);
  }
  return words;
}

}  // namespace cct::cli
