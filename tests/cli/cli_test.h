#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "cli/shell.h"
#include "report/json.h"

namespace cct {

// Has `cct` on the path, and the fixtures as planted.so, foreign.so, clashing.so and old.so.
class Cli : public ShellTest {
 protected:
  Cli() {
    std::filesystem::create_symlink(CCT_PROGRAM, path("cct"));
    for (const std::string name : {"planted", "foreign", "clashing", "old"}) {
      std::filesystem::create_symlink(CCT_FIXTURES "/libcli_" + name + ".so", path(name + ".so"));
    }
  }

  Outcome run(const std::string& command) const { return shell("PATH=$PWD:$PATH; " + command); }

  Report report(const std::string& name = "report.json") const {
    absl::StatusOr<Report> read = read_report(path(name));
    EXPECT_TRUE(read.ok()) << read.status();
    return read.value_or(Report{});
  }

  // Runs `cct check` with the planted library, and returns its results.
  std::vector<Result> check(const std::string& words, int expected_status) {
    std::filesystem::remove(path("report.json"));
    last = run("cct check --load planted.so --json report.json " + words);
    EXPECT_EQ(last.status, expected_status) << words << '\n' << last.out << last.err;
    return report().results;
  }

  // Writes cases.jsonl, with a case of `planted::misbehave` named after each way.
  void write_cases(const std::vector<std::string>& ways) const {
    std::string text;
    for (const std::string& how : ways) text += case_line(how, how);
    write("cases.jsonl", text);
  }

  static std::string case_line(const std::string& name, const std::string& how) {
    return R"({"name": ")" + name + R"(", "op": "planted::misbehave", "args": [{"tensor": )" +
           R"({"dtype": "float32", "sizes": [2], "requires_grad": true}}, ")" + how + "\"]}\n";
  }

  Outcome last;
};

inline testing::Matcher<const Result&> Is(const std::string& name, Verdict verdict) {
  return testing::AllOf(testing::Field(&Result::name, name),
                        testing::Field(&Result::verdict, verdict));
}

}  // namespace cct
