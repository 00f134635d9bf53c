#include <gmock/gmock.h>
#include <torch/library.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "report/formats.h"
#include "report/json.h"
#include "report/merge.h"
#include "sample_report.h"

namespace cct::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::HasSubstr;

Json run_of(const Report& report) {
  std::ostringstream out;
  write_sarif(report, out);
  return Json::parse(out.str())["runs"][0];
}

std::string place_in(const Json& result) {
  const Json& place = result.at("locations").at(0).at("physicalLocation");
  return place.at("artifactLocation").at("uri").get<std::string>() + ":" +
         place.at("region").at("startLine").dump();
}

std::string place_of(const Result& result) {
  return place_in(run_of({.results = {result}})["results"].at(0));
}

Result unchecked(const std::string& op) {
  return {.name = op, .op = op, .check = "operator", .verdict = Verdict::Unchecked};
}

// Runs in the build folder of a repository of its own.
class Sarif : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const char* folder : {".git", "build"}) fs::create_directories(root / folder);
    fs::current_path(root / "build");
  }
  void TearDown() override {
    fs::current_path(outer);
    fs::remove_all(root);
  }

  // As `TORCH_LIBRARY` would on line 2 of ops.cpp.
  torch::Library register_operators() const {
    std::ofstream(source) << "Tensor cube(Tensor x);\n"
                             "TORCH_LIBRARY(located, m) {\n"
                             "  m.def(\"cube_root(Tensor x) -> Tensor\");\n"
                             "  m.def(\"cube(Tensor x) -> Tensor\");\n"
                             "  define_the_rest(m);\n"
                             "}\n";
    torch::Library library(torch::Library::DEF, "located", std::nullopt, source.c_str(), 2);
    library.def("cube(Tensor x) -> Tensor");
    library.def("other(Tensor x) -> Tensor");
    return library;
  }

  fs::path outer = fs::current_path();
  fs::path root = fs::temp_directory_path() / ("cct_sarif_" + std::to_string(getpid()));
  fs::path source = root / "ops.cpp";
};

TEST_F(Sarif, HasAResultForEachUnexpectedProblem) {
  Report report = sample_report();
  report.results.push_back(unchecked("demo::z"));
  report.results[0].findings.push_back(report.results[1].findings[0]);
  const Json run = run_of(report);
  std::vector<std::string> rules;
  for (const Json& result : run["results"]) {
    const Json& rule = run["tool"]["driver"]["rules"][result["ruleIndex"].get<size_t>()];
    EXPECT_EQ(rule["id"], result["ruleId"]);
    EXPECT_NE(rule.at("help")["text"], rule["id"]);
    rules.push_back(rule["id"]);
  }
  EXPECT_THAT(rules, ::testing::ElementsAre("crash", "unchecked", "inplace_into_plain"));
  EXPECT_EQ(place_in(run["results"][2]), "ops/square.cpp:46");
  EXPECT_EQ(run["results"][1]["level"], "error");
  EXPECT_EQ(run["results"][2]["level"], "warning");
  EXPECT_EQ(run["invocations"][0]["executionSuccessful"], false);
}

TEST_F(Sarif, PointsAtTheInnermostLineInTheRepository) {
  Result result = square_violation();
  result.findings[0].frames = {{"abort", "./stdlib/abort.c", 79},
                               {"theirs", "/opt/theirs.h", 5, "fail();"},
                               {"at::helper", root / "libtorch/include/ATen/Helper.h", 6, "f();"},
                               {"ours", root / "src/a b#.cpp", 7, "theirs();"}};
  EXPECT_EQ(place_of(result), "src/a%20b%23.cpp:7");
}

TEST_F(Sarif, FallsBackOnTheRegistration) {
  const torch::Library library = register_operators();
  EXPECT_EQ(place_of(unchecked("located::cube")), "ops.cpp:4");
  EXPECT_EQ(place_of(unchecked("located::other")), "ops.cpp:2");
}

TEST_F(Sarif, KnowsTheRegistrationAfterAMergeWithoutTheLibrary) {
  std::stringstream saved;
  {
    const torch::Library library = register_operators();
    write_json({.results = {unchecked("located::cube")}}, saved);
  }
  const Report merged = merge_reports({{.report = parse_report(saved.str())}}).value();
  EXPECT_EQ(place_in(run_of(merged)["results"].at(0)), "ops.cpp:4");
}

TEST_F(Sarif, FallsBackOnAFileOfTheRun) {
  std::ofstream("known.jsonl") << "";
  std::ofstream("model.pt") << "";
  EXPECT_EQ(place_of({.verdict = Verdict::UnexpectedPass, .stale = {{"known.jsonl", 3}}}),
            "build/known.jsonl:3");
  EXPECT_EQ(place_of(unchecked("model.pt")), "build/model.pt:1");
}

TEST_F(Sarif, SaysWhenALocationOnlyStandsIn) {
  EXPECT_EQ(place_of(unchecked("aten::sin")), "unknown-source:1");
  std::ofstream(root / "CMakeLists.txt") << "";
  const Json results =
      run_of({.results = {unchecked("aten::sin"), unchecked("aten::cos")}})["results"];
  EXPECT_EQ(place_in(results.at(0)), "CMakeLists.txt:1");
  EXPECT_THAT(results[0]["message"]["text"].get<std::string>(), HasSubstr("No line of this repo"));
  EXPECT_NE(results[0]["partialFingerprints"].at("primaryLocationLineHash"),
            results.at(1)["partialFingerprints"].at("primaryLocationLineHash"));
}

TEST_F(Sarif, KeepsEveryCauseWithinGitHubsLimit) {
  Report report{.results = std::vector(25'002, result_of("s", Verdict::Error))};
  report.results.push_back(unchecked("demo::z"));
  const Json run = run_of(report);
  EXPECT_EQ(run["results"].size(), 25'000);
  EXPECT_EQ(run["results"][1]["ruleId"], "unchecked");
  EXPECT_THAT(run["invocations"][0]["toolExecutionNotifications"].dump(),
              HasSubstr("leaves out 3"));
}

}  // namespace
}  // namespace cct::test
