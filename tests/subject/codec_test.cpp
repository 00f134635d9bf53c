#include "subject/codec.h"

#include <gmock/gmock.h>

#include "base/json_text.h"
#include "base/random.h"
#include "report/sample_report.h"

namespace cct::test {
namespace {

struct Anything {
  template <class T>
  operator T() const;
};

template <class T, class... Members>
constexpr size_t count_members() {
  if constexpr (requires { T{Members{}..., Anything{}}; }) {
    return count_members<T, Members..., Anything>();
  }
  return sizeof...(Members);
}

template <class T>
constexpr size_t kUnlisted = count_members<T>() - std::tuple_size_v<decltype(detail::fields<T>)>;

Result through_text(const Result& result) {
  Result copy;
  from_json(parse_json(to_line(to_json(result))), copy);
  return copy;
}

TEST(Codec, ListsEveryMemberOfEveryRecord) {
  EXPECT_THAT((std::vector{kUnlisted<Frame>, kUnlisted<Note>, kUnlisted<Finding>,
                           kUnlisted<StaleExpectation>, kUnlisted<Result>}),
              ::testing::Each(0));
  EXPECT_EQ(kUnlisted<Report>, 1);  // Its results.
}

TEST(Codec, ReadsWhatItWrites) {
  Result result = sample_report().results.at(1);
  std::tie(result.entry, result.sample, result.dtype, result.variant) =
      std::tuple("demo.square", "a/b", "float32", "out");
  result.stale = {{"known.jsonl", 3, "{}", {"backward"}, true}};
  result.seconds = 0.1;
  EXPECT_EQ(through_text(result), result);
}

TEST(Codec, AlwaysHasTheKeysThatScriptsRead) {
  const Json json = to_json(Result{.findings = {Finding()}});
  for (const char* key : {"name", "op", "check", "verdict", "permutations", "exhaustive"}) {
    EXPECT_TRUE(json.HasMember(key)) << key;
  }
  for (const char* key : {"rule", "wrapped", "plain", "at", "node", "frames"}) {
    EXPECT_TRUE(json["findings"][0].HasMember(key)) << key;
  }
}

TEST(Codec, CarriesAnyBytes) {
  const Result exact = result_of(std::string("\"\\\n\t\0\x7f é😀", 13), Verdict::Error);
  EXPECT_EQ(through_text(exact), exact);
  EXPECT_EQ(through_text({.name = "a\xFFz"}).name, "a\uFFFDz");

  Random random(1);
  for (int i = 0; i < 2000; ++i) {
    std::string bytes(random.below(8), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random.below(256));
    ASSERT_EQ(through_text({.name = bytes}).name, as_valid_utf8(bytes)) << i;
  }
}

}  // namespace
}  // namespace cct::test
