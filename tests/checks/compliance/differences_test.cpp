// What the compliance checks take for a difference, and what for rounding or noise.

#include <ATen/MemoryOverlap.h>

#include <random>

#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::HasSubstr;

// A subject that computes `plain` of a plain tensor, and `wrapped` of a subclass.
template <class Plain, class Wrapped>
Result check_paths(Plain plain, Wrapped wrapped, const Tensor& x = values({6})) {
  const auto subject = [&](const Tensor& input) -> Tensor {
    return at::isTensorSubclassLike(input) ? wrapped(input) : plain(input);
  };
  return check(only("operator"), subject, x);
}

auto times(double factor) {
  return [factor](const Tensor& x) { return x * factor; };
}

auto beside(double mask, int64_t count, double factor) {
  return [=](const Tensor& x) { return at::cat({x * factor, x.new_full({count}, mask)}); };
}

TEST(Differences, CountHoweverSmallTheValuesAre) {
  for (const c10::ScalarType dtype : {at::kFloat, at::kDouble, at::kBFloat16, at::kComplexFloat}) {
    for (const double size : {1e-6, 1e-12}) {
      for (const Tensor& x : {values({6}, dtype), values({}, dtype)}) {
        EXPECT_THAT(check_paths(times(size), times(-size), x), Breaks("value_mismatch")) << x;
        EXPECT_THAT(check_paths(times(size), times(0), x), Breaks("value_mismatch")) << x;
        EXPECT_THAT(check_paths(times(size), times(size), x), Passes());
      }
    }
  }
  const auto in_two_steps = [](const Tensor& x) { return x * 1e-3 * 1e-3; };
  EXPECT_THAT(check_paths(times(1e-6), in_two_steps), Passes());
}

TEST(Differences, AreNotExcusedByAMaskBesideThem) {
  for (const double mask : {-1e4, -1e9, -1e38}) {
    for (const int64_t count : {1, 50}) {
      for (const double size : {1.0, 1e-9}) {
        EXPECT_THAT(check_paths(beside(mask, count, size), beside(mask, count, 2 * size)),
                    Breaks("value_mismatch"));
      }
      EXPECT_THAT(check_paths(beside(mask, count, 1), beside(mask, count, 1.01)),
                  Breaks("value_mismatch"));
    }
  }
  const auto added = [](double factor) {
    return [=](const Tensor& x) { return x * factor - 1e9 * (at::arange(6, x.device()) > 0); };
  };
  EXPECT_THAT(check_paths(added(1), added(2)), Breaks("value_mismatch"));
}

TEST(Differences, AreNotExcusedByAPlainRunThatIsWrongInOneDtype) {
  // Below `policy::kResidueOfOne`, a zero is what rounding makes of 1 - p.
  for (const double size : {1.0, 1e-5}) {
    const auto wrong_in_float = [=](const Tensor& x) {
      return x * (x.scalar_type() == at::kFloat ? 0 : size);
    };
    EXPECT_NE(check_paths(wrong_in_float, times(size)).verdict, Verdict::Pass);
  }
}

TEST(Differences, AreExcusedByCancellationInThePlainRun) {
  const auto cancels = [](const Tensor& x) { return 1 - (x * 1e-4).cos(); };
  const auto accurate = [](const Tensor& x) { return 2 * (x * 0.5e-4).sin().square(); };
  EXPECT_THAT(check_paths(cancels, accurate), Passes());
  // Here all of the error comes from inside `cos`.
  const auto ratio = [](const Tensor& x) { return (1 - (x * 1e-3).cos()) * 0x1p20; };
  EXPECT_THAT(check_paths(ratio, [](const Tensor& x) { return x.square() * (0.5e-6 * 0x1p20); }),
              Passes());
  const auto absorbed = [](const Tensor& x) { return x + 1e6 - 1e6; };
  EXPECT_THAT(check_paths(absorbed, times(1)), Passes());
  EXPECT_THAT(check_paths(absorbed, times(3)), Breaks("value_mismatch"));
}

TEST(Differences, NameMemoryThatWasNeverWritten) {
  const auto unwritten = [](const Tensor& x) { return at::empty_like(x); };
  for (const c10::ScalarType dtype : {at::kFloat, at::kDouble}) {
    const Result result = check_paths(times(0), unwritten, values({2}, dtype));
    ASSERT_THAT(result, Breaks("value_mismatch"));
    EXPECT_THAT(result.findings[0].message, HasSubstr("memory that was never written"));
  }
}

TEST(Differences, NeverComeOfAGeneratorOfTheSubjectsOwn) {
  for (const double chance : {0.5, 0.1, 0.01}) {
    for (unsigned seed = 0; seed < 40; ++seed) {
      std::mt19937 own(seed);
      const auto sometimes_zero = [&](const Tensor& x) {
        return x * (std::bernoulli_distribution(chance)(own) ? 0 : 1);
      };
      const Result result = check(only("operator"), sometimes_zero, values({4}));
      EXPECT_NE(result.verdict, Verdict::Violation) << result;
    }
  }
}

TEST(Differences, AreExcusedByNoiseOnlyOfTheirOwnSize) {
  std::mt19937 own(std::mt19937::default_seed);  // NOLINT(*random-generator-seed)
  const auto noisy = [&](double offset) {
    return [&own, offset](const Tensor& x) {
      return x + offset + std::uniform_real_distribution(0.0, 0.01)(own);
    };
  };
  EXPECT_EQ(check_paths(noisy(0), noisy(0)).verdict, Verdict::Unchecked);
  EXPECT_THAT(check_paths(noisy(0), noisy(0.1)), Breaks("value_mismatch"));
}

TEST(Storage, AWriteThroughItIsFoundHoweverSmall) {
  for (const double size : {2.0, 1e-9}) {
    const auto clears = [size](const Tensor& x) {
      Tensor y = at::cat({x * size, x});
      *static_cast<float*>(y.storage().mutable_data()) = 0;
      return y;
    };
    EXPECT_THAT(check(only("operator"), clears, values({3})), Breaks("data_ptr"));
  }
}

TEST(Storage, APointerThroughItIsFoundEvenIfNoResultShowsIt) {
  const auto asks = [](const Tensor& x) {
    Tensor y = x * 2;
    TORCH_CHECK(!y.is_alias_of(x) && y.view({-1}).is_alias_of(y) && y.storage().nbytes() > 0);
    return y;
  };
  EXPECT_THAT(check(only("compliance"), asks, leaf({3})), Passes());
  const auto then_peeks = [&](const Tensor& x) {
    TORCH_CHECK(asks(x).storage().data() != nullptr);
    return x * 2;
  };
  EXPECT_THAT(check(only("operator"), then_peeks, values({3})), Breaks("data_ptr"));
}

TEST(RealSubclasses, HaveTheTypeOfAPlainTensor) {
  const auto compares = [](const Tensor& a, const Tensor& b) {
    C10_DIAGNOSTIC_PUSH_AND_IGNORED_IF_DEFINED("-Wdeprecated-declarations")
    TORCH_CHECK(a.type() == b.type() &&
                a.type().backend() == at::empty({}, a.device()).type().backend() &&
                a.type().device_type() == a.device().type());
    TORCH_CHECK(a.type() != b.to(at::kDouble).type());
    C10_DIAGNOSTIC_POP()
    return a * b;
  };
  EXPECT_THAT(check(compares, leaf({2}), leaf({2})), Passes());
}

TEST(RealSubclasses, AnswerOverlapQueriesAndStillHideTheirMemory) {
  const auto asserts = [](const Tensor& a, const Tensor& b) {
    Tensor y = a * b;
    at::assert_no_overlap(y, b);
    at::assert_no_partial_overlap(a, y);
    at::assert_no_overlap(y.narrow(0, 0, 1), y.narrow(0, 1, 1));
    return y;
  };
  EXPECT_THAT(check(asserts, leaf({2}), leaf({2})), Passes());

  const auto then_peeks = [&](const Tensor& a, const Tensor& b) {
    Tensor y = asserts(a, b);
    at::assert_no_overlap(y, b);
    TORCH_CHECK(b.const_data_ptr() != nullptr);
    return y;
  };
  EXPECT_THAT(check(only("operator"), then_peeks, values({2}), values({2})), Breaks("data_ptr"));
}

// x + 200 - 200 loses eight bits in any dtype. A wrong factor does not shrink in a wider one.
TEST(Runs, TellAPathThatRoundsWorseFromOneThatIsWrong) {
  const auto for_subclasses = [](Tensor (*path)(const Tensor&)) {
    return [=](const Tensor& x) { return at::isTensorSubclassLike(x) ? path(x) : x.clone(); };
  };
  const Tensor x = at::linspace(0.5, 1, 40);
  EXPECT_THAT(
      check(only("operator"), for_subclasses([](const Tensor& y) { return y + 200 - 200; }), x),
      Passes());
  EXPECT_THAT(
      check(only("operator"), for_subclasses([](const Tensor& y) { return y * 1.00002; }), x),
      Breaks("value_mismatch"));
}

TEST(Runs, ConcludeNothingOfTensorsThatCannotBeWrapped) {
  const Tensor quantized = at::quantize_per_tensor(values({2}), 0.1, 0, at::kQInt8);
  const auto doubled = [](const Tensor& x) { return x.dequantize() * 2; };
  EXPECT_EQ(check(only("operator"), doubled, quantized).verdict, Verdict::Unchecked);
}

}  // namespace
}  // namespace cct::test
