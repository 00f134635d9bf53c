#include "fuzz/check_program.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <gmock/gmock.h>
#include <torch/library.h>

#include "base/random.h"
#include "fuzz/evaluation.h"
#include "programs.h"
#include "subject/checks.h"
#include "subject/resizable.h"

namespace cct::fuzz {
namespace {

TEST(CheckProgram, DoubtsATieThatTheLastBitDecidesAndNotAFaultAtATie) {
  torch::Library library(torch::Library::DEF, "ties", std::nullopt, __FILE__, 0);
  library.def("first_an_ulp_higher(Tensor x) -> Tensor", [](const at::Tensor& x) {
    if (!at::isTensorSubclassLike(x)) return x.clone();
    return at::cat({x.slice(0, 0, 1).nextafter(x.slice(0, 0, 1) + 1), x.slice(0, 1)});
  });
  library.def("last_minimum(Tensor x) -> Tensor", [](const at::Tensor& x) {
    return at::isTensorSubclassLike(x) ? x.numel() - 1 - x.flip(0).argmin() : x.argmin();
  });
  const auto verdict = [](std::string_view first, std::string_view second) {
    Builder b;
    const Value result = b.call(second, b.call(first, b.input(at::ones({2}))));
    return check_program(b.returning(result), *find_checks({"operator"}).value().front(), {})
        .verdict;
  };
  EXPECT_EQ(verdict("ties::first_an_ulp_higher", "aten::argmin"), Verdict::Inconclusive);
  EXPECT_EQ(verdict("aten::clone", "ties::last_minimum"), Verdict::Violation);

  const auto from_integers = [](std::string_view first, std::string_view second) {
    Builder b;
    const Value floats = b.call("aten::sqrt", b.input(at::ones({2}, at::kLong)));
    const Program program = b.returning(b.call(second, b.call(first, floats)));
    return check_program(program, *find_checks({"operator"}).value().front(), {}).verdict;
  };
  EXPECT_EQ(from_integers("ties::first_an_ulp_higher", "aten::argmin"), Verdict::Inconclusive);
  EXPECT_EQ(from_integers("aten::clone", "ties::last_minimum"), Verdict::Violation);
}

TEST(CheckProgram, BlamesNoLastBitForAWrongValue) {
  torch::Library library(torch::Library::DEF, "gains", std::nullopt, __FILE__, 0);
  library.def("a_hundredth_more(Tensor x) -> Tensor",
              [](const at::Tensor& x) { return x * (at::isTensorSubclassLike(x) ? 1.01 : 1); });
  Builder b;
  const Value sines = b.call("aten::sin", b.input(Random(1).tensor({8}, at::kFloat)));
  const Program program =
      b.returning(b.call("aten::exp", b.call("gains::a_hundredth_more", sines)));
  EXPECT_EQ(check_program(program, *find_checks({"operator"}).value().front(), {}).verdict,
            Verdict::Violation);
}

TEST(CheckProgram, BlamesNoOperatorForTheDtypeThatAutocastHandsIt) {
  Builder b;
  const Value x = b.input(at::eye(2));
  const Program program = b.returning(b.call("aten::complex", b.call("aten::mm", x, x), x));
  const Result result = check_program(program, *find_checks({"modes"}).value().front(), {});
  EXPECT_EQ(result.verdict, Verdict::Inconclusive);
  EXPECT_THAT(result.reason, testing::HasSubstr("a dtype that it does not take"));
}

TEST(CheckProgram, NeverGivesAttentionMoreValuesThanKeys) {
  const auto attention = [](int64_t keys) {
    Builder b;
    const Value key = b.input(at::ones({1, 1, keys, 2}));
    const Value value = b.constant(at::ones({1, 1, 3, 2}));
    Program program = b.returning(b.call("aten::scaled_dot_product_attention", key, key));
    program.nodes[0].operands.push_back({.argument = 2, .value = value});
    return program;
  };
  EXPECT_TRUE(is_valid(attention(3), /*compares_values=*/false));
  EXPECT_FALSE(is_valid(attention(2), /*compares_values=*/false));
  const SubjectPtr subject = program_subject(attention(3));
  EXPECT_EQ(dynamic_cast<const Resizable&>(*subject).resized({}), std::nullopt);
}

TEST(CheckProgram, BlamesFiniteDifferencesOnAKinkOnlyIfTheyAgreeNearIt) {
  const Check& gradcheck = *find_checks({"gradcheck"}).value().front();
  Builder kinked;
  const Value relu = kinked.call("aten::relu", kinked.input(at::zeros({2})));
  EXPECT_EQ(check_program(kinked.returning(relu), gradcheck, {}).verdict, Verdict::Inconclusive);

  Builder cut;
  const Value x = cut.input(at::ones({2}));
  const Value half_seen = cut.call("aten::mul.Tensor", x, cut.call("aten::detach", x));
  EXPECT_EQ(check_program(cut.returning(half_seen), gradcheck, {}).verdict, Verdict::Violation);
}

TEST(CheckProgram, SeesAKinkThatNoInputLeavesAndNotAFaultOfLayout) {
  const Check& gradcheck = *find_checks({"gradcheck"}).value().front();
  const auto on_expanded = [&](std::string_view op) {
    Builder b;
    const Value rows = b.call("aten::expand", b.input(at::ones({2})), {Ints{3, 2}});
    return check_program(b.returning(b.call(op, rows)), gradcheck, {}).verdict;
  };
  EXPECT_EQ(on_expanded("aten::linalg_qr"), Verdict::Inconclusive);

  torch::Library library(torch::Library::DEF, "check_program", std::nullopt, __FILE__, 0);
  library.def("cuts_expanded(Tensor x) -> Tensor",
              [](const at::Tensor& x) { return x.stride(0) == 0 ? x * x.detach() : x * x; });
  EXPECT_EQ(on_expanded("check_program::cuts_expanded"), Verdict::Violation);
}

TEST(CheckProgram, FindsThatCopySlicesWritesAPlainGradient) {
  const auto check_write = [](std::string_view through) {
    Builder b;
    const Value base = b.call("aten::neg", b.input(at::ones({2})));
    b.call("aten::sin_", b.call(through, base));
    return check_program(b.returning(base), *find_checks({"backward"}).value().front(), {});
  };
  EXPECT_EQ(check_write("aten::alias").findings.at(0).node, "CopySlices");
  EXPECT_EQ(check_write("aten::clone").verdict, Verdict::Pass);
}

}  // namespace
}  // namespace cct::fuzz
