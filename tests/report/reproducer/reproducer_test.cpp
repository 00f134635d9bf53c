#include <gmock/gmock.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "report/json.h"
#include "report/text.h"

namespace cct {
namespace {

using ::testing::HasSubstr;

std::string output_of(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) command += shell_quote(word) + " ";
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string output;
  for (int c = 0; pipe != nullptr && (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  if (pipe != nullptr) pclose(pipe);
  return output;
}

// Runs the reproducer that the command line wrote for this result, and returns its output.
std::string expect_same_finding(const std::string& name, const std::string& check,
                                const std::string& rule) {
  const Report report = read_report(GENERATED ".json").value();
  const auto result = std::ranges::find_if(
      report.results, [&](const Result& each) { return each.name == name && each.check == check; });
  if (result == report.results.end()) throw std::runtime_error("no result for " + name);
  const Finding& finding = result->findings.at(0);
  EXPECT_EQ(finding.rule, rule);

  std::string output = output_of({REPRODUCERS, "--gtest_filter=*_" + check});
  EXPECT_THAT(output, HasSubstr("1 FAILED TEST"));
  EXPECT_THAT(output, HasSubstr(check + ": " + rule));
  EXPECT_THAT(output, HasSubstr(finding.message));
  EXPECT_THAT(output, HasSubstr(describe_condition(*result, finding)));
  return output;
}

TEST(Reproducer, ShowsAnOperatorsFinding) {
  expect_same_finding("planted::square/vector/float32", "backward", "inplace_into_plain");
}

TEST(Reproducer, FindsALambdaInTheRegistry) {
  expect_same_finding("planted_lambda/vector/float32", "operator", "item");
}

TEST(Reproducer, KeepsEveryValueLayoutAliasAndOption) {
  EXPECT_THAT(expect_same_finding("planted::everything/odd/float32", "describe", "described"),
              HasSubstr("The check's own line ran."));
}

TEST(Reproducer, WritesACaseFileWithTheSameFinding) {
  const std::string cases = GENERATED "/planted.square-vector-float32.jsonl";
  EXPECT_THAT(
      output_of({CCT, "check", "--load", PLANTED, "--cases", cases, "--checks", "backward"}),
      HasSubstr("backward: inplace_into_plain"));
}

}  // namespace
}  // namespace cct
