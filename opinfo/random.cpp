#include <ATen/ops/_sobol_engine_initialize_state.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>
#include <cct/cct.h>

#include "families/elementwise.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

constexpr const char* kNotReparameterized =
    "a draw's derivative by its distribution's parameters is defined as zero";

void add_fills(Registry& registry) {
  unary(registry, "aten::uniform_", kAnywhere, {-1.0, 2.0});
  unary(registry, "aten::normal_", kAnywhere, {1.0, 2.0});
  unary(registry, "aten::cauchy_").real_only();
  unary(registry, "aten::exponential_").real_only();
  unary(registry, "aten::log_normal_").real_only();
  unary(registry, "aten::geometric_", kAnywhere, {0.3}).real_only();
  unary(registry, "aten::random_").real_only();
  unary(registry, "aten::random_.to", kAnywhere, {5}).real_only();
  unary(registry, "aten::random_.from", kAnywhere, {-2, 5}).real_only();
  unary(registry, "aten::bernoulli_.float").real_only();
  same_shape(registry, "aten::bernoulli_.Tensor", {kAnywhere, kProbability}).real_only();
}

void add_draws(Registry& registry) {
  unary(registry, "aten::bernoulli", kProbability).real_only();
  unary(registry, "aten::bernoulli.p", kAnywhere, {0.3}).real_only();
  unary(registry, "aten::poisson", kPositive).real_only();
  unary(registry, "aten::normal.Tensor_float").real_only().nonsmooth(kNotReparameterized);
  number_first(registry, "aten::normal.float_Tensor", 0.5, kPositive)
      .real_only()
      .nonsmooth(kNotReparameterized);
  broadcasting(registry, "aten::normal.Tensor_Tensor", {kAnywhere, kPositive})
      .real_only()
      .nonsmooth(kNotReparameterized)
      .expect(derivative_throws(
          "broadcast", "its tangent is zeros_like(mean_t), which is not broadcast", "forward_ad"));
  unary(registry, "aten::_standard_gamma", kPositive)
      .real_only()
      .nonsmooth("its derivative holds the quantile fixed, and a rejection sampler does not");
  same_shape(registry, "aten::_standard_gamma_grad", {kPositive, kPositive}).real_only();
  registry.op("aten::_sample_dirichlet").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.constant({2, 3}, kPositive));
  });
  registry.op("aten::binomial").real_only().samples([](SampleBuilder& s) {
    s.add("vector", s.values({3}, {1, 4, 9}).detach(), s.constant({3}, kProbability));
  });
  registry.op("aten::multinomial").real_only().samples([](SampleBuilder& s) {
    s.add("distinct", s.tensor({2, 3}, kProbability), 2);
    s.add("replacement", s.tensor({3}, kProbability), 4, true);
  });
}

void add_dropouts(Registry& registry) {
  for (const char* name : {"aten::dropout", "aten::feature_dropout", "aten::alpha_dropout",
                           "aten::feature_alpha_dropout", "aten::native_dropout"}) {
    registry.op(name).real_only().samples([](SampleBuilder& s) {
      s.add("training", s.tensor({2, 3, 2}), 0.4, true);
      s.add("evaluation", s.tensor({2, 3}), 0.4, false);
      s.add("drops_nothing", s.tensor({2, 3}), 0.0, true);
      s.add("drops_everything", s.tensor({2, 3}), 1.0, true);
    });
  }
  registry.op("aten::native_dropout_backward").real_only().samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}), s.mask({2, 3}), /*scale=*/2.0);
  });
}

void add_sobol_engine(Registry& registry) {
  static constexpr int64_t kDimension = 2;
  static constexpr int64_t kBits = 30;
  const auto zeros = [](at::IntArrayRef sizes) { return at::zeros(sizes, at::kLong); };
  const auto state = [=] {
    at::Tensor directions = zeros({kDimension, kBits});
    return at::_sobol_engine_initialize_state_(directions, kDimension);
  };
  const auto entry = [&](const std::string& name) {
    return registry.op("aten::_sobol_engine_" + name)
        .dtypes({at::kLong})
        .expect(raw_kernel_as_composite());
  };

  entry("initialize_state_").samples([=](SampleBuilder& s) {
    s.add("plane", zeros({kDimension, kBits}), kDimension);
  });
  entry("scramble_").samples([=](SampleBuilder& s) {
    s.add("plane", state(), at::ones({kDimension, kBits, kBits}, at::kLong).tril(), kDimension);
  });
  entry("ff_").samples([=](SampleBuilder& s) {
    s.add("plane", zeros({kDimension}), 3, state(), kDimension, /*num_generated=*/0);
  });
  entry("draw").samples([=](SampleBuilder& s) {
    s.add("plane", zeros({kDimension}), 3, state(), kDimension, /*num_generated=*/0, at::kFloat);
  });
}

}  // namespace

CCT_REGISTER(random, registry) {
  add_fills(registry);
  add_draws(registry);
  add_dropouts(registry);
  add_sobol_engine(registry);
}

}  // namespace cct::opinfo
