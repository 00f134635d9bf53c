#include "run/expectations/expectations.h"

#include <gtest/gtest.h>

namespace cct {
namespace {

Verdict judged(const std::string& device, Result result) {
  const ExpectationList list = read_expectation_text(
      "known.jsonl", R"({"op": "aten::sin", "check": "device", "device": "lazy",
                         "rule": "value_mismatch", "reason": "A planted one."})");
  result.op = "aten::sin";
  result.check = "device";
  std::vector<Result> results = {result};
  apply_expectations({.op = result.op, .checks = {"device"}, .device = device}, list.lines,
                     results);
  return results.at(0).verdict;
}

TEST(DeviceExpectations, ConcernTheirOwnDeviceAlone) {
  const Result wrong{.verdict = Verdict::Violation, .findings = {{.rule = "value_mismatch"}}};
  EXPECT_EQ(judged("lazy", wrong), Verdict::ExpectedFailure);
  EXPECT_EQ(judged("cuda", wrong), Verdict::Violation);
  EXPECT_EQ(judged("lazy", {}), Verdict::UnexpectedPass);
  EXPECT_EQ(judged("cuda", {}), Verdict::Pass);
}

}  // namespace
}  // namespace cct
