#pragma once

#include "report/report.h"

namespace cct::test {

inline Result square_violation() {
  const Finding finding{.rule = "inplace_into_plain",
                        .severity = "fragile",
                        .breaks_under = "vmap and tensor subclasses",
                        .message = "aten::mul_.Tensor writes a wrapped tensor into a plain one.",
                        .at = "aten::mul_.Tensor",
                        .phase = "backward",
                        .node = "CppNode<demo::Square>",
                        .wrapped = {"x"},
                        .plain = {"grad_output"},
                        .failing = 1,
                        .examples = {"wp"},
                        .frames = {{.function = "demo::Square::backward",
                                    .file = "ops/square.cpp",
                                    .line = 46,
                                    .source = "    return {(g[0] * 2).mul_(x)};"},
                                   {.function = "torch::autograd::apply"}},
                        .notes = {{.text = "The plain tensor came from aten::mul.Scalar.",
                                   .frames = {{.function = "demo::twice"}}}},
                        .fix = "use aten::mul.",
                        .rerun = "cct check demo.square/0 --checks backward"};
  return {.name = "demo.square/0",
          .op = "demo::square",
          .check = "backward",
          .verdict = Verdict::Violation,
          .slots = {"x", "grad_output"},
          .permutations = 4,
          .findings = {finding}};
}

inline Result result_of(std::string name, Verdict verdict, std::string reason = "") {
  return {.name = std::move(name),
          .op = "aten::sin",
          .check = "operator",
          .verdict = verdict,
          .reason = std::move(reason)};
}

// What format1.json reads as: every field has a value that is not its default somewhere.
inline Report sample_report() {
  Result expected = square_violation();
  expected.name = "demo.square/1";
  expected.verdict = Verdict::ExpectedFailure;
  expected.left_out = 1;
  expected.exhaustive = false;
  expected.operators = {"aten::mul"};
  expected.findings[0].expected = "The formula multiplies in place.";
  expected.findings[0].only_under_mode = true;
  expected.findings[0].breaks_under = "FakeTensorMode, which makes new tensors fake too";
  return {.torch = "2.14.1",
          .seed = 18446744073709551615U,
          .shard = {.index = 2, .count = 3},
          .selection = "5e1ec7",
          .complete = false,
          .results = {square_violation(), expected, result_of("sin/0", Verdict::Pass),
                      result_of("sin/1", Verdict::NotApplicable, "nothing requires grad"),
                      result_of("sin/2", Verdict::Crash, "SIGSEGV in permutation w")},
          .input_errors = {"cases.jsonl:3: unknown operator"}};
}

}  // namespace cct::test
