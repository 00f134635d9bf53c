#include <cct/cct.h>

#include "families/faults.h"
#include "families/reduction.h"

namespace cct::opinfo {
namespace {

constexpr const char* kHasNan = "the input has a NaN";

void over_nothing(SampleBuilder& s) { s.add("empty", s.tensor({0, 2})); }

void over_empty_dim(SampleBuilder& s) { s.add("empty_dim", s.tensor({2, 0}), 1); }

void over_all_dims(SampleBuilder& s) {
  s.add("all_dims", s.tensor({2, 3}), none);
  s.add("all_dims_kept", s.tensor({2, 3}), none, true);
}

Argument in_double(const SampleBuilder& s) {
  return kw("dtype", s.is_complex() ? at::kComplexDouble : at::kDouble);
}

void widened(SampleBuilder& s) {
  s.add("dtype", s.tensor({3}), in_double(s));
  s.add("to_complex", s.tensor({3}), kw("dtype", at::kComplexDouble));
}

void widened_rows(SampleBuilder& s) { s.add("dtype", s.tensor({2, 3}), 1, in_double(s)); }

void add_sums(Registry& registry) {
  full_reduction(registry, "aten::sum")
      .samples(over_nothing)
      .samples(widened)
      .expect(complex_gradient_for_real_input("to_complex"));
  full_reduction(registry, "aten::mean")
      .samples(widened)
      .expect(complex_gradient_for_real_input("to_complex"));
  multi_dim_reduction(registry, "aten::sum.dim_IntList")
      .samples(over_all_dims)
      .samples(over_empty_dim)
      .samples(widened_rows);
  multi_dim_reduction(registry, "aten::mean.dim").samples(over_all_dims).samples(widened_rows);
  const auto ignoring_nan = [&](const char* name) {
    return multi_dim_reduction(registry, name)
        .real_only()
        .samples(over_all_dims)
        .samples(widened_rows)
        .samples([](SampleBuilder& s) { s.add("nan", with_nan(s), 1).nonsmooth(kHasNan); });
  };
  ignoring_nan("aten::nansum");
  ignoring_nan("aten::nanmean")
      .expect({.rule = "data_ptr",
               .reason = "nanmean_out calls nansum's kernel without the dispatcher",
               .checks = "operator",
               .variants = "out",
               .until = "2.8"});
  // The imaginary parts stay close, so that the sum of the exponentials is far from zero.
  multi_dim_reduction(registry, "aten::logsumexp", {.low = -1, .high = 1})
      .samples([](SampleBuilder& s) {
        s.add("masked", s.values({3}, {-kInf, 1, 2}), 0).nonsmooth("the input is not finite");
      });
  alias(registry, "aten::special_logsumexp", "aten::logsumexp");

  registry.op("aten::trace")
      .samples([](SampleBuilder& s) {
        s.add("square", s.tensor({3, 3}));
        s.add("wide", s.tensor({2, 3}));
        s.add("tall", s.tensor({4, 2}));
        s.add("empty", s.tensor({0, 0}));
      })
      .expect({.rule = "gradient_mismatch",
               .reason = "trace_backward goes on past the end of a tall matrix's diagonal",
               .checks = "gradcheck",
               .samples = "tall",
               .until = "2.8"});
  registry.op("aten::trace_backward").samples([](SampleBuilder& s) {
    s.add("square", s.tensor({}), Ints{3, 3});
  });
}

void add_products(Registry& registry) {
  const ExpectedFailure empty_input{.rule = "value_mismatch",
                                    .reason =
                                        "prod_safe_zeros_backward, the path for subclasses, leaves "
                                        "an empty input out of the graph",
                                    .checks = "double_backward",
                                    .samples = "empty*",
                                    .at = "second-order gradient of self"};
  const ExpectedFailure infinite_input{.rule = "value_mismatch",
                                       .reason =
                                           "prod_backward divides by a plain input, and so gives "
                                           "NaN where subclasses get the finite gradient",
                                       .checks = "backward,forward_ad,double_backward",
                                       .samples = "infinite"};
  full_reduction(registry, "aten::prod", kNonzero)
      .samples(over_nothing)
      .samples(widened)
      .samples([](SampleBuilder& s) {
        s.add("one_zero", s.values({3}, {1.5, 0, -2}));
        s.add("two_zeros", s.values({3}, {0, 1.5, 0}));
        if (!s.is_complex())
          s.add("infinite", s.values({2}, {kInf, 2})).nonsmooth("the input is not finite");
      })
      .expect(complex_gradient_for_real_input("to_complex"))
      .expect(empty_input)
      .expect(infinite_input);
  dim_reduction(registry, "aten::prod.dim_int", kNonzero)
      .samples(over_empty_dim)
      .samples(widened_rows)
      .samples([](SampleBuilder& s) { s.add("zeros", with_zeros(s), 1); })
      .expect(empty_input);
}

void add_extremes(Registry& registry) {
  const auto ties_in_rows = [](SampleBuilder& s) {
    s.add("ties", tied(s), kw("dim", 1)).nonsmooth(kTies);
    s.add("nan", with_nan(s), kw("dim", 1)).nonsmooth(kHasNan);
  };
  for (const std::string name : {"aten::max", "aten::min", "aten::median", "aten::nanmedian"}) {
    full_reduction(registry, name).real_only().samples([](SampleBuilder& s) {
      s.add("ties", tied(s)).nonsmooth(kTies);
      s.add("nan", with_nan(s)).nonsmooth(kHasNan);
    });
    dim_reduction(registry, name + ".dim")
        .real_only()
        .samples(ties_in_rows)
        .samples([](SampleBuilder& s) {
          // Once its first row is expanded, a misread stride shows whatever the seed.
          s.add("falling_row", s.values({3, 3}, {9, 2, 1, 4, 7, 3, 6, 5, 8}), kw("dim", 0));
        });
  }
  for (const char* name : {"aten::amax", "aten::amin"}) {
    multi_dim_reduction(registry, name)
        .real_only()
        .samples(ties_in_rows)
        .samples([](SampleBuilder& s) { s.add("all_dims", s.tensor({2, 3})); });
  }
  for (const char* name : {"aten::aminmax", "aten::argmax", "aten::argmin"}) {
    dim_reduction(registry, name).real_only().samples(ties_in_rows).samples([](SampleBuilder& s) {
      s.add("all_dims", s.tensor({2, 3}));
      s.add("all_dims_kept", s.tensor({2, 3}), kw("keepdim", true));
    });
  }
  registry.op("aten::value_selecting_reduction_backward").samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2}), 1, s.indices({2}, /*below=*/3), Ints{2, 3}, false);
    s.add("keepdim", s.tensor({2, 1}), 1, s.indices({2, 1}, /*below=*/3), Ints{2, 3}, true);
  });
}

void add_counts(Registry& registry) {
  for (const std::string name : {"aten::all", "aten::any"}) {
    full_reduction(registry, name).dtypes({at::kBool, at::kFloat});
    dim_reduction(registry, name + ".dim").dtypes({at::kBool, at::kFloat});
    registry.op(name + ".dims").dtypes({at::kBool}).samples([](SampleBuilder& s) {
      s.add("two_dims", s.mask({2, 2, 2}), Ints{0, -1});
      s.add("all_dims_kept", s.mask({2, 3}), none, true);
    });
  }
  full_reduction(registry, "aten::count_nonzero");
  registry.op("aten::count_nonzero.dim_IntList").samples([](SampleBuilder& s) {
    s.add("rows", with_zeros(s), Ints{1});
  });
}

}  // namespace

CCT_REGISTER(reductions, registry) {
  add_sums(registry);
  add_products(registry);
  add_extremes(registry);
  add_counts(registry);
}

}  // namespace cct::opinfo
