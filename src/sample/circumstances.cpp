#include "sample/circumstances.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>

#include "base/random.h"
#include "exec/triton.h"
#include "sample/layouts.h"
#include "sample/twists.h"
#include "subject/forwarding.h"
#include "subject/slots.h"

namespace cct {
namespace {

at::Tensor with_gradient_in(const Layout& layout, const at::Tensor& output) {
  if (!is_dense(output) || !output.requires_grad()) return output;
  at::Tensor own = output.view_as(output);
  own.register_hook([&layout](const at::Tensor& gradient) {
    const at::Tensor laid_out = is_dense(gradient) ? layout.of(gradient) : at::Tensor();
    return laid_out.defined() ? laid_out : gradient;
  });
  return own;
}

class CircumstancedInstance final : public ForwardingInstance {
 public:
  CircumstancedInstance(std::unique_ptr<Instance> inner, const Circumstances& circumstances,
                        NamedTensors state)
      : ForwardingInstance(std::move(inner)),
        circumstances_(circumstances),
        state_(std::move(state)),
        outer_config_(use_triton_config(circumstances.config)) {}
  CircumstancedInstance(const CircumstancedInstance&) = delete;
  CircumstancedInstance& operator=(const CircumstancedInstance&) = delete;
  ~CircumstancedInstance() override { use_triton_config(outer_config_); }

  NamedTensors state() const override { return state_; }

  // The config stays in use afterwards, for a backward.
  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    use_triton_config(circumstances_.config);
    Stack outputs = inner_->call(std::move(args), state);
    if (circumstances_.gradient_layout == 0) return outputs;
    const Layout& layout = all_layouts()[circumstances_.gradient_layout - 1];
    return map_tensors(outputs, [&](const at::Tensor& y) { return with_gradient_in(layout, y); });
  }

 private:
  Circumstances circumstances_;
  NamedTensors state_;
  int64_t outer_config_;
};

class CircumstancedSubject final : public AlteredSubject {
 public:
  CircumstancedSubject(SubjectPtr subject, const Circumstances& circumstances, Retyping retyping,
                       uint64_t seed)
      : AlteredSubject(std::move(subject)),
        circumstances_(circumstances),
        retyping_(retyping),
        seed_(seed) {}

  bool alters_state() const override {
    return circumstances_.is_redrawn || retyping_.from != retyping_.to;
  }

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    std::unique_ptr<Instance> inner = inner_->instantiate(device, dtype);
    NamedTensors state = inner->state();
    for (auto& [name, tensor] : state) {
      if (!alters_state() || !is_dense(tensor) || !tensor.is_floating_point()) continue;
      at::Tensor values = tensor.detach();
      // A buffer may be a table that the other side computes for itself.
      if (circumstances_.is_redrawn && tensor.requires_grad() && !tensor.is_meta())
        values = in_order_of(tensor, twisted(values, Twist::Redrawn, derive_seed(seed_, name)));
      if (values.scalar_type() == retyping_.from) values = values.to(retyping_.to);
      tensor = values.tensor_data().requires_grad_(tensor.requires_grad());
    }
    return std::make_unique<CircumstancedInstance>(std::move(inner), circumstances_,
                                                   std::move(state));
  }

 private:
  Circumstances circumstances_;
  Retyping retyping_;
  uint64_t seed_;
};

}  // namespace

SubjectPtr in_circumstances(SubjectPtr subject, const Circumstances& circumstances,
                            Retyping retyping, uint64_t seed) {
  const bool is_as_usual = circumstances == Circumstances{} && retyping.from == retyping.to;
  if (subject == nullptr || is_as_usual) return subject;
  return std::make_shared<CircumstancedSubject>(std::move(subject), circumstances, retyping, seed);
}

}  // namespace cct
