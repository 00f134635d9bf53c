#include <c10/util/Exception.h>

#include <cstdint>

#include "run/expectations/expectations.h"

// Any bytes are read and applied without a crash, and the draft of the outcome reads.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto list = cct::read_expectation_text("fuzz", std::string(data, data + size));
  std::vector<cct::Result> results{{.name = "aten::sin/a", .op = "aten::sin", .check = "operator"},
                                   {.name = "aten::sin/b",
                                    .op = "aten::sin",
                                    .check = "operator",
                                    .verdict = cct::Verdict::Crash},
                                   {.name = "aten::sin/a",
                                    .op = "aten::sin",
                                    .check = "backward",
                                    .verdict = cct::Verdict::Violation,
                                    .findings = {{.rule = "item", .at = "aten::item"}}}};
  const std::vector<std::string> checks{"operator", "backward", "forward_ad", "double_backward"};
  cct::apply_expectations({.op = "aten::sin", .checks = checks}, list.lines, results);
  cct::unclaimed_expectations(list.lines, {"aten::sin"}, checks);
  const std::string draft = cct::draft_expectations(results);
  TORCH_INTERNAL_ASSERT(cct::read_expectation_text("draft", draft).errors.empty(), draft);
  return 0;
}
