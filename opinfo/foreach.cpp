#include <cct/cct.h>

#include "families/common.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

Tensors pair_of(SampleBuilder& s, Domain domain = {}) {
  return {s.tensor({3}, domain), s.tensor({1, 2}, domain)};
}

// One list of two tensors for each domain, and then `extra`.
Entry on_lists(Registry& registry, const std::string& name, const std::vector<Domain>& domains,
               const Arguments& extra = {}) {
  return registry.op("aten::_foreach_" + name).samples([=](SampleBuilder& s) {
    Arguments lists;
    for (const Domain& domain : domains) lists.emplace_back(pair_of(s, domain));
    add_with(s, "pair", lists, extra);
  });
}

// Each tensor has values on both sides of the bound, which random ones have only on most seeds.
void on_both_sides(Registry& registry, const std::string& name, const Argument& bound) {
  registry.op("aten::_foreach_" + name).real_only().samples([=](SampleBuilder& s) {
    s.add("pair", Tensors{s.values({3}, {-1.5, 0.9, 1.2}), s.values({1, 2}, {1.3, -1.1})}, bound);
  });
}

void add_unary(Registry& registry) {
  for (const char* name : {"abs", "atan", "cos", "cosh", "exp", "expm1", "neg", "reciprocal",
                           "sigmoid", "sin", "sinh"}) {
    on_lists(registry, name, {kNonzero});
  }
  for (const char* name :
       {"acos", "asin", "log", "log10", "log1p", "log2", "rsqrt", "sqrt", "tan", "tanh"}) {
    on_lists(registry, name, {kProbability});
  }
  for (const char* name :
       {"ceil", "erf", "erfc", "floor", "frac", "max", "round", "sign", "trunc"}) {
    on_lists(registry, name, {kAnywhere}).real_only();
  }
  on_lists(registry, "lgamma", {kPositive}).real_only();
  on_lists(registry, "zero_", {kAnywhere});
  on_lists(registry, "clone", {kAnywhere}).since("2.12");
  on_lists(registry, "norm.Scalar", {kNonzero})
      .samples([](SampleBuilder& s) {
        s.add("order_1", pair_of(s, kNonzero), 1);
        s.add("order_inf", pair_of(s, kNonzero), kInf);
      })
      .expect(norm_tangent_keeps_dims());
  on_lists(registry, "powsum.Scalar", {kNonzero}).since("2.11");
}

void add_binary(Registry& registry) {
  for (const std::string name : {"add", "sub", "mul", "div", "pow"}) {
    on_lists(registry, name + ".List", {kPositive, kNonzero});
    on_lists(registry, name + ".Scalar", {kPositive}, {1.5});
    on_lists(registry, name + ".ScalarList", {kPositive}, {Scalars{1.5, -2}});
  }
  for (const std::string name : {"maximum", "minimum", "clamp_max", "clamp_min"}) {
    on_lists(registry, name + ".List", {kAnywhere, kAnywhere}).real_only();
    on_both_sides(registry, name + ".Scalar", 0.5);
    on_both_sides(registry, name + ".ScalarList", Scalars{0.5, -0.5});
  }
  for (const std::string name : {"add", "mul", "div"}) {
    registry.op("aten::_foreach_" + name + ".Tensor")
        .samples([](SampleBuilder& s) {
          s.add("pair", pair_of(s), s.constant({}, kNonzero));
          s.add("learned_factor", pair_of(s), s.tensor({}, kNonzero));
        })
        .expect(derivative_throws("learned_factor",
                                  "the generated backward returns one gradient of `other` for each "
                                  "list element, and does not sum them"));
  }
  registry.op("aten::_foreach_pow.ScalarAndTensor").samples([](SampleBuilder& s) {
    s.add("pair", 1.5, pair_of(s));
  });
  on_lists(registry, "copy_", {kAnywhere, kAnywhere});
  registry.op("aten::_foreach_mm").since("2.13").samples([](SampleBuilder& s) {
    s.add("pair", Tensors{s.tensor({2, 3}), s.tensor({1, 2})},
          Tensors{s.tensor({3, 2}), s.tensor({2, 2})});
  });
}

// Three lists of two tensors would make 2^14 permutations of double_backward, so these take one.
void add_ternary(Registry& registry) {
  const auto single = [](SampleBuilder& s) { return Tensors{s.tensor({3}, kNonzero)}; };
  for (const std::string name : {"aten::_foreach_addcmul", "aten::_foreach_addcdiv"}) {
    registry.op(name + ".Scalar").samples([=](SampleBuilder& s) {
      s.add("single", single(s), single(s), single(s), 0.5);
    });
    registry.op(name + ".ScalarList").samples([=](SampleBuilder& s) {
      s.add("single", single(s), single(s), single(s), Scalars{0.5});
    });
    registry.op(name + ".Tensor").samples([=](SampleBuilder& s) {
      s.add("single", single(s), single(s), single(s), s.constant({1}));
    });
  }
  registry.op("aten::_foreach_lerp.List").samples([=](SampleBuilder& s) {
    s.add("single", single(s), single(s), single(s));
  });
  registry.op("aten::_foreach_lerp.Scalar").samples([=](SampleBuilder& s) {
    s.add("single", single(s), single(s), 0.3);
  });
  registry.op("aten::_foreach_lerp.ScalarList").samples([=](SampleBuilder& s) {
    s.add("single", single(s), single(s), Scalars{0.3});
  });
}

}  // namespace

CCT_REGISTER(foreach, registry) {
  add_unary(registry);
  add_binary(registry);
  add_ternary(registry);
}

}  // namespace cct::opinfo
