#include "subject/rule_book.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "subject/checks.h"

namespace cct {
namespace {

TEST(RuleBook, HasOneEntryForEachRuleAndNoOther) {
  std::vector<std::string> rules = names_of(all_rules(), &Check::Rule::name);
  rules.insert(rules.end(), {"error", "crash", "timeout", "unchecked", "unexpected_pass"});
  EXPECT_THAT(names_of(rule_book(), &RuleEntry::name), testing::UnorderedElementsAreArray(rules));
}

TEST(RuleBook, GivesEachRuleASentenceAndTwoExamples) {
  for (const RuleEntry& entry : rule_book()) {
    EXPECT_THAT(entry.summary, testing::MatchesRegex("[^\n]+ [^\n]+\\.")) << entry.name;
    EXPECT_THAT(entry.text, testing::ContainsRegex("\n- Faulty: [^\n]+\n- Fixed: [^\n]+$"))
        << entry.name;
  }
}

TEST(RuleBook, RefusesARuleWithNoEntry) { EXPECT_THROW(documented_rules({"novel"}), c10::Error); }

}  // namespace
}  // namespace cct
