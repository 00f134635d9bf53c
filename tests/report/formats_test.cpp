#include "report/formats.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/files.h"
#include "report/text_parts.h"
#include "sample_report.h"

namespace cct::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

std::string written(decltype(ReportFormat::write) write, const Report& report) {
  std::ostringstream out;
  write(report, out);
  return out.str();
}

Report one_result(Result result) { return {.results = {std::move(result)}}; }

TEST(Junit, CountsTheRunsOwnErrorsAsTests) {
  const std::string xml = written(write_junit, sample_report());
  EXPECT_THAT(xml, HasSubstr(R"(name="cct" tests="7" failures="1" errors="3" skipped="2" )"));
  EXPECT_THAT(xml, HasSubstr(R"(<testcase classname="aten::sin" name="sin/0 [operator]" )"));
  EXPECT_THAT(xml, HasSubstr("In node CppNode&lt;demo::Square&gt;"));
}

TEST(Junit, EscapesMarkupAndWhatXmlCannotHold) {
  const Report report = one_result(result_of("\"<&]]>\x01\xFF\n", Verdict::Pass));
  EXPECT_THAT(written(write_junit, report),
              HasSubstr(R"(name="&quot;&lt;&amp;]]&gt;\x01\xff&#10; [operator]")"));
}

TEST(Junit, AddsUpTheTimes) {
  Report report{.results = {square_violation(), result_of("a", Verdict::Pass),
                            result_of("b", Verdict::Unchecked, "no sample")}};
  report.results[0].seconds = 2;
  report.results[1].seconds = 0.25;
  report.results[2].seconds = 0.125;
  const std::string xml = written(write_junit, report);
  EXPECT_THAT(xml,
              HasSubstr(R"("cct" tests="3" failures="1" errors="1" skipped="0" time="2.375")"));
  EXPECT_THAT(xml, HasSubstr(R"(sin" tests="2" failures="0" errors="1" skipped="0" time="0.375")"));
  EXPECT_THAT(xml, HasSubstr(R"(name="a [operator]" time="0.250"/>)"));
}

TEST(Annotations, GiveOneLineToEachUnexpectedFault) {
  Report report = sample_report();
  report.results.push_back(square_violation());
  report.results.back().op = "demo::square_twice";
  report.results.back().name = "demo.square_twice/0";
  const std::string text = written(write_github_annotations, report);
  EXPECT_EQ(std::ranges::count(text, '\n'), 4);  // Incomplete, the input, the square, the crash.
  EXPECT_THAT(text, HasSubstr("::warning file=ops/square.cpp,line=46,title=demo%3A%3Asquare%3A "
                              "inplace_into_plain::demo.square/0, backward: aten::mul_"));
  EXPECT_THAT(text, HasSubstr("%0ASeen in 2 cases under 1 check (backward), for 2 operators"));
}

TEST(Annotations, KeepUsersTextFromStartingACommand) {
  EXPECT_EQ(written(write_github_annotations,
                    one_result(result_of("s", Verdict::Error, "50%\n::stop-commands::x"))),
            "::error title=aten%3A%3Asin%3A error::s, operator: 50%25%0A::stop-commands::x\n");
}

TEST(Html, KeepsUsersTextInsideItsData) {
  const std::string name = "</script><!--<b>";
  const std::string page = written(write_html, one_result(result_of(name, Verdict::Pass)));
  const size_t begin = page.find("{\"torch\"");
  const std::string data = page.substr(begin, page.find("</script>", begin) - begin);
  EXPECT_THAT(data, Not(HasSubstr("<")));
  EXPECT_EQ(nlohmann::json::parse(data)["results"][0][0], name);
}

TEST(Html, ListsTheResultsOfEachCause) {
  const std::string page = written(write_html, sample_report());
  const size_t begin = page.find("{\"torch\"");
  const auto causes =
      nlohmann::json::parse(page.substr(begin, page.find("</script>", begin) - begin))["causes"];
  ASSERT_EQ(causes.size(), 2);
  EXPECT_EQ(causes[0]["rule"], "crash");
  EXPECT_EQ(causes[0]["results"], nlohmann::json::array({4}));
  EXPECT_EQ(causes[1]["place"], "ops/square.cpp:46");
}

TEST(Html, RanksEveryVerdict) {
  const std::string page = written(write_html, {});
  for (size_t i = 0; i < kVerdictCount; ++i) {
    const auto verdict = static_cast<Verdict>(i);
    const std::string entry = "[\"" + std::string(to_string(verdict)) + "\", ";
    EXPECT_THAT(page, HasSubstr(entry + (is_failure(verdict) ? "\"bad\"" : "")));
  }
}

class Files : public ::testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  static absl::Status write(const fs::path& path, std::string_view text) {
    return write_atomically(path, [&](std::ostream& out) { out << text; });
  }
  std::string contents() const {
    std::string text;
    std::ifstream(file) >> text;
    return text;
  }
  int64_t file_count() const { return std::distance(fs::directory_iterator(folder), {}); }

  fs::path folder = fs::temp_directory_path() / ("cct_files_" + std::to_string(getpid()));
  fs::path file = folder / "report";
};

TEST_F(Files, KeepsTheOldReportWhenWritingFails) {
  ASSERT_TRUE(write(file, "old").ok());
  const absl::Status status = write_atomically(file, [](std::ostream& out) {
    out << "half" << std::flush;
    out.setstate(std::ios::badbit);
  });
  EXPECT_FALSE(status.ok());
  EXPECT_EQ(contents(), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, WritesThroughALink) {
  fs::create_symlink("report", folder / "link");
  ASSERT_TRUE(write(folder / "link", "new").ok());
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(contents(), "new");
}

TEST_F(Files, TestsAPathWithoutTouchingIt) {
  EXPECT_TRUE(check_writable(file).ok());
  EXPECT_EQ(file_count(), 0);
  EXPECT_THAT(check_writable(folder).message(), HasSubstr("Is a directory"));
  EXPECT_THAT(check_writable(folder / "no" / "report").message(), HasSubstr("no/report: No such"));
}

}  // namespace
}  // namespace cct::test
