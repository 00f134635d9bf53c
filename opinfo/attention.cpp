#include <cct/cct.h>

#include "families/backward.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

// Sizes are (batch, heads, positions, features).
at::Tensor heads(SampleBuilder& s, int64_t count = 1) { return s.tensor({1, count, 3, 2}); }

at::Tensor fixed_heads(SampleBuilder& s) { return heads(s).detach(); }

void attentions(SampleBuilder& s) {
  s.add("plain", heads(s), heads(s), heads(s));
  s.add("causal", heads(s), fixed_heads(s), fixed_heads(s), kw("is_causal", true),
        kw("scale", 0.5));
  s.add("additive_mask", fixed_heads(s), heads(s), fixed_heads(s),
        kw("attn_mask", s.constant({3, 3})));
}

// These take the composite path, where the ones above can take the fused kernel.
void composite_attentions(SampleBuilder& s) {
  s.add("learned_mask", fixed_heads(s), fixed_heads(s), fixed_heads(s), s.tensor({3, 3}));
  s.add("dropout", fixed_heads(s), fixed_heads(s), heads(s), kw("dropout_p", 0.5));
  s.add("no_keys", heads(s), s.constant({1, 1, 0, 2}), s.tensor({1, 1, 0, 2}));
  s.add("no_heads", s.tensor({3, 2}), s.constant({2, 2}), s.constant({2, 3}));
  s.add("grouped_queries", heads(s, 2), fixed_heads(s), fixed_heads(s), kw("enable_gqa", true));
}

}  // namespace

CCT_REGISTER(attention, registry) {
  const auto op = [&](const char* name) { return registry.op(name).real_only(); };

  op("aten::scaled_dot_product_attention")
      .samples(attentions)
      .samples(composite_attentions)
      .samples([](SampleBuilder& s) {
        s.add("boolean_mask", heads(s), fixed_heads(s), fixed_heads(s), s.mask({3, 3}));
      });
  op("aten::_scaled_dot_product_attention_math").samples([](SampleBuilder& s) {
    s.add("causal", heads(s), fixed_heads(s), fixed_heads(s), kw("is_causal", true));
    s.add("dropout_mask", fixed_heads(s), fixed_heads(s), heads(s), kw("dropout_p", 0.5),
          kw("dropout_mask", s.mask({3, 3})));
  });
  op("aten::_scaled_dot_product_flash_attention_for_cpu").devices({"cpu"}).samples(attentions);
  op("aten::_scaled_dot_product_flash_attention_for_cpu_backward")
      .devices({"cpu"})
      .samples(backward_of("aten::_scaled_dot_product_flash_attention_for_cpu",
                           first_of(attentions),
                           {{"out", saved_output(0)}, {"logsumexp", saved_output(1)}}));
}

}  // namespace cct::opinfo
