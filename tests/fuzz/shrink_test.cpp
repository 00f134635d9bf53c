#include "fuzz/shrink.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "fuzz/listing.h"
#include "fuzz/symptom.h"
#include "programs.h"
#include "run/expectations/known_failures.h"

namespace cct::fuzz {
namespace {

using ::testing::ElementsAre;

// A fault that needs `round` to be given 2.5 and, if `fused`, another node to use the result.
bool rounds_two_and_a_half(const Program& program, bool fused) {
  if (!is_valid(program)) return false;
  Evaluation evaluation;
  evaluation.catch_up(program);
  const std::vector<std::string> operators = operators_of(program);
  for (size_t i = 0; i < operators.size(); ++i) {
    const auto uses_it = [&](const Node& node) { return node.operands[0].value.node == i; };
    if (operators[i] == "aten::round" && (!fused || std::ranges::any_of(program.nodes, uses_it)) &&
        evaluation.tensor(program.nodes[i].operands[0].value).eq(2.5).any().item<bool>()) {
      return true;
    }
  }
  return false;
}

Program buried_round() {
  Builder b;
  const Value x = b.input(at::arange(12.0).view({3, 4}) / 4);
  const Value y = b.input(at::ones({4}));
  const Value sum = b.call("aten::add.Tensor", x, b.call("aten::abs", y));
  const Value rounded = b.call("aten::round", b.call("aten::t", sum));
  return b.returning(b.call("aten::sum", b.call("aten::cos", b.call("aten::sin", rounded))));
}

TEST(Shrink, LeavesOneNodeAndTheOneValueThatMatters) {
  const Program shrunk =
      shrink(buried_round(), {}, [](const Program& p) { return rounds_two_and_a_half(p, false); });
  EXPECT_EQ(listing(shrunk),
            "x0 = float32[] {2.5}, requires grad\nv0 = aten::round(x0)\nreturn v0");
}

TEST(Shrink, PutsAFillerWhereAnyNodeWouldDo) {
  const auto fails = [](const Program& program) { return rounds_two_and_a_half(program, true); };
  const Program shrunk = shrink(buried_round(), {}, fails);
  EXPECT_THAT(operators_of(shrunk), ElementsAre("aten::round", "aten::clone"));
  EXPECT_THAT(signature_of({}, operators_of(shrunk)).culprits, ElementsAre("aten::round"));
  EXPECT_EQ(offending_node(shrunk, {}), 0);

  const Program without_fillers = shrink(buried_round(), {.only = {Pattern("round")}}, fails);
  EXPECT_FALSE(std::ranges::any_of(operators_of(without_fillers), is_filler));
}

TEST(Shrink, MakesValuesAndLayoutsPlain) {
  Builder b;
  const Program program = b.returning(b.call("aten::sin", b.input(at::full({3, 2}, 0.37).t())));
  const Program shrunk = shrink(program, {}, [](const Program& candidate) {
    return operators_of(candidate)[0] == "aten::sin" && candidate.leaves[0].tensor.numel() == 6;
  });
  EXPECT_TRUE(shrunk.leaves[0].tensor.is_contiguous());
  EXPECT_TRUE(shrunk.leaves[0].tensor.equal(at::ones({2, 3})));
}

TEST(Shrink, ReducesGeneratedProgramsToAnyOneOfTheirOperators) {
  for (const Program& program : c10::ArrayRef(generated_programs()).slice(0, 30)) {
    const std::string kept = operators_of(program)[program.nodes.size() / 2];
    const auto calls_it = [&](const Program& candidate) {
      return std::ranges::count(operators_of(candidate), kept) > 0 && is_valid(candidate);
    };
    const Program shrunk = shrink(program, {}, calls_it);
    EXPECT_TRUE(calls_it(shrunk)) << listing(program);
    EXPECT_LE(shrunk.nodes.size(), 2) << listing(shrunk);
  }
}

TEST(Signature, ExplainsOnlyTheSameSymptomInProgramsWithItsCulprits) {
  const Symptom item{.check = "operator", .rule = "item"};
  const Signature signature = signature_of(item, {"aten::clone", "a::f"});
  EXPECT_TRUE(signature.explains(item, {"aten::sin", "a::f"}));
  EXPECT_FALSE(signature.explains(item, {"aten::clone", "a::g"}));
  EXPECT_FALSE(signature.explains({.check = "operator", .rule = "resize"}, {"a::f"}));
}

TEST(Symptom, SurvivesNewNamesAndSizes) {
  const auto symptom = [](const Result& result) {
    return symptom_of(result, failures_of(result).at(0));
  };
  const auto error = [&](std::string why) {
    return symptom({.verdict = Verdict::Error, .reason = std::move(why)});
  };
  const auto mismatch = [&](std::string at) {
    return symptom({.verdict = Verdict::Violation,
                    .findings = {{.rule = "value_mismatch", .at = std::move(at)}}});
  };
  EXPECT_EQ(error("got [2, 3] at index 10"), error("got [] at index 0"));
  EXPECT_NE(error("got [2, 3]"), error("wanted [2, 3]"));
  EXPECT_EQ(mismatch("output[1]"), mismatch("output"));
}

TEST(KnownFailures, CoverOnlyTheirOperatorVariantCheckAndRule) {
  KnownFailures known;
  known.add(Expectation{
      .op = "aten::sin",
      .failure = {.rule = "item", .reason = "why", .checks = "backward", .variants = "inplace"}});
  EXPECT_THAT(known.find("backward", {.rule = "item"}, {.operators = {"aten::cos", "aten::sin_"}}),
              ::testing::Pointee(::testing::Eq("why")));
  EXPECT_EQ(known.find("backward", {.rule = "item"}, {.operators = {"aten::sin"}}), nullptr);
  EXPECT_EQ(known.find("operator", {.rule = "item"}, {.operators = {"aten::sin_"}}), nullptr);
  EXPECT_EQ(known.find("backward", {.rule = "resize"}, {.operators = {"aten::sin_"}}), nullptr);
}

TEST(KnownFailures, CoverAWrongGradientWhateverTheProgramCallsItsInput) {
  KnownFailures known;
  known.add(Expectation{.op = "aten::mse_loss",
                        .failure = {.rule = "gradient_mismatch", .reason = "why", .at = "target"}});
  EXPECT_NE(known.find("gradcheck", {.rule = "gradient_mismatch", .at = "x1"},
                       {.operators = {"aten::mse_loss"}}),
            nullptr);
}

TEST(KnownFailures, MatchAsExpectationsDo) {
  KnownFailures known;
  const auto add = [&](ExpectedFailure failure) {
    known.add(Expectation{.op = "aten::sin", .failure = std::move(failure)});
  };
  add({.rule = "*", .checks = "compliance", .node = "F<int, 2>"});
  add({.rule = "item", .devices = "cuda"});
  const Ingredients program{.operators = {"aten::sin"}};
  EXPECT_NE(known.find("backward", {.rule = "item", .node = "F<int, 2>"}, program), nullptr);
  EXPECT_EQ(known.find("backward", {.rule = "crash", .node = "F<int, 2>"}, program), nullptr);
  EXPECT_EQ(known.find("backward", {.rule = "item"}, program), nullptr);
}

TEST(KnownFailures, MatchAnErrorsReasonWithOrWithoutItsFinding) {
  KnownFailures known;
  for (ProgramFailure& each : libtorch_program_failures("torchscript")) known.add(std::move(each));
  Result error{
      .check = "backward", .verdict = Verdict::Error, .reason = "ZeroTensors are immutable"};
  const Symptom symptom = symptom_of(error, failures_of(error).at(0));
  for (const bool has_finding : {false, true}) {
    if (has_finding) error.findings = {{.rule = "error", .message = "It throws.", .node = "Norm"}};
    EXPECT_TRUE(shows(error, symptom));
    EXPECT_NE(known.find("backward", failures_of(error).at(0), {{"aten::norm"}}), nullptr);
    EXPECT_EQ(known.find("backward", failures_of(error).at(0), {{"aten::norm", "my::op"}}),
              nullptr);
  }
}

TEST(KnownFailures, OfTorchScriptExcuseNoOtherCompilerAndNoRealProgram) {
  const auto is_known = [](const std::string& compiler, const std::string& dtype) {
    KnownFailures known;
    for (ProgramFailure& each : libtorch_program_failures(compiler)) {
      known.add(std::move(each));
    }
    const Finding wrong_gradient{
        .rule = "value_mismatch", .phase = "backward", .node = "aten::tan"};
    return known.find("compiled", wrong_gradient, {{"aten::tan"}, {dtype}}) != nullptr;
  };
  EXPECT_TRUE(is_known("torchscript", "complex64"));
  EXPECT_FALSE(is_known("torchscript", "float32"));
  EXPECT_FALSE(is_known("mine", "complex64"));
}

}  // namespace
}  // namespace cct::fuzz
