#include <cct/gtest.h>

#include <ostream>

namespace cct {
namespace {

// GoogleTest prints the result itself, findings and all, through its `operator<<`.
class IsCompliantMatcher {
 public:
  using is_gtest_matcher = void;

  static bool MatchAndExplain(const Result& result, testing::MatchResultListener* listener) {
    if (result.verdict == Verdict::NotApplicable) *listener << "in which nothing was checked";
    return result.verdict == Verdict::Pass || result.verdict == Verdict::ExpectedFailure;
  }
  static void DescribeTo(std::ostream* out) { *out << "is compliant"; }
  static void DescribeNegationTo(std::ostream* out) { *out << "is not shown to be compliant"; }
};

}  // namespace

testing::Matcher<const Result&> IsCompliant() { return IsCompliantMatcher(); }

}  // namespace cct
