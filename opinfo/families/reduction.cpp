#include "families/reduction.h"

namespace cct::opinfo {

Entry full_reduction(Registry& registry, const std::string& name, Domain domain,
                     const Arguments& extra) {
  return registry.op(name)
      .traits({.shape = ShapeRule::Any, .domains = {domain}})
      .samples([=](SampleBuilder& s) {
        add_with(s, "matrix", {s.tensor({2, 3}, domain)}, extra);
        add_with(s, "scalar", {s.tensor({}, domain)}, extra);
      });
}

Entry dim_reduction(Registry& registry, const std::string& name, Domain domain,
                    const Arguments& extra) {
  return registry.op(name).traits({.domains = {domain}}).samples([=](SampleBuilder& s) {
    const auto add = [&](const char* sample, at::IntArrayRef sizes, int64_t dim, bool keepdim) {
      add_with(s, sample, {s.tensor(sizes, domain), kw("dim", dim), kw("keepdim", keepdim)}, extra);
    };
    add("rows", {2, 3}, 1, false);
    add("keepdim", {3, 2}, -2, true);
    add("scalar", {}, 0, false);
    add("empty_batch", {0, 3}, 1, false);
  });
}

Entry multi_dim_reduction(Registry& registry, const std::string& name, Domain domain,
                          const Arguments& extra) {
  return dim_reduction(registry, name, domain, extra).samples([=](SampleBuilder& s) {
    add_with(s, "two_dims",
             {s.tensor({2, 2, 2}, domain), kw("dim", Ints{0, -1}), kw("keepdim", false)}, extra);
  });
}

Entry along_dim(Registry& registry, const std::string& name, Domain domain,
                const Arguments& extra) {
  return registry.op(name).traits({.domains = {domain}}).samples([=](SampleBuilder& s) {
    const auto add = [&](const char* sample, at::IntArrayRef sizes, int64_t dim) {
      add_with(s, sample, {s.tensor(sizes, domain), kw("dim", dim)}, extra);
    };
    add("rows", {2, 3}, 1);
    add("columns", {3, 2}, -2);
    add("scalar", {}, 0);
    add("empty", {2, 0}, 1);
  });
}

at::Tensor tied(const SampleBuilder& s) {
  return s.values({2, 4}, {1.5, -1, 1.5, -1, 0.5, 2, 2, 0.5});
}

at::Tensor with_nan(const SampleBuilder& s) { return s.values({2, 3}, {1, kNan, -2, 0.5, 3, 1.5}); }

at::Tensor with_zeros(const SampleBuilder& s) {
  return s.values({3, 3}, {1.5, -0.5, 2, 0.75, 0, -1.25, 0, 1.75, 0});
}

}  // namespace cct::opinfo
