#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <iostream>

#include "base/dtypes.h"
#include "base/text.h"
#include "command.h"
#include "exec/execution.h"
#include "pipeline/targets.h"
#include "report/text.h"
#include "subject/checks.h"

namespace cct::cli {
namespace {

void add_once(std::vector<std::string>& words, const std::string& word) {
  if (!contains(words, word)) words.push_back(word);
}

bool requires_grad(const Case& test_case) {
  return std::ranges::any_of(Execution(*test_case.subject, test_case.sample, {}).slots(),
                             [](const Slot& slot) { return slot.tensor.requires_grad(); });
}

bool applies(const Check& check, const Case& test_case) {
  return takes(test_case, check) && (!check.needs_gradients() || requires_grad(test_case));
}

std::string describe(const Target& target, const std::vector<Case>& cases,
                     const std::vector<const Check*>& checks, bool verbose) {
  std::vector<std::string> samples;
  std::vector<std::string> dtypes;
  std::vector<std::string> variants;
  std::vector<std::string> applicable;
  for (const Case& test_case : cases) {
    const std::string& sample = test_case.sample.name;
    add_once(samples,
             target.entry != nullptr ? sample.substr(0, sample.find('+')) : test_case.name);
    add_once(dtypes, dtype_name(test_case.dtype));
    add_once(variants, test_case.variant);
  }
  for (const Check* check : checks) {
    if (std::ranges::any_of(cases, [&](const Case& one) { return applies(*check, one); })) {
      applicable.push_back(check->name());
    }
  }

  std::string text =
      absl::StrCat(target.op, ": ", cases.size(), cases.size() == 1 ? " case" : " cases");
  if (target.entry != nullptr) absl::StrAppend(&text, " in the family ", target.entry->family);
  if (target.has_only_guesses()) text += ", guessed from the schema";
  text += '\n';
  const auto add_line = [&](std::string_view label, const std::vector<std::string>& words) {
    if (!words.empty()) absl::StrAppend(&text, "  ", label, absl::StrJoin(words, ", "), "\n");
  };
  if (const std::string why = why_no_cases(target); !why.empty()) add_line("because:  ", {why});
  add_line("samples:  ", samples);
  add_line("dtypes:   ", dtypes);
  add_line("variants: ", variants);
  add_line("checks:   ", applicable);
  if (target.entry != nullptr) {
    for (const ExpectedFailure& failure : target.entry->expected_failures) {
      add_line("expects:  ", {absl::StrCat(failure.rule, " (", failure.reason, ")")});
    }
  }
  if (verbose) {
    for (const Case& test_case : cases) add_line("case:     ", {test_case.name});
  }
  return text;
}

int list(const Arguments& arguments) {
  int status = kExitClean;
  const auto on_bad_case = [&](std::string_view error) {
    std::cerr << "cct: " << printable(error) << '\n';
    status = kExitUsage;
  };
  const std::vector<const Check*> checks = arguments.has(flags::kChecks)
                                               ? require(find_checks(arguments.all(flags::kChecks)))
                                               : all_checks();
  const Expansion expansion = read_expansion(arguments);
  const std::vector<Target> targets = select_targets(arguments, {on_bad_case});

  WorkerPool pool(read_pool_options(arguments), [&](size_t unit, Worker& worker) {
    const Target& target = targets[unit];
    std::vector<std::string> unreadable;
    const std::vector<Case> cases = make_cases(target, expansion, worker, &unreadable);
    worker.send(describe(target, cases, checks, arguments.has(flags::kVerbose)));
    for (const std::string& error : unreadable) worker.send(error);
  });
  pool.run(0, targets.size(), [&](const UnitOutput& output) {
    const Target& target = targets[output.unit];
    if (!output.messages.empty()) {
      std::cout << printable(output.messages[0]);
      std::for_each(output.messages.begin() + 1, output.messages.end(), on_bad_case);
    }
    std::cout << describe_unguessed(target);
    for (const Result& failure : output.results) {
      std::cout << format_result(failure) << '\n';
      status = std::max(status, kExitFindings);
    }
    return true;
  });
  return status;
}

const bool has_list = register_command({
    .name = "list",
    .summary = "List what 'check' would run",
    .operands = pattern_operands(),
    .flags =
        [] {
          return target_flags() +
                 std::vector<Flag>{
                     {"checks", "A,B", "Consider only these checks", "Options", Times::Many},
                     {"verbose", "", "Print the name of every case"}} +
                 options_table(flags::kWorkers);
        },
    .run = list,
});

}  // namespace
}  // namespace cct::cli
