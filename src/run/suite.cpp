#include "run/suite.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "base/text.h"
#include "run/expectations/expectations.h"
#include "run/nursery.h"
#include "run/target.h"
#include "run/unchecked.h"
#include "subject/checks.h"
#include "subject/options_table.h"

namespace cct {
namespace {

constexpr Switch kListFamilies{.name = "list-families", .help = "Print the families, one a line"};
constexpr TextFlag kFamily{.name = "family",
                           .value_name = "NAME",
                           .help = "Run only this family's tests",
                           .times = Times::Many};

std::vector<Expectation> read_expectations(const Arguments& arguments) {
  ExpectationList list = read_expectation_files(arguments.all(flags::kExpect));
  if (!list.errors.empty()) refuse(absl::StrJoin(list.errors, "; "));
  return std::move(list.lines);
}

PoolOptions with_one_worker(PoolOptions pool) {
  pool.jobs = 1;
  return pool;
}

// Letters, digits and underscores, since a filter reserves most else: "aten_add_Tensor".
std::string mangle(std::string_view name) {
  std::string mangled = absl::StrReplaceAll(name, {{"::", "_"}});
  std::ranges::replace_if(mangled, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return mangled;
}

}  // namespace

class Suite::Runner {
 public:
  Runner(std::string program, Arguments arguments)
      : program_(std::move(program)),
        arguments_(std::move(arguments)),
        pool_(with_one_worker(read_pool_options(arguments_)),
              [this](size_t unit, Worker& worker) { work(unit, worker); }) {
    refuse_idle_flags(arguments_, checks_);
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

  void prepare() { pool_.open(); }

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
      for (const Check* other : require(find_checks({}))) {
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
    std::vector<Result> results = pool_.run(unit);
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
    Arguments alone = arguments_;
    if (alone.has(flags::kChecks)) alone.given[flags::kChecks.name] = {check.name()};
    return absl::StrCat(shell_quote(program_), " --gtest_filter=", test.family, ".", test.name,
                        alone.repeat(flags::kChecks), alone.repeat(flags::kExpect),
                        alone.repeat(flags::kInProcess), rerun_flags(alone, &check));
  }

  std::string program_;
  Arguments arguments_;
  std::vector<const Check*> every_check_ = all_checks();
  Options options_ = read_options(arguments_, std::cout);
  std::vector<const Check*> checks_ = require(find_checks(options_.checks));
  std::set<const Check*> validated_;
  std::vector<Expectation> expectations_ = read_expectations(arguments_);
  std::vector<const OpInfo*> entries_;
  std::vector<Test> tests_;
  Nursery pool_;
};

Suite::Suite(const std::vector<std::string>& words) {
  Syntax syntax{.program = words.at(0),
                .summary = "The tests of cct's registry take these flags too.",
                .flags = std::vector<Flag>{kListFamilies, kFamily} + options_table(),
                .prefix = "--cct_"};
  std::erase_if(syntax.flags, [](const Flag& flag) { return flag.traits & flags::kCommandLine; });
  const Arguments arguments = parse_flags(syntax, {words.begin() + 1, words.end()});
  if (!arguments.operands.empty()) refuse("there is no flag '", arguments.operands[0], "'.");
  request_ = {arguments.help, arguments.get(kListFamilies), arguments.get(kFamily)};
  if (request_.help.empty()) runner_ = std::make_unique<Runner>(syntax.program, arguments);
}

Suite::~Suite() = default;

const std::vector<Suite::Test>& Suite::tests() const { return runner_->tests(); }
void Suite::prepare() { runner_->prepare(); }
std::vector<Result> Suite::run(size_t number) { return runner_->run(number); }

}  // namespace cct
