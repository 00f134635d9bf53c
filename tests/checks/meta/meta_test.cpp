#include <ATen/MemoryOverlap.h>

#include "checks/operators.h"

namespace cct::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Kernel = Tensor (*)(const Tensor&);

constexpr const char* kUnary = "f(Tensor x) -> Tensor";

Tensor contiguous_like(const Tensor& x) { return at::empty_symint(x.sym_sizes(), x.options()); }

Result with_meta(Kernel meta, Kernel cpu = twice) {
  return Planted(kUnary).cpu(cpu).meta(meta).check("meta", values({3, 4}));
}

TEST(Meta, AKernelMustExist) {
  EXPECT_THAT(Planted(kUnary).cpu(twice).check("meta", values({3})), Breaks("meta_missing"));
  EXPECT_THAT(with_meta(contiguous_like), Passes());
}

TEST(Meta, SomeOperatorsNeedNone) {
  EXPECT_THAT(
      Planted(kUnary, {at::Tag::dynamic_output_shape}).cpu(twice).check("meta", values({3})),
      DoesNotApply("tagged"));
  const auto fills = [](const Tensor& x) { x.fill_(1); };
  EXPECT_THAT(Planted("fill(Tensor(a!) x) -> ()").cpu(fills).check("meta", values({3})),
              DoesNotApply("returns nothing"));
  EXPECT_THAT(check(only("meta"), "aten::_pdist_forward", values({3, 2})),
              DoesNotApply("LibTorch has no Meta kernel"));
  EXPECT_THAT(check(
                  only("meta"), [](const Tensor& x) { return x * 2; }, values({3})),
              DoesNotApply("calls no custom operator"));
}

TEST(Meta, AFakeKernelInPythonIsLeftToPython) {
  torch::Library library(torch::Library::FRAGMENT, "planted", std::nullopt, __FILE__, __LINE__);
  library.set_python_module("my_ops.fake");
  library.def(kUnary);
  library.impl("f", torch::dispatch(DispatchKey::CPU, twice));
  EXPECT_THAT(check(only("meta"), "planted::f", values({3})),
              DoesNotApply("python -m cct check --import my_ops.fake"));
}

TEST(Meta, SizesAndDtypeAndDeviceMustAgree) {
  EXPECT_THAT(with_meta([](const Tensor& x) { return x.new_empty_symint({x.sym_numel()}); }),
              AllOf(Breaks("meta_mismatch"), PointsAt("new_empty_symint")));
  EXPECT_THAT(with_meta([](const Tensor& x) { return contiguous_like(x).to(at::kDouble); }),
              Breaks("meta_mismatch"));
  EXPECT_THAT(with_meta([](const Tensor& x) { return at::empty_symint(x.sym_sizes()); }),
              Breaks("meta_mismatch"));
}

TEST(Meta, DoublePrecisionIsTriedToo) {
  EXPECT_THAT(with_meta([](const Tensor& x) { return contiguous_like(x).to(at::kFloat); }),
              Breaks("meta_mismatch"));
}

TEST(Meta, StridesMustAgreeForEveryLayoutOfTheInput) {
  const Kernel keeps_strides = [](const Tensor& x) { return at::empty_like(x); };
  const Result result = with_meta(keeps_strides);
  ASSERT_THAT(result, Breaks("meta_mismatch"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("strides [1, 3] on Meta tensors, and [4, 1]"));
  const Kernel pointwise = [](const Tensor& x) { return x * 2; };
  EXPECT_THAT(with_meta(contiguous_like, pointwise), Breaks("meta_mismatch"));
  EXPECT_THAT(with_meta(pointwise, pointwise), Passes());
}

TEST(Meta, TheStrideOfOneElementDoesNotMatter) {
  const auto odd = [](const Tensor& x) {
    return at::empty_strided_symint(x.sym_sizes(), {7, 1}, x.options());
  };
  EXPECT_THAT(Planted(kUnary).cpu(twice).meta(odd).check("meta", values({1, 4})), Passes());
}

TEST(Meta, AliasingMustAgree) {
  EXPECT_THAT(with_meta([](const Tensor& x) { return x.contiguous(); }), Breaks("meta_mismatch"));
}

TEST(Meta, MustAcceptWhatTheRealKernelDoes) {
  const Kernel wants_cpu = [](const Tensor& x) {
    TORCH_CHECK(x.is_cpu(), "x must be on the CPU");
    return contiguous_like(x);
  };
  EXPECT_THAT(with_meta(wants_cpu), Breaks("meta_throws"));
  EXPECT_THAT(with_meta([](const Tensor& x) { return x.new_empty({x.max().item<int64_t>()}); }),
              Breaks("meta_throws"));
  EXPECT_THAT(
      Planted(kUnary).on(DispatchKey::CompositeExplicitAutograd, twice).check("meta", values({3})),
      Breaks("meta_throws"));
}

TEST(Meta, NamesTheLineThatPinsASize) {
  const Kernel by_size = [](const Tensor& x) {
    const int64_t rows = x.size(0);
    return x.new_empty_symint({rows, x.sym_size(1)});
  };
  const Kernel by_guard = [](const Tensor& x) {
    const int64_t columns = (x.sym_size(1) * 2 / 2).guard_int(__FILE__, __LINE__);
    return x.new_empty_symint({x.sym_size(0), columns});
  };
  const Kernel of_a_result = [](const Tensor& x) {
    const Tensor doubled = x * 2;
    return x.new_empty(doubled.sizes());
  };
  EXPECT_THAT(with_meta(by_size), AllOf(Breaks("meta_pins_size"), PointsAt("x.size(0)")));
  EXPECT_THAT(with_meta(by_guard), AllOf(Breaks("meta_pins_size"), PointsAt("guard_int")));
  EXPECT_THAT(with_meta(of_a_result), AllOf(Breaks("meta_pins_size"), PointsAt("doubled.sizes()")));
}

TEST(Meta, GuardsAndAtenCallsPinNothing) {
  const Kernel careful = [](const Tensor& x) {
    TORCH_CHECK(x.sym_size(0) < x.sym_size(1) && x.sym_numel() % 2 == 0 && x.dim() == 2);
    const Tensor square = at::mm(x.t(), x.is_contiguous() ? x : x.contiguous());
    at::assert_no_overlap(square, x);
    return x.new_empty_symint({x.sym_numel() / square.sym_size(0), square.sym_size(1).max(2)});
  };
  EXPECT_THAT(with_meta(careful), Passes());
}

TEST(Meta, ASymIntArgumentIsSymbolic) {
  const auto cpu = [](const Tensor& x, c10::SymInt n) {
    return x.new_zeros_symint({std::move(n)});
  };
  const auto pins = [](const Tensor& x, c10::SymInt n) {
    return x.new_empty({c10::SymInt(std::move(n)).guard_int(__FILE__, __LINE__)});
  };
  const char* schema = "sized(Tensor x, SymInt n) -> Tensor";
  EXPECT_THAT(Planted(schema).cpu(cpu).meta(pins).check("meta", values({3}), 5),
              Breaks("meta_pins_size"));
  EXPECT_THAT(Planted(schema).cpu(cpu).meta(cpu).check("meta", values({3}), 5), Passes());
}

Result with_backward(Formula formula) {
  const auto composite = [formula](const Tensor& x) { return Square::apply(x, formula); };
  return Planted(kUnary)
      .on(DispatchKey::CompositeImplicitAutograd, composite)
      .check("meta", leaf({3, 4}));
}

TEST(Meta, TheBackwardRunsOnSymbolicSizesToo) {
  const Result result = with_backward(
      [](const Tensor& grad, const Tensor& x) { return (grad * 2 * x).reshape(x.sizes()); });
  ASSERT_THAT(result, AllOf(Breaks("meta_pins_size"), PointsAt("x.sizes()")));
  EXPECT_EQ(result.findings[0].phase, "backward");
  EXPECT_THAT(with_backward([](const Tensor& grad, const Tensor& x) {
                return (grad * 2 * x).reshape_symint(x.sym_sizes());
              }),
              Passes());
}

TEST(Meta, GoesOnPastAnOperatorThatLibTorchCannotRunOnMetaTensors) {
  ASSERT_THAT(check(only("meta"), "aten::max", values({3})), DoesNotApply("no Meta kernel"));
  EXPECT_THAT(with_backward([](const Tensor& grad, const Tensor& x) {
                return (grad * x.max()).reshape(x.sizes());
              }),
              AllOf(Breaks("meta_pins_size"), PointsAt("x.sizes()")));
  const Result result =
      with_backward([](const Tensor& grad, const Tensor& x) { return grad * x.max() * x.abs(); });
  EXPECT_THAT(result, Passes());
  EXPECT_EQ(result.reason, "");
}

TEST(Meta, JudgesTheOperatorsThatABackwardCalls) {
  const Formula formula = [](const Tensor& grad, const Tensor& x) {
    return call("planted::twice", grad) * x;
  };
  Planted inner("twice(Tensor x) -> Tensor");
  inner.cpu(twice);
  const Result result = check_square(only("meta"), formula);
  ASSERT_THAT(result, Breaks("meta_missing"));
  EXPECT_EQ(result.findings[0].at, "planted::twice");
  EXPECT_THAT(with_backward(formula), Breaks("meta_missing"));
  inner.meta(contiguous_like);
  EXPECT_THAT(check_square(only("meta"), formula), Passes());
  EXPECT_THAT(with_backward(formula), Passes());
}

TEST(Meta, TheyGetAGradOutputInEachLayout) {
  Planted inner("twice(Tensor x) -> Tensor");
  inner.cpu(twice).meta([](const Tensor& x) { return at::empty_like(x); });
  EXPECT_THAT(with_backward([](const Tensor& grad, const Tensor& x) {
                return call("planted::twice", grad) * x;
              }),
              Breaks("meta_mismatch"));
}

}  // namespace
}  // namespace cct::test
