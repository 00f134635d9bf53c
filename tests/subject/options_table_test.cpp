#include "subject/options_table.h"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <iostream>

#include "report/reproducer.h"
#include "subject/checks.h"

namespace cct {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Arguments parsed(std::string_view line, std::string prefix = "--") {
  return parse_flags({.flags = options_table(), .prefix = std::move(prefix)},
                     absl::StrSplit(line, ' ', absl::SkipEmpty()));
}

Options options_of(std::string_view line) { return read_options(parsed(line), std::cerr); }

const Check& check_named(const std::string& name) { return *require(find_checks({name})).front(); }

TEST(OptionsTable, GivesEveryFrontTheSameOptions) {
  for (const Arguments& arguments :
       {parsed(
            "--seed 7 --max-permutations=9 --strict --gradcheck-order 1 --checks a,b --checks a"),
        parsed("--cct_seed=7 --cct_max_permutations=9 --cct_strict --cct_gradcheck-order=1 "
               "--cct_checks=a,b",
               "--cct_")}) {
    const Options options = read_options(arguments, std::cerr);
    EXPECT_EQ(options.seed, 7);
    EXPECT_EQ(options.max_permutations, 9);
    EXPECT_TRUE(options.strict);
    EXPECT_THAT(options.checks, ElementsAre("a", "b"));
    EXPECT_THAT(options.settings, ElementsAre(testing::Pair("gradcheck-order", "1")));
  }
}

TEST(OptionsTable, RepeatsForEachCheckWhatItReads) {
  const std::string line = "--jobs 2 --gradcheck full --max-permutations 9 --seed 7 --load a$b";
  EXPECT_EQ(rerun_flags(parsed(line), nullptr), " --load 'a$b' --seed 7");
  EXPECT_EQ(rerun_flags(parsed(line), &check_named("backward")),
            " --load 'a$b' --seed 7 --max-permutations 9");
  EXPECT_EQ(rerun_flags(parsed("--cct_gradcheck-order=1", "--cct_"), &check_named("gradcheck")),
            " --cct_gradcheck_order=1");
  EXPECT_THAT(
      options_statements(check_named("backward"), options_of(line + " --break --permutation wp")),
      ElementsAre("cct::Options options;", R"(options.checks = {"backward"};)",
                  "options.seed = 7U;", "options.max_permutations = 9;",
                  R"(options.permutation = "wp";)"));
}

TEST(OptionsTable, FingerprintsWhatVerdictsDependOn) {
  EXPECT_EQ(fingerprint(options_of("--jobs 2 --verbose --max-permutations 4096")), "");
  std::set<std::string> seen = {""};
  for (const char* line : {"--strict", "--max-permutations 9", "--max-permutations 8",
                           "--permutation w", "--gradcheck full", "--squeeze"}) {
    EXPECT_TRUE(seen.insert(fingerprint(options_of(line))).second) << line;
  }
}

TEST(OptionsTable, KnowsUnderWhichFlagsACheckLooksAtLess) {
  for (const char* line : {"--permutation w", "--max-permutations 9", "--no-wrap",
                           "--gradcheck-order 1", "--level run", "--no-compare dtype", "--waive x",
                           "--stages trace", "--outputs-only", "--stop-at-mismatch"}) {
    EXPECT_TRUE(looks_at_less(options_of(line))) << line;
  }
  EXPECT_FALSE(looks_at_less(options_of("--strict --max-permutations 9999 --gradcheck full")));
}

TEST(OptionsTable, GivesACheckACommonFlagThatItDeclaresToo) {
  struct Timed : Check {
    std::string name() const override { return "timed"; }
    std::vector<Flag> flags() const override { return {{"timeout", "SECONDS", "Its own use"}}; }
    Result run(const Subject&, const Sample&, const Options&) const override { return {}; }
  };
  [[maybe_unused]] static const bool registered = register_check(std::make_unique<Timed>());
  EXPECT_THAT(options_of("--timeout 5").settings, ElementsAre(testing::Pair("timeout", "5")));
}

TEST(OptionsTable, NamesAFlagAsItsFrontSpellsIt) {
  EXPECT_THAT([] { parsed("--cct_max_permutations=0", "--cct_").get(flags::kMaxPermutations); },
              testing::ThrowsMessage<std::exception>(
                  HasSubstr("--cct_max_permutations takes a whole number from 1 up, and not '0'")));
}

}  // namespace
}  // namespace cct
