#include "report/json.h"

#include <gmock/gmock.h>

#include <sstream>

#include "base/refusal.h"
#include "report/merge.h"
#include "sample_report.h"

namespace cct::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

std::string refusal_of(const std::string& text) {
  return std::string(catching([&] { return parse_report(text); }).status().message());
}

TEST(Json, OpensFormat1) {
  const auto report = read_report("format1.json");
  ASSERT_TRUE(report.ok()) << report.status();
  EXPECT_EQ(*report, sample_report());
}

TEST(Json, ReadsWhatItWrites) {
  for (const Report& report : {sample_report(), Report()}) {
    std::stringstream stream;
    write_json(report, stream);
    EXPECT_EQ(parse_report(stream.str()), report);
  }
}

TEST(Json, KeepsTimesOnlyInAShard) {
  Report report{.results = {square_violation()}};
  report.results[0].seconds = 0.25;
  const auto seconds_read = [&] {
    std::stringstream stream;
    write_json(report, stream);
    return parse_report(stream.str()).results.at(0).seconds;
  };
  EXPECT_EQ(seconds_read(), 0);
  report.shard.count = 2;
  EXPECT_EQ(seconds_read(), 0.25);
}

TEST(Json, RefusesANewerFormatWhateverItsResultsLookLike) {
  EXPECT_THAT(refusal_of(R"({"results": [{"new": 1}], "format": 2})"),
              HasSubstr("format 2 is newer than format 1, which this cct reads"));
}

TEST(Json, SaysWhatIsWrongAndWhere) {
  const std::string head = R"({"format": 1, "torch": "2", "seed": 0, )";
  EXPECT_EQ(refusal_of(head + R"("results": [{"name": 3}]})"),
            R"(result 1: "name": expected a string, but found 3)");
  EXPECT_THAT(refusal_of(head + R"("results": [3]})"), HasSubstr("result 1: expected an object"));
  EXPECT_THAT(refusal_of(head + R"("results": [], "shard": {"index": 3, "count": 2}})"),
              HasSubstr("no shard 3 of 2"));
  EXPECT_THAT(refusal_of(head + "\n\"results\": ["), HasSubstr("line 2"));
  EXPECT_THAT(refusal_of(head + R"("results": [], "registrations": {"f": {"file": "a"}}})"),
              HasSubstr(R"("registrations": "line" is missing)"));
  EXPECT_THAT(refusal_of("[]"), HasSubstr("expected an object"));
  EXPECT_THAT(read_report("absent.json").status().message(), HasSubstr("absent.json: cannot open"));
}

ShardReport shard(int index, int count) {
  const std::string name = std::to_string(index);
  return {.path = name + ".json",
          .report = {.shard = {.index = index, .count = count},
                     .results = {result_of(name, Verdict::Pass)},
                     .input_errors = {"bad line"}}};
}

std::string refusal_of(std::vector<ShardReport> shards) {
  return std::string(merge_reports(std::move(shards)).status().message());
}

TEST(Merge, JoinsAWholeRun) {
  std::vector<ShardReport> shards = {shard(2, 2), shard(1, 2)};
  const Report merged = merge_reports(shards).value();
  EXPECT_THAT(merged.results, ElementsAre(Field(&Result::name, "1"), Field(&Result::name, "2")));
  EXPECT_THAT(merged.input_errors, ElementsAre("bad line"));
  EXPECT_EQ(merged.shard, Shard());
  EXPECT_TRUE(merged.complete);
  shards[0].report.complete = false;
  shards[0].report.selection = "";  // It was interrupted before it had selected anything.
  shards[1].report.selection = "some cases";
  EXPECT_FALSE(merge_reports(shards).value().complete);
}

TEST(Merge, NoticesMissingAndRepeatedShards) {
  EXPECT_EQ(refusal_of({shard(1, 3), shard(3, 3)}), "missing shard 2 of 3");
  EXPECT_EQ(refusal_of({shard(2, 6), shard(3, 6)}), "missing shards 1, 4 to 6 of 6");
  EXPECT_THAT(refusal_of({shard(1, 2), shard(2, 2), shard(1, 2)}), HasSubstr("both shard 1 of 2"));
}

TEST(Merge, NoticesAShardOfAnotherRun) {
  std::vector<ShardReport> foreign(4, shard(2, 2));
  foreign[0].report.seed = 1;
  foreign[1].report.torch = "2.8.0";
  foreign[2].report.selection = "other";
  foreign[3].report.shard.count = 3;
  for (const ShardReport& other : foreign) {
    EXPECT_THAT(refusal_of({shard(1, 2), other}),
                HasSubstr("1.json and 2.json are from different runs"));
  }
}

}  // namespace
}  // namespace cct::test
