#include <cct/cct.h>

#include "families/common.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

// With these scales the range covers about [-1, 1], so some elements are clamped.
constexpr int64_t kMin = 0;
constexpr int64_t kMax = 7;
constexpr Domain kScale{.low = 0.2, .high = 0.3};

at::Tensor zero_points(int64_t count) { return integers({count}, Ints(count, 3)).to(at::kInt); }

at::Tensor flag(bool on) { return integers({1}, {on ? 1 : 0}); }

// Their parameters are float32 whatever the input is.
Entry fake_quantizer(Registry& registry, const std::string& name) {
  return registry.op(name)
      .dtypes({at::kFloat})
      .nonsmooth("the derivative is the straight-through estimate of a staircase");
}

void add_fixed(Registry& registry) {
  for (const std::string suffix : {"", "_cachemask"}) {
    fake_quantizer(registry, "aten::fake_quantize_per_tensor_affine" + suffix)
        .samples([](SampleBuilder& s) { s.add("matrix", s.tensor({2, 3}), 0.25, 3, kMin, kMax); });
    fake_quantizer(registry, "aten::fake_quantize_per_channel_affine" + suffix)
        .samples([](SampleBuilder& s) {
          s.add("rows", s.tensor({2, 3}), s.constant({2}, kScale), zero_points(2), 0, kMin, kMax);
          s.add("float_zero_points", s.tensor({2, 3}), s.constant({3}, kScale),
                zero_points(3).to(at::kFloat), 1, kMin, kMax);
        });
  }
  fake_quantizer(registry, "aten::fake_quantize_per_tensor_affine.tensor_qparams")
      .samples([](SampleBuilder& s) {
        s.add("matrix", s.tensor({2, 3}), s.constant({1}, kScale), zero_points(1), kMin, kMax);
      });
  fake_quantizer(registry, "aten::_fake_quantize_per_tensor_affine_cachemask_tensor_qparams")
      .samples([](SampleBuilder& s) {
        s.add("enabled", s.tensor({2, 3}), s.constant({1}, kScale), zero_points(1), flag(true),
              kMin, kMax);
      });
  for (const std::string scope : {"tensor", "channel"}) {
    registry.op("aten::fake_quantize_per_" + scope + "_affine_cachemask_backward")
        .real_only()
        .samples([](SampleBuilder& s) { s.add("matrix", s.tensor({2, 3}), s.mask({2, 3})); });
  }
}

void add_learned(Registry& registry) {
  fake_quantizer(registry, "aten::_fake_quantize_learnable_per_tensor_affine")
      .samples([](SampleBuilder& s) {
        s.add("matrix", s.tensor({2, 3}), s.tensor({1}, kScale), s.values({1}, {3}), kMin, kMax);
      });
  fake_quantizer(registry, "aten::_fake_quantize_learnable_per_channel_affine")
      .samples([](SampleBuilder& s) {
        s.add("rows", s.tensor({2, 3}), s.tensor({2}, kScale), s.values({2}, {3, 4}), 0, kMin,
              kMax);
      });
}

void observer_samples(SampleBuilder& s) {
  const auto add = [&](const char* name, bool on, int64_t channels) {
    s.add(name, s.tensor({2, 3}), /*observer_on=*/flag(on), /*fake_quant_on=*/flag(on),
          /*running_min=*/-s.constant({channels}, kPositive),
          /*running_max=*/s.constant({channels}, kPositive), s.constant({channels}, kScale),
          zero_points(channels), /*averaging_const=*/0.1, kMin, kMax, /*ch_axis=*/0,
          /*per_row_fake_quant=*/channels > 1);
  };
  add("per_tensor", true, 1);
  add("per_row", true, 2);
  add("disabled", false, 1);
}

void add_observers(Registry& registry) {
  fake_quantizer(registry, "aten::fused_moving_avg_obs_fake_quant").samples(observer_samples);
  fake_quantizer(registry, "aten::_fused_moving_avg_obs_fq_helper").samples(observer_samples);
  const auto entry = [&](const char* name) { return registry.op(name).dtypes({at::kFloat}); };
  entry("aten::_choose_qparams_per_tensor")
      .expect(reads_values("item", "the scale that it returns as a number"))
      .samples([](SampleBuilder& s) { s.add("vector", s.constant({4})); });
  entry("aten::choose_qparams_optimized")
      .devices({"cpu"})
      .expect(raw_kernel_as_composite())
      .samples([](SampleBuilder& s) {
        s.add("vector", s.constant({4}), /*numel=*/4, /*n_bins=*/8, /*ratio=*/0.2, /*bit_width=*/4);
      });
  ExpectedFailure in_every_forward = raw_kernel_as_composite();
  in_every_forward.checks = "compliance";
  entry("aten::_saturate_weight_to_fp16").expect(in_every_forward).samples([](SampleBuilder& s) {
    s.add("matrix", s.constant({2, 3}));
  });
}

}  // namespace

CCT_REGISTER(fake_quantization, registry) {
  add_fixed(registry);
  add_learned(registry);
  add_observers(registry);
}

}  // namespace cct::opinfo
