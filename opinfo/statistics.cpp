#include <cct/cct.h>

#include "families/reduction.h"

namespace cct::opinfo {
namespace {

// Random rows that are never close to constant.
at::Tensor spread(SampleBuilder& s) {
  return leaf(s.constant({2, 3}, {.low = -0.4, .high = 0.4}) +
              s.values({2, 3}, {-1, 0, 2, 3, -2, 1}));
}

at::Tensor edges(const SampleBuilder& s) { return s.values({3}, {-2, 0.5, 2}).detach(); }

void add_moments(Registry& registry) {
  for (const std::string name : {"aten::var", "aten::std", "aten::var_mean", "aten::std_mean"}) {
    registry.op(name + ".correction").samples([](SampleBuilder& s) {
      s.add("rows", spread(s), 1);
      s.add("all_dims", spread(s));
      s.add("keepdim", spread(s), Ints{0, 1}, kw("correction", 0.5), kw("keepdim", true));
      s.add("constant", s.values({3}, {1, 1, 1})).nonsmooth("the deviation has a kink at zero");
      s.add("no_freedom", s.tensor({1}), 0).nonsmooth("the result is NaN");
    });
    registry.op(name).samples([](SampleBuilder& s) {
      s.add("unbiased", spread(s));
      s.add("biased", spread(s), false);
    });
    registry.op(name + ".dim").samples([](SampleBuilder& s) {
      s.add("rows", spread(s), 1);
      s.add("biased_keepdim", spread(s), 0, false, true);
    });
  }
  registry.op("aten::cov").samples([](SampleBuilder& s) {
    const auto frequencies = [] { return kw("fweights", integers({3}, {1, 2, 3})); };
    const auto weights = [&] { return kw("aweights", s.real({3}, {.low = 1, .high = 2})); };
    s.add("matrix", spread(s));
    s.add("vector", s.tensor({3}), kw("correction", 0));
    s.add("frequencies", spread(s), frequencies());
    s.add("weights", spread(s), weights());
    s.add("both_weights", spread(s), frequencies(), weights());
  });
  registry.op("aten::corrcoef").samples([](SampleBuilder& s) { s.add("matrix", spread(s)); });
}

void add_quantiles(Registry& registry) {
  for (const std::string name : {"aten::quantile", "aten::nanquantile"}) {
    registry.op(name).real_only().samples([](SampleBuilder& s) {
      s.add("rows", s.tensor({2, 3}), s.values({2}, {0.2, 0.7}), 1);
      s.add("all_dims", s.tensor({2, 3}), s.values({}, {0.3}), none, true);
      s.add("midpoint", s.tensor({4}), s.values({2}, {0.2, 0.7}).detach(),
            kw("interpolation", "midpoint"));
      s.add("nan", s.values({2, 2}, {1, kNan, kNan, kNan}), s.values({}, {0.3}), 1)
          .nonsmooth("the input has NaNs");
    });
    registry.op(name + ".scalar").real_only().samples([](SampleBuilder& s) {
      for (const char* mode : {"linear", "lower", "higher", "midpoint", "nearest"}) {
        s.add(mode, s.tensor({2, 3}), 0.3, 1, kw("interpolation", mode));
      }
    });
  }
}

void add_histograms(Registry& registry) {
  registry.op("aten::histc").real_only().samples([](SampleBuilder& s) {
    s.add("range", s.constant({6}), 3, -2, 2);
    s.add("automatic_range", s.constant({6}), 3);
  });
  registry.op("aten::histogram.bin_ct").real_only().samples([](SampleBuilder& s) {
    s.add("counts", s.constant({6}), 3);
    s.add("density", s.constant({6}), 3, kw("weight", s.constant({6}, kPositive)),
          kw("density", true));
  });
  registry.op("aten::histogram.bins_tensor").real_only().samples([](SampleBuilder& s) {
    s.add("counts", s.constant({6}), edges(s));
  });
  registry.op("aten::histogramdd").real_only().samples([](SampleBuilder& s) {
    s.add("counts", s.constant({4, 2}), Ints{2, 3});
    s.add("weighted", s.constant({4, 2}), Ints{2, 2}, Doubles{-2, 2, -2, 2}, s.constant({4}));
  });
  registry.op("aten::histogramdd.int_bins").real_only().samples([](SampleBuilder& s) {
    s.add("counts", s.constant({4, 2}), 2);
  });
  registry.op("aten::histogramdd.TensorList_bins").real_only().samples([](SampleBuilder& s) {
    s.add("counts", s.constant({4, 2}), Tensors{edges(s), edges(s)});
  });
  registry.op("aten::bincount").real_only().samples([](SampleBuilder& s) {
    s.add("weighted", s.indices({5}, /*below=*/3), s.constant({5}));
    s.add("counts", s.indices({5}, /*below=*/3), none, /*minlength=*/4);
  });
}

}  // namespace

CCT_REGISTER(statistics, registry) {
  add_moments(registry);
  add_quantiles(registry);
  add_histograms(registry);
}

}  // namespace cct::opinfo
