// Each rule has a fault that it must catch, and a mended twin that it must pass.
#include <torch/library.h>

#include <thread>

#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Binary = Tensor (*)(const Tensor& a, const Tensor& b);

struct Planted {
  const char* name;
  const char* rule;
  Binary faulty;
  Binary mended;
  bool strict = false;
};

Tensor sum(const Tensor& a, const Tensor& b) { return a + b; }

// The parameters of every lambda below.
#define AB const Tensor &a, const Tensor &b

std::vector<Planted> planted_faults() {
  return {
      {"InplaceIntoPlainInput", "inplace_into_plain", [](AB) { return a.clone().add_(b); }, sum},
      {"InplaceIntoFactory", "inplace_into_plain",
       [](AB) { return at::zeros({3}, a.options()).copy_(a + b); },
       [](AB) { return (a + b).new_zeros({3}).copy_(a + b); }},
      {"InplaceThroughView", "inplace_into_plain",
       [](AB) { return at::zeros({2, 3}, a.options())[1].add_(a + b); },
       [](AB) { return (a + b).new_zeros({2, 3})[1].add_(a + b); }},
      {"InplaceByOptionalIndex", "inplace_into_plain",
       [](AB) { return a.clone().index_put_({b > 1}, a.new_zeros({})); },
       [](AB) { return a.index_put({b > 1}, a.new_zeros({})); }},
      {"ForeachAcrossIndices", "inplace_into_plain",
       [](AB) {
         const Tensors both = {a.clone(), b.clone()};
         at::_foreach_add_(both, {b, a});
         return both[0] + both[1];
       },
       [](AB) {
         const Tensors both = {a.clone(), b.clone()};
         at::_foreach_add_(both, {a, b});
         return both[0] + both[1];
       }},
      {"OutIntoPlain", "out_into_plain",
       [](AB) {
         Tensor out = at::empty_like(a);
         return at::add_out(out, a, b).clone();
       },
       sum},
      {"Item", "item", [](AB) { return a * b[0].item<float>(); }, [](AB) { return a * b[0]; }},
      {"SwallowedItem", "item",
       [](AB) {
         try {
           return a * b[0].item<float>();
         } catch (const std::exception&) {
           return a * b[0];
         }
       },
       [](AB) { return at::isTensorSubclassLike(b) ? a * b[0] : a * b[0].item<float>(); }},
      {"ItemOnAnotherThread", "item",
       [](AB) {
         float first = 0;
         std::thread([&] { first = b[0].item<float>(); }).join();
         return a * first;
       },
       [](AB) {
         Tensor first;
         std::thread([&] { first = b[0]; }).join();
         return a * first;
       }},
      {"TypedPointer", "data_ptr", [](AB) { return a * *b.data_ptr<float>(); }, sum},
      {"UntypedConstPointer", "data_ptr",
       [](AB) { return a * *static_cast<const float*>(b.const_data_ptr()); },
       [](AB) { return b.slice(0, 0, 0).const_data_ptr() == nullptr ? a + b : a; }},
      {"Accessor", "data_ptr", [](AB) { return a * b.accessor<float, 1>()[0]; }, sum},
      {"ThroughStorage", "data_ptr",
       [](AB) { return a * *static_cast<const float*>(b.storage().data()); },
       [](AB) { return b.view({1, 3}).is_alias_of(b) && !a.is_alias_of(b) ? a + b : a; }},
      {"SwallowedPointer", "data_ptr",
       [](AB) {
         try {
           return a * *b.data_ptr<float>();
         } catch (const std::exception&) {
           return a * b[0];
         }
       },
       sum},
      {"Resize", "resize", [](AB) { return (a + b).resize_({2}); },
       [](AB) { return (a + b).narrow(0, 0, 2); }},
      {"ResizeAs", "resize", [](AB) { return (a + b).resize_as_(a[0]); }, sum},
      {"OutThatResizes", "resize",
       [](AB) {
         Tensor out = (a + b).new_empty({0});
         return at::add_out(out, a, b).clone();
       },
       [](AB) {
         Tensor out = (a + b).new_empty({3});
         return at::add_out(out, a, b).clone();
       }},
      {"Set", "set_storage", [](AB) { return a.new_empty({0}).set_(a + b); }, sum},
      {"SetDataIntoPlain", "set_storage",
       [](AB) {
         const Tensor holder = a.clone();
         holder.set_data(b);
         return holder * 2;
       },
       [](AB) {
         const Tensor holder = a + b;
         holder.set_data(b);
         return holder * 2;
       }},
      {"SizesAfterTheLastCall", "metadata",
       [](AB) {
         Tensor y = a + b;
         y.unsafeGetTensorImpl()->set_sizes_contiguous({1, 3});
         return y;
       },
       [](AB) { return (a + b).unsqueeze_(0).t_(); }},
      {"Offset", "metadata",
       [](AB) {
         const Tensor y = (a + b).slice(0, 0, 2);
         y.unsafeGetTensorImpl()->set_storage_offset(1);
         return y * 2;
       },
       [](AB) { return (a + b).as_strided_({2}, {1}, 1) * 2; }},
      {"NegativeBit", "metadata",
       [](AB) {
         const Tensor y = a + b;
         y._set_neg(true);
         return y * 2;
       },
       [](AB) { return at::imag(at::complex(a, b).conj()) * 2; }},
      {"OtherValue", "value_mismatch",
       [](AB) { return at::isTensorSubclassLike(b) ? a + b * 1.001 : a + b; },
       [](AB) { return at::isTensorSubclassLike(b) ? b + a : a + b; }},
      {"OtherDtype", "value_mismatch",
       [](AB) { return at::isTensorSubclassLike(b) ? (a + b).to(at::kDouble) : a + b; }, sum},
      {"Overflow", "value_mismatch",
       [](AB) { return at::isTensorSubclassLike(b) ? (a * 200 + b).exp().log() : a * 200 + b; },
       sum},
      {"Cancellation", "value_mismatch",
       [](AB) { return at::isTensorSubclassLike(b) ? (a + 1e5) + b - 1e5 : a + b; },
       // Both paths lose as many digits, each in its own way.
       [](AB) {
         const Tensor many = at::outer(a, b).flatten();
         return at::isTensorSubclassLike(b) ? (many + 1e4) - 1e4 : (many - 2e4) + 2e4;
       }},
      {"WritesAnArgument", "value_mismatch",
       [](AB) { return at::isTensorSubclassLike(a) ? a.mul_(2) + b : a * 2 + b; }, sum},
      {"Throws", "throws_when_wrapped",
       [](AB) {
         TORCH_CHECK(!at::isTensorSubclassLike(b), "plain tensors only");
         return a + b;
       },
       sum},
      {"ComparesKeys", "throws_when_wrapped",
       [](AB) {
         TORCH_CHECK(a.key_set() == b.key_set());
         return a + b;
       },
       sum},
      {"PlainFactory", "plain_factory", [](AB) { return a + b + at::ones({3}, a.device()); },
       [](AB) { return a + b + a.new_ones({3}) + at::ones({}); }, true},
      {"Equal", "value_escape", [](AB) { return at::equal(a, b) ? a : a + b; },
       [](AB) { return at::where((a == b).all(), a, a + b); }, true},
      {"ScalarTensorTrue", "value_escape",
       [](AB) { return at::is_scalar_tensor_true((a > 0).all()) ? a + b : a; }, sum, true},
  };
}

#undef AB

class Rules : public testing::TestWithParam<Planted> {
 protected:
  static Result run(Binary function, bool strict) {
    return check(Options{.checks = {"operator"}, .strict = strict}, function, values({3}),
                 values({3}));
  }
};

TEST_P(Rules, CatchTheFault) {
  const Result result = run(GetParam().faulty, GetParam().strict);
  ASSERT_THAT(result, Breaks(GetParam().rule));
  EXPECT_NE(result.findings[0].fix, "");
}

TEST_P(Rules, PassItsTwin) { EXPECT_THAT(run(GetParam().mended, GetParam().strict), Passes()); }

INSTANTIATE_TEST_SUITE_P(Planted, Rules, testing::ValuesIn(planted_faults()),
                         [](const auto& each) { return each.param.name; });

TEST(StrictRules, AreOffByDefault) {
  for (const Planted& planted : planted_faults()) {
    if (!planted.strict) continue;
    EXPECT_THAT(check(only("operator"), planted.faulty, values({3}), values({3})), Passes());
  }
}

TEST(StrictRules, CatchAnOutputThatDependsOnAnInputAndIsPlain) {
  const Options strict{.checks = {"operator"}, .strict = true};
  const auto sign = [](const Tensor& x) { return at::full({2}, x.equal(x.abs()) ? 1.0 : -1.0); };
  EXPECT_THAT(check(strict, sign, values({3})).findings,
              ElementsAre(testing::Field(&Finding::rule, "value_escape"),
                          testing::Field(&Finding::rule, "plain_output")));
  EXPECT_THAT(
      check(strict, [](const Tensor& x) { return at::ones(x.sizes()); }, values({3})), Passes());
}

TEST(Mode, CatchesAResizedFactoryResult) {
  const auto grown = [](const Tensor& x) {
    return x * at::empty({0}, x.options()).resize_({3}).fill_(2);
  };
  const Result result = check(only("operator"), grown, values({3}));
  ASSERT_THAT(result, Breaks("resize"));
  EXPECT_TRUE(result.findings[0].only_under_mode);
  EXPECT_THAT(result.findings[0].examples, ElementsAre("mode"));
}

TEST(Rules, GoOnPastAFaultToFindTheNext) {
  const auto two_faults = [](const Tensor& x) {
    const auto scale = x[0].item<float>();
    return at::zeros({3}, x.options()).add_(x * scale);
  };
  EXPECT_THAT(check(only("operator"), two_faults, values({3})).findings,
              ElementsAre(testing::Field(&Finding::rule, "item"),
                          testing::Field(&Finding::rule, "inplace_into_plain")));
}

TEST(LateOperators, AreInterceptedAndDiagnosedWithoutAnAutogradKernel) {
  ASSERT_THAT(check("aten::sin", leaf({2})), Passes());
  torch::Library library(torch::Library::FRAGMENT, "rules_test", std::nullopt, __FILE__, __LINE__);
  library.def("raw(Tensor x) -> Tensor");
  library.impl("raw", c10::DispatchKey::CPU, [](const Tensor& x) {
    return at::full({1}, *x.const_data_ptr<float>(), x.options());
  });
  EXPECT_THAT(check(only("operator"), "rules_test::raw", leaf({2})), Passes());
  EXPECT_THAT(check(only("backward"), "rules_test::raw", leaf({2})), Breaks("no_autograd_kernel"));

  library.impl("raw", c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough());
  EXPECT_EQ(check(only("backward"), "rules_test::raw", leaf({2})).verdict, Verdict::NotApplicable);
}

struct CallsRawKernel : torch::autograd::Function<CallsRawKernel> {
  static Tensor forward(AutogradContext* /*ctx*/, const Tensor& x) {
    return x * *x.const_data_ptr<float>();
  }
  static variable_list backward(AutogradContext* /*ctx*/, variable_list grads) { return grads; }
};

TEST(Diagnosis, NamesAFunctionThatCallsARawKernel) {
  const Result result =
      check(only("operator"), [](const Tensor& x) { return CallsRawKernel::apply(x); }, leaf({2}));
  ASSERT_THAT(result, Breaks("data_ptr"));
  EXPECT_THAT(result.findings[0].fix, HasSubstr("calls a raw kernel directly")) << result;
}

}  // namespace
}  // namespace cct::test
