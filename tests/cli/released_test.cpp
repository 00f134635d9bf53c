// The files in released/ were written by the cct of commit a993705, but for forms.json, which has
// the forms that its manual documents. They must never be changed.
#include "absl/strings/str_replace.h"
#include "cli/cli_test.h"

namespace cct {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

class Released : public Cli {
 protected:
  Released() { std::filesystem::copy("released", path(".")); }
};

TEST_F(Released, ShardsMergeAndConvert) {
  const Outcome outcome =
      run("cct merge shard1.json shard2.json --json report.json --sarif s --html h --junit j "
          "--write-expect drafted.jsonl");
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  const std::vector<Result> results = report().results;
  ASSERT_THAT(results,
              ElementsAre(Is("rank", Verdict::Violation), Is("sin", Verdict::UnexpectedPass)));
  EXPECT_THAT(results[0].findings.at(0).notes.at(0).frames, SizeIs(2));
  EXPECT_EQ(results[0].findings[0].severity, "fragile");
  const std::string without_severities = absl::StrReplaceAll(
      read("report.json"),
      {{R"("severity":"fragile","breaks_under":"vmap and tensor subclasses",)", ""}});
  for (const char* shard : {"shard1.json", "shard2.json"}) {
    const std::string text = read(shard);
    const size_t result = text.find('\n');
    EXPECT_THAT(without_severities,
                testing::HasSubstr(text.substr(result, text.rfind("]}") - result)));
  }
  // A draft names the phase, which that of the release did not.
  EXPECT_EQ(absl::StrReplaceAll(read("drafted.jsonl"), {{R"("phase":"forward",)", ""}}),
            read("known.jsonl"));
}

TEST_F(Released, ExpectationsExcuseAReproducersCase) {
  EXPECT_THAT(check("--cases rank.jsonl --checks operator --expect known.jsonl", 0),
              ElementsAre(Is("rank", Verdict::ExpectedFailure)));
}

TEST_F(Released, EveryDocumentedFormOfACaseFileReadsTheSame) {
  check("--cases forms.json --checks echo --say it --repro .", 1);
  for (const std::string name : {"pretty", "flat"}) {
    EXPECT_EQ(
        read(name + ".jsonl"),
        R"({"name":")" + name +
            R"(","op":"aten::sum.dim_IntList","args":[{"tensor":{"dtype":"float32","sizes":[4],)"
            R"("values":["nan","inf","-inf",0.5]}},[0]],"nonsmooth":"# no // comment, é"})"
            "\n");
  }
}

}  // namespace
}  // namespace cct
