#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

Tensor sum_of_rows(const Tensor& x) { return x.sum(-1); }

// Adds up each row through pointers, `step` elements at a time.
Tensor summed(const Tensor& x, int64_t step, bool has_tail) {
  TORCH_CHECK(x.dim() == 2 && x.scalar_type() == at::kFloat, "expected a float32 matrix");
  const Tensor dense = x.contiguous();
  Tensor sums = at::empty({x.size(0)});
  const int64_t width = x.size(1);
  const int64_t end = has_tail ? width : width / step * step;
  for (int64_t row = 0; row < x.size(0); ++row) {
    double sum = 0;
    for (int64_t i = 0; i < end; ++i) sum += dense.const_data_ptr<float>()[(row * width) + i];
    sums.data_ptr<float>()[row] = static_cast<float>(sum);
  }
  return sums;
}

Options against_sum() {
  return {.checks = {"reference"}, .reference = function_subject("sum", sum_of_rows, {"x"})};
}

TEST(Reference, FindsWhatTheExampleHides) {
  const auto drops_tail = [](const Tensor& x) { return summed(x, 8, /*has_tail=*/false); };
  Options options = against_sum();
  const Result found = check(options, drops_tail, values({4, 16}));
  EXPECT_THAT(found, Breaks("value_mismatch"));
  EXPECT_THAT(to_string(found), HasSubstr("arg0 is [4, 1] and not [4, 16]"));

  options.search = false;
  EXPECT_THAT(check(options, drops_tail, values({4, 16})), Passes());
}

TEST(Reference, PassesTheTwinAndSaysWhatItRefuses) {
  const auto whole = [](const Tensor& x) { return summed(x, 8, /*has_tail=*/true); };
  const Result result = check(against_sum(), whole, values({4, 16}));
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.caveats, Contains(HasSubstr("expected a float32 matrix")));
}

TEST(Reference, IsADefaultWhereverThereIsOne) {
  Options options = against_sum();
  options.checks.clear();
  const auto mean = [](const Tensor& x) { return x.mean(-1); };
  EXPECT_THAT(check(options, mean, leaf({3, 4})), Breaks("value_mismatch"));
  EXPECT_THAT(check(options, sum_of_rows, leaf({3, 4})), Passes());
}

TEST(Reference, IsUncheckedWithoutOne) {
  EXPECT_EQ(check(only("reference"), sum_of_rows, values({3})).verdict, Verdict::Unchecked);
}

TEST(Reference, FindsAWriteJustPastAWorkspace) {
  const auto with_workspace = [](int64_t spare) {
    return [spare](const Tensor& x) {
      const Tensor workspace = at::empty({3 + spare});
      workspace.data_ptr<float>()[3] = 1;
      return x.sum(-1);
    };
  };
  EXPECT_THAT(check(against_sum(), with_workspace(0), values({2, 3})), Breaks("out_of_bounds"));
  EXPECT_THAT(check(against_sum(), with_workspace(1), values({2, 3})), Passes());
}

template <class Offset>
Tensor first_column(const Tensor& x) {
  TORCH_CHECK(x.dim() == 2 && x.size(1) > 0 && x.scalar_type() == at::kFloat, "no such column");
  const Tensor dense = x.resolve_neg();
  Tensor column = at::empty({x.size(0)});
  for (int64_t row = 0; row < x.size(0); ++row) {
    column.data_ptr<float>()[row] =
        dense.const_data_ptr<float>()[static_cast<Offset>(row * dense.stride(0))];
  }
  return column;
}

TEST(FarOffsets, ShowThoseOf32BitsWithNoReference) {
  EXPECT_THAT(check(only("layout"), first_column<int32_t>, values({3, 4})).findings,
              Contains(testing::Field(&Finding::rule, "offset_overflow")));
  EXPECT_THAT(check(only("layout"), first_column<int64_t>, values({3, 4})), Passes());
}

}  // namespace
}  // namespace cct::test
