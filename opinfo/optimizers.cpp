#include <cct/cct.h>

#include "families/common.h"

namespace cct::opinfo {
namespace {

// An optimizer runs with no gradients, so nothing here requires grad.
Tensors state(SampleBuilder& s, Domain domain = {}) {
  return {s.constant({2, 3}, domain), s.constant({4}, domain)};
}

at::Tensor number(float value) { return at::scalar_tensor(value, at::kFloat); }

Tensors steps() { return {number(3), number(3)}; }

// `make` gives the arguments of a plain step, or of one with every option on.
void add_optimizer(Registry& registry, const std::string& name,
                   Arguments (*make)(SampleBuilder&, bool with_options)) {
  for (const bool has_tensor_rate : {false, true}) {
    const auto samples = [=](SampleBuilder& s) {
      const auto add = [&](std::string sample, bool with_options, Arguments extra) {
        extra.push_back(has_tensor_rate ? kw("lr", number(0.125)) : kw("lr", 0.125));
        extra.push_back(kw("weight_decay", with_options ? 0.25 : 0.0));
        extra.push_back(kw("maximize", with_options));
        add_with(s, std::move(sample), make(s, with_options), extra);
      };
      add("plain", false, {});
      add("every_option", true, {});
      add("scaled", false, {kw("grad_scale", number(4)), kw("found_inf", number(0))});
      add("overflowed", false, {kw("grad_scale", number(4)), kw("found_inf", number(1))});
    };
    registry.op("aten::_fused_" + name + (has_tensor_rate ? "_.tensor_lr" : "_"))
        .real_only()
        .samples(samples);
  }
}

Arguments sgd(SampleBuilder& s, bool with_options) {
  return {state(s),
          state(s),
          with_options ? state(s) : Tensors{},
          kw("momentum", with_options ? 0.75 : 0.0),
          kw("dampening", 0.0),
          kw("nesterov", with_options),
          kw("is_first_step", false)};
}

Arguments adam(SampleBuilder& s, bool with_options) {
  return {state(s),
          state(s),
          state(s),
          state(s, kPositive),
          with_options ? state(s, kPositive) : Tensors{},
          steps(),
          kw("beta1", 0.9),
          kw("beta2", 0.99),
          kw("eps", 1e-8),
          kw("amsgrad", with_options)};
}

Arguments adagrad(SampleBuilder& s, bool with_options) {
  return {state(s),
          state(s),
          state(s, kPositive),
          steps(),
          kw("lr_decay", with_options ? 0.5 : 0.0),
          kw("eps", 1e-10)};
}

CCT_REGISTER(optimizers, registry) {
  add_optimizer(registry, "sgd", sgd);
  add_optimizer(registry, "adam", adam);
  add_optimizer(registry, "adamw", adam);
  add_optimizer(registry, "adagrad", adagrad);
}

}  // namespace
}  // namespace cct::opinfo
