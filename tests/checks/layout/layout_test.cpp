#include "checks/operators.h"

namespace cct::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Kernel = Tensor (*)(const Tensor&);

Result with_kernel(Kernel kernel, const Tensor& x = values({3, 4})) {
  return check(only("layout"), kernel, x);
}

MATCHER_P(FailsWhen, layout, std::string("fails when a tensor is ") + layout) {
  return testing::Value(arg, Breaks("layout_mismatch")) &&
         testing::Value(arg.findings[0].message, HasSubstr(layout));
}

TEST(Layout, ATagMayAskForTheUsualStrides) {
  const auto kernel = [](const Tensor& x) { return raw_twice(x); };
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(kernel).check("layout", values({3, 4})),
              Breaks("layout_mismatch"));
  for (const at::Tag tag : {at::Tag::needs_contiguous_strides, at::Tag::needs_exact_strides,
                            at::Tag::needs_fixed_stride_order}) {
    const Result result =
        Planted("tagged(Tensor x) -> Tensor", {tag}).cpu(kernel).check("layout", values({3, 4}));
    EXPECT_THAT(result, Passes());
    EXPECT_THAT(result.reason, HasSubstr("its tags"));
  }
}

TEST(Layout, EachLayoutIsTried) {
  EXPECT_THAT(with_kernel(twice), Passes());
  EXPECT_THAT(with_kernel(raw_twice), FailsWhen("transposed"));
  EXPECT_THAT(with_kernel(raw_twice, values({4})), FailsWhen("sliced"));
  EXPECT_THAT(
      with_kernel([](const Tensor& x) { return x.stride(-1) == 1 ? raw_twice(x) : twice(x); }),
      FailsWhen("narrowed"));
  EXPECT_THAT(
      with_kernel([](const Tensor& x) { return x.contiguous().as_strided({3, 4}, {4, 1}, 0) * 2; }),
      FailsWhen("offset"));
  EXPECT_THAT(
      with_kernel([](const Tensor& x) { return x.stride(0) == 0 ? raw_twice(x) : twice(x); }),
      FailsWhen("expanded"));
  EXPECT_THAT(
      with_kernel(
          [](const Tensor& x) { return raw_twice(x.contiguous(x.suggest_memory_format())); },
          values({2, 3, 2, 2})),
      FailsWhen("channels-last"));
}

TEST(Layout, LazyBitsAreTried) {
  const Kernel ignores_bits = [](const Tensor& x) {
    return at::from_blob(x.data_ptr(), x.sizes(), x.strides(), x.options()) * 2;
  };
  EXPECT_THAT(with_kernel(ignores_bits), FailsWhen("negated"));
  EXPECT_THAT(with_kernel(ignores_bits, values({3}, at::kComplexFloat)), FailsWhen("conjugated"));
}

TEST(Layout, SlotsAreTriedAloneAndTogether) {
  const auto second_alone = [](const Tensor& a, const Tensor& b) {
    return twice(a) + (a.is_contiguous() ? raw_twice(b) : twice(b));
  };
  const auto both = [](const Tensor& a, const Tensor& b) {
    return a.strides() == b.strides() ? raw_twice(a) + raw_twice(b) : twice(a) + twice(b);
  };
  EXPECT_THAT(check(only("layout"), second_alone, values({3, 4}), values({3, 4})),
              FailsWhen("arg1 is transposed"));
  EXPECT_THAT(check(only("layout"), both, values({3, 4}), values({3, 4})),
              FailsWhen("arg0 and arg1 are transposed"));
}

TEST(Layout, AForwardMayRefuseALayout) {
  const Result result = with_kernel([](const Tensor& x) {
    TORCH_CHECK(x.is_contiguous(), "x must be contiguous");
    return raw_twice(x.resolve_neg());
  });
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.reason, HasSubstr("refuses a call when arg0 is transposed"));
  const Kernel asserts = [](const Tensor& x) {
    TORCH_INTERNAL_ASSERT(x.is_contiguous());
    return x * 2;
  };
  EXPECT_THAT(with_kernel(asserts), Breaks("layout_throws"));
}

TEST(Layout, ABackwardMayNot) {
  const Formula views = [](const Tensor& grad, const Tensor& x) {
    return grad.view(-1).view_as(x) * 2 * x;
  };
  const Result result = check_square(only("layout"), views, leaf({3, 4}));
  ASSERT_THAT(result, AllOf(Breaks("layout_throws"), PointsAt("grad.view(-1)")));
  EXPECT_EQ(result.findings[0].at, "grad_output");
  const Formula reshapes = [](const Tensor& grad, const Tensor& x) {
    return grad.reshape(-1).view_as(x) * 2 * x;
  };
  EXPECT_THAT(check_square(only("layout"), reshapes, leaf({3, 4})), Passes());
}

TEST(Layout, NamesTheOperatorInsideABackward) {
  Planted inner("twice(Tensor x) -> Tensor");
  inner.cpu(raw_twice);
  const Result result = check_square(only("layout"), [](const Tensor& grad, const Tensor& x) {
    return call("planted::twice", grad) * x;
  });
  ASSERT_THAT(result, AllOf(FailsWhen("grad_output is sliced"), PointsAt("planted::twice")));
  EXPECT_THAT(to_string(result), HasSubstr("planted::twice is the call that depends"));
  EXPECT_THAT(check_square(only("layout"),
                           [](const Tensor& grad, const Tensor& x) {
                             return call("planted::twice", grad.contiguous()) * x;
                           }),
              Passes());
}

TEST(Layout, AWrittenArgumentIsTriedToo) {
  const auto loses_the_write = [](const Tensor& x) { x.contiguous().mul_(2); };
  const auto writes = [](const Tensor& x) { x.mul_(2); };
  EXPECT_THAT(check(only("layout"), loses_the_write, values({3, 4})), Breaks("layout_mismatch"));
  EXPECT_THAT(check(only("layout"), writes, values({3, 4})), Passes());
}

TEST(Layout, RandomValuesAreNotCompared) {
  const Result result = check(only("layout"), "aten::dropout", leaf({3, 4}), 0.5, true);
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.reason, HasSubstr("random"));
}

TEST(Layout, APointWhereTheLastDigitsDecideIsNotJudged) {
  const Kernel breaks_ties_by_memory = [](const Tensor& x) {
    const int64_t first = x.is_contiguous() ? 0 : 1;
    return x[0].gt(x[1]).logical_or(x[0].eq(x[1]) * first).to(x.dtype());
  };
  const Result result = with_kernel(breaks_ties_by_memory, at::ones({2, 8}));
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.reason, HasSubstr("last digits"));
}

TEST(Layout, ALazyBitThatLibTorchCannotResolveIsNoFaultOfTheOperators) {
  const Kernel counts_and_doubles = [](const Tensor& x) { return x.add_(1) * 2; };
  EXPECT_THAT(
      Planted("f(Tensor(a!) x) -> Tensor").cpu(counts_and_doubles).check("layout", values({3})),
      Passes());
}

TEST(Layout, OtherFormsMustAgreeWithTheFunctionalOne) {
  using Out = Tensor (*)(const Tensor&, const Tensor&);
  const auto judged = [](Kernel in_place, Out out) {
    Planted inplace_form("f_(Tensor(a!) x) -> Tensor(a!)");
    Planted out_form("f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)");
    inplace_form.cpu(in_place);
    out_form.cpu(out);
    return Planted("f(Tensor x) -> Tensor").cpu(twice).check("layout", values({3}));
  };
  const Kernel doubles = [](const Tensor& x) { return x.mul_(2); };
  const Out copies = [](const Tensor& x, const Tensor& out) { return out.copy_(x * 2); };
  EXPECT_THAT(judged(doubles, copies), Passes());
  EXPECT_THAT(judged([](const Tensor& x) { return x.add_(2); }, copies), Breaks("form_mismatch"));
  EXPECT_THAT(judged(doubles, [](const Tensor& x, const Tensor& out) { return out.add_(x * 2); }),
              Breaks("form_mismatch"));
}

}  // namespace
}  // namespace cct::test
