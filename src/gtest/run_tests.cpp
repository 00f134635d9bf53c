#include <cct/gtest.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include "base/text.h"
#include "pipeline/suite.h"

namespace cct {
namespace {

constexpr int kExitUsage = 2;

class EntryTest : public testing::Test {
 public:
  EntryTest(Suite& suite, size_t number) : suite_(&suite), number_(number) {}

 private:
  void TestBody() override {
    std::map<Verdict, int> counts;
    std::set<std::string> reasons;
    for (const Result& result : suite_->run(number_)) {
      ++counts[result.verdict];
      reasons.insert(result.reason);
      if (is_failure(result.verdict)) fail(result);
    }
    for (const auto& [verdict, count] : counts)
      RecordProperty(std::string(to_string(verdict)), count);
    const bool nothing_judged = std::ranges::all_of(counts, [](const auto& count) {
      return count.first == Verdict::NotApplicable || count.first == Verdict::Inconclusive;
    });
    if (nothing_judged) GTEST_SKIP() << (reasons.empty() ? "" : *reasons.begin());
  }

  // At the line at fault where that is known, so that an editor can jump to it.
  static void fail(const Result& result) {
    for (const Finding& finding : result.findings) {
      if (finding.frames.empty() || finding.frames[0].line == 0) continue;
      ADD_FAILURE_AT(finding.frames[0].file.c_str(), finding.frames[0].line) << result;
      return;
    }
    ADD_FAILURE() << result;
  }

  Suite* suite_;
  size_t number_;
};

// After the environments, which may set up what the entries need, and before any test.
class Preparer : public testing::EmptyTestEventListener {
 public:
  explicit Preparer(Suite& suite) : suite_(&suite) {}

 private:
  void OnEnvironmentsSetUpEnd(const testing::UnitTest& /*all*/) override { suite_->prepare(); }

  Suite* suite_;
};

void register_tests(Suite& suite) {
  testing::UnitTest::GetInstance()->listeners().Append(new Preparer(suite));
  for (size_t number = 0; number < suite.tests().size(); ++number) {
    const Suite::Test& test = suite.tests()[number];
    // As a plain `testing::Test`, so that a family may share its name with a suite of TESTs.
    testing::RegisterTest(
        test.family.c_str(), test.name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
        [&suite, number]() -> testing::Test* { return new EntryTest(suite, number); });
  }
}

// A family is any test suite in the program, so that the families hold every test exactly once.
std::vector<std::string> families() {
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  std::vector<std::string> names(all.total_test_suite_count());
  for (int i = 0; i < all.total_test_suite_count(); ++i) names[i] = all.GetTestSuite(i)->name();
  return names;
}

bool filter_accepts(std::string filter, const std::string& test) {
  std::ranges::replace(filter, ':', ',');
  const size_t dash = filter.find('-');
  const std::string wanted = filter.substr(0, dash);
  return (dash == 0 || matches_any(wanted, test)) &&
         (dash == std::string::npos || !matches_any(filter.substr(dash + 1), test));
}

// GoogleTest would pass. Every test counts here, whichever family or shard is to run.
void refuse_idle_filter() {
  const std::string filter = GTEST_FLAG_GET(filter);
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  std::vector<std::string> names;
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      names.push_back(std::string(suite.name()) + "." + suite.GetTestInfo(j)->name());
      if (filter_accepts(filter, names.back())) return;
    }
  }
  TORCH_CHECK(!names.empty(), "the program has no tests, and its registry has no entries.");
  TORCH_CHECK(false, "no test matches the filter '", filter, "'.", did_you_mean(filter, names));
}

void narrow_filter_to(const std::string& family) {
  const std::vector<std::string> all = families();
  TORCH_CHECK(contains(all, family), "there is no family '", family, "'.",
              did_you_mean(family, all));
  std::string filter = GTEST_FLAG_GET(filter);
  if (filter.find('-') == std::string::npos) filter += '-';
  for (const std::string& other : all) {
    if (other != family) filter += ":" + other + ".*";
  }
  GTEST_FLAG_SET(filter, filter);
}

int run(const std::vector<std::string>& words) {
  Suite suite(words);
  const Suite::Request& request = suite.request();
  if (!request.help.empty()) {
    std::cout << '\n' << request.help;
    return 0;
  }
  register_tests(suite);
  if (request.list_families) {
    // With a prefix, since the program's static initializers may print too.
    for (const std::string& family : families()) std::cout << "family: " << family << '\n';
    return 0;
  }
  if (!GTEST_FLAG_GET(list_tests)) refuse_idle_filter();
  if (!request.family.empty()) narrow_filter_to(request.family);
  return RUN_ALL_TESTS();
}

}  // namespace

int run_tests(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  try {
    return run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "cct: " << message_of(error) << '\n';
    return kExitUsage;
  }
}

}  // namespace cct
