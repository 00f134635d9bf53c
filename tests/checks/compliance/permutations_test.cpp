// Which permutations run, and that each run stands alone.
#include <ATen/CPUGeneratorImpl.h>

#include <set>

#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::ElementsAre;

Tensors many(size_t count) {
  Tensors tensors(count);
  std::ranges::generate(tensors, [] { return values({2}); });
  return tensors;
}

// The permutations that a check makes of a list.
std::set<std::string> permutations_of(size_t count, Result& result) {
  std::set<std::string> seen;
  const auto watch = [&](const Tensors& tensors) {
    std::string letters;
    for (const Tensor& tensor : tensors) letters += at::isTensorSubclassLike(tensor) ? 'w' : 'p';
    seen.insert(letters);
  };
  result = check(only("operator"), watch, many(count));
  return seen;
}

TEST(Permutations, AreExhaustiveUpToTheLimit) {
  Result result;
  EXPECT_EQ(permutations_of(12, result).size(), 4096);
  EXPECT_EQ(result.permutations, 4096);
  EXPECT_TRUE(result.exhaustive);
}

TEST(Permutations, CoverEveryPairPastTheLimit) {
  constexpr size_t kSlots = 13;
  Result result;
  const std::set<std::string> seen = permutations_of(kSlots, result);
  EXPECT_FALSE(result.exhaustive);
  for (size_t i = 0; i < kSlots; ++i) {
    EXPECT_TRUE(seen.contains(std::string(kSlots, 'p').replace(i, 1, "w")));
    EXPECT_TRUE(seen.contains(std::string(kSlots, 'w').replace(i, 1, "p")));
    for (size_t j = 0; j < i; ++j) {
      std::set<std::pair<char, char>> states;
      for (const std::string& letters : seen) states.emplace(letters[i], letters[j]);
      EXPECT_EQ(states.size(), 4);
    }
  }
}

TEST(Permutations, FindOneFaultyPairAmongAHundredTensors) {
  const auto faulty = [](const Tensors& xs) {
    return at::cat(xs).sum() + xs[7].clone().add_(xs[70]);
  };
  const Result result = check(only("operator"), faulty, many(100));
  ASSERT_THAT(result, Breaks("inplace_into_plain"));
  EXPECT_THAT(result.findings[0].wrapped, ElementsAre("arg0[70]"));
  EXPECT_THAT(result.findings[0].plain, ElementsAre("arg0[7]"));
}

TEST(Permutations, LeaveOutAPlainDestinationWithAWrappedSource) {
  const Result in_place = check(only("operator"), "aten::add_.Tensor", values({2}), values({2}));
  EXPECT_THAT(in_place, Passes());
  EXPECT_EQ(in_place.permutations, 3);
  EXPECT_EQ(in_place.left_out, 1);
  EXPECT_EQ(check(only("operator"), "aten::_foreach_add_.List", many(2), many(2)).permutations, 9);
  EXPECT_THAT(check([](const Tensor& a, const Tensor& b) { a.add_(b); }, leaf({2}), leaf({2})),
              Passes());
}

TEST(Runs, KeepLayoutAndAliasingAndSeeNoOtherRunsWrites) {
  const Tensor base = values({4, 3});
  const Tensor before = base.clone();
  const auto writes = [&](const Tensor& column, const Tensor& whole) {
    EXPECT_THAT(column.strides(), ElementsAre(3));
    EXPECT_EQ(column.storage_offset(), 1);
    column.add_(1);
    EXPECT_TRUE(whole.select(1, 1).equal(before.select(1, 1) + 1));
  };
  EXPECT_THAT(check(only("operator"), writes, base.select(1, 1), base), Passes());
  EXPECT_TRUE(base.equal(before));
}

TEST(Runs, DrawTheSameRandomNumbersAndLeaveTheGeneratorAlone) {
  const Tensor state = at::detail::getDefaultCPUGenerator().get_state();
  EXPECT_THAT(check("aten::dropout", leaf({20}), 0.5, true), Passes());
  EXPECT_TRUE(at::detail::getDefaultCPUGenerator().get_state().equal(state));
}

TEST(Runs, ConcludeNothingWhenTwoPlainOnesDisagree) {
  int calls = 0;
  EXPECT_EQ(check(
                only("operator"), [&](const Tensor& x) { return x + ++calls; }, values({2}))
                .verdict,
            Verdict::Unchecked);
}

TEST(Runs, AllowAWidenedResultTheRoundingOfItsSource) {
  const auto widened = [](const Tensor& x) {
    return (at::isTensorSubclassLike(x) ? x * 1.0000015 : x).to(at::kDouble);
  };
  EXPECT_THAT(check(only("operator"), widened, values({2})), Passes());
  EXPECT_THAT(check(only("operator"), widened, values({2}, at::kDouble)), Breaks("value_mismatch"));
}

TEST(Runs, AreAnErrorWhenThePlainForwardThrows) {
  EXPECT_EQ(check("aten::mm", leaf({2, 3}), leaf({2, 3})).verdict, Verdict::Error);
}

TEST(Runs, DoNotDependOnTheCallersGradMode) {
  const Tensor x = leaf({2});
  const c10::InferenceMode inference;
  EXPECT_THAT(check(only("backward"), "aten::sin", x), Passes());
}

TEST(Wrapper, StaysOnSparseResultsAndOffPlainTensorsAfterwards) {
  const auto sparse = [](const Tensor& x) {
    const Tensor result = x.to_sparse();
    EXPECT_TRUE(result.is_sparse());
    return result._values()[0].item<float>() * x;
  };
  EXPECT_THAT(check(only("operator"), sparse, values({2})), Breaks("item"));
  EXPECT_FALSE(at::isTensorSubclassLike(at::zeros({2}) + 1));
}

TEST(Reuse, GivesTheSameResultAsRunningEveryKernel) {
  const auto norm = [](const Tensor& x, const Tensor& weight, const Tensor& mean,
                       const Tensor& var) {
    // The kernel writes `mean` and `var`, which its schema does not say.
    const Tensor y = at::batch_norm(x, weight, {}, mean, var, true, 0.1, 1e-5, false);
    // The first product is written, and the second must not see that.
    return (y * 2).add_(1) + y * 2 + at::_unsafe_view(y, {-1}).sum() + x.clone().mul_(weight);
  };
  const SubjectPtr subject = function_subject("norm", norm);
  const Sample sample =
      make_sample(*subject, "", {leaf({4, 2}), leaf({2}), values({2}), values({2})});
  for (const char* name : {"operator", "backward", "forward_ad", "double_backward"}) {
    Options afresh = only(name);
    afresh.settings["no-reuse"] = "true";
    const Result reused = check(*subject, sample, only(name));
    EXPECT_THAT(reused, Breaks("inplace_into_plain"));
    EXPECT_EQ(reused.findings.size(), check(*subject, sample, afresh).findings.size());
  }
}

TEST(SelfTestDeathTest, RefusesADispatchKeyThatIsTaken) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const auto key : {c10::DispatchKey::FPGA, c10::DispatchKey::TESTING_ONLY_GenericWrapper}) {
    const auto check_beside_a_rival = [key] {
      const auto rival = c10::Dispatcher::singleton().registerFallback(
          key, c10::KernelFunction::makeFallthrough(), "a rival");
      const Result result = check("aten::sin", values({2}));
      std::cerr << result.reason;
      std::_Exit(result.verdict == Verdict::Error ? 0 : 1);
    };
    EXPECT_EXIT(check_beside_a_rival(), testing::ExitedWithCode(0), "has taken it");
  }
}

}  // namespace
}  // namespace cct::test
