#include "report/json.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/random.h"
#include "report/merge.h"
#include "sample_report.h"

namespace cct::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

std::string refusal_of(const std::string& text) {
  std::istringstream in(text);
  return std::string(read_json(in).status().message());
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
    EXPECT_EQ(read_json(stream).value(), report);
  }
}

TEST(Json, KeepsTimesOnlyInAShard) {
  Report report{.results = {square_violation()}};
  report.results[0].seconds = 0.25;
  const auto seconds_read = [&] {
    std::stringstream stream;
    write_json(report, stream);
    return read_json(stream).value().results.at(0).seconds;
  };
  EXPECT_EQ(seconds_read(), 0);
  report.shard.count = 2;
  EXPECT_EQ(seconds_read(), 0.25);
}

TEST(Json, AlwaysHasTheKeysThatScriptsRead) {
  const auto json = nlohmann::json::parse(result_to_json({.findings = {Finding()}}));
  for (const char* key : {"name", "op", "check", "verdict", "permutations", "exhaustive"}) {
    EXPECT_TRUE(json.contains(key)) << key;
  }
  for (const char* key : {"rule", "wrapped", "plain", "at", "node", "frames"}) {
    EXPECT_TRUE(json["findings"][0].contains(key)) << key;
  }
}

TEST(Json, CarriesAnyBytes) {
  const Result exact = result_of(std::string("\"\\\n\t\0\x7f é😀", 13), Verdict::Error);
  EXPECT_EQ(result_from_json(result_to_json(exact)).value(), exact);
  EXPECT_EQ(result_from_json(result_to_json({.name = "a\xFFz"})).value().name, "a\uFFFDz");

  Random random(1);
  for (int i = 0; i < 2000; ++i) {
    std::string bytes(random.below(8), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random.below(256));
    ASSERT_TRUE(result_from_json(result_to_json({.name = bytes})).ok()) << i;
  }
}

TEST(Json, RefusesANewerFormatWhateverItsResultsLookLike) {
  EXPECT_THAT(refusal_of(R"({"results": [{"new": 1}], "format": 2})"),
              HasSubstr("has format 2, and this cct reads format 1: upgrade cct"));
}

TEST(Json, SaysWhatIsWrongAndWhere) {
  const std::string head = R"({"format": 1, "torch": "2", "seed": 0, )";
  EXPECT_EQ(refusal_of(head + R"("results": [{"name": 3}]})"),
            R"(result 1: "name": expected a string, found number)");
  EXPECT_THAT(refusal_of(head + R"("results": [3]})"), HasSubstr("array of objects"));
  EXPECT_THAT(refusal_of(head + R"("results": [], "shard": {"index": 3, "count": 2}})"),
              HasSubstr("no shard 3 of 2"));
  EXPECT_THAT(refusal_of(head + "\n\"results\": ["), HasSubstr("line 2"));
  EXPECT_THAT(refusal_of(head + R"("results": [], "registrations": {"f": {"file": "a"}}})"),
              HasSubstr(R"("registrations": "line" is missing)"));
  EXPECT_THAT(refusal_of("[]"), HasSubstr("expected an object"));
  EXPECT_THAT(read_report("absent.json").status().message(), HasSubstr("absent.json: No such"));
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
}  // namespace cct::testing
