#include <cct/cct.h>

#include "families/elementwise.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

constexpr const char* kOnBound = "an element lies on a bound";

void add_where(Registry& registry) {
  registry.op("aten::where.self")
      .samples([](SampleBuilder& s) {
        s.add("matrix", s.mask({2, 3}), s.tensor({2, 3}), s.tensor({2, 3}));
        s.add("broadcast", s.mask({2, 1}), s.tensor({3}), s.tensor({}));
        s.add("promoted", s.mask({3}), s.tensor({3}), narrower(s, {3}));
        s.add("empty", s.mask({0}), s.tensor({0}), s.tensor({1}));
      })
      .expect(complex_gradient_for_real_input("promoted"));
  registry.op("aten::where.ScalarSelf").samples([](SampleBuilder& s) {
    s.add("matrix", s.mask({2, 3}), 1.5, s.tensor({2, 3}));
  });
  registry.op("aten::where.ScalarOther").samples([](SampleBuilder& s) {
    s.add("matrix", s.mask({2, 3}), s.tensor({2, 3}), 1.5);
  });
  registry.op("aten::where.Scalar").dtypes({at::kFloat}).samples([](SampleBuilder& s) {
    s.add("matrix", s.mask({2, 3}), 1.5, -1);
  });
  registry.op("aten::where").dtypes({at::kBool}).samples([](SampleBuilder& s) {
    s.add("matrix", s.mask({2, 3}));
  });
}

void add_clamps(Registry& registry) {
  constexpr Domain kLow{.low = -1, .high = -0.2};
  constexpr Domain kHigh{.low = 0.2, .high = 1};

  unary(registry, "aten::clamp", kAnywhere, {-0.5, 1}).real_only().samples([](SampleBuilder& s) {
    s.add("min_only", s.tensor({4}), -0.5, none);
    s.add("max_only", s.tensor({4}), none, 0.5);
    s.add("crossed_bounds", s.tensor({4}), 1, -1);
    s.add("on_bounds", s.values({3}, {-1, 0, 1}), -1, 1).nonsmooth(kOnBound);
  });
  broadcasting(registry, "aten::clamp.Tensor", {kAnywhere, kLow, kHigh})
      .real_only()
      .samples([=](SampleBuilder& s) {
        s.add("min_only", s.tensor({4}), s.tensor({4}, kLow), none);
        s.add("max_only", s.tensor({4}), none, s.tensor({4}, kHigh));
        s.add("promoted", narrower(s, {4}), s.tensor({4}, kLow), s.tensor({4}, kHigh));
        s.add("crossed_bounds", s.tensor({4}), s.tensor({4}, kHigh), s.tensor({4}, kLow));
        s.add("on_bounds", s.values({3}, {-1, 0, 1}), s.values({}, {-1}), s.values({}, {1}))
            .nonsmooth(kOnBound);
      });
  for (const std::string name : {"aten::clamp_min", "aten::clamp_max"}) {
    unary(registry, name, kAnywhere, {0.5})
        .real_only()
        .samples(at_points({0, 0.5, 1}, kOnBound, {0.5}));
    binary(registry, name + ".Tensor").real_only().samples(at_pairs({1, 2}, {1, 0}, kOnBound));
  }

  alias(registry, "aten::clip", "aten::clamp");
  alias(registry, "aten::clip.Tensor", "aten::clamp.Tensor");
}

void add_arithmetic(Registry& registry) {
  broadcasting(registry, "aten::lerp.Scalar", {kAnywhere, kAnywhere}, {0.3});
  broadcasting(registry, "aten::lerp.Tensor", {kAnywhere, kAnywhere, kProbability})
      .samples([](SampleBuilder& s) {
        s.add("real_weight", s.tensor({3}), s.tensor({3}), s.real({}, kProbability));
      })
      .expect(complex_gradient_for_real_input("real_weight"));
  for (const char* name : {"aten::addcmul", "aten::addcdiv"}) {
    broadcasting(registry, name, {kAnywhere, kAnywhere, kNonzero}, {kw("value", -0.5)})
        .samples([](SampleBuilder& s) {
          s.add("promoted", s.tensor({3}), narrower(s, {3}), s.tensor({3}, kNonzero));
        });
  }
}

}  // namespace

CCT_REGISTER(ternary, registry) {
  add_where(registry);
  add_clamps(registry);
  add_arithmetic(registry);
}

}  // namespace cct::opinfo
