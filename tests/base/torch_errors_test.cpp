// LibTorch raises each error here, so a test fails when a release rewords one.
#include "base/torch_errors.h"

#include <ATen/ATen.h>
#include <absl/cleanup/cleanup.h>
#include <gmock/gmock.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/ir/alias_analysis.h>
#include <torch/jit.h>

#include <set>

#include "base/text.h"
#include "checks/operators.h"
#include "exec/vmap.h"

namespace cct {
namespace {

using Kind = TorchError;
using Provocation = std::function<void()>;

std::string message_from(const Provocation& provoke) try {
  provoke();
  return "nothing was thrown";
} catch (const std::exception& error) {
  return message_of(error);
}

at::Tensor leaf(at::IntArrayRef sizes = {2, 2}) { return at::ones(sizes).requires_grad_(); }

at::Tensor inference_tensor() {
  const c10::InferenceMode inference;
  return at::ones({2});
}

void trace(const std::function<at::Tensor(const at::Tensor&)>& function) {
  const auto call = [&](Stack inputs) { return Stack{function(inputs[0].toTensor())}; };
  torch::jit::tracer::trace({at::ones({2})}, call, [](const at::Tensor&) { return ""; });
}

void with_tangent(const std::function<void(const at::Tensor&)>& function) {
  const uint64_t level = torch::autograd::forward_ad::enter_dual_level();
  const absl::Cleanup leave = [&] { torch::autograd::forward_ad::exit_dual_level(level); };
  function(at::_make_dual(at::ones({2}), at::ones({2}), static_cast<int64_t>(level)));
}

void under_vmap(const std::function<void(const at::Tensor&)>& function) {
  const at::Tensor whole = at::eye(2).tril().cumsum(0);
  const VmapLevel level;
  function(level.batch(whole, 0));
}

void overwrite_saved() {
  const at::Tensor y = leaf().exp();
  y.add_(1).sum().backward();
}

struct Doubled : torch::autograd::Function<Doubled> {
  static at::Tensor forward(torch::autograd::AutogradContext* /*ctx*/, const at::Tensor& x) {
    return x * 2;
  }
  static Tensors backward(torch::autograd::AutogradContext* /*ctx*/, const Tensors& grads) {
    return {grads[0] * 2};
  }
};

std::vector<std::pair<Kind, Provocation>> provocations() {
  const at::Tensor meta = at::empty({2}, at::kMeta);
  return {
      {Kind::NoKernel, [] { at::_coalesce(at::ones({2})); }},
      {Kind::NoKernelForDtype, [] { at::softmax(at::ones({2}, at::kLong), 0); }},
      {Kind::MixedDtypes, [] { at::ones({2, 2}).mm(at::ones({2, 2}, at::kDouble)); }},
      {Kind::InternalAssert, [] { TORCH_INTERNAL_ASSERT(false); }},
      {Kind::DivisionByZero, [] { at::ones({2}, at::kLong).remainder(0); }},
      {Kind::UnresolvedLazyBit,
       [] {
         test::Planted op("writes_and_returns(Tensor(a!) x) -> Tensor");
         op.cpu([](at::Tensor& x) { return x.clone(); });
         test::call("planted::writes_and_returns", at::ones({2})._neg_view());
       }},
      {Kind::WritesLeaf, [] { leaf().add_(1); }},
      {Kind::OverwroteSavedTensor, overwrite_saved},
      {Kind::WriteBreaksBackward, overwrite_saved},
      {Kind::WriteBreaksBackward, [] { (leaf() * 2).unbind()[0].add_(1); }},
      {Kind::NoSuchDerivative, [] { at::igamma(leaf(), at::ones({2, 2})).sum().backward(); }},
      {Kind::NoSuchDerivative, [] { with_tangent([](auto& x) { at::igamma(x, x); }); }},
      {Kind::RefusesTangent,
       [] {
         test::Planted op("has_no_derivative(Tensor x) -> Tensor");
         op.cpu(test::twice)
             .on(c10::DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
         with_tangent([](auto& x) { test::call("planted::has_no_derivative", x); });
       }},
      {Kind::NothingRequiresGrad, [] { at::ones({}).backward(); }},
      {Kind::InferenceTensor, [] { leaf() * inference_tensor(); }},
      {Kind::InferenceTensor, [] { inference_tensor().add_(1); }},
      {Kind::NoVersionCounter, [] { inference_tensor()._version(); }},
      {Kind::SetsVersionCounter,
       [] { inference_tensor().unsafeGetTensorImpl()->set_version_counter(1); }},
      {Kind::SingularMatrix, [] { at::linalg_solve(at::ones({2, 2}), at::ones({2})); }},
      {Kind::IllDefinedDerivative,
       [] {
         const at::Tensor x = at::tensor({1.0, 2.0, 4.0, 3.0}).view({2, 2}).requires_grad_();
         at::imag(std::get<1>(at::linalg_eig(x))).sum().backward();
       }},
      {Kind::MetaHasNoValues, [=] { meta.sum().item(); }},
      {Kind::MetaHasNoValues, [=] { meta.cpu(); }},
      {Kind::WrongDeviceType, [=] { at::empty({2}, meta.options().layout(at::kMkldnn)); }},
      {Kind::GapOfTransform, [] { under_vmap([](auto& x) { at::bernoulli(x); }); }},
      {Kind::GapOfTransform, [] { under_vmap([](auto& x) { Doubled::apply(x); }); }},
      {Kind::BeyondVmap, [] { under_vmap([](auto& x) { at::nonzero(x); }); }},
      {Kind::BeyondFunctionalization, [] { under_vmap([](auto& x) { Doubled::apply(x); }); }},
      {Kind::UntracedOutput, [outside = at::ones({2})] { trace([&](auto&) { return outside; }); }},
      {Kind::TracedConstantRequiresGrad,
       [outside = leaf({2})] { trace([&](auto& x) { return x * outside; }); }},
  };
}

TEST(TorchErrors, AreWordedAsCctExpects) {
  std::set<Kind> tried = {Kind::FakeHasNoValues,  Kind::NoFakeKernel,
                          Kind::RefusesHooks,     Kind::NoBackwardMethod,
                          Kind::NumberIsNoTensor, Kind::ReturnsAlias};  // Those are Python's.
  for (const auto& [kind, provoke] : provocations()) {
    const std::string message = message_from(provoke);
    EXPECT_TRUE(says(message, kind)) << "kind " << static_cast<int>(kind) << ": " << message;
    tried.insert(kind);
  }
  EXPECT_EQ(tried.size(), kTorchErrorCount);
}

TEST(TorchErrors, AnOrdinaryOneIsOfNoKind) {
  EXPECT_THAT(kinds_of_error(message_from([] { at::ones({2}) + at::ones({3}); })),
              testing::IsEmpty());
}

TEST(TorchErrors, AMissingKernelNamesItsOperatorAndIsNoMissingDerivative) {
  const std::string message = message_from([] { at::_coalesce(at::ones({2})); });
  EXPECT_TRUE(says_no_kernel_of(message, "aten::_coalesce"));
  EXPECT_FALSE(says_no_kernel_of(message, "aten::_coal"));
  EXPECT_FALSE(says(message, Kind::NoSuchDerivative));
}

TEST(TorchErrors, LibTorchsOwnAreKnownByTheirBacktrace) {
  const auto is_libtorchs = [](const Provocation& provoke) {
    try {
      provoke();
    } catch (const c10::Error& error) {
      EXPECT_THAT(without_backtrace(error.what()), testing::Not(testing::HasSubstr("\n")));
      return is_raised_by_libtorch(error.backtrace()->get());
    }
    return false;
  };
  EXPECT_TRUE(is_libtorchs([] { leaf().add_(1); }));
  EXPECT_FALSE(is_libtorchs([] { TORCH_CHECK(false, "a user's"); }));
}

TEST(TorchErrors, TheInterpretersTracebackEndsInTheCause) {
  const auto unit = torch::jit::compile("def f(x, y):\n  return x + y\n");
  const auto run = [&] { unit->run_method("f", at::ones({2}), at::ones({3})); };
  EXPECT_THAT(run,
              testing::Throws<std::exception>(testing::ResultOf(
                  [](auto& error) { return std::string(without_script_traceback(error.what())); },
                  testing::StartsWith("The size of tensor a"))));
}

TEST(TorchErrors, TheTracerNamesTheOperatorThatItLacks) {
  const std::string message = message_from([] {
    const auto graph = std::make_shared<torch::jit::Graph>();
    graph->insertNode(graph->create(c10::aten::add, {}));
    const torch::jit::AliasDb aliases(graph);
  });
  EXPECT_EQ(operator_unknown_to_tracer(message), "aten::add") << message;
}

}  // namespace
}  // namespace cct
