#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"
#include "families/smoothness.h"

namespace cct::opinfo {
namespace {

at::Tensor pooled_batch(SampleBuilder& s, int64_t dims) {
  return s.tensor(spatial_sizes({1, 2}, {2, 3, 4}, dims));
}

at::Tensor pooled_single(SampleBuilder& s, int64_t dims) {
  return s.tensor(spatial_sizes({1}, {3, 3, 5}, dims));
}

Samples average_pools(int64_t dims) {
  return [dims](SampleBuilder& s) {
    s.add("overlapping", pooled_batch(s, dims), 2, kw("stride", 1));
    s.add("padded", pooled_single(s, dims), 2, kw("padding", 1), kw("ceil_mode", true));
    s.add("padding_not_counted", pooled_single(s, dims), 3, kw("stride", 2), kw("padding", 1),
          kw("count_include_pad", false));
    if (takes(s, "divisor_override")) {
      s.add("divisor", pooled_single(s, dims), 2, kw("divisor_override", 3));
    }
  };
}

Samples max_pools(int64_t dims) {
  return [dims](SampleBuilder& s) {
    s.add("overlapping", pooled_batch(s, dims), 2, kw("stride", 1));
    s.add("padded", pooled_single(s, dims), 2, kw("padding", 1), kw("ceil_mode", true));
    s.add("dilated", pooled_single(s, dims), 2, kw("stride", 1), kw("dilation", 2));
    s.add("ties", s.values(spatial_sizes({1}, {1, 1, 4}, dims), {1, 1, 2, 2}),
          spatial_sizes({}, {1, 1, 2}, dims))
        .nonsmooth("a maximum has a kink where its candidates tie");
    s.add("empty_batch", s.tensor(spatial_sizes({0, 1}, {2, 2, 2}, dims)), 2);
  };
}

Samples adaptive_pools(int64_t dims) {
  return [dims](SampleBuilder& s) {
    s.add("uneven", pooled_batch(s, dims), spatial_sizes({}, {1, 2, 3}, dims));
    s.add("unbatched", pooled_single(s, dims), Ints(dims, 2));
    s.add("global", pooled_batch(s, dims), Ints(dims, 1)).vary();
    s.add("empty_batch", s.tensor(spatial_sizes({0, 1}, {2, 2, 2}, dims)), Ints(dims, 2));
  };
}

Samples fractional_pools(int64_t dims) {
  return [dims](SampleBuilder& s) {
    const Domain unit{.low = 0, .high = 1};
    s.add("batch", s.tensor(spatial_sizes({1, 2}, {3, 3, 4}, dims)), 2,
          spatial_sizes({}, {1, 1, 2}, dims), s.constant({1, 2, dims}, unit));
    s.add("unbatched", pooled_single(s, dims), 1, 2, s.constant({1, 1, dims}, unit));
  };
}

void average_pool(Registry& registry, const std::string& name, const Samples& samples) {
  registry.op(name).real_only().samples(samples);
  registry.op(name + "_backward").real_only().samples(backward_of(name, samples));
}

// Returns the backward operator's entry.
Entry max_pool(Registry& registry, const std::string& name, const Samples& samples) {
  registry.op(name).real_only().samples(samples);
  return registry.op(name + "_backward")
      .real_only()
      .samples(backward_of(name, samples, {{"indices", saved_output(1)}}));
}

const ExpectedFailure kIndicesTakenAsContiguous =
    wrong_gradient("*+strided,*+channels_last",
                   "the kernel reads its indices as if they were contiguous", "grad_output");

Condition unpools_twice(int64_t dims) {
  return [dims](const Stack& args) { return repeats(args[1].toTensor().flatten(-dims)); };
}

}  // namespace

CCT_REGISTER(pooling, registry) {
  registry.op("aten::avg_pool1d").real_only().samples(average_pools(1));
  registry.op("aten::adaptive_avg_pool1d").real_only().samples(adaptive_pools(1));
  registry.op("aten::adaptive_max_pool1d").real_only().samples(adaptive_pools(1));
  registry.op("aten::max_pool1d").real_only().samples(max_pools(1));
  registry.op("aten::max_pool1d_with_indices").real_only().samples(max_pools(1));

  for (const int64_t dims : {2, 3}) {
    const std::string pool = c10::str("_pool", dims, "d");
    average_pool(registry, "aten::avg" + pool, average_pools(dims));
    average_pool(registry, "aten::_adaptive_avg" + pool, adaptive_pools(dims));
    registry.op("aten::adaptive_avg" + pool).real_only().samples(adaptive_pools(dims));
    registry.op("aten::max" + pool).real_only().samples(first_of(max_pools(dims)));
    max_pool(registry, "aten::max" + pool + "_with_indices", max_pools(dims));
    max_pool(registry, "aten::fractional_max" + pool, fractional_pools(dims))
        .expect(kIndicesTakenAsContiguous);
  }
  max_pool(registry, "aten::adaptive_max_pool2d", adaptive_pools(2));
  max_pool(registry, "aten::adaptive_max_pool3d", adaptive_pools(3))
      .expect(kIndicesTakenAsContiguous);

  registry.op("aten::max_unpool2d")
      .real_only()
      .nonsmooth(kWrittenTwice, unpools_twice(2))
      .samples([](SampleBuilder& s) {
        s.add("batch", s.tensor({1, 2, 1, 2}), s.distinct_indices({1, 2, 1, 2}, /*below=*/8),
              Ints{2, 4});
        s.add("unbatched", s.tensor({1, 1, 2}), s.distinct_indices({1, 1, 2}, /*below=*/8),
              Ints{2, 4});
      });
  registry.op("aten::max_unpool3d")
      .real_only()
      .nonsmooth(kWrittenTwice, unpools_twice(3))
      .samples([](SampleBuilder& s) {
        s.add("batch", s.tensor({1, 2, 1, 1, 2}), s.distinct_indices({1, 2, 1, 1, 2}, /*below=*/16),
              Ints{2, 2, 4}, /*stride=*/2, /*padding=*/0);
      });
}

}  // namespace cct::opinfo
