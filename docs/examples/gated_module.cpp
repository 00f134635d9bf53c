#include <cct/cct.h>
#include <cct/module.h>
#include <torch/nn/module.h>
#include <torch/nn/modules/linear.h>

namespace demo {
namespace {

struct Gated : torch::nn::Module {
  torch::nn::Linear linear = register_module("linear", torch::nn::Linear(3, 2));
  at::Tensor gain = register_parameter("gain", at::rand({2}));

  at::Tensor forward(const at::Tensor& x) { return gain * at::tanh(linear(x)); }
};

}  // namespace
}  // namespace demo

CCT_REGISTER(demo, registry) {
  cct::register_members<demo::Gated>(&demo::Gated::gain);

  const auto make = [] { return std::make_shared<demo::Gated>(); };
  registry.subject(cct::module_subject("demo.Gated", make, {"x"}))
      .samples([](cct::SampleBuilder& s) { s.add("batch", s.tensor({4, 3})); })
      .real_only();
}
