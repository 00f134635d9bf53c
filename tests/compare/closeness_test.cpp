#include "compare/closeness.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cct {
namespace {

using Kind = Mismatch::Kind;

std::optional<Kind> kind_of(const at::Tensor& actual, const at::Tensor& expected) {
  const std::optional<Mismatch> mismatch = find_mismatch(actual, expected, {.rtol = 1e-5});
  return mismatch ? std::optional(mismatch->kind) : std::nullopt;
}

TEST(Closeness, TellsTheKindsOfMismatchApart) {
  const at::Tensor x = at::tensor({1.0F, NAN, INFINITY});
  EXPECT_EQ(kind_of(x * (1 + 1e-6), x), std::nullopt);
  EXPECT_EQ(kind_of(x * 1.001, x), Kind::Values);
  EXPECT_EQ(kind_of(x.nan_to_num(0, INFINITY), x), Kind::NonFinite);
  EXPECT_EQ(kind_of(x * at::tensor({1.0F, 1.0F, -1.0F}), x), Kind::NonFinite);
  EXPECT_EQ(kind_of(x.to(at::kDouble), x), Kind::Dtype);
  EXPECT_EQ(kind_of(x.unsqueeze(0), x), Kind::Sizes);
  EXPECT_EQ(kind_of(x.to_sparse(), x), Kind::Layout);
  EXPECT_EQ(kind_of(x.to(at::kMeta), x), Kind::Values);
  EXPECT_EQ(kind_of({}, x), Kind::Definedness);
}

TEST(Closeness, LooksAtValuesAndNotAtBytes) {
  const at::Tensor square = at::arange(4.0).view({2, 2});
  EXPECT_EQ(kind_of(square.t().contiguous().t(), square), std::nullopt);
  EXPECT_EQ(kind_of(square.t(), square), Kind::Values);
  const at::Tensor z = at::complex(square, square);
  EXPECT_EQ(kind_of(z.conj(), z), Kind::Values);
  EXPECT_EQ(kind_of(z.conj(), z.conj_physical()), std::nullopt);
}

TEST(Closeness, IsExactForIntegersThatDoublesCannotHold) {
  const at::Tensor large = at::full({1}, int64_t{1} << 60, at::kLong);
  EXPECT_EQ(kind_of(large + 1, large), Kind::Values);
}

TEST(Closeness, DescribesTheWorstElement) {
  const at::Tensor expected = at::ones({2, 2});
  const at::Tensor actual = at::tensor({1.0F, 1.5F, 3.0F, 1.0F}).view({2, 2});
  EXPECT_EQ(find_mismatch(actual, expected, Tolerance{}).value_or(Mismatch{}).description,
            "differs in 2 of 4 elements (50%), most at [1, 0]: 3, expected 1 "
            "(largest error 2 absolute, 2 relative)");
}

}  // namespace
}  // namespace cct
