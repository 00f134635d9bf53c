#include <cct/cct.h>

#include "families/common.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

struct Factors {
  std::string name{};
  Ints left{};
  Ints right{};
};

// An operator on two tensors, with one sample for each pair of sizes.
Entry product(Registry& registry, const std::string& name, const std::vector<Factors>& samples) {
  return registry.op(name).samples([=](SampleBuilder& s) {
    for (const Factors& sizes : samples) {
      s.add(sizes.name, s.tensor(sizes.left), s.tensor(sizes.right));
    }
  });
}

// beta * self + alpha * product(left, right), where the product has the sizes `result`.
Entry added_product(Registry& registry, const std::string& name, const Ints& result,
                    const Ints& left, const Ints& right) {
  return registry.op(name).samples([=](SampleBuilder& s) {
    const auto add = [&](const char* sample, const Ints& self, const c10::Scalar& beta,
                         const c10::Scalar& alpha) {
      s.add(sample, s.tensor(self), s.tensor(left), s.tensor(right), kw("beta", beta),
            kw("alpha", alpha));
    };
    add("scaled", result, 0.5, -1.5);
    add("broadcast", {}, 1, 1);
    add("beta_zero", result, 0, 2);
    if (s.is_complex()) add("complex_factors", result, kComplexNumber, kComplexNumber);
  });
}

void add_vector_products(Registry& registry) {
  product(registry, "aten::dot", {{"vectors", {3}, {3}}, {"empty", {0}, {0}}})
      .expect(tangent_conjugated_directly());
  product(registry, "aten::vdot", {{"vectors", {3}, {3}}, {"empty", {0}, {0}}});
  product(registry, "aten::inner", {{"matrices", {2, 3}, {2, 3}}, {"scalar", {}, {3}}});
  product(registry, "aten::linalg_vecdot", {{"rows", {2, 3}, {3}}, {"vectors", {3}, {3}}});
  product(registry, "aten::outer", {{"vectors", {2}, {3}}});
  product(registry, "aten::kron", {{"matrices", {2, 2}, {1, 3}}, {"mixed_ranks", {2}, {2, 2}}});
  for (const char* name : {"aten::linalg_cross", "aten::cross"}) {
    product(registry, name, {{"rows", {2, 3}, {2, 3}}, {"broadcast", {2, 3}, {1, 3}}})
        .samples([](SampleBuilder& s) {
          s.add("columns", s.tensor({3, 2}), s.tensor({3, 2}), kw("dim", 0));
        });
  }
  added_product(registry, "aten::addr", {2, 3}, {2}, {3})
      .samples([](SampleBuilder& s) {
        s.add("real_vector", s.tensor({2, 3}), s.real({2}), s.tensor({3}));
      })
      .expect(derivative_throws(
          "real_vector", "its formula calls mv, which does not promote dtypes as addr does"));
  alias(registry, "aten::ger", "aten::outer");

  registry.op("aten::vander")
      .samples([](SampleBuilder& s) {
        s.add("square", s.tensor({3}, kNonzero));
        s.add("increasing", s.tensor({2}, kNonzero), 4, true);
      })
      .expect({.rule = "inplace_into_plain",
               .reason = "vander copies its input into at::empty",
               .at = "aten::copy_"})
      .expect(derivative_throws("*", "vander overwrites the input that cumprod has saved"));
  registry.op("aten::linalg_vander").samples([](SampleBuilder& s) {
    s.add("square", s.tensor({3}, kNonzero));
    s.add("batch", s.tensor({2, 2}, kNonzero), kw("N", 3));
  });
}

void add_matrix_products(Registry& registry) {
  product(registry, "aten::mv", {{"matrix", {2, 3}, {3}}, {"empty", {2, 0}, {0}}});
  product(registry, "aten::mm", {{"matrices", {2, 3}, {3, 2}}, {"empty", {2, 0}, {0, 3}}})
      .samples([](SampleBuilder& s) {
        s.add("column_major", s.tensor({3, 2}).t(), s.tensor({2, 3}).t());
      });
  product(registry, "aten::bmm",
          {{"batch", {2, 2, 3}, {2, 3, 1}}, {"empty", {0, 2, 3}, {0, 3, 1}}});
  product(registry, "aten::matmul",
          {{"matrices", {2, 3}, {3, 2}},
           {"vectors", {3}, {3}},
           {"matrix_vector", {2, 3}, {3}},
           {"vector_matrix", {3}, {3, 2}},
           {"batch_matrix", {2, 2, 3}, {3, 2}},
           {"matrix_batch", {2, 3}, {2, 3, 2}},
           {"batch_vector", {2, 2, 3}, {3}},
           {"vector_batch", {3}, {2, 3, 2}},
           {"batch_of_one", {1, 2, 3}, {2, 3, 2}},
           {"broadcast", {2, 1, 1, 2}, {2, 2, 2}}})
      .expect({.rule = "resize",
               .reason = "_matmul_impl passes a 1-d `out` to mm_out, and squeezes it afterwards",
               .checks = "operator",
               .samples = "vector_matrix",
               .variants = "out",
               .at = "aten::mm.out"});
  alias(registry, "aten::linalg_matmul", "aten::matmul");

  added_product(registry, "aten::addmv", {2}, {2, 3}, {3});
  added_product(registry, "aten::addmm", {2, 2}, {2, 3}, {3, 2});
  added_product(registry, "aten::_addmm_activation", {2, 2}, {2, 3}, {3, 2}).real_only();
  added_product(registry, "aten::addbmm", {2, 1}, {2, 2, 3}, {2, 3, 1});
  added_product(registry, "aten::baddbmm", {2, 2, 1}, {2, 2, 3}, {2, 3, 1});

  // Rows must be a multiple of 16 bytes apart, and there is no float64 kernel.
  registry.op("aten::_grouped_mm").dtypes({at::kFloat}).since("2.9").samples([](SampleBuilder& s) {
    s.add("batch", s.tensor({2, 4, 4}), s.tensor({2, 4, 4}));
    s.add("offsets", s.tensor({4, 4}), s.tensor({2, 4, 4}), integers({2}, {1, 4}).to(at::kInt));
  });
}

void add_layers(Registry& registry) {
  registry.op("aten::linear").samples([](SampleBuilder& s) {
    s.add("bias", s.tensor({2, 3}), s.tensor({2, 3}), s.tensor({2}));
    s.add("no_bias", s.tensor({2, 3}), s.tensor({2, 3}));
    s.add("vector", s.tensor({3}), s.tensor({2, 3}), s.tensor({2}));
    s.add("sequence", s.tensor({2, 2, 3}), s.tensor({2, 3}), s.tensor({2})).vary();
  });
  registry.op("aten::bilinear").real_only().samples([](SampleBuilder& s) {
    s.add("bias", s.tensor({2, 2}), s.tensor({2, 3}), s.tensor({2, 2, 3}), s.tensor({2}));
    s.add("no_bias", s.tensor({2}), s.tensor({3}), s.tensor({1, 2, 3}));
  });
  registry.op("aten::_trilinear").real_only().samples([](SampleBuilder& s) {
    s.add("bilinear", s.tensor({2, 2}), s.tensor({2, 2, 3}), s.tensor({2, 3}), Ints{1, 3}, Ints{0},
          Ints{1, 2}, /*sumdim=*/Ints{2, 3});
  });
}

void add_contractions(Registry& registry) {
  registry.op("aten::einsum").samples([](SampleBuilder& s) {
    s.add("product", "ij,jk->ik", Tensors{s.tensor({2, 3}), s.tensor({3, 2})});
    s.add("trace", "ii", Tensors{s.tensor({3, 3})});
    s.add("outer", "i,j->ij", Tensors{s.tensor({2}), s.tensor({3})});
    s.add("ellipsis", "...i,...i->...", Tensors{s.tensor({2, 1, 2}), s.tensor({3, 2})});
    s.add("path", "i,ij,j->", Tensors{s.tensor({2}), s.tensor({2, 3}), s.tensor({3})},
          kw("path", Ints{1, 2, 0, 1}));
  });
  registry.op("aten::tensordot").samples([](SampleBuilder& s) {
    s.add("one_dim", s.tensor({2, 3}), s.tensor({3, 2}), Ints{1}, Ints{0});
    s.add("all_dims", s.tensor({2, 3}), s.tensor({3, 2}), Ints{0, 1}, Ints{1, 0}).vary();
    s.add("no_dims", s.tensor({2}), s.tensor({3}), Ints{}, Ints{});
  });
  const auto chains = [](SampleBuilder& s) {
    s.add("two", Tensors{s.tensor({2, 3}), s.tensor({3, 2})});
    s.add("three", Tensors{s.tensor({2, 3}), s.tensor({3, 1}), s.tensor({1, 2})});
  };
  registry.op("aten::chain_matmul").samples(chains);
  registry.op("aten::linalg_multi_dot").samples(chains).samples([](SampleBuilder& s) {
    s.add("vector_ends", Tensors{s.tensor({2}), s.tensor({2, 3}), s.tensor({3})});
  });
}

}  // namespace

CCT_REGISTER(products, registry) {
  add_vector_products(registry);
  add_matrix_products(registry);
  add_layers(registry);
  add_contractions(registry);
}

}  // namespace cct::opinfo
