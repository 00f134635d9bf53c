#include "sample/json_reader.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>

namespace cct {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// What `for_each_record` meets, in order: "<line> <record>" or "<line>! <cause>".
std::vector<std::string> events(std::string_view text, JsonDepth depth = JsonDepth::Full) {
  std::vector<std::string> seen;
  for_each_record(
      text, depth,
      [&](const JsonRecord& record) {
        seen.push_back(absl::StrCat(record.line, " ", to_line(record.value)));
      },
      [&](int line, std::string_view cause) { seen.push_back(absl::StrCat(line, "! ", cause)); });
  return seen;
}

std::string complaint(std::string_view text) {
  return std::string(parse_json(text).status().message());
}

TEST(ParseJson, AgreesWithNlohmannOnStandardJson) {
  for (const char* text :
       {R"({"a":[1,-2,3.5,1e-3,-0.0,1E+2,true,false,null],"b":{"c":{}}})", "[]", "1e-400",
        R"("\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00 é")", "18446744073709551615", "-9223372036854775808",
        "123456789012345678901234567890"}) {
    EXPECT_EQ(to_line(parse_json(text).value()), to_line(Json::parse(text))) << text;
  }
}

TEST(ParseJson, TakesPythonsNonFiniteNumbersAndTrailingCommas) {
  const Json json = parse_json("[NaN, Infinity, -Infinity, {\"a\": 1,},] // done").value();
  ASSERT_EQ(json.size(), 4);
  EXPECT_TRUE(std::isnan(json[0].get<double>()));
  EXPECT_EQ(json[1], INFINITY);
  EXPECT_EQ(json[2], -INFINITY);
}

TEST(ParseJson, SaysWhereAndWhy) {
  EXPECT_EQ(complaint("{\n \"a\": 1,\n \"a\": 2}"),
            "line 3, column 2: the key \"a\" is given twice");
  EXPECT_THAT(complaint("[1 2]"), HasSubstr("column 4: expected ',' or ']', but found '2'"));
  EXPECT_THAT(complaint("[True]"), HasSubstr("Python's True"));
  EXPECT_THAT(complaint("{'a': 1}"), HasSubstr("double quotes"));
  EXPECT_THAT(complaint("1e999"), HasSubstr("too large"));
  EXPECT_THAT(complaint("\"caf\xE9\""), HasSubstr("not valid UTF-8"));
  EXPECT_THAT(complaint(R"("\ud83d")"), HasSubstr("surrogate"));
  EXPECT_THAT(complaint("[1,,2]"), HasSubstr("expected a value"));
  EXPECT_THAT(complaint("1 2"), HasSubstr("expected the end"));
}

TEST(ParseJson, NestsUpToTheLimit) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(parse_json(nested(kMaxNesting)).ok());
  EXPECT_THAT(complaint(nested(kMaxNesting + 1)), HasSubstr("nested more than 64 deep"));
  EXPECT_THAT(complaint(nested(1000000)), HasSubstr("nested more than 64 deep"));
}

TEST(Records, ComeInAnyArrangement) {
  const auto at = [](int a, int b) {
    return ElementsAre(absl::StrCat(a, R"( {"a":1})"), absl::StrCat(b, R"( {"a":2})"));
  };
  EXPECT_THAT(events("{\"a\":1}\n{\"a\":2}"), at(1, 2));
  EXPECT_THAT(events("\r\n{\"a\":1}\r\n  \r\n{\"a\":2}\r\n"), at(2, 4));
  EXPECT_THAT(events("{\"a\":1}\r{\"a\":2}\r"), at(1, 2));
  EXPECT_THAT(events("[\n {\n  \"a\": 1\n },\n {\"a\": 2},\n]"), at(2, 5));
  EXPECT_THAT(events("```json\n# note\n{\"a\":1}\n\xEF\xBB\xBF{\"a\":2}\n```"), at(3, 4));
}

TEST(Records, HeadLeavesContainersEmpty) {
  EXPECT_THAT(events(R"({"a":[1,[2]],"b":{"c":3},"d":4})", JsonDepth::Head),
              ElementsAre(R"(1 {"a":[],"b":{},"d":4})"));
}

TEST(Records, OneBadRecordCostsNoOther) {
  const std::string good = R"({"a":1})";
  for (const char* bad : {R"({"a":[)", R"({"a":)", R"({"a":"x)", R"({"a":1)", R"({"a":nope})",
                          "Cases for May", R"("a":1})", "{", "7"}) {
    EXPECT_THAT(events(absl::StrCat(good, "\n", bad, "\n", good, "\n", good)),
                ElementsAre("1 " + good, testing::StartsWith("2! "), "3 " + good, "4 " + good))
        << bad;
  }
  EXPECT_THAT(events(R"([{"a":1},{"a":[nope,"}"]},{"a":1}])"),
              ElementsAre("1 " + good, HasSubstr("found 'nope'"), "1 " + good));
  EXPECT_THAT(events("{\n \"a\": [\n  {\"b\": x},\n  {\"b\": 1}\n ]\n}\n{\"a\":1}"),
              ElementsAre(testing::StartsWith("3! column 9"), "7 " + good));
}

TEST(Records, NoticeAnArrayCutShort) {
  EXPECT_THAT(events("[{},\n{},"), ElementsAre("1 {}", "2 {}", HasSubstr("not closed")));
}

TEST(ToUtf8, ConvertsEveryUnicodeEncoding) {
  for (const std::string& bytes :
       {"\xEF\xBB\xBF[\xF0\x9F\x98\x80"s, "\xFF\xFE[\0\x3D\xD8\0\xDE"s, "[\0\x3D\xD8\0\xDE"s,
        "\xFE\xFF\0[\xD8\x3D\xDE\0"s, "\0[\xD8\x3D\xDE\0"s, "\xFF\xFE\0\0[\0\0\0\0\xF6\x01\0"s,
        "\0\0\0[\0\x01\xF6\0"s}) {
    EXPECT_EQ(to_utf8(bytes).value_or("refused"), "[\xF0\x9F\x98\x80");
  }
  EXPECT_FALSE(to_utf8("\xFF\xFE[\0]"s).ok());
  EXPECT_FALSE(to_utf8("\xFF\xFE[\0\x3D\xD8"s).ok());
}

TEST(ReadTextFile, NamesThePathAndTheCause) {
  EXPECT_THAT(read_text_file("absent.jsonl").status().message(),
              testing::StartsWith("absent.jsonl: cannot open it"));
  EXPECT_THAT(read_text_file(".").status().message(), HasSubstr("directory"));

  const std::string huge = testing::TempDir() + "cct_huge_" + std::to_string(getpid());
  std::ofstream(huge).close();
  std::filesystem::resize_file(huge, kMaxFileBytes + 1);
  EXPECT_THAT(read_text_file(huge).status().message(), HasSubstr("limit of 1024 MiB"));
  std::filesystem::remove(huge);
}

}  // namespace
}  // namespace cct
