#include "run/expectations/update.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "cli/shell.h"
#include "subject/checks.h"

namespace cct {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

std::string line_text(std::string_view members, std::string_view check = "operator") {
  return absl::StrCat(R"({"op": "aten::sin", "check": ")", check, R"(", )", members,
                      R"(, "reason": "a # b // c"})");
}

std::string live() { return line_text(R"("rule": "item", "case": "a")"); }
std::string stale() { return line_text(R"("rule": "resize")"); }
constexpr std::string_view kDrafted =
    R"({"op":"aten::sin","check":"operator","rule":"item","reason":"TODO: give the cause. It reads.","case":["a"]})";

Result result_with(std::string name, Verdict verdict, std::string check = "operator") {
  Result made{
      .name = std::move(name), .op = "aten::sin", .check = std::move(check), .verdict = verdict};
  if (verdict == Verdict::Violation) made.findings = {{.rule = "item", .message = "It reads."}};
  return made;
}

class Update : public ShellTest {
 protected:
  // The file after a run with these results. It must then be enough for that run.
  std::string updated(const std::string& text, const Options& options = {.checks = {"operator"}},
                      std::vector<Result> results = {result_with("a", Verdict::Violation),
                                                     result_with("b", Verdict::Pass)}) {
    write("known", text);
    const ExpectationScope scope =
        scope_of("aten::sin", nullptr, find_checks(options.checks).value(), options);
    ExpectationUpdate update = ExpectationUpdate::open(path("known")).value();
    update.learn(scope, results);
    EXPECT_TRUE(update.write().ok());

    const ExpectationList list = read_expectation_files({path("known")});
    EXPECT_THAT(list.errors, IsEmpty());
    apply_expectations(scope, list.lines, results);
    for (const Result& each : results) EXPECT_FALSE(is_failure(each.verdict)) << each;
    return read("known");
  }
};

TEST_F(Update, KeepsEachLineThatTheRunCouldNotJudge) {
  for (const std::string& unjudged : {
           line_text(R"("rule": "resize")", "backward"),
           line_text(R"("rule": "resize")", "compliance"),
           line_text(R"("rule": "resize", "device": "cuda")"),
           line_text(R"("rule": "resize", "since": "99.0")"),
           line_text(R"("rule": "resize", "dtype": "float16")"),
           line_text(R"("rule": "resize", "case": ["b", "aten::sin/rows/float16"])"),
           line_text(R"("rule": "plain_factory")"),
           std::string(R"({"op": "aten::cos", "rule": "resize", "reason": "Another operator."})"),
       }) {
    const std::string text = absl::StrCat(live(), "\n", unjudged, "\n");
    EXPECT_EQ(updated(text), text);
  }
  const std::string text = stale() + "\n";
  for (const Verdict verdict : {Verdict::Inconclusive, Verdict::NotApplicable}) {
    EXPECT_EQ(updated(text, {.checks = {"operator"}}, {result_with("b", verdict)}), text);
  }
  EXPECT_EQ(updated(text, {.checks = {"operator"}, .settings = {{"no-wrap", "true"}}},
                    {result_with("b", Verdict::Pass)}),
            text);
}

TEST_F(Update, KeepsTheLinesThatItDraftedOnAnotherDeviceOrCompiler) {
  for (const std::string check : {"device", "compiled"}) {
    const std::string flag = check == "device" ? "device" : "compiler";
    const auto on = [&](const char* name) {
      return Options{.checks = {check}, .settings = {{flag, name}}};
    };
    const std::string text = updated("", on("one"), {result_with("a", Verdict::Violation, check)});
    EXPECT_EQ(updated(text, on("other"), {result_with("a", Verdict::Pass, check)}), text);
    EXPECT_EQ(updated(text, on("one"), {result_with("a", Verdict::Pass, check)}),
              "{\"format\":1}\n");
  }
}

TEST_F(Update, DraftsLinesThatHideNoOtherFault) {
  const auto failing = [](const std::string& guess, const char* rule, const char* phase,
                          const char* message) {
    Result made = result_with("aten::sin/" + guess, Verdict::Violation);
    made.findings = {{.rule = rule, .message = message, .phase = phase}};
    return made;
  };
  const auto known = [&](const std::string& guess, const char* phase = "double_backward",
                         const char* message = "It throws: size 3, not 4") {
    return failing(guess, "throws_when_wrapped", phase, message);
  };
  const Options options{.checks = {"operator"}};
  updated("", options, {known("guess+self=0"), result_with("aten::sin/guess", Verdict::Pass)});

  std::vector<Result> later = {
      known("guess+self=9", "double_backward", "It throws: size 17, not 5"), known("guess"),
      known("guess+self=0", "backward"),
      known("guess+self=0", "double_backward", "It throws: no kernel")};
  apply_expectations(scope_of("aten::sin", nullptr, find_checks(options.checks).value(), options),
                     read_expectation_files({path("known")}).lines, later);
  EXPECT_EQ(later[0].verdict, Verdict::ExpectedFailure);
  for (size_t i = 1; i < later.size(); ++i) EXPECT_EQ(later[i].verdict, Verdict::Violation) << i;
}

TEST_F(Update, DropsAndAddsLinesInAnyFormAndKeepsTheComments) {
  const std::string header = R"({"format": 1})";
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {absl::StrCat("# top\n", stale(), "  // beside\n\n", live()),
            absl::StrCat("# top\n  // beside\n\n", live())},
           {absl::StrCat(header, "\r\n", stale(), "\r\n# end"),
            absl::StrCat(header, "\r\n# end\r\n", kDrafted, "\r\n")},
           {absl::StrCat("[\n  ", header, ", # one\n  ", stale(), "\n]\n"),
            absl::StrCat("[\n  ", header, ", # one\n  ", kDrafted, "\n]\n")},
           {absl::StrCat("[", stale(), ",", live(), ",", stale(), "]"),
            absl::StrCat("[", live(), "]")},
           {absl::StrCat("[", stale(), "]"), absl::StrCat("[\n  ", kDrafted, "\n]")},
           {absl::StrCat("```json\n", stale(), "\n```\n"),
            absl::StrCat("```json\n", kDrafted, "\n```\n")},
           {line_text("\n  # within\n  \"rule\": \"resize\"") + "\n" + live(),
            "# within\n" + live()},
       }) {
    EXPECT_EQ(updated(before), after);
  }
}

TEST_F(Update, NarrowsALineThatIsStaleUnderSomeOfItsChecks) {
  EXPECT_EQ(updated(line_text(R"("rule": "resize")", "operator,backward") + "\n" + live()),
            R"({"op":"aten::sin","check":"backward","rule":"resize","reason":"a # b // c"})"
            "\n" +
                live());
}

TEST_F(Update, MakesACommentOfALineThatMatchesNoCase) {
  EXPECT_THAT(
      updated(line_text(R"("rule": "item", "case": "elsewhere")") + live()),
      AllOf(testing::StartsWith("// Matches no case: {"), HasSubstr("\"a # b // c\"}\n" + live())));
}

TEST_F(Update, StartsANewFileFromTheOneThatTheRunExpects) {
  const std::string text =
      absl::StrCat("# top\n", line_text(R"("rule": "resize")", "backward"), "\n");
  const auto update = ExpectationUpdate::open(path("new"), read_expectation_text("old", text));
  EXPECT_TRUE(update.value().write().ok());
  EXPECT_EQ(read("new"), text);
}

TEST_F(Update, KeepsWhatWasWrittenDuringTheRun) {
  const auto update = ExpectationUpdate::open(path("known"));
  write("known", live());
  EXPECT_TRUE(update.value().write().ok());
  EXPECT_EQ(read("known"), live());
}

}  // namespace
}  // namespace cct
