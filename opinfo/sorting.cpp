#include <cct/cct.h>

#include "families/faults.h"
#include "families/reduction.h"

namespace cct::opinfo {
namespace {

at::Tensor boundaries(const SampleBuilder& s) { return s.values({4}, {-1, 0, 0.5, 1}).detach(); }

void add_sorts(Registry& registry) {
  const auto descending_ties = [](SampleBuilder& s) {
    s.add("descending_ties", tied(s), kw("stable", true), kw("descending", true)).nonsmooth(kTies);
  };
  for (const char* name : {"aten::sort", "aten::argsort"}) {
    along_dim(registry, name).real_only().samples([](SampleBuilder& s) {
      s.add("descending", s.tensor({4}), 0, true);
    });
  }
  along_dim(registry, "aten::sort.stable", kAnywhere, {kw("stable", true)})
      .real_only()
      .samples(descending_ties);
  along_dim(registry, "aten::argsort.stable", kAnywhere, {kw("stable", true)})
      .real_only()
      .samples(descending_ties)
      .expect(plain_out_temporary());
  registry.op("aten::msort")
      .real_only()
      .expect(plain_out_temporary())
      .samples([](SampleBuilder& s) { s.add("matrix", s.tensor({3, 2})); });
}

void add_order_statistics(Registry& registry) {
  registry.op("aten::topk").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 4}), 2);
    s.add("smallest", s.tensor({3, 2}), 2, 0, /*largest=*/false);
    s.add("everything", s.tensor({3}), 3);
    s.add("nothing", s.tensor({3}), 0);
    s.add("scalar", s.tensor({}), 1);
  });
  dim_reduction(registry, "aten::kthvalue", kAnywhere, {kw("k", 1)})
      .real_only()
      .samples([](SampleBuilder& s) { s.add("ties", tied(s), 2).nonsmooth(kTies); });
  dim_reduction(registry, "aten::mode").real_only().samples([](SampleBuilder& s) {
    s.add("ties", tied(s)).nonsmooth(kTies);
  });
}

void add_searches(Registry& registry) {
  registry.op("aten::searchsorted.Tensor").real_only().samples([](SampleBuilder& s) {
    s.add("left", boundaries(s), s.constant({2, 3}));
    s.add("right", boundaries(s), s.constant({3}), kw("right", true), kw("out_int32", true));
    s.add("sorter", boundaries(s).flip(0), s.constant({3}),
          kw("sorter", integers({4}, {3, 2, 1, 0})));
  });
  registry.op("aten::searchsorted.Scalar").real_only().samples([](SampleBuilder& s) {
    s.add("left", boundaries(s), 0.25);
  });
  registry.op("aten::bucketize.Tensor").real_only().samples([](SampleBuilder& s) {
    s.add("left", s.constant({2, 3}), boundaries(s));
  });
  registry.op("aten::bucketize.Scalar").real_only().samples([](SampleBuilder& s) {
    s.add("left", 0.25, boundaries(s));
  });
  registry.op("aten::isin.Tensor_Tensor").real_only().samples([](SampleBuilder& s) {
    s.add("matrix", tied(s).detach(), boundaries(s));
    s.add("invert", tied(s).detach(), boundaries(s), kw("invert", true));
  });
}

void add_uniques(Registry& registry) {
  registry.op("aten::_unique2").real_only().samples([](SampleBuilder& s) {
    s.add("with_counts", tied(s).detach(), true, true, true);
  });
  registry.op("aten::unique_consecutive").real_only().samples([](SampleBuilder& s) {
    s.add("with_counts", tied(s).detach(), true, true);
  });
  registry.op("aten::unique_dim").real_only().samples([](SampleBuilder& s) {
    s.add("columns", tied(s).detach(), 1, true, true, true);
  });
}

}  // namespace

CCT_REGISTER(sorting, registry) {
  add_sorts(registry);
  add_order_statistics(registry);
  add_searches(registry);
  add_uniques(registry);
}

}  // namespace cct::opinfo
