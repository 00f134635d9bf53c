#include "modules/modules.h"

namespace cct::opinfo {

void disturb_state(nn::Module& module) {
  const at::NoGradGuard no_grad;
  for (const Tensors& tensors : {module.parameters(), module.buffers()}) {
    for (const at::Tensor& tensor : tensors) {
      if (!tensor.defined() || !tensor.is_floating_point()) continue;
      if (tensor.eq(tensor.flatten()[0]).all().item<bool>()) tensor.uniform_(0.3, 0.9);
    }
  }
}

Entry add_module(Registry& registry, SubjectPtr subject) {
  return registry.subject(std::move(subject)).real_only();
}

Samples batch(Ints sizes) {
  return [sizes = std::move(sizes)](SampleBuilder& s) { s.add("batch", s.tensor(sizes)); };
}

Samples batch_and_item(Ints sizes) {
  return [sizes = std::move(sizes)](SampleBuilder& s) {
    s.add("batch", s.tensor(sizes));
    s.add("no_batch", s.tensor(at::IntArrayRef(sizes).slice(1)));
  };
}

}  // namespace cct::opinfo
