#include "pipeline/suite.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "base/text.h"
#include "pipeline/nursery.h"
#include "pipeline/single_checks.h"
#include "pipeline/targets.h"
#include "subject/checks.h"
#include "subject/options_table.h"

namespace cct {
namespace {

constexpr Switch kListFamilies{.name = "list-families", .help = "Print the families, one a line"};
constexpr TextFlag kFamily{.name = "family",
                           .value_name = "NAME",
                           .help = "Run only this family's tests",
                           .times = Times::Many};

// Letters, digits and underscores, since a filter reserves most else: "aten_add_Tensor".
std::string mangle(std::string_view name) {
  std::string mangled = absl::StrReplaceAll(name, {{"::", "_"}});
  std::ranges::replace_if(mangled, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return mangled;
}

}  // namespace

class Suite::Runner {
 public:
  Runner(std::string program, const Arguments& arguments)
      : program_(std::move(program)),
        results_(arguments),
        session_(arguments, results_, {}, Session::Validation::ByCommand),
        checks_(session_),
        nursery_(session_.pool_options(), std::bind_front(&Runner::run_here, this)) {
    if (!session_.report().input_errors.empty()) refuse("not every expectation could be read.");
    std::set<std::pair<std::string, std::string>> taken;
    for (size_t number = 0; number < checks_.targets().size(); ++number) {
      const Target& target = checks_.targets()[number];
      const std::string family = mangle(target.entry->family);
      std::string name = mangle(target.op);
      for (int n = 2; !taken.emplace(family, name).second; ++n) {
        name = absl::StrCat(mangle(target.op), "_", n);
      }
      for (const Check* check : session_.checks()) {
        if (check->name() == kReferenceCheck && target.its_reference() == nullptr) continue;
        work_.emplace_back(number, check);
        tests_.push_back({family, absl::StrCat(name, "/", mangle(check->name()))});
      }
    }
  }

  const std::vector<Test>& tests() const { return tests_; }
  Nursery& nursery() { return nursery_; }

 private:
  // Keeps a test's results for GoogleTest to show.
  class TestResults final : public Audience {
   public:
    using Audience::Audience;

    void show(const Result& result) override { results_.push_back(result); }

    void show_input_error(std::string_view error) override {
      if (!is_in_test_) std::cerr << "cct: " << printable(error) << '\n';
      show({.name = "input", .verdict = Verdict::Error, .reason = std::string(error)});
    }

    std::vector<Result> of(absl::FunctionRef<void()> test) {
      is_in_test_ = true;
      results_.clear();
      test();
      return std::move(results_);
    }

   private:
    bool is_in_test_ = false;
    std::vector<Result> results_;
  };

  std::vector<Result> run_here(size_t number) {
    const Check& check = *work_[number].second;
    const auto rerun = [&](const Result& /*result*/, const Check* /*its_check*/) {
      return rerun_command(tests_[number], check);
    };
    return results_.of([&] { checks_.run(work_[number].first, check, rerun); });
  }

  std::string rerun_command(const Test& test, const Check& check) const {
    Arguments alone = session_.arguments();
    if (alone.has(flags::kChecks)) alone.given[flags::kChecks.name] = {check.name()};
    std::string command =
        absl::StrCat(shell_quote(program_), " --gtest_filter=", test.family, ".", test.name);
    for (const Flag& flag : std::vector<Flag>{flags::kChecks, flags::kExpect, flags::kInProcess,
                                              kDtypes, kSearch, kCorpus}) {
      command += alone.repeat(flag);
    }
    return command + rerun_flags(alone, &check);
  }

  std::string program_;
  TestResults results_;
  Session session_;
  SingleChecks checks_;
  std::vector<Test> tests_;
  std::vector<std::pair<size_t, const Check*>> work_;  // The target and the check of each.
  Nursery nursery_;
};

Suite::Suite(const std::vector<std::string>& words) {
  Syntax syntax{
      .program = words.at(0),
      .summary = "The tests of cct's registry take these flags too.",
      .flags = std::vector<Flag>{kListFamilies, kFamily, kDtypes, kSearch, kCorpus, kRepro} +
               options_table(),
      .prefix = "--cct_"};
  std::erase_if(syntax.flags, [](const Flag& flag) { return flag.traits & flags::kCommandLine; });
  const Arguments arguments = parse_flags(syntax, {words.begin() + 1, words.end()});
  if (!arguments.operands.empty()) refuse("there is no flag '", arguments.operands[0], "'.");
  request_ = {arguments.help, arguments.get(kListFamilies), arguments.get(kFamily)};
  if (request_.help.empty()) runner_ = std::make_unique<Runner>(syntax.program, arguments);
}

Suite::~Suite() = default;

const std::vector<Suite::Test>& Suite::tests() const { return runner_->tests(); }
void Suite::prepare() { runner_->nursery().open(); }
std::vector<Result> Suite::run(size_t number) { return runner_->nursery().run(number); }

}  // namespace cct
