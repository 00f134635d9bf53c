#include "modules/faults.h"
#include "modules/modules.h"

namespace cct::opinfo {
namespace {

void inputs_of_any_shape(SampleBuilder& s) {
  s.add("matrix", s.tensor({3, 4}, {.low = -7, .high = 7}));
  s.add("scalar", s.tensor({}));
}

template <class Module, class... Args>
Entry activation_module(Registry& registry, const std::string& name, const Args&... args) {
  return module_entry(registry, name, make<Module>(args...)).samples(inputs_of_any_shape);
}

}  // namespace

CCT_REGISTER(nn_activations, registry) {
  activation_module<nn::CELU>(registry, "CELU", nn::CELUOptions().alpha(1.5));
  activation_module<nn::ELU>(registry, "ELU", nn::ELUOptions().alpha(0.7));
  activation_module<nn::GELU>(registry, "GELU");
  activation_module<nn::GELU>(registry, "GELU.tanh", nn::GELUOptions().approximate("tanh"));
  activation_module<nn::Hardshrink>(registry, "Hardshrink", 1.5);
  activation_module<nn::Hardtanh>(registry, "Hardtanh",
                                  nn::HardtanhOptions().min_val(-2).max_val(3));
  activation_module<nn::LeakyReLU>(registry, "LeakyReLU",
                                   nn::LeakyReLUOptions().negative_slope(0.2));
  activation_module<nn::LogSigmoid>(registry, "LogSigmoid");
  activation_module<nn::Mish>(registry, "Mish");
  activation_module<nn::PReLU>(registry, "PReLU");
  activation_module<nn::ReLU>(registry, "ReLU");
  activation_module<nn::ReLU>(registry, "ReLU.inplace", nn::ReLUOptions(/*inplace=*/true));
  activation_module<nn::ReLU6>(registry, "ReLU6");
  activation_module<nn::SELU>(registry, "SELU");
  activation_module<nn::SiLU>(registry, "SiLU");
  activation_module<nn::Sigmoid>(registry, "Sigmoid");
  activation_module<nn::Softplus>(registry, "Softplus", nn::SoftplusOptions().beta(2).threshold(8));
  activation_module<nn::Softshrink>(registry, "Softshrink", 1.5);
  activation_module<nn::Softsign>(registry, "Softsign").expect(lazy_has_no_zero_tensor());
  activation_module<nn::Tanh>(registry, "Tanh");
  activation_module<nn::Tanhshrink>(registry, "Tanhshrink");
  activation_module<nn::Threshold>(registry, "Threshold", 0.5, -3.0);
  activation_module<nn::LogSoftmax>(registry, "LogSoftmax", -1);
  activation_module<nn::Softmax>(registry, "Softmax", -1);
  activation_module<nn::Softmin>(registry, "Softmin", 0);

  module_entry(registry, "GLU", make<nn::GLU>()).samples(batch_and_item({3, 4}));
  module_entry(registry, "PReLU.per_channel", make<nn::PReLU>(nn::PReLUOptions().num_parameters(3)))
      .samples(batch({2, 3, 2}));
  module_entry(registry, "Softmax2d", make<nn::Softmax2d>()).samples(batch_and_item({2, 3, 2, 2}));
  for (const Entry& entry : train_and_eval(registry, "RReLU", make<nn::RReLU>())) {
    entry.samples(inputs_of_any_shape);
  }
}

}  // namespace cct::opinfo
