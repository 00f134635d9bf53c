#include <ATen/ops/log_sigmoid_forward.h>
#include <cct/cct.h>

#include "families/elementwise.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

constexpr const char* kKink = "two pieces meet here";

// Reaches both flat ends of hardsigmoid, hardswish and relu6.
constexpr Domain kWide{.low = -7, .high = 7};

Entry activation(Registry& registry, const std::string& name, const Arguments& extra = {},
                 Domain domain = {}) {
  return unary(registry, name, domain, extra).real_only();
}

// An activation's backward: a gradient, and the activation's input or output in `domain`.
Entry gradient(Registry& registry, const std::string& name, const Arguments& extra = {},
               Domain domain = {}) {
  return same_shape(registry, name, {kAnywhere, domain}, extra).real_only();
}

void add_piecewise_linear(Registry& registry) {
  activation(registry, "aten::relu").samples(at_points({0, 1}, kKink));
  activation(registry, "aten::relu6", {}, kWide).samples(at_points({0, 6}, kKink));
  activation(registry, "aten::leaky_relu", {0.2}).samples(at_points({0, -1}, kKink));
  activation(registry, "aten::threshold", {/*threshold=*/0.5, /*value=*/-1});
  activation(registry, "aten::hardtanh", {-0.5, 1}).samples(at_points({-1, 1}, kKink));
  activation(registry, "aten::hardshrink").samples(at_points({-0.5, 0.5}, kKink));
  activation(registry, "aten::softshrink").samples(at_points({-0.5, 0.5}, kKink));
  activation(registry, "aten::hardsigmoid", {}, kWide).samples(at_points({-3, 3}, kKink));
  activation(registry, "aten::hardswish", {}, kWide).samples(at_points({-3, 3}, kKink));
  broadcasting(registry, "aten::_add_relu.Tensor", {kAnywhere, kAnywhere}).real_only();

  gradient(registry, "aten::leaky_relu_backward", {0.2, /*self_is_result=*/false});
  gradient(registry, "aten::threshold_backward", {0.5});
  gradient(registry, "aten::hardtanh_backward", {-0.5, 1});
  gradient(registry, "aten::hardshrink_backward", {0.5});
  gradient(registry, "aten::softshrink_backward", {0.5});
  gradient(registry, "aten::hardsigmoid_backward", {}, kWide);
  gradient(registry, "aten::hardswish_backward", {}, kWide);
}

void add_exponential_units(Registry& registry) {
  activation(registry, "aten::elu", {/*alpha=*/0.8, /*scale=*/1.2, /*input_scale=*/0.7});
  activation(registry, "aten::celu", {/*alpha=*/0.8});
  activation(registry, "aten::selu");
  registry.op("aten::elu_backward").real_only().samples([](SampleBuilder& s) {
    s.add("from_input", s.tensor({2, 3}), 0.8, 1.2, 0.7, /*is_result=*/false, s.tensor({2, 3}));
    s.add("from_result", s.tensor({2, 3}), 0.8, 1.2, 0.7, /*is_result=*/true, s.tensor({2, 3}));
  });
}

void add_smooth(Registry& registry) {
  unary(registry, "aten::sigmoid");
  activation(registry, "aten::silu");
  activation(registry, "aten::mish");
  activation(registry, "aten::log_sigmoid").expect(plain_out_temporary());
  activation(registry, "aten::log_sigmoid_forward");
  activation(registry, "aten::softplus").samples([](SampleBuilder& s) {
    s.add("past_threshold", s.values({3}, {-1, 0.2, 1.5}), /*beta=*/2, /*threshold=*/1);
  });
  activation(registry, "aten::gelu").samples([](SampleBuilder& s) {
    s.add("tanh", s.tensor({4}), kw("approximate", "tanh"));
  });
  alias(registry, "aten::special_expit", "aten::sigmoid");

  same_shape(registry, "aten::sigmoid_backward", {kAnywhere, kProbability});
  same_shape(registry, "aten::tanh_backward", {kAnywhere, kProbability});
  gradient(registry, "aten::silu_backward");
  gradient(registry, "aten::mish_backward");
  gradient(registry, "aten::softplus_backward", {/*beta=*/2, /*threshold=*/1});
  gradient(registry, "aten::infinitely_differentiable_gelu_backward")
      .expect({.rule = "inplace_into_plain",
               .reason = "it ends with mul_(grad) on a tensor made from self alone",
               .at = "aten::mul_.Tensor"})
      .expect(tangent_written_in_place());
  gradient(registry, "aten::gelu_backward").samples([](SampleBuilder& s) {
    s.add("tanh", s.tensor({4}), s.tensor({4}), kw("approximate", "tanh"));
  });
  registry.op("aten::log_sigmoid_backward")
      .real_only()
      .nonsmooth("the buffer is a function of self, and finite differences hold it fixed")
      .samples([](SampleBuilder& s) {
        const at::Tensor self = s.tensor({2, 3});
        const auto [output, buffer] = at::log_sigmoid_forward(self.detach());
        s.add("matrix", s.tensor({2, 3}), self, buffer);
      });
}

void add_gated(Registry& registry) {
  registry.op("aten::glu").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 4}));
    s.add("columns", s.tensor({2, 3}), 0);
  });
  registry.op("aten::glu_backward").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 2}), s.tensor({2, 4}), -1);
    s.add("columns", s.tensor({1, 3}), s.tensor({2, 3}), 0);
  });
}

void add_learned_slopes(Registry& registry) {
  registry.op("aten::prelu").real_only().samples([](SampleBuilder& s) {
    s.add("per_channel", s.tensor({2, 3, 2}), s.tensor({3}));
    s.add("shared", s.tensor({4}), s.tensor({1}));
    s.add("scalar", s.tensor({}), s.tensor({}));
  });
  registry.op("aten::_prelu_kernel").real_only().samples([](SampleBuilder& s) {
    s.add("per_channel", s.tensor({2, 3}), s.tensor({1, 3}));
  });
  registry.op("aten::_prelu_kernel_backward").real_only().samples([](SampleBuilder& s) {
    s.add("per_channel", s.tensor({2, 3}), s.tensor({2, 3}), s.tensor({1, 3}));
  });
}

void add_random_slopes(Registry& registry) {
  activation(registry, "aten::rrelu").samples([](SampleBuilder& s) {
    s.add("training", s.tensor({2, 3}), 0.1, 0.4, true);
  });
  const auto with_noise = [](SampleBuilder& s) {
    s.add("training", s.values({2, 3}, {-1, 2, -0.5, -1.5, 1, -2}), s.constant({2, 3}), 0.1, 0.4,
          true);
    s.add("evaluation", s.tensor({2, 3}), s.constant({2, 3}), 0.1, 0.4, false);
  };
  registry.op("aten::rrelu_with_noise")
      .real_only()
      .samples(with_noise)
      .expect({.rule = "gradient_mismatch",
               .reason = "_rrelu_with_noise_train writes the noise as if it were contiguous",
               .checks = "gradcheck",
               .samples = "training+strided",
               .until = "2.15"});
  registry.op("aten::rrelu_with_noise_functional")
      .real_only()
      .samples(with_noise)
      .expect(wrong_gradient(
          "training", "its formula reads the noise that it was given, not the noise that it drew"));
  registry.op("aten::rrelu_with_noise_backward").real_only().samples([](SampleBuilder& s) {
    for (const bool training : {true, false}) {
      s.add(training ? "training" : "evaluation", s.tensor({4}), s.tensor({4}),
            s.constant({4}, kProbability), 0.1, 0.4, training, /*self_is_result=*/false);
    }
  });
}

}  // namespace

CCT_REGISTER(activations, registry) {
  add_piecewise_linear(registry);
  add_exponential_units(registry);
  add_smooth(registry);
  add_gated(registry);
  add_learned_slopes(registry);
  add_random_slopes(registry);
}

}  // namespace cct::opinfo
