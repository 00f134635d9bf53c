#pragma once

#include <gmock/gmock.h>

#include <set>

#include "cli/shell.h"
#include "report/json.h"

namespace cct {

// Runs `cct check --load` on one library.
class GuessingTest : public ShellTest {
 protected:
  explicit GuessingTest(std::string_view library) : library_(shell_quote(library)) {
    std::filesystem::create_symlink(CCT_PROGRAM, path("cct"));
  }

  Outcome run(const std::string& command) const { return shell("PATH=$PWD:$PATH; " + command); }

  std::vector<Result> check(const std::string& words, int status) {
    last = run("cct check --json report.json --load " + library_ + " " + words);
    EXPECT_EQ(last.status, status) << words << '\n' << last.out << last.err;
    return read_report(path("report.json")).value_or(Report{}).results;
  }

  // Each as "check rule", or with the verdict where there is no finding.
  std::set<std::string> failures_of(const std::string& words) {
    std::set<std::string> failures;
    for (const Result& result : check(words, 1)) {
      if (!is_failure(result.verdict)) continue;
      const std::string verdict(to_string(result.verdict));
      failures.insert(result.check + " " +
                      (result.findings.empty() ? verdict : result.findings[0].rule));
    }
    return failures;
  }

  std::vector<Result> with_verdict(Verdict verdict, const std::string& words) {
    std::vector<Result> results = check(words, 1);
    std::erase_if(results, [&](const Result& result) { return result.verdict != verdict; });
    return results;
  }

  Outcome last;

 private:
  std::string library_;
};

}  // namespace cct
