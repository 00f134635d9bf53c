#include "subject/severity.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "subject/advice.h"
#include "subject/checks.h"

namespace cct {
namespace {

Result result_with(std::string check, std::vector<Finding> findings) {
  Result result{
      .check = std::move(check), .verdict = Verdict::Violation, .findings = std::move(findings)};
  assign_severities(result);
  return result;
}

std::string severity_of(std::string check, Finding finding) {
  return result_with(std::move(check), {std::move(finding)}).findings[0].severity;
}

TEST(Severity, OnlyWhatWorksInPlainEagerCodeIsFragile) {
  for (const char* rule : {"item", "data_ptr", "meta_mismatch", "vmap_throws", "value_mismatch"}) {
    EXPECT_EQ(severity_of("operator", {.rule = rule}), kFragile) << rule;
  }
  for (const char* rule : {"gradient_mismatch", "layout_mismatch", "undeclared_write", "crash",
                           "unwritten_memory", "timeout", "error", "a_rule_of_the_users"}) {
    EXPECT_EQ(severity_of("operator", {.rule = rule}), kWrong) << rule;
  }
  EXPECT_EQ(severity_of("operator", {.rule = "crash", .examples = {"wp"}}), kFragile);
  EXPECT_EQ(severity_of("compiled", {.rule = "value_mismatch"}), kWrong);
}

TEST(Severity, FailingOnWrongExcusesNoWrongFinding) {
  const auto verdict_of = [](std::vector<Finding> findings) {
    Result result = result_with("operator", std::move(findings));
    apply_fail_on({.fail_on = "wrong"}, result);
    return result.verdict;
  };
  EXPECT_EQ(verdict_of({{.rule = "item"}}), Verdict::ExpectedFailure);
  EXPECT_EQ(verdict_of({{.rule = "item"}, {.rule = "no_autograd_kernel"}}), Verdict::Violation);
}

TEST(Advice, IsForARuleThatExists) {
  const std::vector<std::string> rules = names_of(all_rules(), &Check::Rule::name);
  for (const Advice& row : kAdvice) {
    const std::string rule(row.key.substr(0, row.key.find('/')));
    EXPECT_TRUE(contains(rules, rule) ||
                matches_any("error,crash,timeout,compiled,device,reference", rule))
        << row.key;
  }
}

TEST(Advice, ReachesPythonWithNoWordOfCpp) {
  for (const Advice& row : kAdvice) {
    Finding finding{.frames = {{"forward", "model.py", 3}}, .fix = std::string(row.cpp)};
    advise_in_its_language(finding, /*has_python_kernel=*/false);
    EXPECT_FALSE(matches_any("*::*,*->*,*TORCH_*,*_symint*", finding.fix)) << row.key;
  }
}

TEST(Advice, KeepsItsWordAndStaysAsItIsForCpp) {
  const auto fix_in = [](const char* file) {
    Finding finding{.frames = {{"forward", file, 3}}, .fix = advice("undeclared_write", "total")};
    advise_in_its_language(finding, /*has_python_kernel=*/false);
    return finding.fix;
  };
  EXPECT_THAT(fix_in("ops.py"), testing::HasSubstr("name total in mutates_args"));
  EXPECT_EQ(fix_in("ops.cpp"), advice("undeclared_write", "total"));
}

}  // namespace
}  // namespace cct
