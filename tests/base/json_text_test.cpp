#include "base/json_text.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <fstream>

#include "base/files.h"
#include "base/random.h"

namespace cct {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// What `read_records` meets, in order: "<line> <record>" or ":<line>: <cause>".
std::vector<std::string> events(std::string_view text, const JsonReading& reading = {}) {
  std::vector<std::string> seen;
  const auto visit = [&](const JsonRecord& record) {
    seen.push_back(absl::StrCat(record.line, " ", to_line(record.value)));
  };
  read_records("", text, 1, visit, seen, reading);
  return seen;
}

std::string complaint(const std::string& text) {
  return std::string(catching([&] { return parse_json(text); }).status().message());
}

TEST(ParseJson, KeepsEveryNumberExactly) {
  const std::string integers = "[18446744073709551615,-9223372036854775808,2,2.0,-0.0]";
  EXPECT_EQ(to_line(parse_json(integers)), integers);
  EXPECT_EQ(as_double(parse_json("1e-400")), 0);
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    const double number = i % 2 == 0 ? std::bit_cast<double>(random.next()) : random.uniform(-2, 2);
    if (!std::isfinite(number)) continue;
    ASSERT_EQ(as_double(parse_json(to_line(to_json(number)))), number);
    ASSERT_EQ(as_double(parse_json(absl::StrFormat("%.17g", number))), number);
  }
}

TEST(ParseJson, TakesNothingButACommentForOne) {
  EXPECT_EQ(to_line(parse_json(R"(["#\"//", "\\"] # "x)")), R"(["#\"//","\\"])");
  EXPECT_THAT(complaint("[1/2, 3\n]"), HasSubstr("Found '/'"));
}

TEST(ParseJson, TakesPythonsNonFiniteNumbersAndTrailingCommas) {
  const Json json = parse_json("[NaN, Infinity, -Infinity, {\"a\": 1,},] // done");
  ASSERT_EQ(json.Size(), 4);
  EXPECT_TRUE(std::isnan(as_double(json[0])));
  EXPECT_EQ(as_double(json[1]), INFINITY);
  EXPECT_EQ(as_double(json[2]), -INFINITY);
}

TEST(ParseJson, SaysWhereAndWhy) {
  EXPECT_EQ(complaint("{\n \"a\": 1,\n \"a\": 2}"),
            "line 3, column 5: the key \"a\" is given twice");
  EXPECT_THAT(complaint("[1 2]"), HasSubstr("column 4: Missing a comma or ']'"));
  EXPECT_THAT(complaint("[True]"), HasSubstr("Python's True"));
  EXPECT_THAT(complaint("[None]"), HasSubstr("column 2: Invalid value. Found Python's None"));
  EXPECT_THAT(complaint("\"a\n\""), HasSubstr("not closed on its line"));
  EXPECT_THAT(complaint("{'a': 1}"), HasSubstr("double quotes"));
  EXPECT_THAT(complaint("1e999"), HasSubstr("too big"));
  EXPECT_THAT(complaint("\"caf\xE9\""), HasSubstr("not valid UTF-8"));
  EXPECT_THAT(complaint(R"("\ud83d")"), HasSubstr("surrogate"));
  EXPECT_THAT(complaint("[1,,2]"), HasSubstr("Invalid value. Found ','"));
  EXPECT_THAT(complaint("1 2"), HasSubstr("expected the end"));
}

TEST(ParseJson, NestsUpToTheLimit) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_EQ(complaint(nested(kMaxNesting)), "");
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

TEST(Records, HoldOnlyWhatIsKept) {
  const auto is_outer = [](std::span<const Json> around, const Json&) {
    return around.size() == 1;
  };
  EXPECT_THAT(events(R"({"a":[1,[2]],"b":{"c":3},"d":4})", {is_outer}),
              ElementsAre(R"(1 {"a":[],"b":{"c":null},"d":4})"));
}

TEST(Records, OneBadRecordCostsNoOther) {
  const std::string good = R"({"a":1})";
  for (const char* bad : {R"({"a":[)", R"({"a":)", R"({"a":"x)", R"({"a":1)", R"({"a":nope})",
                          "Cases for May", R"("a":1})", "{", "7"}) {
    EXPECT_THAT(events(absl::StrCat(good, "\n", bad, "\n", good, "\n", good)),
                ElementsAre("1 " + good, testing::StartsWith(":2: "), "3 " + good, "4 " + good))
        << bad;
  }
  EXPECT_THAT(events(R"([{"a":1},{"a":[nope,"}"]},{"a":1}])"),
              ElementsAre("1 " + good, HasSubstr("Found 'nope'"), "1 " + good));
  EXPECT_THAT(events("{\n \"a\": [\n  {\"b\": x},\n  {\"b\": 1}\n ]\n}\n{\"a\":1}"),
              ElementsAre(testing::StartsWith(":3: column 9"), "7 " + good));
}

TEST(Records, NoticeAnArrayCutShort) {
  EXPECT_THAT(events("[{},\n{},"), ElementsAre("1 {}", "2 {}", HasSubstr("not closed")));
}

TEST(ToUtf8, ConvertsEveryUnicodeEncoding) {
  for (const std::string& bytes :
       {"\xEF\xBB\xBF[ \xF0\x9F\x98\x80"s, "\xFF\xFE[\0 \0\x3D\xD8\0\xDE"s, "[\0 \0\x3D\xD8\0\xDE"s,
        "\xFE\xFF\0[\0 \xD8\x3D\xDE\0"s, "\0[\0 \xD8\x3D\xDE\0"s,
        "\xFF\xFE\0\0[\0\0\0 \0\0\0\0\xF6\x01\0"s, "\0\0\0[\0\0\0 \0\x01\xF6\0"s}) {
    EXPECT_EQ(to_utf8(bytes), "[ \xF0\x9F\x98\x80");
  }
  EXPECT_ANY_THROW(to_utf8("\xFF\xFE[\0\x3D\xD8"s));
  EXPECT_ANY_THROW(to_utf8("\xFF\xFE[\0\0\0]\0"s));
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
