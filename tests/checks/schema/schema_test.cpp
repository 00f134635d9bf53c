#include <random>

#include "checks/operators.h"

namespace cct::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Tensor zero_through_pointer(const Tensor& x) {
  x.data_ptr<float>()[0] = 0;
  return x.clone();
}

TEST(Schema, AWriteIsJudgedByItsBytes) {
  EXPECT_THAT(
      Planted("f(Tensor x) -> Tensor").cpu(zero_through_pointer).check("schema", values({3})),
      Breaks("undeclared_write"));
  EXPECT_THAT(
      Planted("f(Tensor(a!) x) -> Tensor").cpu(zero_through_pointer).check("schema", values({3})),
      Passes());
  const auto only_bumps = [](const Tensor& x) { return x.mul_(1).clone(); };
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(only_bumps).check("schema", values({3})),
              Passes());
}

TEST(Schema, AWriteIsTracedToItsCall) {
  const auto kernel = [](const Tensor& x, const Tensor& y) {
    y.add_(1);
    return x * y;
  };
  const Result result = Planted("binary(Tensor x, Tensor y) -> Tensor")
                            .cpu(kernel)
                            .check("schema", values({3}), values({3}));
  ASSERT_THAT(result, AllOf(Breaks("undeclared_write"), PointsAt("y.add_(1)")));
  EXPECT_EQ(result.findings[0].at, "y");
}

TEST(Schema, ChangingAnArgumentsSizesIsAWrite) {
  const auto kernel = [](const Tensor& x) { return x.t_().clone(); };
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(kernel).check("schema", at::ones({2, 2})),
              Breaks("undeclared_write"));
}

TEST(Schema, AnAliasOfAWrittenArgumentMayChange) {
  const Tensor x = values({3});
  EXPECT_THAT(check(only("schema"), "aten::add_.Tensor", x, x), Passes());
}

TEST(Schema, AnOutputMustNotAliasAnInputUndeclared) {
  const auto as_is = [](const Tensor& x) { return x.contiguous(); };
  const auto borrowed = [](const Tensor& x) {
    return at::from_blob(x.data_ptr(), x.sizes(), x.options());
  };
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(as_is).check("schema", values({3})),
              Breaks("undeclared_alias"));
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(borrowed).check("schema", values({3})),
              Breaks("undeclared_alias"));
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(twice).check("schema", values({3})), Passes());
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor")
                  .on(DispatchKey::CompositeImplicitAutograd, as_is)
                  .check("schema", values({3})),
              Passes());
}

TEST(Schema, MemoryThatIsCopiedOnAWriteIsNotShared) {
  const auto lazy = [](const Tensor& x) { return at::_lazy_clone(x); };
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(lazy).check("schema", values({3})), Passes());
}

TEST(Schema, OutputsMustNotAliasEachOther) {
  const auto halves = [](const Tensor& x) { return twice(x).chunk(2); };
  const auto copies = [](const Tensor& x) { return at::split_copy(x, 2); };
  EXPECT_THAT(Planted("pieces(Tensor x) -> Tensor[]").cpu(halves).check("schema", values({4})),
              Breaks("undeclared_alias"));
  EXPECT_THAT(Planted("pieces(Tensor x) -> Tensor[]").cpu(copies).check("schema", values({4})),
              Passes());
}

TEST(Schema, ADeclaredAliasMustBeOne) {
  const auto view = [](const Tensor& x) { return x.t(); };
  const auto in_place = [](const Tensor& x) { return x.mul_(2); };
  for (const char* schema : {"f(Tensor(a) x) -> Tensor(a)", "f(Tensor(a!) x) -> Tensor(a!)"}) {
    EXPECT_THAT(Planted(schema).cpu(twice).check("schema", values({2, 2})),
                Breaks("missing_alias"));
  }
  EXPECT_THAT(Planted("f(Tensor(a) x) -> Tensor(a)").cpu(view).check("schema", values({2, 2})),
              Passes());
  EXPECT_THAT(
      Planted("f(Tensor(a!) x) -> Tensor(a!)").cpu(in_place).check("schema", values({2, 2})),
      Passes());
}

TEST(Schema, ADeclaredViewMustBeOneForEveryLayout) {
  const auto may_copy = [](const Tensor& x) { return x.reshape(-1); };
  const Result result =
      Planted("f(Tensor(a) x) -> Tensor(a)").cpu(may_copy).check("schema", values({2, 3}));
  ASSERT_THAT(result, Breaks("missing_alias"));
  EXPECT_THAT(to_string(result), HasSubstr("x has sizes [2, 3], strides [1, 2]"));
}

TEST(Schema, AViewMustReplay) {
  const auto largest = [](const Tensor& x) { return x.select(0, x.argmax().item<int64_t>()); };
  const auto untracked = [](const Tensor& x) {
    const at::AutoDispatchBelowADInplaceOrView below;
    return x.select(0, 1);
  };
  const auto second = [](const Tensor& x) { return x.select(0, 1); };
  const Tensor x = at::tensor({1.0, 2.0, 5.0, 0.5});
  const char* schema = "f(Tensor(a) x) -> Tensor(a)";
  EXPECT_THAT(Planted(schema).cpu(largest).check("schema", x), Breaks("view_replay"));
  const Tensor ascending = at::tensor({1.0, 2.0, 3.0});
  EXPECT_THAT(Planted(schema).cpu(largest).check("schema", ascending), Breaks("view_replay"));
  const auto widest = [](const Tensor& x) { return x.select(0, x.abs().argmax().item<int64_t>()); };
  EXPECT_THAT(Planted(schema).cpu(widest).check("schema", x), Breaks("view_replay"));
  EXPECT_THAT(Planted(schema).cpu(untracked).check("schema", x), Breaks("view_replay"));
  EXPECT_THAT(Planted(schema).cpu(second).check("schema", x), Passes());
}

TEST(Schema, PointwiseMustBeTrue) {
  const auto judged = [](Tensor (*kernel)(const Tensor&)) {
    return Planted("f(Tensor x) -> Tensor", {at::Tag::pointwise})
        .cpu(kernel)
        .check("schema", values({2, 3}));
  };
  EXPECT_THAT(judged([](const Tensor& x) { return x / x.sum(); }), Breaks("false_tag"));
  EXPECT_THAT(judged([](const Tensor& x) { return x.sum(0); }), Breaks("false_tag"));
  EXPECT_THAT(judged([](const Tensor& x) { return x.sin(); }), Passes());
}

TEST(Schema, AnInplaceViewMustLeaveValuesAlone) {
  const auto judged = [](Tensor (*kernel)(const Tensor&)) {
    return Planted("f(Tensor(a!) x) -> Tensor(a!)", {at::Tag::inplace_view})
        .cpu(kernel)
        .check("schema", values({2, 3}));
  };
  EXPECT_THAT(judged([](const Tensor& x) { return x.t_().neg_(); }), Breaks("false_tag"));
  EXPECT_THAT(judged([](const Tensor& x) { return x.t_(); }), Passes());
}

TEST(Schema, ARandomOperatorMustSaySo) {
  const auto jitter = [](const Tensor& x) { return x + at::rand_like(x); };
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(jitter).check("schema", values({3})),
              Breaks("false_tag"));
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor", {at::Tag::nondeterministic_seeded})
                  .cpu(jitter)
                  .check("schema", values({3})),
              Passes());
}

TEST(Schema, EveryElementOfAResultMustBeWritten) {
  const auto padded = [](bool zeroes) {
    return [zeroes](const Tensor& x) {
      const Tensor out = zeroes ? x.new_zeros({4}) : x.new_empty({4});
      out.narrow(0, 0, 3).copy_(x);
      return out;
    };
  };
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble, at::kLong}) {
    EXPECT_THAT(check(only("schema"), padded(false), values({3}, dtype)),
                AllOf(Breaks("unwritten_memory"), PointsAt("new_empty")));
    EXPECT_THAT(check(only("schema"), padded(true), values({3}, dtype)), Passes());
  }
  const Formula adds_to_junk = [](const Tensor& grad, const Tensor& x) {
    return at::empty_like(x) + grad * 2 * x;
  };
  EXPECT_THAT(check_square(only("schema"), adds_to_junk), Breaks("unwritten_memory"));
}

TEST(Schema, NoiseIsNotUnwrittenMemory) {
  std::mt19937 coin(1);  // NOLINT(bugprone-random-generator-seed)
  const auto tossed = [&](const Tensor& x) { return x * static_cast<double>(coin() % 2); };
  for (int i = 0; i < 20; ++i) EXPECT_THAT(check(only("schema"), tossed, values({3})), Passes());
}

TEST(Schema, ABackwardMustNotWriteWhatItIsGiven) {
  const Formula into_gradient = [](const Tensor& grad, const Tensor& x) {
    return grad.mul_(2) * x;
  };
  const Formula into_input = [](const Tensor& grad, const Tensor& x) {
    return grad * x.data().mul_(2);
  };
  const Result result = check_square(only("schema"), into_gradient);
  ASSERT_THAT(result, AllOf(Breaks("backward_overwrites"), PointsAt("grad.mul_(2)")));
  EXPECT_EQ(result.findings[0].at, "grad_output");
  EXPECT_THAT(check_square(only("schema"), into_input), Breaks("backward_overwrites"));
  const auto of_temporary = [=](const Tensor& x) { return Square::apply(x + 1, into_input); };
  EXPECT_THAT(check(only("schema"), of_temporary, leaf({3})), Breaks("backward_overwrites"));
  EXPECT_THAT(check_square(only("schema"),
                           [](const Tensor& grad, const Tensor& x) { return (grad * x).mul_(2); }),
              Passes());
}

TEST(Schema, JudgesTheOperatorsThatABackwardCalls) {
  Planted inner("same(Tensor x) -> Tensor");
  inner.cpu([](const Tensor& x) { return x; });
  const Result result = check_square(only("schema"), [](const Tensor& grad, const Tensor& x) {
    return call("planted::same", grad) * 2 * x;
  });
  ASSERT_THAT(result, AllOf(Breaks("undeclared_alias"), PointsAt("planted::same")));
  EXPECT_EQ(result.findings[0].phase, "backward");
}

TEST(Schema, AKernelOfAtenCallsNeedsAnAutogradKernel) {
  const auto kernel = [](const Tensor& x) { return x.sin(); };
  Planted op("f(Tensor x) -> Tensor");
  op.cpu(kernel);
  for (const char* which : {"schema", "backward", "double_backward"}) {
    const Result result = op.check(which, leaf({3}));
    ASSERT_THAT(result, Breaks("no_autograd_kernel")) << which;
    EXPECT_THAT(result.findings[0].fix, HasSubstr("CompositeImplicitAutograd"));
  }
  op.on(DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
  EXPECT_THAT(op.check("schema", leaf({3})), Passes());

  Planted writes("double_(Tensor(a!) x) -> ()");
  writes.cpu([](const Tensor& x) { x.mul_(2); });
  EXPECT_THAT(writes.check("backward", leaf({3})), Breaks("no_autograd_kernel"));
}

}  // namespace
}  // namespace cct::test
